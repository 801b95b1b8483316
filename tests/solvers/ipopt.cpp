#include <IpIpoptApplication.hpp>
#include <constgrad/constgrad.hpp>
#include <constgrad/solvers/ipopt.hpp>
#include <map>

#include "support.hpp"

using Eigen::MatrixXd, Eigen::Vector2d, Eigen::Vector4d, Eigen::VectorXd;
using test::near;

namespace {
Ipopt::ApplicationReturnStatus solve(const Ipopt::SmartPtr<cg::IpoptProblem>& problem,
                                     const std::map<std::string, std::string>& options = {}) {
  const Ipopt::SmartPtr<Ipopt::IpoptApplication> ipopt = IpoptApplicationFactory();
  ipopt->Options()->SetIntegerValue("print_level", 0), ipopt->Options()->SetStringValue("sb", "yes");
  ipopt->Options()->SetNumericValue("tol", 1e-10), ipopt->Options()->SetNumericValue("bound_relax_factor", 0);
  for (const auto& [option, value] : options) REQUIRE(ipopt->Options()->SetStringValue(option, value));
  ipopt->Initialize("");
  return ipopt->OptimizeTNLP(problem);
}

/// The matrices that Ipopt sees, and how many entries it is given of each.
struct Seen {
  Seen(cg::IpoptProblem& problem, const VectorXd& x, double factor, const VectorXd& lambda) {
    int n = 0, m = 0;
    auto base = Ipopt::TNLP::FORTRAN_STYLE;
    REQUIRE(problem.get_nlp_info(n, m, jacobian_count, hessian_count, base));
    REQUIRE(base == Ipopt::TNLP::C_STYLE);
    jacobian = read(
        m, n, jacobian_count,
        [&](const double* at, auto... out) { return problem.eval_jac_g(n, at, true, m, jacobian_count, out...); }, x);
    hessian = read(
        n, n, hessian_count,
        [&](const double* at, auto... out) {
          return problem.eval_h(n, at, true, factor, m, lambda.data(), true, hessian_count, out...);
        },
        x);
  }

  static MatrixXd read(int m, int n, int count, const auto& ask, const VectorXd& x) {
    Eigen::VectorXi rows(count), columns(count);
    VectorXd values(count);
    REQUIRE(ask(nullptr, rows.data(), columns.data(), nullptr));
    REQUIRE(ask(x.data(), nullptr, nullptr, values.data()));
    MatrixXd dense = MatrixXd::Zero(m, n);
    for (int k = 0; k < count; ++k) dense(rows[k], columns[k]) += values[k];
    return dense;
  }

  int jacobian_count = 0, hessian_count = 0;
  MatrixXd jacobian, hessian;
};
}  // namespace

TEST_CASE("ipopt: Hock-Schittkowski 71") {
  const auto problem = cg::ipopt_problem<4>([](auto x) { return x[0] * x[3] * (x[0] + x[1] + x[2]) + x[2]; },
                                            [](auto x) { return cg::vector(x.prod(), x.squaredNorm()); });
  const Seen seen(*problem, Vector4d(1, 2, 3, 4), 2, Vector2d(10, 100));
  CHECK(near(seen.jacobian, MatrixXd{{24, 12, 8, 6}, {2, 4, 6, 8}}));
  CHECK(near(seen.hessian, MatrixXd{{216, 0, 0, 0}, {128, 200, 0, 0}, {88, 40, 200, 0}, {74, 32, 22, 200}}));

  const std::map<std::string, std::string> warm{{"warm_start_init_point", "yes"}};
  problem->start << 1, 5, 5, 1;
  problem->lower.setConstant(1), problem->upper.setConstant(5);
  problem->constraint_lower << 25, 40;
  problem->constraint_upper << test::inf, 40;
  CHECK(solve(problem, warm) != Ipopt::Solve_Succeeded);
  CHECK_THAT(problem->failure(), ContainsSubstring("solution.lower_multipliers has 0 entries, not 4"));
  REQUIRE(solve(problem) == Ipopt::Solve_Succeeded);
  CHECK(problem->solution.status == Ipopt::SUCCESS);
  CHECK_THAT(problem->solution.objective, WithinAbs(17.0140173, 5e-8));
  CHECK(near(problem->solution.x, Vector4d(1, 4.7429994, 3.8211503, 1.3794082), 1e-6));
  CHECK(near(problem->solution.constraints, Vector2d(25, 40), 1e-8));
  problem->start = problem->solution.x;
  CHECK(solve(problem, warm) == Ipopt::Solve_Succeeded);

  problem->upper.resize(3);
  CHECK(solve(problem) != Ipopt::Solve_Succeeded);
  CHECK(problem->solution.status != Ipopt::SUCCESS);
  CHECK_THAT(problem->failure(), ContainsSubstring("upper has 3 entries, not 4"));
}

