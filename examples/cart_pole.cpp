// Linearises a cart-pole about its upright position, and balances it with the feedback gain that follows.
#include <Eigen/Dense>
#include <constgrad/constgrad.hpp>
#include <iostream>

namespace cg = constgrad;
using Eigen::Matrix4d, Eigen::RowVector4d, Eigen::Vector4d;

// The state is position, speed, the pole's angle from upright, and its angular speed. The pole's mass is at its tip.
constexpr auto dynamics = [](auto state, auto force) {
  constexpr double cart = 1, pole = 0.1, length = 0.5, gravity = 9.81;
  const auto [position, speed, angle, spin] = cg::unpack(state);
  const auto s = sin(angle), c = cos(angle);
  const auto acceleration = (force + pole * s * (length * spin * spin - gravity * c)) / (cart + pole * s * s);
  return cg::vector(speed, acceleration, spin, (gravity * s - c * acceleration) / length);
};

// 20 ms with the force held, in four midpoint steps.
constexpr auto advance = [](auto state, auto force) {
  const auto midpoint = [&](auto x) { return x + 0.005 * dynamics(x + 0.0025 * dynamics(x, force), force); };
  return cg::repeat(4, midpoint, state);
};

int main() {
  const auto [A, B] = cg::jacobian<0, 1>(advance)(Vector4d(0, 0, 0, 0), 0.0);
  std::cout << "A =\n" << A << "\nB = " << B.transpose() << '\n';

  // The linear-quadratic regulator with unit costs, by iterating the Riccati equation.
  Matrix4d cost = Matrix4d::Identity();
  RowVector4d gain;
  for (int i = 0; i < 2000; ++i) {
    gain = B.transpose() * cost * A / (1 + B.dot(cost * B));
    cost = Matrix4d::Identity() + A.transpose() * cost * (A - B * gain);
  }

  Vector4d state(0, 0, 0.3, 0);
  for (int step = 0; step <= 600; ++step) {
    if (step % 100 == 0) std::cout << "t = " << step / 50 << " s  angle " << state[2] << '\n';
    state = cg::compile(advance)(state, -gain.dot(state));
  }
  return state.norm() < 1e-2 ? 0 : 1;
}
