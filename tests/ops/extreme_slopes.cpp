// Derivatives that are in range, although a partial on the way is not. The expected numbers are limits, from paper.
#include "support/check.hpp"

using test::near, test::near_relative;

TEST_CASE("extreme slopes: a second derivative survives a partial that underflows") {
  // Each is linear in x, up to terms in exp(-|x|).
  static constexpr auto linear = [](auto x) {
    const auto e = cg::exp(x);
    return cg::vector(asinh(e), acosh(e), log(e), log(1 + e), log1p(e), log2(e), log10(e), log(cosh(x)), log(sqrt(e)),
                      log(cg::rsqrt(cg::sqrt(e))), log(cg::pow(e, 0.25)), log(1 / (1 + e)), e / (1 + e));
  };
  constexpr auto curvatures = cg::compile(
      [](auto x) { return std::tuple{cg::jacfwd(cg::jacfwd(linear))(x), cg::jacrev(cg::jacrev(linear))(x)}; });
  CHECK(near(curvatures(60.0F), std::array<double, 26>{}, 1e-5));
  CHECK(near(curvatures(400.0), std::array<double, 26>{}));
}

TEST_CASE("extreme slopes: a tiny second derivative keeps its sign and its digits") {
  static constexpr auto angles = [](auto x) { return cg::vector(atan(exp(x)), atan2(exp(x), 1.0)); };
  const double tail = -std::exp(-40.0);
  CHECK(near_relative(cg::jacrev(cg::jacrev(angles))(40.0F), std::array{tail, tail}, 1e-5));
  constexpr auto root = cg::hessian([](auto x, auto y) { return cg::pow(exp(x), y); });
  CHECK(near_relative(root(80.0F, 0.5F), std::exp(40.0) / 4, 1e-5));
  CHECK(near_relative(root(-80.0F, 0.5F), std::exp(-40.0) / 4, 1e-5));
}

TEST_CASE("extreme slopes: a first derivative survives the square of a large divisor") {
  constexpr auto log_share = cg::grad([](auto x) { return log(exp(x[0]) / cg::sum(exp(x))); });
  CHECK(near(log_share(Eigen::Vector2f(0, 60)), Eigen::Vector2d(1, -1), 1e-6));
}

TEST_CASE("extreme slopes: an entropy leaves out a probability that underflows") {
  static constexpr auto entropy = [](auto p) { return -cg::sum(cg::xlogy(p, p)); };
  const double e = std::exp(1.0), slope = e / (1 + e) / (1 + e);
  const auto slopes = [](auto x) {
    return std::tuple{cg::grad([](auto v) { return entropy(cg::softmax(v)); })(x),
                      cg::grad([](auto v) { return entropy(cg::exp(cg::log_softmax(v))); })(x),
                      cg::grad([](auto v) { return entropy(cg::exp(v) / cg::sum(cg::exp(v))); })(x)};
  };
  for (const float last : {-120.0F, -std::numeric_limits<float>::infinity()}) {
    const Eigen::Vector3d right(slope, -slope, 0);
    CHECK(near(cg::compile(slopes)(Eigen::Vector3f(0, 1, last)), std::tuple(right, right, right), 1e-6));
  }
  constexpr auto binary = cg::grad([](auto x) { return entropy(cg::sigmoid(x)) + entropy(1 - cg::sigmoid(x)); });
  CHECK(near(std::tuple(binary(-800.0), binary(800.0), binary(1.0)), std::tuple(0.0, 0.0, -slope)));
  // A probability that is given has a slope of its own.
  CHECK(cg::grad(entropy)(0.0) == test::inf);
}

TEST_CASE("extreme slopes: lpNorm does not depend on the scale") {
  constexpr auto both = cg::value_and_grad([](auto x) { return cg::lpNorm<10>(x); });
  const double length = std::pow(1025.0, 0.1);
  for (const float scale : {1e-30F, 1e-5F, 1.0F, 1e4F, 1e30F}) {
    const auto right = std::tuple(length * scale, -std::pow(1 / length, 9), std::pow(2 / length, 9));
    CHECK(near_relative(both(Eigen::Vector2f(-scale, 2 * scale)), right, 1e-5));
  }
  CHECK(near(std::tuple(cg::lpNorm<3>(Eigen::VectorXd()), cg::lpNorm<3>(Eigen::VectorXd{{test::inf, 1}})),
             std::tuple(0.0, test::inf)));
  test::check_derivatives([](auto x) { return cg::lpNorm<3>(x); }, 6.0, Eigen::Vector3d(3, -4, 5));
}

TEST_CASE("extreme slopes: on a branch cut, the slope belongs to the side that the value does") {
  static constexpr auto functions = [](auto z) {
    return cg::vector(asin(z), acos(z), atan(z), asinh(z), acosh(z), atanh(z), sqrt(z), cg::rsqrt(z), log(z), log1p(z),
                      log2(z), log10(z), cg::pow(z, 0.3), cg::pow(z, z));
  };
  constexpr auto jets = cg::compile([](auto z, auto along) {
    return std::tuple{functions(z), cg::jvp(functions)(along, z), cg::jvp<1>(cg::jvp(functions))(along, along, z)};
  });
  constexpr double h = 1e-5;
  for (const double zero : {0.0, -0.0}) {
    for (const double x : {-2.0, -0.5, 0.5, 2.0}) {
      for (const bool imaginary : {false, true}) {
        // The differences go along the axis, and so stay on one side of a cut.
        const auto at = [&](double t) {
          return imaginary ? jets(test::Complex(zero, t), test::Complex(0, 1))
                           : jets(test::Complex(t, zero), test::Complex(1, 0));
        };
        CAPTURE(zero, x, imaginary);
        CHECK(near(std::get<1>(at(x)), (std::get<0>(at(x + h)) - std::get<0>(at(x - h))) / (2 * h), 1e-8));
        CHECK(near(std::get<2>(at(x)), (std::get<1>(at(x + h)) - std::get<1>(at(x - h))) / (2 * h), 1e-8));
      }
    }
  }
}
