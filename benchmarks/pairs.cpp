// Lennard-Jones forces from a neighbour list, in a periodic box.
#include <vector>

#include "compare.hpp"

constexpr auto energy = [](auto x, auto first, auto second, auto box) {
  const auto raw = (cg::gather<1>(x, first) - cg::gather<1>(x, second)).array();
  const auto r2 = (raw - box * (raw / box).round()).square().colwise().sum();
  const auto s6 = 1 / r2.cube();
  return (r2 < 6.25).select(4 * (s6 * s6 - s6), 0.0).sum();
};

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  constexpr int side = 16, count = side * side * side;
  constexpr double box = 1.1 * side;
  Eigen::Matrix3Xd x = 0.08 * Eigen::Matrix3Xd::Random(3, count), gradient, hand;
  for (int i = 0; i < count; ++i)
    x.col(i) += 1.1 * Eigen::Vector3i(i % side, i / side % side, i / side / side).cast<double>();
  const auto gap = [&](int i, int j) -> Eigen::Vector3d {
    return (x.col(i) - x.col(j)).unaryExpr([](double d) { return d - box * std::nearbyint(d / box); });
  };
  std::vector<int> first, second;
  for (int i = 0; i < count; ++i) {
    for (int j = 0; j < i; ++j) {
      if (gap(i, j).norm() >= 2.8) continue;
      first.push_back(i);
      second.push_back(j);
    }
  }
  const auto by_hand = [&] {
    hand.setZero(3, count);
    for (std::size_t p = 0; p < first.size(); ++p) {
      const Eigen::Vector3d d = gap(first[p], second[p]);
      const double r2 = d.squaredNorm();
      if (r2 >= 6.25) continue;
      const double inverse = 1 / r2, s6 = inverse * inverse * inverse;
      const Eigen::Vector3d push = -24 * (2 * s6 * s6 - s6) * inverse * d;
      hand.col(first[p]) += push;
      hand.col(second[p]) -= push;
    }
  };
  cg::Workspace workspace;
  bench::compare(
      "pair forces, 4,096 atoms", 1.2, [&] { cg::grad(energy).into(workspace, gradient, x, first, second, box); },
      by_hand, [&] { return bench::agree(gradient, hand); });
}
