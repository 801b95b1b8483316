// The thin singular value decomposition.
#pragma once
#include <constgrad/ops/linalg/gaps.hpp>
#include <constgrad/ops/linalg/kernels/large.hpp>

namespace constgrad {
namespace op {

struct SVD : detail::FactorOp {
  static constexpr std::string_view name = "SVD";
  static constexpr int results = 3;
  static constexpr bool selective = true, takes_usage = true;
  template <class T> using Results = std::tuple<T, detail::RealOf<T>, T>;

  static constexpr std::array<Shape, 3> shape(const Shape& a) {
    const Extent k = smaller(a[-2], a[-1]);
    return {Shape(a).set(-1, k), detail::batch_of(a).push_back(k), Shape(a).set(-2, a[-1]).set(-1, k)};
  }

  // A wide matrix is factored as its adjoint, which exchanges U and V.
  template <class W, class U, class S, class V, class A>
  CONSTGRAD_DEVICE static void eval(W& workspace, const U& u, const S& s, const V& v, const A& a) {
    using namespace detail::linalg;
    using T = typename A::Scalar;
    // A later use of s can fix its length, and say nothing of the longer side.
    constexpr Index rows = A::fixed[A::rank - 2], cols = A::fixed[A::rank - 1], thin = S::fixed[S::rank - 1];
    constexpr Index tall = rows < 0 || cols < 0 ? dyn : std::max(rows, cols);
    const Index m = a.extent(A::rank - 2), n = a.extent(A::rank - 1), k = std::min(m, n);
    const ScratchOf<W> scratch(workspace);
    const Room<T, tall, thin> work(scratch, std::max(m, n), k), longer(scratch, std::max(m, n), k);
    const Room<T, thin, thin> shorter(scratch, k, k);
    const Room<detail::RealOf<T>, thin, 1> spectrum(scratch, k, 1), spare(scratch, k, 1);
    const auto kernel = [&](auto left, auto values, auto right, auto given) {
      work.generate([&](Index i, Index j) { return m < n ? conjugated(given(j, i)) : given(i, j); });
      const auto scale = equilibrate(work.dynamic());
      if (std::isnan(scale)) {
        left.fill(scale);
        values.fill(scale);
        right.fill(scale);
        return;
      }
      any_svd<shorter_side(rows, cols)>(work.dynamic(), longer.dynamic(), spectrum.dynamic(), shorter.dynamic(),
                                        spare.dynamic());
      left.generate(m < n ? shorter.dynamic() : longer.dynamic());
      right.generate(m < n ? longer.dynamic() : shorter.dynamic());
      values.generate([&](Index i, Index /*j*/) { return scale * spectrum(i); });
    };
    for_each_item(kernel, matrices(u), vectors(s), matrices(v), matrices(a));
  }
};

}  // namespace op

/// {U, s, V} with a = U diag(s) V^H, for min(m, n) descending values s.
inline constexpr detail::Function<detail::OnMatrices<detail::ApplyOp<detail::Call<op::SVD>>, 3>> svd;

// With J and K the skew parts of U^T dU and V^T dV, and F(i, j) = (J + K) / (s(j) - s(i)) + (J - K) / (s(j) + s(i)):
// da = U (diag(ds) + F) V^T + (I - U U^T) dU diag(1 / s) V^T + U diag(1 / s) dV^T (I - V V^T).
// Only ds is left if the vectors are not used, so values may then repeat. Complex vectors have no rule.
template <> struct Gradient<op::SVD> {
  template <class Asked, class A>
    requires(!(Asked::results[0] || Asked::results[2]) || !detail::is_complex_v<detail::ElementOf<A>>)
  static constexpr auto vjp(Asked /*asked*/, auto g, auto results, A /*a*/) {
    using detail::scale_columns, detail::traced;
    const auto& [u, s, v] = results.first;
    const auto& [du, ds, dv] = g;
    if constexpr (!Asked::results[0] && !Asked::results[2]) {
      return matmul<false, true>(scale_columns(u, ds), v);
    } else {
      const auto j = matmul<true, false>(u, du), k = matmul<true, false>(v, dv);
      const auto skew = [](const auto& x) { return 0.5 * (x - adjoint(x)); };
      const auto u_used = sum<-2>(std::get<0>(results.second));
      const auto v_used = sum<-2>(std::get<2>(results.second));
      const auto f = traced<detail::DivideByGaps, -1>(skew(j + k), s, u_used + v_used) +
                     traced<detail::DivideByGaps, 1>(skew(j - k), s, u_used + v_used);
      auto da = matmul<false, true>(scale_columns(u, ds) + matmul(u, f), v);
      if constexpr (Asked::results[0] && !is_square<decltype(u)>)
        da = da + matmul<false, true>(du - matmul(u, j), scale_columns(v, traced<detail::OutsideGaps>(s, u, u_used)));
      if constexpr (Asked::results[2] && !is_square<decltype(v)>)
        da = da + matmul<false, true>(scale_columns(u, traced<detail::OutsideGaps>(s, v, v_used)), dv - matmul(v, k));
      return da;
    }
  }

 private:
  template <class X, class H = std::remove_cvref_t<X>>
  static constexpr bool is_square =
      detail::extent_of<H, -1> >= 0 && detail::extent_of<H, -1> == detail::extent_of<H, -2>;
};

}  // namespace constgrad
