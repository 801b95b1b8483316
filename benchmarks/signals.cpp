// Gradients through a Fourier transform, and through an adaptive integration of a food chain with 10 parameters.
#include <constgrad/fft.hpp>
#include <constgrad/ode.hpp>

#include "compare.hpp"

using Eigen::Vector4d, Eigen::VectorXd;

void compare_transform(Eigen::Index size) {
  constexpr auto loss = [](auto x, auto weights) { return (cg::abs2(cg::rfft(x)).array() * weights).sum(); };
  const VectorXd x = VectorXd::Random(size);
  const Eigen::ArrayXd weights = Eigen::ArrayXd::Random(size / 2 + 1).abs();
  VectorXd gradient;
  double value = 0;
  cg::Workspace workspace;
  // The loss is a quadratic form.
  bench::compare(
      {"gradient through rfft, " + std::to_string(size), "our value alone", 2.5},
      [&] { cg::grad(loss).into(workspace, gradient, x, weights); },
      [&] { cg::compile(loss).into(workspace, value, x, weights); },
      [&] { return bench::agree(gradient.dot(x) / 2, value); });
}

#if __has_include(<ceres/jet.h>)
#include <ceres/jet.h>

#include <boost/numeric/odeint.hpp>

namespace odeint = boost::numeric::odeint;
using Rates = Eigen::Vector<double, 10>;
using Jet = ceres::Jet<double, 10>;

template <class T> constexpr std::array<T, 4> food_chain(const auto& y, const auto& p) {
  return {y[0] * (p[0] * (1.0 - y[0] / p[1]) - p[2] * y[1]), y[1] * (p[3] * y[0] - p[4] - p[5] * y[2]),
          y[2] * (p[6] * y[1] - p[7] - p[8] * y[3]), y[3] * (p[8] * y[2] - p[9])};
}

constexpr auto squares = [](auto p, auto start, auto times) {
  return cg::odeint([&]<class T>(T /*t*/, auto y) { return food_chain<T>(y, p); }, start, times).squaredNorm();
};

// Boost's measure of a step's error. It is of the values alone, or of the Derivatives too, as ours is.
template <bool Derivatives> struct JetErrors {
  using State = std::array<Jet, 4>;
  double error(auto& /*algebra*/, const State& y, const State& /*slope*/, State& miss, double /*step*/) const {
    constexpr cg::Tolerance within;
    double largest = 0;
    Eigen::Array<double, 10, 1> size = Rates::Zero(), change = Rates::Zero();
    for (std::size_t i = 0; i < y.size(); ++i) {
      largest = std::max(largest, std::abs(miss[i].a) / (within.absolute + within.relative * std::abs(y[i].a)));
      size = size.max(y[i].v.array().abs());
      change = change.max(miss[i].v.array().abs());
    }
    return Derivatives ? std::max(largest, (change / (within.absolute + within.relative * size)).maxCoeff()) : largest;
  }
};

template <bool Derivatives> Rates on_jets(const Rates& rates, const Vector4d& start, const VectorXd& times) {
  using State = std::array<Jet, 4>;
  std::array<Jet, 10> p;
  for (int k = 0; k < 10; ++k) p[k] = Jet(rates[k], k);
  State y{Jet(start[0]), Jet(start[1]), Jet(start[2]), Jet(start[3])};
  Jet total(0);
  using Stepper = odeint::runge_kutta_dopri5<State, double, State, double>;
  odeint::integrate_times(
      odeint::controlled_runge_kutta<Stepper, JetErrors<Derivatives>>(),
      [&](const State& at, State& slope, double /*t*/) { slope = food_chain<Jet>(at, p); }, y, times.begin(),
      times.end(), 0.01,
      [&](const State& at, double /*t*/) {
        for (const Jet& entry : at) total += entry * entry;
      });
  return total.v;
}

template <bool Derivatives> void compare_integration(const std::string& name, const auto& rates, double target) {
  const Vector4d start(3, 2, 1, 0.5);
  const VectorXd times = VectorXd::LinSpaced(21, 0, 40);
  Rates gradient, theirs;
  cg::Workspace workspace;
  bench::compare(
      {name, Derivatives ? "Boost.Odeint on Jets" : "the same, with no control of the derivatives", target},
      [&] { cg::grad(squares).into(workspace, gradient, rates, start, times); },
      [&] { theirs = on_jets<Derivatives>(rates, start, times); }, [&] { return bench::agree(gradient, theirs); });
}

void compare_integrations() {
  const Rates rates{{1.1, 8, 0.4, 0.3, 0.4, 0.3, 0.25, 0.1, 0.1, 0.05}};
  compare_integration<true>("odeint, gradient in 10 parameters", rates, 0.5);
  compare_integration<false>("odeint, that gradient again", rates, 0.5);
  compare_integration<true>("odeint, in a VectorXd of 10", VectorXd(rates), bench::no_target);
}
#else
void compare_integrations() { bench::skip("Ceres"); }
#endif

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  for (const Eigen::Index size : {64, 1009, 65536}) compare_transform(size);
  compare_integrations();
}
