// The adjoint of Burgers's equation over 10,000 steps: how the final energy depends on the first field and on the
// viscosity. Checkpoints keep the tape small, where the whole run would take over a gigabyte.
#include <cmath>
#include <constgrad/constgrad.hpp>
#include <cstdio>
#include <numbers>
#include <vector>

namespace cg = constgrad;

namespace {

constexpr std::size_t cells = 1000;
constexpr int rounds = 100, steps_in_round = 100;

/// Central differences on a ring, in units of one cell and one step.
template <class T> std::vector<T> advanced(std::vector<T> u, const T& viscosity) {
  std::vector<T> next(cells);
  for (int step = 0; step < steps_in_round; ++step) {
    for (std::size_t k = 0; k < cells; ++k) {
      const T &left = u[(k + cells - 1) % cells], &right = u[(k + 1) % cells];
      next[k] = u[k] - 0.25 * (right * right - left * left) + viscosity * (left - 2 * u[k] + right);
    }
    u.swap(next);
  }
  return u;
}

template <class T> T final_energy(std::vector<T> u, const T& viscosity) {
  const auto round = cg::checkpoint(advanced<T>);
  for (int k = 0; k < rounds; ++k) u = round(u, viscosity);
  T energy = 0;
  for (const T& speed : u) energy += 0.5 * speed * speed;
  return energy;
}

}  // namespace

int main() {
  constexpr double viscosity = 0.2;
  std::vector<double> start(cells);
  for (std::size_t k = 0; k < cells; ++k)
    start[k] = 0.1 * std::sin(2 * std::numbers::pi * static_cast<double>(k) / cells);

  cg::GradientTape tape;
  const auto field = tape.watch(start).entries();
  const auto watched_viscosity = tape.watch(viscosity);
  const auto energy = final_energy(field, watched_viscosity);
  const auto [by_field, by_viscosity] = tape.gradient(energy, field, watched_viscosity);

  constexpr double step = 1e-6;
  const double estimate = (final_energy(start, viscosity + step) - final_energy(start, viscosity - step)) / (2 * step);
  std::printf("energy %.6f, and its slope in the speed of cell 20: %.6f\n", energy.value(), by_field[20]);
  std::printf("slope in the viscosity %.8f, and by differences %.8f\n", by_viscosity, estimate);
  std::printf("the tape holds %zu MB\n", tape.bytes() / 1'000'000);
  return std::abs(by_viscosity - estimate) < 1e-6 && tape.bytes() < 100'000'000 ? 0 : 1;
}
