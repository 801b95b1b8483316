// General square systems. The LU factors are a node of their own, so every op on one matrix, and every derivative of
// those ops, shares them. They are only a shortcut: derivatives pass through the matrix.
#pragma once
#include <constgrad/ops/linalg/kernels/lu.hpp>
#include <constgrad/ops/linalg/triangular.hpp>

namespace constgrad {
namespace detail {

/// Results: both triangles in one matrix, and the row exchanges.
struct LU : FactorOp {
  static constexpr std::string_view name = "LU";
  static constexpr int results = 2;
  template <class T> using Results = std::tuple<T, int>;

  static constexpr std::array<Shape, 2> shape(const Shape& a) {
    return {square_of(a), batch_of(a).push_back(order_of(a))};
  }

  template <class W, class Z, class S, class A>
  CONSTGRAD_INLINE static void eval(W& workspace, const Z& lu, const S& swaps, const A& a) {
    using namespace linalg;
    const ScratchOf<W> scratch(workspace);
    for_each_item([&](auto... item) { factor_lu(scratch, item...); }, matrices(lu), vectors(swaps), matrices(a));
  }
};

}  // namespace detail

namespace op {

/// Attribute: whether `a` is taken adjoint. Operands: a, b, and the results of the LU of `a`.
struct Solve : detail::FactorOp {
  static constexpr std::string_view name = "Solve";
  static constexpr bool attributed = true;

  static constexpr Shape shape(auto /*adjoint*/, const Shape& a, const Shape& b, const Shape& /*lu*/,
                               const Shape& /*swaps*/) {
    return detail::solution_of(a, b);
  }

  template <Index Adjoint, class W, class Z, class A, class B, class F, class S>
  CONSTGRAD_INLINE static void eval(Attributes<Adjoint> /*adjoint*/, W& workspace, const Z& z, const A& /*a*/,
                                    const B& b, const F& lu, const S& swaps) {
    using namespace detail::linalg;
    const ScratchOf<W> scratch(workspace);
    const auto kernel = [&](auto x, auto given, auto... factors) {
      x.generate(given);
      solve_lu<Adjoint != 0>(scratch, factors..., x);
    };
    for_each_item(kernel, matrices(z), matrices(b), matrices(lu), vectors(swaps));
  }

  static constexpr int unrolled_order = detail::cost::largest_unrolled_order;
  template <Index Adjoint>
  static constexpr detail::List<int> unrolled(Attributes<Adjoint> /*adjoint*/, detail::Builder& to,
                                              const detail::List<detail::EntryMatrix>& x) {
    return detail::linalg::Unroller(to, x[0]).solve(x[0], x[1], Adjoint != 0).entries;
  }
};

/// Operands: a, and the results of its LU.
struct Inverse : detail::FactorOp {
  static constexpr std::string_view name = "Inverse";

  static constexpr Shape shape(const Shape& /*a*/, const Shape& lu, const Shape& /*swaps*/) { return lu; }

  template <class W, class Z, class A, class F, class S>
  CONSTGRAD_INLINE static void eval(W& workspace, const Z& z, const A& /*a*/, const F& lu, const S& swaps) {
    using namespace detail::linalg;
    const ScratchOf<W> scratch(workspace);
    const auto kernel = [&](auto x, auto... factors) {
      x.set_identity();
      solve_lu<false>(scratch, factors..., x);
    };
    for_each_item(kernel, matrices(z), matrices(lu), vectors(swaps));
  }

  static constexpr int unrolled_order = detail::cost::largest_unrolled_order;
  static constexpr detail::List<int> unrolled(Attributes<> /*none*/, detail::Builder& to,
                                              const detail::List<detail::EntryMatrix>& x) {
    return detail::linalg::Unroller(to, x[0]).inverse(x[0]).entries;
  }
};

}  // namespace op

namespace detail {

/// Applies the Call C to operands that have its dtype already, or are row exchanges.
template <class C, class First, class... X> constexpr auto apply_factored(const First& first, const X&... x) {
  if constexpr ((IsRefused<X> || ...)) {
    return Refused<C>{};
  } else {
    return apply_as<C>(Types<ElementOf<First>>{}, Types<ElementOf<First>, ElementOf<X>...>{}, first, x...);
  }
}

/// The Call C on `a`, any other operands, and the LU factors of `a`.
template <class C> struct ThroughLU {
  template <class A, class... X> constexpr auto operator()(const A& a, const X&... x) const {
    constexpr DType dtype = working_dtype<LU, ElementOf<A>, ElementOf<X>...>();
    if constexpr (dtype == no_dtype) {
      return refuse<MixedPrecision<typename C::Op, ElementOf<A>, ElementOf<X>...>>();
    } else {
      const CastTo<TypeOf<dtype>> widened;
      const auto factors = traced<LU>(widened(a));
      return apply_factored<C>(widened(a), widened(x)..., std::get<0>(factors), std::get<1>(factors));
    }
  }
};

}  // namespace detail

/// a^-1 b. A `b` of rank 1 is a vector.
inline constexpr detail::Function<detail::Solving<op::Solve, detail::ThroughLU<detail::Call<op::Solve, 0>>>> solve;
inline constexpr detail::Function<detail::OnMatrices<detail::ThroughLU<detail::Call<op::Inverse>>>> inverse;

template <> struct Gradient<op::Solve> {
  template <Index Adjoint>
  static constexpr auto vjp(Attributes<Adjoint> /*adjoint*/, auto g, auto x, auto a, auto /*b*/, auto lu, auto swaps) {
    const auto db = detail::apply_factored<detail::Call<op::Solve, 1 - Adjoint>>(a, g, lu, swaps);
    return std::tuple{detail::system_cotangent<Adjoint>(db, x, a), db, zero, zero};
  }
};

// da = -z^H g z^H.
template <> struct Gradient<op::Inverse> {
  static constexpr auto vjp(auto g, auto z, auto /*a*/, auto /*lu*/, auto /*swaps*/) {
    return std::tuple{-matmul<true, false>(z, matmul<false, true>(g, z)), zero, zero};
  }
};

}  // namespace constgrad
