// The compile-time error texts of the adapters.
#pragma once
#include <constgrad/core/refusals.hpp>

namespace constgrad::detail {

template <class... Culprit> struct NotSolverScalar {
  static constexpr void say() {
    static_assert(never<Culprit...>,
                  "constgrad: an objective or an element's energy must be one real scalar, in double. Reduce the "
                  "result with cg::sum, or convert it with cg::cast<double>.");
  }
};

template <class... Culprit> struct NotSolverColumn {
  static constexpr void say() {
    static_assert(never<Culprit...>,
                  "constgrad: residuals, constraints and right-hand sides must be one scalar or column, in double. "
                  "Join the parts with cg::vector, or flatten a matrix with cg::reshape<-1>.");
  }
};

template <class... Culprit> struct ResidualsNotFixed {
  static constexpr void say() {
    static_assert(never<Culprit...>,
                  "constgrad: an element must return a fixed number of residuals. Use data of fixed size, or take "
                  "cg::head<N> of the result.");
  }
};

template <class... Culprit> struct StateMisfit {
  static constexpr void say() {
    static_assert(never<Culprit...>,
                  "constgrad: the right-hand side must have the shape of the state. Return one entry for each of its "
                  "entries.");
  }
};

}  // namespace constgrad::detail
