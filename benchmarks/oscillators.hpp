// Classical Runge-Kutta steps of two coupled van der Pol oscillators, for any scalar type.
#pragma once
#include <array>
#include <constgrad/constgrad.hpp>
#include <tuple>

namespace oscillators {

namespace cg = constgrad;

template <class T> using State = std::array<T, 4>;  // two positions, and then their velocities

template <class T> constexpr State<T> rate(const State<T>& s) {
  const T spring = 0.5 * (s[1] - s[0]);
  return {s[2], s[3], (1.0 - s[0] * s[0]) * s[2] - s[0] + spring, (1.0 - s[1] * s[1]) * s[3] - s[1] - spring};
}

template <class T> constexpr State<T> advance(const State<T>& s, double h, const State<T>& k) {
  return {s[0] + h * k[0], s[1] + h * k[1], s[2] + h * k[2], s[3] + h * k[3]};
}

template <class T> constexpr State<T> step(const State<T>& s) {
  constexpr double h = 0.01;
  const State<T> k1 = rate(s), k2 = rate(advance(s, h / 2, k1));
  const State<T> k3 = rate(advance(s, h / 2, k2)), k4 = rate(advance(s, h, k3));
  const auto blend = [&](std::size_t i) -> T { return k1[i] + 2.0 * (k2[i] + k3[i]) + k4[i]; };
  return advance(s, h / 6, State<T>{blend(0), blend(1), blend(2), blend(3)});
}

inline constexpr auto final_state = [](auto start, auto steps) {
  const auto body = [](auto s) {
    const auto [x, y, u, v] = s;
    const auto next = step(std::array{x, y, u, v});
    return std::tuple{next[0], next[1], next[2], next[3]};
  };
  const auto [x, y, u, v] = cg::repeat(steps, body, std::tuple{start[0], start[1], start[2], start[3]});
  return cg::vector(x, y, u, v);
};

inline constexpr auto loss = [](auto start, auto steps) { return final_state(start, steps).squaredNorm(); };

}  // namespace oscillators
