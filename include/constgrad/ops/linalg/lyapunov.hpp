// The Lyapunov equation p x + x p = c for a Hermitian p, which gives the derivatives of a rotation.
//
// In the eigenvectors of p it divides by sums of eigenvalues, and never by their differences. The eigenvectors are only
// a shortcut: they are held constant, and derivatives pass through p. So values may repeat, at every order.
#pragma once
#include <constgrad/ops/exponential.hpp>
#include <constgrad/ops/linalg/eigh.hpp>
#include <constgrad/ops/linalg/solve.hpp>

namespace constgrad {
namespace detail {

/// An op whose first operand is its value, computed with no derivative. Only its rule reads the others.
struct CarrierOp : OpaqueOp {
  static constexpr Role role = Role::custom_gradient;
  static constexpr Shape shape(const Shape& value, const auto&... /*rest*/) { return value; }
};

/// Operands: a Hermitian matrix, c, its eigenvectors v, and real weights. v (weights * (v^H c v)) v^H, elementwise.
struct WeighingOp : FactorOp {
  static constexpr Shape shape(const Shape& /*matrix*/, const Shape& c, const auto&... /*rest*/) { return c; }

  template <class W, class Z, class M, class C, class V, class F>
  CONSTGRAD_DEVICE static void eval(W& workspace, const Z& z, const M& /*matrix*/, const C& c, const V& v,
                                    const F& weights) {
    using namespace linalg;
    using T = typename Z::Scalar;
    constexpr Index order = Z::fixed[Z::rank - 1];
    constexpr int small_order = is_small(order) ? static_cast<int>(order) : Eigen::Dynamic;
    const Index n = z.extent(Z::rank - 1);
    const ScratchOf<W> scratch(workspace);
    const Room<T, order, order> basis_room(scratch, n, n), work_room(scratch, n, n), spare_room(scratch, n, n);
    Eigen::Map<Eigen::Matrix<T, small_order, small_order>> basis(basis_room.data, n, n), work(work_room.data, n, n),
        spare(spare_room.data, n, n);
    const auto kernel = [&](auto result, auto given, auto eigenvectors, auto weight) {
      basis_room.generate(eigenvectors);
      work_room.generate(given);
      spare.noalias() = work * basis;
      work.noalias() = basis.adjoint() * spare;
      work_room.generate([&](Index i, Index j) { return weight(i, j) * work(i, j); });
      spare.noalias() = basis * work;
      work.noalias() = spare * basis.adjoint();
      result.generate(work_room);
    };
    for_each_item(kernel, matrices(z), matrices(c), matrices(v), matrices(weights));
  }
};

/// The weights are 1 over the sums of eigenvalues, or 0 where c is known to have nothing.
struct Lyapunov : WeighingOp {
  static constexpr std::string_view name = "Lyapunov";
};

/// v diag(w) v^H.
constexpr auto from_spectrum(const auto& v, const auto& w) { return matmul<false, true>(scale_columns(v, w), v); }

/// The sums of eigenvalues `sums`, but NaN where one is lost in the rounding of `largest`.
template <class S> constexpr auto resolved(const S& sums, const auto& largest) {
  using Precision = Limits<Computed<ElementOf<S>>>;
  return where(sums > 8 * Precision::epsilon() * largest, sums, Precision::quiet_NaN());
}

constexpr auto lyapunov_weights(const auto& w) {
  return 1 / resolved(expand_dims<-1>(w) + expand_dims<-2>(w), expand_dims<-1>(reduce_max<-1, keep>(w)));
}

}  // namespace detail

// The solver is its own adjoint. With y its solution for the cotangent, dp = -(y x^H + x^H y).
template <> struct Gradient<detail::Lyapunov> {
  static constexpr auto vjp(auto g, auto x, auto p, auto /*c*/, auto v, auto weights) {
    const auto y = detail::apply_factored<detail::Call<detail::Lyapunov>>(p, g, v, weights);
    return std::tuple{-(matmul<false, true>(y, x) + matmul<true, false>(x, y)), y, zero, zero};
  }
};

}  // namespace constgrad
