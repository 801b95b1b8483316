#include <constgrad/transforms/implicit.hpp>

#include "support/check.hpp"

using Eigen::Matrix2d, Eigen::MatrixXd, Eigen::Vector2d, Eigen::VectorXd;
using test::near;

namespace {
struct NoRule : cg::ElementwiseOp {
  static constexpr std::string_view name = "NoRule";
  static double eval(double x) { return x; }
};

constexpr auto root = cg::implicit([](auto x, auto p, auto n) { return cg::pow(x, n) - p; });
constexpr auto equations = [](auto x, auto p, auto data) {
  return cg::vector(x[0] * x[0] * x[0] + 3 * x[1] - p.first[0], x[1] * p.second - cg::sin(x[0]) * p.first[1]) -
         cg::Op<NoRule>{}(data);
};
}  // namespace

TEST_CASE("implicit: a root that was found outside has its derivatives, to third order and in both modes") {
  // p^(1/3) at p = 8.
  CHECK(root(2.0, 8.0, 3) == 2);
  CHECK(near(cg::grad<0, 1>(root)(2.0, 8.0, 3), std::tuple(0, 1 / 12.0)));
  CHECK(near(cg::jvp<1>(root)(6.0, 2.0, 8.0, 3), 0.5));
  CHECK(near(cg::hessian<1>(root)(2.0, 8.0, 3), -1 / 144.0));
  CHECK(near(cg::grad<1>(cg::jacfwd<1>(cg::grad<1>(root)))(2.0, 8.0, 3), 5 / 3456.0));
  CHECK(
      near(cg::vmap<0, 0, cg::shared>(cg::grad<1>(root))(Vector2d(2, 3), Vector2d(4, 9), 2), Vector2d(0.25, 1 / 6.0)));
}

TEST_CASE("implicit: a system that is not symmetric agrees with differences of its own solver") {
  // The solver runs inside the function, and an op with no rule shows that no derivative goes through it.
  static constexpr auto solution = [](auto a, auto b) {
    const auto newton = [](auto x, auto p, auto data) {
      return cg::Op<NoRule>{}(x - cg::solve(cg::jacobian(equations)(x, p, data), equations(x, p, data)));
    };
    const std::pair p(a, b);
    const auto data = cg::cast<double>(cg::vector(0, 2 * cg::sin(1.0)));
    return cg::implicit(equations)(cg::repeat(20, newton, cg::stop_gradient(a) / 4, p, data), p, data);
  };
  test::check_derivatives(solution, Vector2d(1, 1), Vector2d(4, 1), 3 * std::sin(1.0));
}

TEST_CASE("implicit: a matrix of run-time size") {
  // X = A^-1, so the gradient of its sum is -X^T 1 1^T X^T.
  static constexpr auto total = [](auto a, auto x, auto identity) {
    return cg::implicit([](auto y, auto m, auto i) { return m * y - i; })(x, a, identity).sum();
  };
  const MatrixXd a{{1, 2}, {3, 5}}, x{{-5, 2}, {3, -1}}, identity = MatrixXd::Identity(2, 2);
  CHECK(near(cg::grad(total)(a, x, identity), -x.transpose() * MatrixXd::Ones(2, 2) * x.transpose()));
  const MatrixXd wide = MatrixXd::Ones(3, 2);
  CHECK_THROWS_AS(cg::grad(total)(wide, x, wide), cg::ShapeError);
}
