// Finds the can of one litre that takes the least metal, with NLopt. x is its radius and height, in centimetres.
#include <constgrad/solvers/nlopt.hpp>
#include <cstdio>
#include <nlopt.hpp>
#include <numbers>

namespace cg = constgrad;
using std::numbers::pi;

constexpr auto surface = [](auto x) { return 2 * pi * x[0] * (x[0] + x[1]); };
constexpr auto shortfall = [](auto x, auto volume) { return 1 - pi * x[0] * x[0] * x[1] / volume; };

int main() {
  nlopt::opt opt(nlopt::LD_MMA, 2);
  const auto objective = cg::nlopt_function<2>(opt, surface);
  const auto constraint = cg::nlopt_function<2>(opt, shortfall, 1000.0);
  opt.set_min_objective(cg::NloptFunction::func, objective.get());
  opt.add_inequality_constraint(cg::NloptFunction::func, constraint.get(), 1e-10);
  opt.set_lower_bounds(1);
  opt.set_xtol_rel(1e-10);

  const std::vector x = opt.optimize({10, 10});
  std::printf("radius %.3f cm, height %.3f cm, surface %.2f cm^2\n", x[0], x[1], opt.last_optimum_value());
  return std::abs(x[1] - 2 * x[0]) < 1e-3 ? 0 : 1;  // the best can is as tall as it is wide
}
