// The references are closed solutions, and tests/solvers/odeint_cvodes.cpp has a system with none.
#include <constgrad/constgrad.hpp>
#include <constgrad/ode.hpp>

#include "support/check.hpp"

using Eigen::Vector2d, Eigen::Vector3d, Eigen::VectorXd;
using test::near;

namespace {

constexpr double within = 1e-7;

// Its parameters are the rate of growth and the capacity.
constexpr auto logistic = [](auto y0, auto times, auto p) {
  return cg::odeint([](auto /*t*/, auto y, auto q) { return q[0] * y * (1 - y / q[1]); }, y0, times, p)[1];
};
constexpr auto exact = [](auto y0, auto times, auto p) {
  return p[1] / (1 + (p[1] / y0 - 1) * cg::exp(-p[0] * (times[1] - times[0])));
};

template <class T> struct Swing {
  T angle, speed;
};

}  // namespace

TEST_CASE("odeint: derivatives in the start, the times and the parameters, forward and backward in time") {
  const Vector2d p(1.3, 5);
  for (const Vector2d& times : {Vector2d(0.5, 4), Vector2d(1, -2), Vector2d(1, 1)}) {
    CAPTURE(times);
    CHECK(near(cg::value_and_grad<0, 1, 2>(logistic)(0.1, times, p), cg::value_and_grad<0, 1, 2>(exact)(0.1, times, p),
               within));
    CHECK(near(cg::value_and_grad<0, 2>(logistic)(0.1, times, p), cg::value_and_grad<0, 2>(exact)(0.1, times, p),
               within));
    CHECK(near(cg::jvp<2>(logistic)(p, 0.1, times, p), cg::jvp<2>(exact)(p, 0.1, times, p), within));
  }
}

TEST_CASE("odeint: a small system gives its value and its Jacobian in one pass") {
  const std::string text = cg::explain(cg::value_and_grad<2>(logistic), 0.1, Vector2d(), Vector2d());
  CHECK(test::contains(text, "ode_sensitivities"));
  CHECK_FALSE(test::contains(text, "while"));
}

TEST_CASE("odeint: second derivatives") {
  constexpr auto of = [](auto f) {
    return [f](auto x) { return f(0.1, cg::vector(0.0, x[0]), x.template tail<2>()); };
  };
  const Vector3d x(3, 1.3, 5);
  CHECK(near(cg::hvp(of(logistic))(Vector3d(1, -2, 0.5), x), cg::hvp(of(exact))(Vector3d(1, -2, 0.5), x), within));
  CHECK(near(cg::hessian(of(logistic))(x), cg::hessian(of(exact))(x), within));
  CHECK(near(cg::jacfwd(cg::jacfwd(of(logistic)))(x), cg::hessian(of(exact))(x), within));
}

TEST_CASE("odeint: the tolerance holds for the derivatives of a state at rest") {
  // The response to cos(w t) is (cos(w t) + w sin(w t) - exp(-t)) / (1 + w^2).
  const double response = (std::cos(60.0) + 20 * std::sin(60.0) - std::exp(-3.0)) / 401;
  constexpr auto driven = [](auto p) {
    const auto slope = [&](auto t, auto y) { return (p[0] - p[1] + p[0] * p[0]) * cg::cos(20 * t) - y; };
    return cg::odeint(slope, 0.0, cg::vector(0.0, 3.0))[1];
  };
  CHECK(near(cg::grad(driven)(Vector2d(0, 0)), Vector2d(response, -response), 1e-9));
  CHECK(near(cg::grad(driven)(VectorXd::Zero(2).eval()), Vector2d(response, -response), 1e-9));

  constexpr auto squared = [](auto p) {
    return cg::odeint([](auto t, auto y, auto q) { return q * q * cg::cos(20 * t) - y; }, 0.0, cg::vector(0.0, 3.0),
                      p)[1];
  };
  CHECK(near(cg::grad(cg::grad(squared))(0.0), 2 * response, 1e-9));
}

TEST_CASE("odeint: once it cannot go on, the states are NaN, and the earlier ones keep their derivatives") {
  // y' = p y^2 from 1 is 1 / (1 - p t).
  constexpr auto growing = [](auto p, auto times) {
    return cg::odeint([](auto, auto y, auto q) { return q[0] * y * y; }, 1.0, times, p);
  };
  const VectorXd times{{0, 0.5, 2, 0.5}}, p = VectorXd::Ones(1);
  CHECK(near(cg::compile(growing)(p, times), std::array{1.0, 2.0, test::nan, test::nan}, test::equal_nan, within));
  for (const bool is_early : {true, false}) {
    const VectorXd seed = VectorXd::Unit(4, is_early ? 1 : 2);
    const double slope = is_early ? 2 : test::nan;
    CHECK(near(cg::vjp(growing)(seed, p, times), slope, test::equal_nan, within));
    CHECK(near(cg::vjp(growing)(seed, Eigen::Vector<double, 1>(1.0), times), slope, test::equal_nan, within));
  }

  const auto stiff = [](auto /*t*/, auto y) { return -1e4 * y; };
  CHECK(std::isnan(cg::odeint<cg::Tolerance{.steps = 100}>(stiff, 1.0, Vector2d(0, 1))[1]));
  CHECK(near(cg::odeint(stiff, 1.0, Vector2d(0, 1))[1], 0.0, 1e-9));
  CHECK(std::isnan(cg::odeint(stiff, 1.0, Vector2d(0, test::nan))[1]));
}

TEST_CASE("odeint: a state may be a structure, or of a run-time size") {
  const auto swing = [](auto /*t*/, auto s) { return decltype(s){s.speed, -4 * s.angle}; };
  const Swing<VectorXd> states = cg::odeint(swing, Swing<double>{1, 0}, VectorXd{{0, 1}});
  CHECK(near(std::tuple(states.angle[1], states.speed[1]), std::tuple(std::cos(2.0), -2 * std::sin(2.0)), within));

  constexpr auto total = [](auto y0, auto rates) {
    return cg::odeint([&](auto, auto y) { return -rates * y; }, y0, cg::vector(0, 2)).row(1).sum();
  };
  const Eigen::ArrayXd rates{{0.5, 1, 3}};
  CHECK(near(cg::grad(total)(Eigen::ArrayXd::Ones(3).eval(), rates), (-2 * rates).exp(), within));
}

TEST_CASE("odeint: a batch runs in lanes") {
  constexpr auto all = cg::vmap<0, cg::shared, cg::shared>(logistic);
  const VectorXd starts = VectorXd::LinSpaced(11, 0.01, 8);
  const Vector2d times(0, 3), p(1.3, 5);
  CHECK(near(all(starts, times, p), cg::vmap<0, cg::shared, cg::shared>(exact)(starts, times, p), within));
  CHECK_FALSE(test::contains(cg::explain(all, starts, times, p), "batch("));
}

TEST_CASE("odeint: on duals and on the tape") {
  const auto decayed = [](const auto& rate) {
    return cg::odeint([](auto, auto y, auto k) { return -k * y; }, 1.0, Vector2d(0, 2), rate)[1];
  };
  CHECK(near(decayed(cg::Dual<double, 1>(0.5, 0)).v[0], -2 / std::exp(1.0), within));
  CHECK(near(std::get<0>(cg::gradients_function(decayed)(0.5)), -2 / std::exp(1.0), within));
}
