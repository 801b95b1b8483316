// check_gradient on values whose rounding error outweighs what the arguments' precision allows.
#include <constgrad/constgrad.hpp>
#include <sstream>
#include "support/check.hpp"

using Eigen::VectorXd;

namespace {

/// x itself, with a slope that is off by the factor 1 + error.
constexpr auto skewed = cg::custom_gradient(
    [](auto x, auto /*error*/) { return x; },
    [](auto g, auto /*z*/, auto /*x*/, auto error) { return std::tuple{g * (1 + error), 0 * error}; });

/// The log-likelihood of an autoregression with Gaussian noise, added up one step at a time.
constexpr auto likelihood = [](auto p, auto ys, auto error, auto offset) {
  const auto step = [](auto state, auto y, auto rho, auto sigma) {
    const auto [last, total] = state;
    const auto next = total - cg::square((y - rho * last) / sigma) / 2 - cg::log(sigma);
    return std::tuple{std::tuple{y, next}, next};
  };
  const auto start = std::tuple{0 * p[0], 0 * p[0]};
  return std::get<1>(std::get<0>(cg::scan(step, start, ys, skewed(p[0], error), p[1]))) + offset;
};

}  // namespace

TEST_CASE("check_gradient: a long likelihood passes, and fails with a slope that is off by 0.01%") {
  for (int trial = 0; trial < 20; ++trial) {
    const VectorXd ys = test::randomised(VectorXd(10'000), -2, 2);
    const Eigen::Vector2d p(0.001 * trial, 1.15);
    // The second offset cancels the value, but not its rounding error.
    for (const double offset : {0.0, -cg::compile(likelihood)(p, ys, 0.0, 0.0), 1e9}) {
      CAPTURE(trial, offset);
      CHECK(cg::check_gradient<0>(likelihood, p, ys, 0.0, offset));
      CHECK_FALSE(cg::check_gradient<0>(likelihood, p, ys, 1e-4, offset));
    }
  }
}

TEST_CASE("check_gradient: it allows for a value that is large, or is rounded to float on the way") {
  const auto large = [](auto x, auto error) { return 1e8 + cg::sin(skewed(x, error)); };
  const auto rounded = [](auto x, auto error) { return cg::cast<double>(cg::sin(cg::cast<float>(skewed(x, error)))); };
  for (const double x : {-0.7, 0.01, 0.4, 2.9}) {
    CAPTURE(x);
    CHECK(cg::check_gradient<0>(large, x, 0.0));
    CHECK_FALSE(cg::check_gradient<0>(large, x, 1e-3));
    CHECK(cg::check_gradient<0>(rounded, x, 0.0));
    CHECK_FALSE(cg::check_gradient<0>(rounded, x, 1e-3));
  }
}

TEST_CASE("check_gradient: neither a kink nor a value that drowns the differences excuses a wrong slope") {
  CHECK_FALSE(cg::check_gradient<0>([](auto x, auto error) { return cg::abs(skewed(x, error) - 1); }, 1 + 1e-5, 1e-4));
  CHECK_FALSE(cg::check_gradient<0>([](auto x, auto error) { return 1e15 + skewed(x, error); }, 1.0, 1.0));
}

TEST_CASE("check_gradient: its result can be written to a stream") {
  const cg::GradientCheck check = cg::check_gradient([](auto x) { return x * x; }, 3.0);
  std::ostringstream out;
  out << check;
  CHECK(out.str().starts_with("the gradient agrees: at entry 0 of argument 0 it is 6,"));
}
