#include <constgrad/debug/check_gradient.hpp>

#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using test::near;

namespace {
constexpr auto product = cg::custom_gradient(
    [](auto m, auto v) { return cg::stop_gradient(m * v); },
    [](auto g, auto /*z*/, auto m, auto v) { return std::tuple{g * v.transpose(), m.transpose() * g}; });
}  // namespace

TEST_CASE("custom_gradient: the rule serves both modes, and sees the user's kinds") {
  const MatrixXd m = MatrixXd::Random(2, 3);
  const VectorXd v = VectorXd::Random(3);
  test::check_derivatives([](auto a, auto x) { return cg::square(product(a, x)); }, VectorXd((m * v).cwiseAbs2()), m,
                          v);
}

TEST_CASE("custom_gradient: it replaces what could not be differentiated, and skips integers") {
  constexpr auto straight =
      cg::custom_gradient([](auto x, auto n) { return cg::cast<double>(cg::cast<int>(x * n)); },
                          [](auto g, auto /*z*/, auto /*x*/, auto n) { return std::tuple{g * n, cg::zero}; });
  STATIC_REQUIRE(cg::value_and_grad(straight)(1.3, 4) == std::tuple(5.0, 4.0));
}

TEST_CASE("custom_gradient: reverse mode takes a rule that is not linear") {
  static constexpr auto clipped =
      cg::custom_gradient([](auto x) { return x; }, [](auto g, auto /*z*/, auto /*x*/) { return cg::min(g, 1); });
  STATIC_REQUIRE(cg::grad([](auto x) { return 5 * clipped(x); })(1.0) == 1);
}

TEST_CASE("check_gradient: it passes a right rule, and finds the entry where a wrong one is worst") {
  const auto cubes = [](auto s, auto v, auto n) { return s * cg::pow(v, n); };
  const VectorXd v{{1, -3, 2}};
  CHECK(cg::check_gradient(cubes, 2.0, v, 3));
  CHECK(cg::check_gradient([](auto z) { return cg::conj(z) * cg::exp(z); }, std::complex<float>(0.3F, -1)));

  const auto wrong = cg::custom_gradient(
      [](auto s, auto x) { return s * x.squaredNorm(); },
      [](auto g, auto /*z*/, auto s, auto x) { return std::tuple{g * x.squaredNorm(), 2 * g * s * cg::abs(x)}; });
  const cg::GradientCheck report = cg::check_gradient(wrong, 2.0, v);
  CHECK_FALSE(report);
  CHECK(report.text() == "the gradient disagrees: at entry 1 of argument 1 it is 12, and differences give -12");
}

TEST_CASE("check_gradient: a kink near the point is no fault, and shorter steps do not excuse a missing slope") {
  CHECK(cg::check_gradient([](auto x) { return cg::relu(x - 1); }, 1 + 1e-5));
  CHECK_FALSE(cg::check_gradient([](auto x) { return 1e4 + cg::stop_gradient(x); }, 1.0F));
}
