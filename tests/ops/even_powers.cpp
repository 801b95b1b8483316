// Scaled even powers of a magnitude at its origin. Each is a polynomial, so the Hessians come from paper.
#include "support/check.hpp"

using Eigen::Matrix2d, Eigen::Vector2d;
using test::near, test::near_relative;

namespace {
const Vector2d origin(0, 0);
const Matrix2d identity = Matrix2d::Identity();

/// Powers of the length `n`, with constant scales and with the scale `s`.
struct Powers {
  constexpr auto operator()(auto n, auto s) const {
    const auto clipped = cg::min(n, s);
    return cg::vector(0.5 * n * n, n * s * n, cg::square(n / s), (n / s) * -n, cg::pow(3 * n / s, 2), cg::pow(s * n, 4),
                      s * n * n * n * n, cg::where(n < s, 0.5 * n * n, s * (n - 0.5 * s)),
                      0.5 * clipped * clipped + s * (n - clipped));
  }
};
/// Their second derivatives in n at 0, for s = 2.
const Eigen::Vector<double, 9> curvatures{{1, 4, 0.5, -1, 4.5, 0, 0, 1, 1}};

/// The derivative of each power along x[0], twice. A run-time index picks the power, so one Hessian is compiled.
template <class Length> Eigen::Vector<double, 9> curvatures_of(Length /*length*/) {
  constexpr auto hessian = cg::hessian([](auto x, auto s, auto k) { return Powers{}(Length{}(x), s)[k]; });
  Eigen::Vector<double, 9> all;
  for (int k = 0; k < all.size(); ++k) all[k] = hessian(origin, 2.0, k)(0, 0);
  return all;
}
}  // namespace

TEST_CASE("even powers: a scaled square of any magnitude has its Hessian at the origin") {
  CHECK(near(curvatures_of([](auto x) { return x.norm(); }), curvatures));
  CHECK(near(curvatures_of([](auto x) { return hypot(x[0], x[1]); }), curvatures));
  CHECK(near(curvatures_of([](auto x) { return abs(x[0]); }), curvatures));
  CHECK(near(curvatures_of([](auto x) { return abs(cg::complex(x[0], x[1])); }), curvatures));

  // The last also holds the root itself, twice. Those two cotangents cancel, and its slope is infinite.
  Eigen::Vector<double, 9> of_root = curvatures;
  of_root[8] = test::nan;
  CHECK(near(curvatures_of([](auto x) { return sqrt(x.dot(x)); }), of_root, test::equal_nan));
}

TEST_CASE("even powers: away from the origin they are what was written") {
  const auto powers = [](auto x, auto s) { return Powers{}(x.norm(), s); };
  const Eigen::Vector<double, 9> right{{12.5, 200, 25.0 / 64, -25.0 / 8, 225.0 / 64, 2560000, 5000, 12.5, 12.5}};
  CHECK(near(cg::compile(powers)(Vector2d(3, 4), 8.0), right));
  test::check_derivatives([](auto x, auto s) { return cg::square(x.norm() / s) + s * x.norm() * x.norm(); },
                          25.0 / 4 + 50, Vector2d(3, 4), 2.0);
}

TEST_CASE("even powers: a run-time scale keeps the range of the norm") {
  constexpr auto both = cg::value_and_grad([](auto x, auto s) { return cg::square(x.norm() / s); });
  for (const double scale : {1e-200, 1e200})
    CHECK(near_relative(both(Vector2d(3 * scale, 4 * scale), scale), std::tuple(25.0, 6 / scale, 8 / scale)));
}

TEST_CASE("even powers: springs of length 0 among others, and parts of their lengths") {
  const auto energy = [](auto x, auto stiffness) {
    const auto lengths = x.colwise().norm().array();
    return (0.5 * stiffness * lengths * lengths).sum() + 3 * lengths[1] * lengths[1];
  };
  Eigen::MatrixXd x = Eigen::MatrixXd::Ones(2, 3), ones = x;
  x.col(1).setZero();
  const Eigen::Array<double, 1, Eigen::Dynamic> stiffness{{1, 2, 4}};
  CHECK(near(cg::hvp(energy)(ones, x, stiffness), Eigen::MatrixXd{{1, 8, 4}, {1, 8, 4}}));
}

TEST_CASE("even powers: a product of two magnitudes is smooth where either is 0") {
  constexpr auto curvature = cg::hessian([](auto x) { return cg::square(abs(x[0]) * abs(x[1])); });
  CHECK(near(std::tuple(curvature(Vector2d(0, 3)), curvature(Vector2d(3, 0))),
             std::tuple(Matrix2d{{18, 0}, {0, 0}}, Matrix2d{{0, 0}, {0, 18}})));
}

TEST_CASE("even powers: a constant scale needs no root") {
  constexpr auto half_square = [](auto x) { return 0.5 * x.norm() * x.norm(); };
  CHECK(near(cg::hessian(half_square)(origin), identity));
  STATIC_REQUIRE(cg::op_count<cg::op::Norm, decltype(cg::value_and_grad(half_square)), Eigen::VectorXd> == 0);
}

TEST_CASE("even powers: odd ones of abs take one side") {
  constexpr auto curvature = cg::hessian([](auto v) { return v * abs(v) + abs(v) + 0.5 * cg::pow(abs(v), 3); });
  CHECK(near(std::tuple(curvature(0.0), curvature(1.0), curvature(-2.0)), std::tuple(2.0, 5.0, 4.0)));
}
