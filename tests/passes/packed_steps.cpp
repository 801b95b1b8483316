// Small products that stay whole in a loop's step, beside entries and factorisations that become scalars.
#include <Eigen/LU>

#include "support/check.hpp"

using Eigen::Matrix2d, Eigen::Matrix4d;
using test::near, test::randomised;

namespace {
using Sensor = Eigen::Matrix<double, 2, 4>;

/// One step of the discrete Riccati recursion. It runs on handles, and on Eigen's own matrices.
constexpr auto riccati = [](auto p, auto a, auto h, auto r) {
  const auto ahead = (a * p * a.transpose()).eval();
  const auto gain = (ahead * h.transpose() * (h * ahead * h.transpose() + r).inverse()).eval();
  return (ahead - gain * h * ahead).eval();
};

constexpr auto variance = [](auto a, auto h, auto p, auto r) { return cg::repeat(3, riccati, p, a, h, r).trace(); };

double plain_variance(const Matrix4d& a, const Sensor& h) {
  Matrix4d p = Matrix4d::Identity();
  for (int k = 0; k < 3; ++k) p = riccati(p, a, h, Matrix2d::Identity().eval());
  return p.trace();
}
}  // namespace

TEST_CASE("packed steps: a Riccati recursion, against Eigen's value and its central differences") {
  const Matrix4d a = randomised(Matrix4d()), da = randomised(Matrix4d()), p = Matrix4d::Identity();
  const Sensor h = randomised(Sensor()), dh = randomised(Sensor());
  const Matrix2d r = Matrix2d::Identity();
  const auto [value, gradient] = cg::value_and_grad<0, 1>(variance)(a, h, p, r);
  CHECK(near(value, plain_variance(a, h), 1e-12));

  constexpr double step = 1e-6;
  const double rise = plain_variance(a + step * da, h + step * dh) - plain_variance(a - step * da, h - step * dh);
  const double slope = std::get<0>(gradient).cwiseProduct(da).sum() + std::get<1>(gradient).cwiseProduct(dh).sum();
  CHECK(near(slope, rise / (2 * step), 1e-7));
}
