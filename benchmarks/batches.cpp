// Batches whose bodies loop, branch or factor a matrix, and a recurrent network: against Eigen by hand.
#include <Eigen/Cholesky>
#include <vector>

#include "compare.hpp"
#include "ensembles.hpp"

using Eigen::ArrayXd, Eigen::ArrayXXd, Eigen::MatrixXd, Eigen::VectorXd;

namespace {

void oscillators() {
  constexpr int count = 1024, steps = ensemble::steps;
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
      "1,024 oscillators over 100 steps", 1.2,
      [&] { cg::grad(ensemble::total_energy).into(workspace, ours, k, starts); }, by_hand,
      [&] { return bench::agree(ours, theirs); });
}

// An Asian option's slopes in its spot, its drift and its volatility.
void monte_carlo() {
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
      "4,096 Monte Carlo paths of 64 steps", 1.2, [&] { cg::grad(ensemble::price).into(workspace, ours, p, noise); },
      by_hand, [&] { return bench::agree(ours, theirs); });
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

void rollouts() {
  static constexpr auto drive = [](auto x, auto u) {
    return x + 0.02 * cg::vector(x[3] * cos(x[2]), x[3] * sin(x[2]), x[3] * u[0], u[1]);
  };
  constexpr auto outside =
      cg::vmap<0, 0, cg::shared>([](auto x, auto u, auto n) { return cg::repeat(n, drive, x, u); });
  constexpr auto inside =
      cg::compile([](auto x, auto u, auto n) { return cg::repeat(n, cg::vmap<0, 0>(drive), x, u); });
  const Eigen::MatrixX4d states = Eigen::MatrixX4d::Random(1024, 4);
  const Eigen::MatrixX2d controls = Eigen::MatrixX2d::Random(1024, 2);
  Eigen::MatrixX4d ours, theirs;
  cg::Workspace one, other;
  bench::compare(
      {"1,024 rollouts of 50 steps", "our loop of a vmap", 1}, [&] { outside.into(one, ours, states, controls, 50); },
      [&] { inside.into(other, theirs, states, controls, 50); }, [&] { return bench::agree(ours, theirs); });
}

void factors() {
  using Square = Eigen::Matrix<double, 6, 6>;
  std::vector<Square> all(1000), ours(all.size()), theirs(all.size());
  for (Square& a : all) {
    a.setRandom();
    a = a * a.transpose() + Square::Identity();
  }
  cg::Workspace workspace;
  const auto by_eigen = [&] {
    for (std::size_t k = 0; k < all.size(); ++k) theirs[k] = all[k].llt().matrixL();
  };
  bench::compare(
      {"1,000 Cholesky factors of order 6", "Eigen's LLT", 1},
      [&] { cg::vmap([](auto a) { return cg::cholesky(a); }).into(workspace, ours, all); }, by_eigen,
      [&] { return std::equal(ours.begin(), ours.end(), theirs.begin(), bench::agree<Square, Square>); });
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
  rollouts();
  factors();
  recurrent_network();
}
