// The reprojection of bundle adjustment, for any scalar type.
#pragma once
#include <Eigen/Core>
#include <array>
#include <cmath>

using Vector12d = Eigen::Vector<double, 12>;

// x: an angle-axis rotation, a translation, the focal length, two distortion terms, and the point.
template <class T> constexpr std::array<T, 2> reproject(const std::array<T, 12>& x) {
  using std::cos, std::sin, std::sqrt;
  const T angle = sqrt(x[0] * x[0] + x[1] * x[1] + x[2] * x[2]);
  const T c = cos(angle), s = sin(angle), inverse = 1.0 / angle;
  const std::array<T, 3> w{x[0] * inverse, x[1] * inverse, x[2] * inverse}, p{x[9], x[10], x[11]};
  const T along = (w[0] * p[0] + w[1] * p[1] + w[2] * p[2]) * (1.0 - c);
  std::array<T, 3> q;
  for (std::size_t i = 0; i < 3; ++i) {
    const std::size_t j = (i + 1) % 3, k = (i + 2) % 3;
    q[i] = p[i] * c + (w[j] * p[k] - w[k] * p[j]) * s + w[i] * along + x[3 + i];
  }
  const T u = -q[0] / q[2], v = -q[1] / q[2], r2 = u * u + v * v;
  const T scale = x[6] * (1.0 + r2 * (x[7] + x[8] * r2));
  return {scale * u, scale * v};
}
