#include <ceres/gradient_problem.h>
#include <ceres/gradient_problem_solver.h>
#include <ceres/problem.h>
#include <ceres/solver.h>

#include <constgrad/solvers/ceres.hpp>
#include <thread>

#include "gradient_problem.hpp"
#include "support.hpp"

using Eigen::ArrayXd, Eigen::Vector2d, Eigen::VectorXd;
using test::near, test::touchy;

namespace {
constexpr auto pair = [](auto a, auto b, auto target) {
  return cg::vector(a[0] * a[1] * b[0], a[2] + cg::sqrt(touchy(b[0]))) - target;
};
constexpr auto curve = [](auto p, auto t, auto y) { return p[0] * cg::exp(p[1] * t) - y; };

bool evaluate(const ceres::CostFunction& cost, std::array<double, 3> a, double b, double* out, double** jacobians) {
  const double* const blocks[] = {a.data(), &b};
  return cost.Evaluate(blocks, out, jacobians);
}
}  // namespace

TEST_CASE("ceres: Jacobians are row-major, and null ones are skipped") {
  const auto cost = cg::ceres_cost<3, 1>(pair, Vector2d(1, 2));
  CHECK(cost->num_residuals() == 2);
  CHECK(cost->parameter_block_sizes() == std::vector{3, 1});

  std::array<double, 2> residuals{}, db{};
  std::array<double, 6> da{};
  const bool with_a = GENERATE(true, false), with_b = GENERATE(true, false);
  double* jacobians[] = {with_a ? da.data() : nullptr, with_b ? db.data() : nullptr};
  REQUIRE(evaluate(*cost, {2, 3, 5}, 4, residuals.data(), with_a || with_b ? jacobians : nullptr));
  CHECK(residuals == std::array<double, 2>{23, 5});
  if (with_a) CHECK(da == std::array<double, 6>{12, 8, 0, 0, 0, 1});
  if (with_b) CHECK(db == std::array<double, 2>{6, 0.25});
  CHECK(cost->failure().empty());
}

TEST_CASE("ceres: what is not finite or throws is a failed evaluation, with a cause") {
  const auto cost = cg::ceres_cost<3, 1>(pair, Vector2d(1, 2));
  double residuals[2], da[6], db[2];
  double *both[] = {da, db}, *first[] = {da, nullptr};
  CHECK(evaluate(*cost, {2, 3, 5}, 0, residuals, first));  // the infinite slope is a constant block's
  CHECK_FALSE(evaluate(*cost, {2, 3, 5}, 0, residuals, both));
  CHECK(cost->failure() == "constgrad: a Jacobian is not finite, at entry 1");
  CHECK_FALSE(evaluate(*cost, {test::nan, 3, 5}, 1, residuals, nullptr));
  CHECK(cost->failure() == "constgrad: the residual is not finite, at entry 0");
  CHECK_FALSE(evaluate(*cost, {2, 3, 5}, -1, residuals, both));
  CHECK(cost->failure() == "touchy: negative");
}

TEST_CASE("ceres: a solve leaves a constant block alone") {
  double a[] = {1, 1, 1}, b = 4;
  ceres::Problem problem;
  problem.AddResidualBlock(cg::ceres_cost<3, 1>(pair, Vector2d(8, 5)).release(), nullptr, a, &b);
  problem.SetParameterBlockConstant(&b);
  ceres::Solver::Options options;
  options.linear_solver_type = ceres::DENSE_QR, options.logging_type = ceres::SILENT;
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);
  CHECK(summary.termination_type == ceres::CONVERGENCE);
  CHECK(near(std::array{a[0] * a[1], a[2], b}, std::array{2, 3, 4}, 1e-6));
}

TEST_CASE("ceres: the data may set the number of residuals, and threads may share the cost") {
  const ArrayXd t = ArrayXd::LinSpaced(301, 0, 1), y = t.square();
  const auto cost = cg::ceres_cost<2>(curve, t, y);
  REQUIRE(cost->num_residuals() == 301);

  const auto worst_error = [&](double rate, double& worst) {
    const double p[] = {3, rate}, *blocks[] = {p};
    const ArrayXd e = (rate * t).exp();
    ArrayXd residuals(301);
    Eigen::Array<double, Eigen::Dynamic, 2, Eigen::RowMajor> slopes(301, 2);
    double* jacobians[] = {slopes.data()};
    for (int round = 0; round < 200; ++round) {
      if (!cost->Evaluate(blocks, residuals.data(), jacobians)) worst = test::inf;
      worst = std::max(
          worst,
          ((residuals - (3 * e - y)).abs() + (slopes.col(0) - e).abs() + (slopes.col(1) - 3 * t * e).abs()).maxCoeff());
    }
  };
  double mine = 0, theirs = 0;
  std::thread other(worst_error, -0.5, std::ref(theirs));
  worst_error(0.25, mine);
  other.join();
  CHECK(std::max(mine, theirs) < 1e-14);

  CHECK_THROWS_AS(cg::ceres_cost<2>(curve, t, ArrayXd(3)), cg::ShapeError);
  CHECK_THROWS_WITH(cg::ceres_cost<2>(curve, ArrayXd(), ArrayXd()), ContainsSubstring("number of residuals is 0"));
}

TEST_CASE("ceres: a first-order function finds Rosenbrock's minimum") {
  static constexpr auto valley = [](auto x, auto depth) {
    return depth * cg::square(x[1] - x[0] * x[0]) + cg::square(1 - x[0]);
  };
  auto f = GENERATE(true, false) ? cg::ceres_first_order<2>(valley, 100.0) : cg::ceres_first_order(2, valley, 100.0);
  double x[] = {-1, 2}, cost = 0;
  std::array<double, 2> gradient{};
  CHECK((f->Evaluate(x, &cost, nullptr) && cost == 104));
  CHECK((f->Evaluate(x, &cost, gradient.data()) && gradient == std::array<double, 2>{396, 200}));
  const double far[] = {1e200, 0};
  CHECK_FALSE(f->Evaluate(far, &cost, nullptr));
  CHECK_THAT(f->failure(), ContainsSubstring("the cost is not finite"));

  ceres::GradientProblemSolver::Options options;
  options.logging_type = ceres::SILENT;
  ceres::GradientProblemSolver::Summary summary;
  ceres::Solve(options, test::gradient_problem(std::move(f)), x, &summary);
  CHECK(near(Vector2d(x[0], x[1]), Vector2d(1, 1), 1e-6));
}
