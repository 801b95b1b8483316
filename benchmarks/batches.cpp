// Batches whose bodies loop or branch, Jacobians of run-time size, and a recurrent network: against Eigen by hand.
#include "compare.hpp"

using Eigen::ArrayXd, Eigen::ArrayXXd, Eigen::MatrixXd, Eigen::VectorXd;

namespace {

void oscillators() {
  static constexpr int count = 1024, steps = 100;
  static constexpr auto energy = [](auto start, auto stiffness) {
    const auto step = [](auto s, auto k) {
      const auto v = s[1] - 0.01 * (k * s[0] + 0.1 * s[1] + s[0] * s[0] * s[0]);
      return cg::vector(s[0] + 0.01 * v, v);
    };
    return cg::repeat(steps, step, start, stiffness).squaredNorm();
  };
  constexpr auto slope = cg::grad([](auto k, auto starts) { return cg::vmap<1, cg::shared>(energy)(starts, k).sum(); });

  const Eigen::Matrix2Xd starts = Eigen::Matrix2Xd::Random(2, count);
  const double k = 1.3;
  double ours = 0, theirs = 0;
  cg::Workspace workspace;
  ArrayXXd x(count, steps + 1);
  ArrayXd v, dx, dv, dk;
  const auto by_hand = [&] {
    x.col(0) = starts.row(0);
    v = starts.row(1);
    for (int s = 0; s < steps; ++s) {
      v -= 0.01 * (k * x.col(s) + 0.1 * v + x.col(s).cube());
      x.col(s + 1) = x.col(s) + 0.01 * v;
    }
    dx = 2 * x.col(steps);
    dv = 2 * v;
    dk.setZero(count);
    for (int s = steps; s-- > 0;) {
      dv += 0.01 * dx;
      dk -= 0.01 * dv * x.col(s);
      dx -= 0.01 * dv * (k + 3 * x.col(s).square());
      dv *= 0.999;
    }
    theirs = dk.sum();
  };
  bench::compare(
      "1,024 oscillators over 100 steps", 1.2, [&] { slope.into(workspace, ours, k, starts); }, by_hand,
      [&] { return bench::agree(ours, theirs); });
}

// An Asian option's slopes in its spot, its drift and its volatility.
void monte_carlo() {
  static constexpr auto payoff = [](auto noise, auto p) {
    const auto step = [](auto state, auto i, auto z, auto model) {
      const auto [spot, total] = state;
      const auto next = spot * cg::exp(model[1] - 0.5 * model[2] * model[2] + model[2] * z[i]);
      return std::tuple{next, total + next};
    };
    return cg::relu(std::get<1>(cg::for_loop(noise.size(), step, std::tuple{p[0], 0.0}, noise, p)) / noise.size() - 1);
  };
  constexpr auto greeks = cg::grad([](auto p, auto noise) { return cg::vmap<0, cg::shared>(payoff)(noise, p).mean(); });

  constexpr int count = 4096, steps = 64;
  const ArrayXXd noise = ArrayXXd::Random(count, steps);
  const Eigen::Vector3d p(1, 0.001, 0.02);
  Eigen::Vector3d ours, theirs;
  cg::Workspace workspace;
  ArrayXd spot, walk, total, in_drift, in_volatility, weight;
  const auto by_hand = [&] {
    spot.setConstant(count, p[0]);
    for (ArrayXd* const sum : {&walk, &total, &in_drift, &in_volatility}) sum->setZero(count);
    for (int i = 0; i < steps; ++i) {
      spot *= (p[1] - 0.5 * p[2] * p[2] + p[2] * noise.col(i)).exp();
      walk += noise.col(i) - p[2];
      total += spot;
      in_drift += (i + 1) * spot;
      in_volatility += spot * walk;
    }
    weight = (total > steps).cast<double>() / (steps * count);
    theirs << (weight * total).sum() / p[0], (weight * in_drift).sum(), (weight * in_volatility).sum();
  };
  bench::compare(
      "4,096 Monte Carlo paths of 64 steps", 1.2, [&] { greeks.into(workspace, ours, p, noise); }, by_hand,
      [&] { return bench::agree(ours, theirs); });
}

void huber() {
  static constexpr auto loss = [](auto r, auto d) {
    const auto near = [](auto x, auto /*delta*/) { return 0.5 * x * x; };
    return cg::cond(cg::abs(r) < d, near, [](auto x, auto delta) { return delta * (cg::abs(x) - 0.5 * delta); }, r, d);
  };
  constexpr auto slopes = cg::grad([](auto r, auto d) { return cg::vmap<0, cg::shared>(loss)(r, d).sum(); });
  const ArrayXd r = ArrayXd::Random(10'000);
  ArrayXd ours, theirs;
  cg::Workspace workspace;
  bench::compare(
      "10,000 Huber losses by cond", 3, [&] { slopes.into(workspace, ours, r, 0.5); },
      [&] { theirs = r.min(0.5).max(-0.5); }, [&] { return bench::agree(ours, theirs); });
}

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

void recurrent_network() {
  constexpr auto slopes = cg::grad([](auto w, auto start, auto inputs) {
    const auto step = [](auto h, auto i, auto weights, auto u) { return cg::tanh(weights * h + u.col(i)); };
    return cg::for_loop(inputs.cols(), step, start, w, inputs).squaredNorm();
  });
  constexpr int units = 64, steps = 200;
  const MatrixXd w = MatrixXd::Random(units, units) * (1.7 / 8), inputs = 0.1 * MatrixXd::Random(units, steps);
  const VectorXd start = VectorXd::Random(units);
  MatrixXd ours, theirs, states(units, steps + 1), deltas(units, steps);
  VectorXd v(units);
  cg::Workspace workspace;
  const auto by_hand = [&] {
    states.col(0) = start;
    for (int i = 0; i < steps; ++i) {
      v.noalias() = w * states.col(i);
      states.col(i + 1) = 1 - 2 / (1 + (2 * (v + inputs.col(i)).array()).exp());  // Eigen 3.4's tanh has no packs
    }
    v = 2 * states.col(steps);
    for (int i = steps; i-- > 0;) {
      deltas.col(i) = v.array() * (1 - states.col(i + 1).array().square());
      v.noalias() = w.transpose() * deltas.col(i);
    }
    theirs.noalias() = deltas * states.leftCols(steps).transpose();
  };
  bench::compare(
      "a recurrent network, 64 units over 200 steps", 1.5, [&] { slopes.into(workspace, ours, w, start, inputs); },
      by_hand, [&] { return bench::agree(ours, theirs); });
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  oscillators();
  monte_carlo();
  huber();
  logistic_hessian();
  network_jacobian();
  recurrent_network();
}
