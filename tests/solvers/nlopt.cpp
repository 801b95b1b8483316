#include <constgrad/constgrad.hpp>
#include <constgrad/solvers/nlopt.hpp>
#include <nlopt.hpp>

#include "support.hpp"

using cg::NloptFunction;
using test::near;

namespace {
// The problem of NLopt's tutorial. Its minimum is at (1/3, 8/27).
constexpr auto objective = [](auto x) { return cg::sqrt(x[1]) + 0 * test::touchy(x[0]); };
constexpr auto cubics = [](auto x, auto a, auto b) { return cg::pow(a * x[0] + b, 3) - x[1]; };
const Eigen::Array2d a(2, -1), b(0, 1);
}  // namespace

TEST_CASE("nlopt: solves the tutorial's problem, with and without gradients") {
  nlopt::opt opt(GENERATE(nlopt::LD_SLSQP, nlopt::LD_MMA, nlopt::LN_COBYLA), 2);
  const auto f = cg::nlopt_function<2>(opt, objective), g = cg::nlopt_function(opt, cubics, a, b);
  opt.set_min_objective(NloptFunction::func, f.get());
  opt.add_inequality_mconstraint(NloptFunction::mfunc, g.get(), {1e-10, 1e-10});
  opt.set_lower_bounds({0, 1e-6}), opt.set_xtol_rel(1e-8);
  std::vector x{1.234, 5.678};
  double value = 0;
  opt.optimize(x, value);
  CHECK(near(x, std::array{1 / 3.0, 8 / 27.0}, 1e-6));
  CHECK(near(value, std::sqrt(8 / 27.0), 1e-6));
}

TEST_CASE("nlopt: the constraints' gradient is row-major, and sizes are checked") {
  nlopt::opt opt(nlopt::LD_SLSQP, 3);
  const auto g = cg::nlopt_function(opt, cubics, a, b);
  const double x[] = {2, 5, 7};
  std::array<double, 2> values{};
  std::array<double, 6> gradient{};
  NloptFunction::mfunc(2, values.data(), 3, x, gradient.data(), g.get());
  CHECK(values == std::array<double, 2>{59, -6});
  CHECK(gradient == std::array<double, 6>{96, -1, 0, -3, -1, 0});
  CHECK(opt.get_force_stop() == 0);

  CHECK(std::isnan(NloptFunction::func(3, x, gradient.data(), g.get())));
  CHECK_THAT(g->failure(), ContainsSubstring("the result has 2 entries, not 1"));
  CHECK(opt.get_force_stop() != 0);
}

TEST_CASE("nlopt: a gradient method steps back from infinity, but cannot start there") {
  nlopt::opt opt(GENERATE(nlopt::LD_LBFGS, nlopt::LD_VAR2, nlopt::LD_TNEWTON, nlopt::LD_MMA, nlopt::LD_SLSQP), 2);
  const double sign = GENERATE(1.0, -1.0);
  const auto f = cg::nlopt_function<2>(opt, [](auto x, auto s) { return s * (5 * x - cg::log(x)).sum(); }, sign);
  sign > 0 ? opt.set_min_objective(NloptFunction::func, f.get()) : opt.set_max_objective(NloptFunction::func, f.get());
  opt.set_lower_bounds(0);
  opt.set_xtol_rel(1e-9);
  for (int run = 0; run < 2; ++run) {
    CHECK(near(opt.optimize({2, 3}), std::array{0.2, 0.2}, 1e-6));
    CHECK_THROWS_AS(opt.optimize({0, 3}), nlopt::forced_stop);
    CHECK_THAT(f->failure(), ContainsSubstring("the value at the starting point is not finite"));
  }
}

TEST_CASE("nlopt: nor can it start at an infinite constraint, though a method with no gradients can") {
  const auto algorithm = GENERATE(nlopt::LD_MMA, nlopt::LD_SLSQP, nlopt::LN_COBYLA);
  nlopt::opt opt(algorithm, 1);
  const auto f = cg::nlopt_function<1>(opt, [](auto x) { return x[0]; });
  const auto g = cg::nlopt_function<1>(opt, [](auto x) { return -cg::log(x[0]); });
  opt.set_min_objective(NloptFunction::func, f.get());
  opt.add_inequality_constraint(NloptFunction::func, g.get());
  opt.set_lower_bounds(0);
  opt.set_maxeval(5);
  const bool stopped = !test::thrown<nlopt::forced_stop>([&] { opt.optimize({0}); }).empty();
  CHECK(stopped == (algorithm != nlopt::LN_COBYLA));
  CHECK(g->failure().empty() == !stopped);
}

TEST_CASE("nlopt: a failure forces a stop through the C interface, and infinity does not") {
  const std::unique_ptr<nlopt_opt_s, void (*)(nlopt_opt)> opt(nlopt_create(NLOPT_LD_MMA, 2), nlopt_destroy);
  const auto f = cg::nlopt_function<2>(opt.get(), objective);
  const double endless[] = {1, test::inf};
  CHECK(NloptFunction::func(2, endless, nullptr, f.get()) == test::inf);
  CHECK(nlopt_get_force_stop(opt.get()) == 0);

  nlopt_set_min_objective(opt.get(), NloptFunction::func, f.get());
  auto [first, second, cause] = GENERATE(table<double, double, std::string>(
      {{-1, 1, "touchy: negative"}, {1, -1, "the value is not finite"}, {1, 0, "the gradient is not finite"}}));
  double x[] = {first, second}, value = 0;
  CHECK(nlopt_optimize(opt.get(), x, &value) == NLOPT_FORCED_STOP);
  CHECK_THAT(f->failure(), ContainsSubstring(cause));
}
