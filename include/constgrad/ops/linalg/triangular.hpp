// Triangular systems.
#pragma once
#include <constgrad/ops/diag.hpp>
#include <constgrad/ops/linalg/batch.hpp>
#include <constgrad/ops/linalg/kernels/triangular.hpp>

namespace constgrad {

/// Which triangle of a matrix is read.
enum class Triangle { lower, upper };
inline constexpr Triangle lower = Triangle::lower, upper = Triangle::upper;

namespace op {

/// Attributes: whether the upper triangle of `a` is read, and whether it is taken adjoint. Operands: a and b.
struct TriangularSolve : detail::FactorOp {
  static constexpr std::string_view name = "TriangularSolve";
  static constexpr bool attributed = true;

  static constexpr Shape shape(auto /*flags*/, const Shape& a, const Shape& b) { return detail::solution_of(a, b); }

  template <Index Upper, Index Adjoint, class W, class Z, class A, class B>
  CONSTGRAD_INLINE static void eval(Attributes<Upper, Adjoint> /*flags*/, W& workspace, const Z& z, const A& a,
                                    const B& b) {
    using namespace detail::linalg;
    using T = typename Z::Scalar;
    const ScratchOf<W> scratch(workspace);
    const auto kernel = [&](auto x, auto triangle, auto given) {
      for (Index k = 0; k < triangle.rows(); ++k)
        if (triangle(k, k) == T(0) || std::isnan(std::abs(triangle(k, k)))) return x.fill(not_a_number<T>);
      if constexpr (Adjoint != 0) std::swap(triangle.down, triangle.across);
      x.generate(given);
      if constexpr (Upper == Adjoint) {
        solve_lower(scratch, triangle, x, {.conjugate = Adjoint != 0});
      } else {
        solve_upper(scratch, triangle, x, {.conjugate = Adjoint != 0});
      }
    };
    for_each_item(kernel, matrices(z), matrices(a), matrices(b));
  }

  static constexpr int unrolled_order = detail::cost::largest_unrolled_order;
  template <Index Upper, Index Adjoint>
  static constexpr detail::List<int> unrolled(Attributes<Upper, Adjoint> /*flags*/, detail::Builder& to,
                                              const detail::List<detail::EntryMatrix>& x) {
    detail::EntryMatrix triangle = x[0];
    if constexpr (Adjoint != 0) triangle = triangle.transposed();
    return detail::linalg::Unroller(to, triangle).triangular_solve(triangle, x[1], Upper != Adjoint).entries;
  }
};

}  // namespace op

namespace detail {

/// The lower triangle, with half of the diagonal.
constexpr auto lower_half(const auto& x) { return tril<-1>(x) + diag_embed(0.5 * diagonal(x)); }

template <Triangle Side, bool Adjoint = false>
using TriangularSolution = ApplyOp<Call<op::TriangularSolve, Side == upper, Adjoint>>;

/// For x = a^-1 b, whose b has the cotangent db: da = -db x^H. A matrix that was taken adjoint gets the adjoint of
/// that.
template <Index Adjoint> constexpr auto system_cotangent(const auto& db, const auto& x, const auto& a) {
  if constexpr (Adjoint != 0) {
    return product_into<false, true>(x, -db, shape_of(a));
  } else {
    return product_into<false, true>(-db, x, shape_of(a));
  }
}

}  // namespace detail

/// tril(a)^-1 b, or triu(a)^-1 b. The other triangle is not read.
template <Triangle Side, Value A, Value B> constexpr auto triangular_solve(const A& a, const B& b) {
  return detail::dispatch<detail::Solving<op::TriangularSolve, detail::TriangularSolution<Side>>>(a, b);
}

template <> struct Gradient<op::TriangularSolve> {
  template <Index Upper, Index Adjoint>
  static constexpr auto vjp(Attributes<Upper, Adjoint> /*flags*/, auto g, auto x, auto a, auto /*b*/) {
    const auto db = detail::traced<op::TriangularSolve, Upper, 1 - Adjoint>(a, g);
    return std::tuple{detail::TrianglePart<Upper == 0, 0>{}(detail::system_cotangent<Adjoint>(db, x, a)), db};
  }
};

}  // namespace constgrad
