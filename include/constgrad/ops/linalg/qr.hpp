// The thin QR factorisation.
#pragma once
#include <constgrad/ops/linalg/kernels/large.hpp>
#include <constgrad/ops/linalg/triangular.hpp>
#include <constgrad/ops/slice.hpp>

namespace constgrad {
namespace op {

struct QR : detail::FactorOp {
  static constexpr std::string_view name = "QR";
  static constexpr int results = 2;

  static constexpr std::array<Shape, 2> shape(const Shape& a) {
    const Extent k = smaller(a[-2], a[-1]);
    return {Shape(a).set(-1, k), Shape(a).set(-2, k)};
  }

  template <class W, class Q, class R, class A>
  CONSTGRAD_DEVICE static void eval(W& workspace, const Q& q, const R& r, const A& a) {
    using namespace detail::linalg;
    using T = typename A::Scalar;
    constexpr Index rows = A::fixed[A::rank - 2], cols = A::fixed[A::rank - 1], thin = Q::fixed[Q::rank - 1];
    const Index m = a.extent(A::rank - 2), n = a.extent(A::rank - 1), k = std::min(m, n);
    const ScratchOf<W> scratch(workspace);
    const Room<T, rows, cols> work(scratch, m, n);
    const Room<T, rows, thin> basis(scratch, m, k);
    const Room<detail::RealOf<T>, thin, 1> diagonal(scratch, k, 1);
    const auto kernel = [&](auto left, auto right, auto given) {
      bool finite = true;
      work.generate([&](Index i, Index j) {
        finite = finite && is_finite(given(i, j));
        return given(i, j);
      });
      if (!finite) {
        left.fill(not_a_number<T>);
        right.fill(not_a_number<T>);
        return;
      }
      any_qr<shorter_side(rows, cols)>(work.dynamic(), basis.dynamic(), diagonal.dynamic());
      left.generate(basis);
      right.generate([&](Index i, Index j) { return i > j ? T(0) : work(i, j); });
    };
    for_each_item(kernel, matrices(q), matrices(r), matrices(a));
  }
};

}  // namespace op

/// {Q, R} with a = Q R. Q has min(m, n) orthonormal columns, and R is upper triangular with a nonnegative diagonal.
inline constexpr detail::Function<detail::OnMatrices<detail::ApplyOp<detail::Call<op::QR>>, 2>> qr;

// With S the leading square of R, and B = Q^H dQ - dR R^H: da is Q dR, plus this in its leading columns:
// (dQ + Q (lower_half(B - B^H) - Q^H dQ)) S^-H. So one rule serves tall and wide matrices.
template <> struct Gradient<op::QR> {
  static constexpr auto vjp(auto g, auto z, auto a) {
    const auto q = std::get<0>(z), dq = std::get<0>(g);
    const auto r = std::get<1>(z);
    const auto dr = triu(std::get<1>(g));
    const auto inside = matmul<true, false>(q, dq);
    const auto b = inside - matmul<false, true>(dr, r);
    const auto c = dq + matmul(q, detail::lower_half(b - adjoint(b)) - inside);
    return [&]<int... Axis>(detail::Ints<Axis...>) {
      const auto corner = detail::apply_shaped<op::Slice, 0>(r, detail::shape_of(inside), Axis * 0 ...);
      const auto leading = adjoint(detail::TriangularSolution<upper>{}(corner, adjoint(c)));
      return detail::add_to_slice<detail::Call<op::Slice, 0>>(matmul(q, dr), leading, Axis * 0 ...);
    }(detail::Count<detail::rank_of<decltype(a)>>{});
  }
};

}  // namespace constgrad
