#include <Eigen/Geometry>
#include <numbers>

#include "support/check.hpp"

using Eigen::Matrix3d, Eigen::Vector3d;
using test::near;

namespace {
constexpr double pi = std::numbers::pi;
constexpr auto rotate = [](auto w, auto p) { return cg::angle_axis_rotate(w, p); };

Matrix3d rotation(double angle, const Vector3d& axis) { return Eigen::AngleAxisd(angle, axis).toRotationMatrix(); }
}  // namespace

TEST_CASE("so3_exp and angle_axis_rotate: two derivatives, at and away from the identity") {
  const Vector3d axis = Vector3d(2, -3, 6) / 7, p(1, 2, 3);
  for (const double angle : {0.0, 1e-200, 1e-8, 1e-3, 0.0632, 1.0, 2.83, pi, 4.47, 20.0}) {
    CAPTURE(angle);
    const Vector3d w = angle * axis;
    test::check_derivatives([](auto x) { return cg::so3_exp(x); }, rotation(angle, axis), w);
    test::check_derivatives(rotate, Vector3d(rotation(angle, axis) * p), w, p);
  }
}

TEST_CASE("angle_axis_rotate: the slope at the identity has the right sign") {
  const Matrix3d jacobian{{0, 3, -2}, {-3, 0, 1}, {2, -1, 0}};
  CHECK(cg::jacobian(rotate)(Vector3d(0, 0, 0), Vector3d(1, 2, 3)) == jacobian);
}

TEST_CASE("angle_axis_rotate: one rotation serves a batch of points") {
  const std::vector<Vector3d> points{Vector3d::UnitX(), Vector3d::UnitY()};
  CHECK(near(cg::angle_axis_rotate(Vector3d(0, 0, pi / 2), points), std::array{0, 1, 0, -1, 0, 0}));
  CHECK_THROWS_AS(cg::so3_exp(Eigen::VectorXd::Zero(4).eval()), cg::ShapeError);
}

TEST_CASE("so3_log: it undoes so3_exp to second order, from the identity to pi") {
  static constexpr auto round_trip = [](auto w) { return cg::so3_log(cg::so3_exp(w)); };
  for (const Vector3d& direction : {Vector3d(2, -3, 6), Vector3d(-6, 2, 3), Vector3d(3, 6, -2)}) {
    for (const double angle : {0.0, 1e-200, 1e-8, 1e-3, 1.0, 2.5, pi - 1e-9}) {
      CAPTURE(angle);
      const Vector3d w = angle * direction / 7, g(1, 2, 3), t(-1, 0.5, 2);
      const auto [value, reverse, forward, second] = cg::compile(test::Derivatives<decltype(round_trip)>{})(w, g, t);
      CHECK(test::near_relative(value, w));
      CHECK(near(std::tuple(reverse, forward, second), std::tuple(g, t, 0, 0, 0), 1e-13));
    }
  }
  CHECK(near(cg::so3_log(Matrix3d{{-1, 0, 0}, {0, 1, 0}, {0, 0, -1}}), Vector3d(0, pi, 0)));
}
