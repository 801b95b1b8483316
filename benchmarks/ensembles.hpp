// Batches of loops, for the comparisons with Eigen by hand and with JAX.
#pragma once
#include <constgrad/traced.hpp>

namespace ensemble {
namespace cg = constgrad;

inline constexpr int steps = 100;

// Of a damped Duffing oscillator, after those steps.
inline constexpr auto energy = [](auto start, auto stiffness) {
  const auto step = [](auto s, auto k) {
    const auto v = s[1] - 0.01 * (k * s[0] + 0.1 * s[1] + s[0] * s[0] * s[0]);
    return cg::vector(s[0] + 0.01 * v, v);
  };
  return cg::repeat(steps, step, start, stiffness).squaredNorm();
};
inline constexpr auto total_energy = [](auto k, auto starts) {
  return cg::vmap<1, cg::shared>(energy)(starts, k).sum();
};

// Of an Asian option. p has its spot, its drift and its volatility.
inline constexpr auto payoff = [](auto noise, auto p) {
  const auto step = [](auto state, auto i, auto z, auto model) {
    const auto [spot, total] = state;
    const auto next = spot * cg::exp(model[1] - 0.5 * model[2] * model[2] + model[2] * z[i]);
    return std::tuple{next, total + next};
  };
  return cg::relu(std::get<1>(cg::for_loop(noise.size(), step, std::tuple{p[0], 0.0}, noise, p)) / noise.size() - 1);
};
inline constexpr auto price = [](auto p, auto noise) { return cg::vmap<0, cg::shared>(payoff)(noise, p).mean(); };

}  // namespace ensemble
