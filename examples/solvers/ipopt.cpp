// Solves problem 71 of Hock and Schittkowski with Ipopt, which gets exact sparse Jacobians and Hessians.
#include <IpIpoptApplication.hpp>
#include <constgrad/solvers/ipopt.hpp>
#include <cstdio>

namespace cg = constgrad;

constexpr auto objective = [](auto x) { return x[0] * x[3] * (x[0] + x[1] + x[2]) + x[2]; };
constexpr auto constraints = [](auto x) { return cg::vector(x[0] * x[1] * x[2] * x[3], x.squaredNorm()); };

int main() {
  const auto problem = cg::ipopt_problem<4>(objective, constraints);
  problem->start << 1, 5, 5, 1;
  problem->lower.setConstant(1);
  problem->upper.setConstant(5);
  problem->constraint_lower << 25, 40;
  problem->constraint_upper << std::numeric_limits<double>::infinity(), 40;

  const Ipopt::SmartPtr<Ipopt::IpoptApplication> ipopt = IpoptApplicationFactory();
  ipopt->Options()->SetNumericValue("tol", 1e-10);
  ipopt->Options()->SetNumericValue("bound_relax_factor", 0);  // by default Ipopt widens each bound by 1e-8
  ipopt->Options()->SetIntegerValue("print_level", 0);
  if (ipopt->Initialize() != Ipopt::Solve_Succeeded || ipopt->OptimizeTNLP(problem) != Ipopt::Solve_Succeeded)
    return std::fprintf(stderr, "Ipopt failed. %s\n", problem->failure().c_str()), 1;

  const Eigen::VectorXd& x = problem->solution.x;
  std::printf("f(%.6f, %.6f, %.6f, %.6f) = %.7f\n", x[0], x[1], x[2], x[3], problem->solution.objective);
  return std::abs(problem->solution.objective - 17.0140173) < 5e-8 ? 0 : 1;
}
