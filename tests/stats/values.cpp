// The same functions on matrices, tensors, floats, duals and the tape.
#include <constgrad/constgrad.hpp>
#include <constgrad/stats.hpp>

#include "support/check.hpp"

namespace stats = cg::stats;
using test::near;

namespace {
constexpr auto mixed = [](const auto& x) {
  return stats::neg_binomial_2_log_lpmf(7, x, 2 * x) + stats::gamma_lpdf(2.0, x, 1.5) + cg::log_ndtr(-x) +
         cg::betainc(x, 2.0, 0.4);
};
// From mpmath, at 2.5.
constexpr double mixed_value = -8.840376047605508, mixed_slope = -4.099041282034941;
}  // namespace

TEST_CASE("a density is elementwise on an Eigen vector, and broadcasts a tensor") {
  const Eigen::VectorXd y{{1, 2}}, rate{{2, 3}};
  const Eigen::VectorXd each = stats::exponential_lpdf(y, rate);
  CHECK(near(each, std::array{std::log(2) - 2, std::log(3) - 6}));
  CHECK_THROWS_AS(stats::exponential_lpdf(y, Eigen::VectorXd::Ones(1).eval()), cg::ShapeError);
  const auto column = test::randomised(cg::Tensor<double, 3, 1>(), 2, 2);
  const auto row = test::randomised(cg::Tensor<double, 2>(), 1, 1);
  CHECK(near(stats::exponential_lpdf(column, row), std::vector<double>(6, -2)));
}

TEST_CASE("the functions of stats.hpp on a dual and on the tape") {
  CHECK(near(cg::value_and_grad(mixed)(2.5), std::array{mixed_value, mixed_slope}));
  const cg::Dual<double, 1> z = mixed(cg::Dual<double, 1>(2.5, 0));
  CHECK(near(std::tuple(z.a, z.v[0]), std::array{mixed_value, mixed_slope}));
  cg::GradientTape tape;
  const auto x = tape.watch(2.5);
  CHECK(near(tape.gradient(mixed(x), x), mixed_slope));
}

TEST_CASE("the float kernels agree with the double ones") {
  constexpr auto all = [](auto x) {
    return std::tuple{cg::erfcx(x),
                      cg::erfcx(-x / 8),
                      cg::ndtr(-x / 4),
                      cg::log_ndtr(-x),
                      cg::betaln(x, 2 * x + 3),
                      cg::log1mexp(-x),
                      stats::neg_binomial_2_lpmf(7, x, 2 * x)};
  };
  const Eigen::ArrayXf x = Eigen::ArrayXf::LinSpaced(257, 0.125F, 32.125F), ones = Eigen::ArrayXf::Ones(x.size());
  const auto [value, slope] = cg::value_and_jvp(all)(ones, x);
  const auto [right_value, right_slope] = cg::value_and_jvp(all)(ones.cast<double>().eval(), x.cast<double>().eval());
  CHECK(test::near_relative(value, right_value, 4e-6));
  CHECK(near(slope, right_slope, 4e-6));
}
