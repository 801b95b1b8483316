// Jacobians and Hessians of run-time size, and one through a loop.
#include "compare.hpp"

using Eigen::ArrayXd, Eigen::MatrixXd, Eigen::VectorXd;

namespace {

void logistic_hessian() {
  constexpr auto hessian =
      cg::hessian([](auto w, auto x, auto y) { return cg::softplus(-y.array() * (x * w).array()).sum(); });
  const MatrixXd x = MatrixXd::Random(2000, 300);
  const VectorXd y = VectorXd::Random(2000).cwiseSign(), w = VectorXd::Random(300) / 20;
  MatrixXd ours, theirs, scaled;
  VectorXd z;
  cg::Workspace workspace;
  const auto by_hand = [&] {
    z.noalias() = x * w;
    z = z.array().exp();
    z = z.array() / (1 + z.array()).square();
    scaled = z.asDiagonal() * x;
    theirs.noalias() = x.transpose() * scaled;
  };
  bench::compare(
      "a logistic Hessian, 2,000 x 300", 1.3, [&] { hessian.into(workspace, ours, w, x, y); }, by_hand,
      [&] { return bench::agree(ours, theirs); });
}

void network_jacobian() {
  constexpr auto jacobian = cg::jacobian([](auto x, auto w, auto v) { return v * cg::tanh(w * x); });
  const MatrixXd w = MatrixXd::Random(256, 256) / 16, v = MatrixXd::Random(256, 256);
  const VectorXd x = VectorXd::Random(256);
  MatrixXd ours, theirs, scaled;
  VectorXd z;
  cg::Workspace workspace;
  const auto by_hand = [&] {
    z.noalias() = w * x;
    z = 1 - z.array().tanh().square();
    scaled = z.asDiagonal() * w;
    theirs.noalias() = v * scaled;
  };
  bench::compare(
      "a network's Jacobian, 256 x 256", 1.3, [&] { jacobian.into(workspace, ours, x, w, v); }, by_hand,
      [&] { return bench::agree(ours, theirs); });
}

// p has the heights, the centres and the inverse widths of k Gaussian peaks.
void curve_fit(int k) {
  constexpr auto jacobian = cg::jacobian([](auto p, auto t, auto seen) {
    const auto n = p.size() / 3;
    const auto distance = (cg::expand_dims<1>(t) - p.tensor().segment(n, n)) * p.tensor().tail(n);
    return cg::sum<1>(p.tensor().head(n) * cg::exp(-cg::square(distance))) - seen;
  });
  const ArrayXd t = ArrayXd::LinSpaced(2000, -1, 1), seen = ArrayXd::Random(t.size());
  const VectorXd p = VectorXd::Random(3 * Eigen::Index{k});
  MatrixXd ours, theirs(t.size(), p.size());
  cg::Workspace workspace;
  const auto by_hand = [&] {
    for (int j = 0; j < k; ++j) {
      const auto offset = t - p[k + j];
      const double scale = p[2 * k + j];
      theirs.col(j) = (-(offset * scale).square()).exp();
      theirs.col(k + j) = 2 * p[j] * scale * scale * offset * theirs.col(j).array();
      theirs.col(2 * k + j) = -2 * p[j] * scale * offset.square() * theirs.col(j).array();
    }
  };
  bench::compare(
      "a curve fit's Jacobian, " + std::to_string(k) + " peaks at 2,000 points", 3,
      [&] { jacobian.into(workspace, ours, p, t, seen); }, by_hand, [&] { return bench::agree(ours, theirs); });
}

// One step of eight pendulums in a ring: their angles, and then their speeds.
constexpr auto swing = [](auto x) {
  auto y = x;
  for (int i = 0; i < 8; ++i) {
    y[i] += 0.01 * x[8 + i];
    y[8 + i] += 0.01 * (x[(i + 1) % 8] - x[i] - sin(x[i]) - 0.1 * x[8 + i] * x[8 + i]);
  }
  return y;
};

void through_a_loop() {
  constexpr auto traced = cg::jacfwd([](auto x, auto steps) { return cg::repeat(steps, swing, x); });
  constexpr auto on_duals = cg::jacfwd(cg::untraced([]<class T>(Eigen::Vector<T, 16> x, int steps) {
    for (int i = 0; i < steps; ++i) x = swing(x);
    return x;
  }));
  const Eigen::Vector<double, 16> x = Eigen::Vector<double, 16>::LinSpaced(-1, 1);
  Eigen::Matrix<double, 16, 16> ours, theirs;
  int steps = 100;
  cg::Workspace workspace;
  bench::compare(
      {"a 16 x 16 Jacobian through 100 steps", "ours through cg::untraced", 1},
      [&] { traced.into(workspace, ours, x, steps); }, [&] { on_duals.into(theirs, x, steps); },
      [&] { return bench::agree(ours, theirs); });
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  logistic_hessian();
  network_jacobian();
  curve_fit(2);
  curve_fit(10);
  through_a_loop();
}
