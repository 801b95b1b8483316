#include <Eigen/Geometry>
#include <constgrad/constgrad.hpp>
#include <numbers>
#include <unsupported/Eigen/MatrixFunctions>

#include "support/check.hpp"

using Eigen::Isometry3d, Eigen::Matrix4d, Eigen::Quaterniond, Eigen::Vector3d;
using test::near;
using Twist = Eigen::Vector<double, 6>;

namespace {

constexpr double pi = std::numbers::pi;

Twist twist(double angle) { return Twist{{1, -2, 0.5, angle * 2 / 7, angle * -3 / 7, angle * 6 / 7}}; }

/// By the matrix exponential.
Isometry3d exponential(const Twist& x) {
  return Isometry3d(
      Matrix4d(Matrix4d{{0, -x[5], x[4], x[0]}, {x[5], 0, -x[3], x[1]}, {-x[4], x[3], 0, x[2]}, {0, 0, 0, 0}}.exp()));
}

Quaterniond turn(double angle) { return Quaterniond(Eigen::AngleAxisd(angle, Vector3d(2, -3, 6) / 7)); }

constexpr auto relative = [](auto a, auto b) { return a.inverse() * b; };

/// The Jacobian of `relative` in `a`, by central differences on the chosen side.
template <cg::Perturbation Side> Eigen::Matrix<double, 6, 6> differences(const Isometry3d& a, const Isometry3d& b) {
  constexpr double h = 1e-5;
  constexpr bool right = Side == cg::Perturbation::right;
  const auto moved = [&](const Twist& d) {
    const Isometry3d there = relative(right ? a * exponential(d) : exponential(d) * a, b), back = relative(b, a);
    return cg::se3_log(right ? back * there : there * back);
  };
  Eigen::Matrix<double, 6, 6> jacobian;
  for (int j = 0; j < 6; ++j) jacobian.col(j) = (moved(h * Twist::Unit(j)) - moved(-h * Twist::Unit(j))) / (2 * h);
  return jacobian;
}

}  // namespace

TEST_CASE("se3_exp and se3_log: two derivatives, from the identity to pi") {
  static constexpr auto round_trip = [](auto x) { return cg::se3_log(cg::se3_exp(x)); };
  for (const double angle : {0.0, 1e-200, 1e-8, 1e-3, 1.0, 1.6, 2.5, pi - 1e-9}) {
    CAPTURE(angle);
    const Twist x = twist(angle), g = twist(3), t = twist(-2).reverse();
    test::check_derivatives([](auto at) { return cg::se3_exp(at).matrix(); }, exponential(x).matrix(), x);
    const auto [value, reverse, forward, second] = cg::compile(test::Derivatives<decltype(round_trip)>{})(x, g, t);
    CHECK(near(std::tuple(value, reverse, forward, second), std::tuple(x, g, t, Twist::Zero()), 1e-13));
  }
}

TEST_CASE("se3_exp and se3_log on plain values, batches, duals and the tape") {
  const Isometry3d pose = cg::se3_exp(twist(1));
  CHECK(near(cg::se3_log(pose), twist(1)));
  CHECK(near(cg::se3_log(cg::se3_exp(std::vector{twist(1), twist(2)})), std::tuple(twist(1), twist(2))));
  Eigen::Vector<cg::Dual<double, 1>, 6> dual = twist(1).cast<cg::Dual<double, 1>>();
  dual[4].v[0] = 1;
  CHECK(near(cg::se3_log(cg::se3_exp(dual))[4].v[0], 1.0));
  cg::GradientTape tape;
  const auto watched = tape.watch(twist(1));
  CHECK(near(tape.gradient(cg::se3_log(cg::se3_exp(watched)), watched), Twist::Ones()));
}

TEST_CASE("a pose's members agree with Eigen's") {
  const Isometry3d a = exponential(twist(1)), b = cg::make_pose(turn(2), Vector3d(3, 2, 1));
  CHECK(near(b.matrix(), (Eigen::Translation3d(3, 2, 1) * turn(2)).matrix()));
  const Eigen::Matrix3Xd points{{1, 2}, {3, 4}, {5, 6}};
  constexpr auto all = [](auto x, auto y, auto p) {
    return std::tuple{(x.inverse() * y).matrix(), x * p, x * p.col(1), x.linear() * y.translation()};
  };
  CHECK(near(cg::compile(all)(a, b, points),
             std::tuple(relative(a, b).matrix(), (a * points).eval(), Vector3d(a * points.col(1)),
                        Vector3d(a.linear() * b.translation()))));
}

TEST_CASE("tangent_jacobian gives a pose six columns and six rows, on either side") {
  using enum cg::Perturbation;
  const Isometry3d a = exponential(twist(1)), b = exponential(twist(-2).reverse());
  CHECK(near(cg::tangent_jacobian(relative)(a, b), differences<right>(a, b), 1e-8));
  CHECK(near(cg::tangent_jacobian<left>(relative)(a, b), differences<left>(a, b), 1e-8));
}

TEST_CASE("slerp agrees with Eigen's, and has two derivatives where the ends meet") {
  constexpr auto between = [](auto a, auto b, auto t) {
    return cg::slerp(cg::quaternion(a), cg::quaternion(b), t).coeffs();
  };
  for (const double angle : {0.0, 1e-9, 1e-3, 2.0, pi - 0.01, 5.0}) {
    const Quaterniond a(0.5, -0.5, 0.5, 0.5), b = a * turn(angle);
    test::check_derivatives(between, a.slerp(0.3, b).coeffs(), a.coeffs(), b.coeffs(), 0.3);
  }
  CHECK(near(cg::slerp(turn(0), turn(pi), 0.25).coeffs(), turn(pi / 4).coeffs()));
  CHECK(
      near(cg::compile([](auto a, auto b) { return a.slerp(0.5, b); })(turn(1), turn(2)).coeffs(), turn(1.5).coeffs()));
  CHECK(near(cg::slerp(turn(0).coeffs(), turn(2).coeffs(), Eigen::Vector2d(0.5, 2)),
             std::tuple(turn(1).coeffs(), turn(4).coeffs())));
}
