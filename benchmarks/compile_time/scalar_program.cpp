// An unrolled scalar recurrence, whose value and gradient have about SIZE nodes after optimisation.
#include <constgrad/constgrad.hpp>
#include <tuple>

#ifndef SIZE
#define SIZE 50
#endif

namespace cg = constgrad;

constexpr int nodes_per_step = 15;

constexpr auto both = cg::value_and_grad<0, 1>([](auto x, auto gain) {
  for (int step = 0; step < SIZE / nodes_per_step; ++step) x = 0.1 * x * x + cg::sin(x) * gain;
  return x;
});

std::tuple<double, double, double> evaluate(double x, double gain) {
  double value = 0, dx = 0, dgain = 0;
  both.into(std::tie(value, dx, dgain), x, gain);
  return {value, dx, dgain};
}
