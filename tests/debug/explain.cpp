// explain and to_dot.
#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

namespace {

using Eigen::MatrixXd, Eigen::VectorXd;

struct Odd : cg::ElementwiseOp {
  static constexpr std::string_view name = "a\"b\\&";
  static double eval(double x) { return x; }
};

constexpr auto power = cg::value_and_grad<0, 1>([](auto x, auto y) { return cg::pow(x, y); });

TEST_CASE("explain: formulas read as in a textbook") {
  CHECK_THAT(cg::explain(power, 1.0, 2.0), ContainsSubstring("result1: float64 = x1 * x0^(x1 - 1)\n"));
  constexpr auto fit = cg::grad([](auto w, auto X, auto y) { return (X * w - y).squaredNorm() / 2; });
  const std::string text = cg::explain(fit, VectorXd(), MatrixXd(), VectorXd());
  CHECK_THAT(text, ContainsSubstring("x1: float64[n1, n2]\n"));
  CHECK_THAT(text, ContainsSubstring("result0: float64[n0] = x1^T @ (x1 @ x0 - x2)\n"));
  CHECK_THAT(cg::explain([](auto a, auto b) { return a / (b * a) - (a - cg::pow(-b, a)); }, 1.0F, 1.0F),
             ContainsSubstring("float32 = x0 / (x0 * x1) - (x0 - (-x1)^x0)\n"));
}

TEST_CASE("explain: a loop shows its body") {
  constexpr auto loop = [](auto x, auto n) { return cg::repeat(n, [](auto s) { return cg::log(s); }, x); };
  CHECK_THAT(cg::explain(loop, 1.0, 2),
             ContainsSubstring("  each step:\n    x0: float64\n    result0: float64 = log(x0)\n"));
}

TEST_CASE("to_dot: the function and its gradient have different colours, and names are escaped") {
  const std::string graph = cg::to_dot(power, 1.0, 2.0);
  CHECK_THAT(graph, ContainsSubstring(R"([label="Pow\nfloat64", fillcolor="#dbeafe")"));
  CHECK_THAT(graph, ContainsSubstring(R"([label="PowBaseSlope\nfloat64", fillcolor="#ffedd5")"));
  CHECK_THAT(cg::to_dot([](auto x) { return cg::Op<Odd>{}(x); }, 1.0), ContainsSubstring(R"("a\"b\\&amp;\nfloat64")"));
}

}  // namespace