TEST_CASE("ipopt: a long chain of run-time size is sparse, apart from its one dense constraint") {
  static constexpr auto chain = [](auto x, auto goal) { return (x - goal).array().pow(4).sum() + x.squaredNorm(); };
  static constexpr auto links = [](auto x, auto gap) {
    const auto half = x.size() / 2;
    return cg::vector(cg::mul(x.head(half), x.tail(half)) - gap, x.sum());
  };
  const auto made = [](int n) {
    return cg::ipopt_problem(n, cg::bind(chain, VectorXd::Ones(n)), cg::bind(links, 0.25));
  };
  const Seen small(*made(4), Vector4d(2, 3, 4, 5), 1, Eigen::Vector3d(7, 9, 11));
  CHECK(near(small.jacobian, MatrixXd{{4, 0, 2, 0}, {0, 5, 0, 3}, {1, 1, 1, 1}}));
  CHECK(near(small.hessian, MatrixXd{{14, 0, 0, 0}, {0, 50, 0, 0}, {7, 0, 110, 0}, {0, 9, 0, 194}}));

  const auto problem = made(2000);
  int n = 0, m = 0, jacobian_count = 0, hessian_count = 0;
  auto base = Ipopt::TNLP::C_STYLE;
  REQUIRE(problem->get_nlp_info(n, m, jacobian_count, hessian_count, base));
  CHECK(std::array{n, m, jacobian_count, hessian_count} == std::array{2000, 1001, 4000, 3000});
  problem->start.setConstant(0.7);
  problem->constraint_upper[1000] = test::inf;
  REQUIRE(solve(problem) == Ipopt::Solve_Succeeded);
  CHECK(near(problem->solution.x, VectorXd::Constant(2000, 0.5), 1e-7));
}

TEST_CASE("ipopt: with no constraints, it steps back from NaN, and an exception does not reach it") {
  const auto problem =
      cg::ipopt_problem<2>([](auto x) { return x[0] - cg::log(x[0]) + cg::square(test::touchy(x[1]) - 2); });
  problem->start << 5, 1;
  REQUIRE(solve(problem) == Ipopt::Solve_Succeeded);
  CHECK(near(problem->solution.x, Vector2d(1, 2), 1e-8));
  CHECK_THAT(problem->failure(), ContainsSubstring("the objective is not finite"));
  problem->start << 5, -1;
  CHECK(solve(problem) == Ipopt::Invalid_Number_Detected);
  CHECK(problem->failure() == "touchy: negative");
}

TEST_CASE("ipopt: a fixed variable needs no derivatives, unless Ipopt keeps it") {
  // At x[0] = 0 its entries of the gradient, the Jacobian and the Hessian are all infinite.
  const auto problem = cg::ipopt_problem<3>([](auto x) { return cg::sqrt(x[0]) * x[1] + x.tail(2).squaredNorm(); },
                                            [](auto x) { return cg::sqrt(x[0]) * x[2] + x[1] * x[2] - 4; });
  problem->start << 0, 1, 3;
  problem->lower.setZero();
  problem->upper[0] = 0;
  for (const std::string hessian : {"exact", "limited-memory"}) {
    REQUIRE(solve(problem, {{"hessian_approximation", hessian}}) == Ipopt::Solve_Succeeded);
    CHECK(near(problem->solution.x, Eigen::Vector3d(0, 2, 2), 1e-7));
    CHECK(problem->failure().empty());
  }

  CHECK(solve(problem, {{"fixed_variable_treatment", GENERATE("make_constraint", "relax_bounds")}}) !=
        Ipopt::Solve_Succeeded);
  CHECK_THAT(problem->failure(), ContainsSubstring("is not finite"));
}

TEST_CASE("ipopt: a free variable still needs its derivatives, beside a fixed one") {
  const auto problem = cg::ipopt_problem<2>([](auto x) { return cg::sqrt(x[0]) + cg::cbrt(x[1]); });
  problem->lower[0] = problem->upper[0] = 0;
  CHECK(solve(problem) == Ipopt::Invalid_Number_Detected);
  CHECK(problem->failure() == "constgrad: the objective's gradient is not finite, at entry 1");
}

TEST_CASE("ipopt: under limited-memory a problem may have a Hessian that is too large to list") {
  constexpr int n = 30'000;
  const auto problem =
      cg::ipopt_problem(n, [](auto x) { return cg::square(x.mean() - 3) * x.size() + x.squaredNorm() / 2; });
  REQUIRE(solve(problem, {{"hessian_approximation", "limited-memory"}}) == Ipopt::Solve_Succeeded);
  CHECK(near(problem->solution.x, VectorXd::Constant(n, 2), 1e-8));
  CHECK(solve(problem) != Ipopt::Solve_Succeeded);
  CHECK_THAT(problem->failure(), ContainsSubstring("sparsity"));
}
