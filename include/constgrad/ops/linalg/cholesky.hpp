// Positive definite matrices.
#pragma once
#include <constgrad/ops/linalg/kernels/cholesky.hpp>
#include <constgrad/ops/linalg/triangular.hpp>

namespace constgrad {
namespace op {

struct Cholesky : detail::FactorOp {
  static constexpr std::string_view name = "Cholesky";

  static constexpr Shape shape(const Shape& a) { return detail::square_of(a); }

  template <class W, class Z, class A> CONSTGRAD_INLINE static void eval(W& workspace, const Z& z, const A& a) {
    using namespace detail::linalg;
    const ScratchOf<W> scratch(workspace);
    for_each_item([&](auto... item) { factor_cholesky(scratch, item...); }, matrices(z), matrices(a));
  }
};

}  // namespace op

namespace detail {

constexpr auto hermitian_part(const auto& x) { return 0.5 * (x + adjoint(x)); }

struct CholeskySolution {
  constexpr auto operator()(const auto& l, const auto& b) const {
    return traced<op::TriangularSolve, 0, 1>(l, traced<op::TriangularSolve, 0, 0>(l, b));
  }
};

}  // namespace detail

/// The lower triangular L with a positive diagonal and L L^H = (a + a^H) / 2.
inline constexpr detail::Function<detail::OnMatrices<detail::ApplyOp<detail::Call<op::Cholesky>>>> cholesky;

/// (L L^H)^-1 b, for the lower triangle L of the first operand.
inline constexpr detail::Function<detail::Solving<op::TriangularSolve, detail::CholeskySolution>> cholesky_solve;

// da is the Hermitian part of L^-H P L^-1, where P is the lower triangle of L^H g with half of its diagonal.
template <> struct Gradient<op::Cholesky> {
  static constexpr auto vjp(auto g, auto l, auto /*a*/) {
    const detail::TriangularSolution<lower, true> undo;
    const auto p = detail::lower_half(matmul<true, false>(l, tril(g)));
    return detail::hermitian_part(undo(l, adjoint(undo(l, p))));
  }
};

}  // namespace constgrad
