// A Program that is within the limit on nodes, but that the compiler's default budget cannot plan.
#include <constgrad/constgrad.hpp>

namespace cg = constgrad;

#ifdef __clang__
constexpr int too_many_layers = 34;
#else
constexpr int too_many_layers = 60;
#endif

template <int Layers>
constexpr auto network = [](auto input, auto weights) {
  auto x = input.array();
  for (int layer = 0; layer < Layers; ++layer) {
    const auto mixed = (weights * x.matrix()).array();
    const auto centred = mixed - mixed.mean();
    const auto scaled = centred * cg::rsqrt(centred.square().mean() + 1e-5);
    x = x + 0.1 * (cg::tanh(scaled) * x);
  }
  return x.square().sum();
};

void mistakes(const Eigen::VectorXd& x, const Eigen::MatrixXd& weights) {
#if CASE == 0
  (void)cg::value_and_grad<0, 1>(network<1>)(x, weights);
#elif CASE == 1  // "8,000 nodes" "cg::untraced"
  (void)cg::value_and_grad<0, 1>(network<too_many_layers>)(x, weights);
#endif
}
