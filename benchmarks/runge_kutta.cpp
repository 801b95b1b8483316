// 1,000 Runge-Kutta steps through cg::repeat: a gradient against CppAD, and a forward Jacobian against ceres::Jet.
#include "compare.hpp"
#include "oscillators.hpp"
#include "tapes.hpp"

#if __has_include(<ceres/jet.h>)
#include <ceres/jet.h>
#endif

using Eigen::Matrix4d, Eigen::Vector4d, oscillators::State;

constexpr int steps = 1'000;

template <class T> State<T> integrate(State<T> state) {
  for (int i = 0; i < steps; ++i) state = oscillators::step(state);
  return state;
}

void compare_reverse([[maybe_unused]] const Vector4d& start) {
#ifdef CONSTGRAD_HAS_CPPAD
  const auto loss = []<class T>(const std::vector<T>& x) {
    const State<T> s = integrate(State<T>{x[0], x[1], x[2], x[3]});
    return s[0] * s[0] + s[1] * s[1] + s[2] * s[2] + s[3] * s[3];
  };
  const Eigen::VectorXd base_start = start;
  CppadTape tape(loss, base_start);
  Vector4d gradient;
  Eigen::VectorXd base_gradient(4);
  double value = 0, base_value = 0;
  cg::Workspace workspace;
  bench::compare(
      {"1,000 RK4 steps, gradient", CppadTape::name, 1.0 / 15},
      [&] { cg::value_and_grad(oscillators::loss).into(workspace, std::tie(value, gradient), start, steps); },
      [&] { base_value = tape(base_start, base_gradient); },
      [&] { return bench::agree(value, base_value) && bench::agree(gradient, base_gradient); });
#else
  bench::skip("CppAD");
#endif
}

#if __has_include(<ceres/jet.h>)
[[gnu::noinline, gnu::flatten]] void with_jets(const Vector4d& start, Matrix4d& jacobian) {
  using Jet = ceres::Jet<double, 4>;
  const State<Jet> state =
      integrate(State<Jet>{Jet(start[0], 0), Jet(start[1], 1), Jet(start[2], 2), Jet(start[3], 3)});
  for (int i = 0; i < 4; ++i) jacobian.row(i) = state[i].v;
}

void compare_forward(const Vector4d& start) {
  Matrix4d jacobian, base_jacobian;
  cg::Workspace workspace;
  bench::compare(
      {"1,000 RK4 steps, forward Jacobian", "ceres::Jet<4>", 1},
      [&] { cg::jacfwd(oscillators::final_state).into(workspace, jacobian, start, steps); },
      [&] { with_jets(start, base_jacobian); }, [&] { return bench::agree(jacobian, base_jacobian); });
}
#else
void compare_forward(const Vector4d& /*start*/) { bench::skip("ceres::Jet"); }
#endif

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const Vector4d start = Vector4d::Random();
  compare_reverse(start);
  compare_forward(start);
}
