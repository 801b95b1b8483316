// The k-means cost: 10,000 points of 16 coordinates, and 100 centres.
#include "compare.hpp"

constexpr auto cost = [](auto centres, auto points) {
  return cg::sum(cg::reduce_min<1>(cg::sum<2>(cg::square(cg::expand_dims<1>(points) - centres))));
};

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Rows points = Rows::Random(10'000, 16), centres = Rows::Random(100, 16);
  const cg::TensorMap<const double, cg::dyn, cg::dyn> p(points.data(), 10'000, 16), c(centres.data(), 100, 16);
  Rows gradient, hand;
  const auto by_hand = [&] {
    hand.setZero(centres.rows(), centres.cols());
    for (int i = 0; i < points.rows(); ++i) {
      Eigen::Index nearest = 0;
      (centres.rowwise() - points.row(i)).rowwise().squaredNorm().minCoeff(&nearest);
      hand.row(nearest) += 2 * (centres.row(nearest) - points.row(i));
    }
  };
  cg::Workspace workspace;
  bench::compare(
      "k-means, 10,000 x 16, 100 centres", 1.2, [&] { cg::grad(cost).into(workspace, gradient, c, p); }, by_hand,
      [&] { return bench::agree(gradient, hand); });
  bench::compare_bytes({"k-means, the workspace", "the limit", 1}, workspace.bytes(), 10'000'000);
}
