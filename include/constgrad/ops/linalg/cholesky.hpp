// Positive definite matrices.
#pragma once
#include <constgrad/ops/linalg/kernels/cholesky.hpp>
#include <constgrad/ops/linalg/kernels/cholesky_pullback.hpp>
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

  static constexpr int unrolled_order = detail::cost::largest_unrolled_order;
  static constexpr detail::List<int> unrolled(Attributes<> /*none*/, detail::Builder& to,
                                              const detail::List<detail::EntryMatrix>& x) {
    return detail::linalg::Unroller(to, x[0]).cholesky(x[0]).entries;
  }
};

}  // namespace op

namespace detail {

/// Operands: a Cholesky factor, and its cotangent. The cotangent of the matrix, in one kernel.
struct CholeskyPullback : FactorOp {
  static constexpr std::string_view name = "CholeskyPullback";

  static constexpr Shape shape(const Shape& l, const Shape& /*g*/) { return l; }

  template <class W, class Z, class L, class G>
  CONSTGRAD_DEVICE static void eval(W& workspace, const Z& z, const L& l, const G& g) {
    using namespace linalg;
    using T = typename Z::Scalar;
    constexpr Index order = Z::fixed[Z::rank - 1];
    const Index n = z.extent(Z::rank - 1);
    const ScratchOf<W> scratch(workspace);
    const Room<T, order, order> factor(scratch, n, n), work(scratch, n, n);
    const auto kernel = [&](auto result, auto given, auto cotangent) {
      factor.generate(given);
      work.generate([&](Index i, Index j) { return i < j ? T(0) : cotangent(i, j); });
      if constexpr (is_small(order)) {
        cholesky_pullback_unblocked(factor.dynamic(), work.dynamic());
      } else {
        CONSTGRAD_ON_HOST(cholesky_pullback_blocked(factor.dynamic(), work.dynamic()));
      }
      result.generate(work);
    };
    for_each_item(kernel, matrices(z), matrices(l), matrices(g));
  }

  static constexpr int unrolled_order = cost::largest_unrolled_order;
  static constexpr List<int> unrolled(Attributes<> /*none*/, Builder& to, const List<EntryMatrix>& x) {
    return linalg::Unroller(to, x[0]).cholesky_pullback(x[0], x[1]).entries;
  }
};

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
// At a small fixed order that formula stays as it is, so that it can be scalarised.
template <> struct Gradient<op::Cholesky> {
  template <class L> static constexpr auto vjp(auto g, L l, auto /*a*/) {
    if constexpr (detail::extent_of<L, -1> >= 0 && detail::extent_of<L, -1> <= detail::cost::largest_unrolled_order) {
      const detail::TriangularSolution<lower, true> undo;
      const auto p = detail::lower_half(matmul<true, false>(l, tril(g)));
      return detail::hermitian_part(undo(l, adjoint(undo(l, p))));
    } else {
      return detail::traced<detail::CholeskyPullback>(l, g);
    }
  }
};

// With W the Hermitian part of w, and Q the lower triangle of L^-1 W L^-H with half of its diagonal:
// dg = L Q, and dL is the lower triangle of g Q^H - 2 z W L^-H.
template <> struct Gradient<detail::CholeskyPullback> {
  static constexpr auto vjp(auto w, auto z, auto l, auto g) {
    const detail::TriangularSolution<lower> undo;
    const auto half_undone = adjoint(undo(l, detail::hermitian_part(w)));
    const auto q = detail::lower_half(undo(l, half_undone));
    return std::tuple{tril(matmul<false, true>(tril(g), q) - 2 * matmul(z, half_undone)), tril(matmul(tril(l), q))};
  }
};

}  // namespace constgrad
