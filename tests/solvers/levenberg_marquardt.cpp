#include <constgrad/constgrad.hpp>
#include <constgrad/solvers/levenberg_marquardt.hpp>
#include <unsupported/Eigen/LevenbergMarquardt>

#include "support.hpp"

using Eigen::ArrayXd, Eigen::MatrixXd, Eigen::VectorXd;
using test::near;

namespace {
constexpr auto root_curve = [](auto p, auto t, auto y) { return cg::sqrt(p[0]) * t + test::touchy(p[1]) - y; };
const ArrayXd t{{0, 1, 2, 3, 4}};
}  // namespace

TEST_CASE("levenberg_marquardt: the Jacobian is column-major, and the solver recovers from a step that gives NaN") {
  auto functor = cg::levenberg_marquardt_functor<2>(root_curve, t, 0.1 * t + 5);
  CHECK((functor.inputs() == 2 && functor.values() == 5));
  MatrixXd jacobian;
  CHECK(functor.df(VectorXd{{4, 1}}, jacobian) == 0);
  CHECK(near(jacobian, MatrixXd{{0, 1}, {0.25, 1}, {0.5, 1}, {0.75, 1}, {1, 1}}));

  VectorXd p{{4, 5}};  // Gauss-Newton goes to p[0] = -3.6
  Eigen::LevenbergMarquardt solver(functor);
  solver.minimize(p);
  CHECK(solver.info() == Eigen::Success);
  CHECK(near(p, VectorXd{{0.01, 5}}, 1e-9));
  CHECK_THAT(functor.failure(), ContainsSubstring("the residual is not finite"));
}

TEST_CASE("levenberg_marquardt: a bad start stops the solver, and the cause is kept") {
  auto functor = cg::levenberg_marquardt_functor(2, root_curve, t, t);
  const auto [start, cause] = GENERATE(table<std::vector<double>, std::string>({{{-1, 1}, "the residual is not finite"},
                                                                                {{0, 1}, "the Jacobian is not finite"},
                                                                                {{1, -1}, "touchy: negative"},
                                                                                {{1, 1, 1}, "has 3 entries, not 2"}}));
  VectorXd p = VectorXd::Map(start.data(), std::ssize(start));
  CHECK(Eigen::LevenbergMarquardt(functor).minimize(p) == Eigen::LevenbergMarquardtSpace::UserAsked);
  CHECK_THAT(functor.failure(), ContainsSubstring(cause));
  CHECK(near(p, start, 0));
}
