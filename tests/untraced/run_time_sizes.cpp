// Untraced code on run-time sizes: chunks of duals forward, and the tape in reverse.
#include <constgrad/constgrad.hpp>

#include "untraced/support.hpp"

using Eigen::VectorXd;
using test::near, test::randomised;

namespace {
constexpr double s = 1.5;
}  // namespace

TEST_CASE("untraced: first derivatives at run-time sizes") {
  const Eigen::Index size = GENERATE(0, 1, 8, 19);
  const VectorXd x = randomised(VectorXd(size)), t = randomised(x);
  CHECK_BOTH(, cg::jvp(f)(t, x, s));
  CHECK_BOTH(, (cg::value_and_vjp<0, 1>(f)(t, x, s)));
  CHECK_BOTH(, (cg::jacfwd<0, 1>(f)(x, s)));
  CHECK_BOTH(, (cg::value_and_jacobian<0, 1>(f)(x, s)));
  CHECK_BOTH(, cg::jacfwd([f](auto a) { return cg::sin(f(2 * a, a.sum())); })(x));
}

TEST_CASE("untraced: second derivatives at run-time sizes") {
  const VectorXd x = randomised(VectorXd(6)), t = randomised(x);
  CHECK_BOTH(_energy, cg::hessian(f)(x, s));
  CHECK_BOTH(_energy, cg::hvp(f)(t, x, s));
  CHECK_BOTH(_energy, cg::jvp<1>(cg::grad(f))(2.0, x, s));
  CHECK_BOTH(_energy, cg::jacfwd(cg::jacfwd(f))(x, s));
}

TEST_CASE("untraced: the sweeps of a Jacobian share one run") {
  static int runs = 0;
  static constexpr auto counted = cg::untraced([](const auto& a) {
    ++runs;
    return a.cwiseAbs2().template head<40>().eval();
  });
  const VectorXd x = randomised(VectorXd(40));
  const Eigen::MatrixXd right = (18 * x).asDiagonal();
  constexpr auto scaled = [](auto a) { return counted(3 * a); };
  CHECK(near(cg::jacrev(scaled)(x), right));
  CHECK(runs == 1);
  CHECK(near(cg::jacfwd(scaled)(x), right));
  CHECK(runs == 1 + 40 / 8);
}

TEST_CASE("untraced: a result that changes its size between runs is an error") {
  Eigen::Index size = 2;
  const auto growing = cg::untraced([&size](const auto& a) { return a.head(size++).eval(); });
  const VectorXd x = VectorXd::Ones(9);
  CHECK(test::contains(test::thrown<cg::ShapeError>([&] { cg::jacfwd(growing)(x); }), "untraced"));
}

TEST_CASE("untraced: the sweeps of a Jacobian share one run, also where the result's size is found by running") {
  static int runs = 0;
  constexpr auto squares = cg::untraced([](const auto& a) {
    ++runs;
    return a.cwiseProduct(a).eval();
  });
  constexpr auto f = [squares](auto a) { return cg::sin(squares(2 * a)); };
  const Eigen::VectorXd a = Eigen::VectorXd::LinSpaced(7, 0.1, 0.7);
  const Eigen::ArrayXd inner = 4 * a.array().square();
  const auto [value, jacobian] = cg::value_and_jacobian(f)(a);
  CHECK(runs <= 3);
  CHECK(test::near(value, inner.sin()));
  CHECK(test::near(jacobian.diagonal(), 8 * a.array() * inner.cos()));

  const auto curvature = cg::grad([f](auto b) { return cg::jacfwd(f)(b).sum(); })(a);
  CHECK(test::near(curvature, 8 * inner.cos() - 16 * inner * inner.sin()));
}
