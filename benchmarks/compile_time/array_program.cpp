// The value and gradient of SIZE statements on arrays of run-time size: products, elementwise functions and reductions.
#include <constgrad/constgrad.hpp>
#include <tuple>

#ifndef SIZE
#define SIZE 5
#endif

namespace cg = constgrad;

constexpr int statements_per_layer = 5;

constexpr auto both = cg::value_and_grad<0, 1>([](auto input, auto weights) {
  auto x = input.array();
  for (int layer = 0; layer < SIZE / statements_per_layer; ++layer) {
    const auto mixed = (weights * x.matrix()).array();
    const auto centred = mixed - mixed.mean();
    const auto scaled = centred * cg::rsqrt(centred.square().mean() + 1e-5);
    const auto gated = cg::tanh(scaled) * x;
    x = x + 0.1 * gated;
  }
  return x.square().sum();
});

double evaluate(cg::Workspace& workspace, const Eigen::VectorXd& x, const Eigen::MatrixXd& weights, Eigen::VectorXd& dx,
                Eigen::MatrixXd& dweights) {
  double value = 0;
  both.into(workspace, std::tie(value, dx, dweights), x, weights);
  return value;
}
