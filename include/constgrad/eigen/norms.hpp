// The norms that avoid overflow. Eigen's skip zeros or take their `abs`, which would lose second derivatives.
#pragma once
#include <constgrad/eigen/active.hpp>

namespace constgrad::detail::active {

/// At the origin the gradient is 0, as that of `abs` is, and higher derivatives are NaN.
template <Scalar S> S scaled_norm(const DynamicMatrix<S>& x) {
  using std::sqrt;
  using P = Plain<S>;
  const P largest = x.size() == 0 ? 0 : active::values_of(x).cwiseAbs().template maxCoeff<Eigen::PropagateNaN>();
  if (!std::isfinite(largest)) return S(largest) + active::undefined(x);
  if (largest == 0) return depth<S> == 1 ? S(x.sum() * S(0)) : active::undefined(x);

  // A power of two, so that scaling is exact.
  const S scale(std::ldexp(P(1), std::max(std::ilogb(largest), std::numeric_limits<P>::min_exponent)));
  S squares(0);
  for (Index k = 0; k < x.size(); ++k) {
    const S scaled = x(k) / scale;
    squares += scaled * scaled;
  }
  return scale * sqrt(squares);
}

}  // namespace constgrad::detail::active

namespace Eigen::internal {

template <constgrad::detail::active::Scalar S> struct hypot_impl<S> {
  static S run(const S& x, const S& y) { return constgrad::detail::active::scaled_norm<S>(Matrix<S, 2, 1>(x, y)); }
};

}  // namespace Eigen::internal
