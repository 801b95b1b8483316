// The adjoint of 200 steps of the heat equation on a 256 x 256 grid, in the start and in the conductivity.
#include <vector>

#include "compare.hpp"

using Eigen::ArrayXXd;

constexpr auto misfit = [](auto start, auto conductivity, auto seen, auto steps) {
  const auto step = [](auto u, auto k) {
    const auto n = u.rows() - 2, m = u.cols() - 2;
    const auto laplacian =
        u.block(0, 1, n, m) + u.block(2, 1, n, m) + u.block(1, 0, n, m) + u.block(1, 2, n, m) - 4 * u.block(1, 1, n, m);
    return u + cg::pad<1, 1, 1, 1>(k.block(1, 1, n, m) * laplacian);
  };
  return (cg::repeat(steps, step, start, conductivity) - seen).square().sum();
};

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  constexpr int size = 256, n = size - 2, steps = 200;
  const ArrayXXd start = ArrayXXd::Random(size, size), k = 0.15 + 0.01 * ArrayXXd::Random(size, size),
                 seen = ArrayXXd::Random(size, size);
  const auto inner = [](auto& u) { return u.block(1, 1, n, n); };
  const auto laplacian = [&](const ArrayXXd& u) {
    return u.block(0, 1, n, n) + u.block(2, 1, n, n) + u.block(1, 0, n, n) + u.block(1, 2, n, n) - 4 * inner(u);
  };
  std::vector<ArrayXXd> states(steps + 1, start);
  ArrayXXd du, dk, hand_du, hand_dk, flux = ArrayXXd::Zero(size, size);
  const auto by_hand = [&] {
    for (int s = 0; s < steps; ++s) inner(states[s + 1]) = inner(states[s]) + inner(k) * laplacian(states[s]);
    hand_du = 2 * (states[steps] - seen);
    hand_dk.setZero(size, size);
    for (int s = steps; s-- > 0;) {
      inner(hand_dk) += inner(hand_du) * laplacian(states[s]);
      inner(flux) = inner(k) * inner(hand_du);
      inner(hand_du) += laplacian(flux);
      hand_du.col(0) += flux.col(1);
      hand_du.col(n + 1) += flux.col(n);
      hand_du.row(0) += flux.row(1);
      hand_du.row(n + 1) += flux.row(n);
    }
  };
  cg::Workspace workspace;
  bench::compare(
      "heat equation, 200 steps of 256 x 256", 1.1,
      [&] { cg::grad<0, 1>(misfit).into(workspace, std::tie(du, dk), start, k, seen, steps); }, by_hand,
      [&] { return bench::agree(du, hand_du) && bench::agree(dk, hand_dk); });
}
