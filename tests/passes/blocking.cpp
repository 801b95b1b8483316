// Sums over samples that run by blocks, against the same Program run whole.
#include "support/check.hpp"
#include "support/plan.hpp"

using Eigen::ArrayXXd, Eigen::MatrixXd, Eigen::VectorXd;
using test::near, test::randomised;

namespace {
template <class G, class... A> void check_blocks(G g, const A&... arguments) {
  STATIC_REQUIRE(test::Compilation<G, A...>::runs_in_blocks());
  CHECK(near(g(arguments...), cg::with<cg::Passes{.blocking = false}>(g)(arguments...), 1e-10));
}

constexpr auto clusters = [](auto centres, auto points) {
  return cg::sum(cg::reduce_min<1>(cg::sum<2>(cg::square(cg::expand_dims<1>(points) - centres))));
};
using Rows = cg::Tensor<double, cg::dyn, cg::dyn>;

constexpr auto springs = [](auto x, auto first, auto second) {
  const auto gap = (cg::gather<1>(x, first) - cg::gather<1>(x, second)).array();
  return (gap.square().colwise().sum() * gap.row(1)).sin().sum();
};
}  // namespace

TEST_CASE("blocking: none, part of one, and several blocks and a part") {
  static constexpr auto network = [](auto w, auto x, auto y) { return ((x * w).array().tanh() - y).square().mean(); };
  for (const int count : {1, 528, 1301}) {
    check_blocks(cg::value_and_grad(clusters), randomised(Rows(40, 5)), randomised(Rows(count, 5)));
    check_blocks(cg::value_and_grad(network), randomised(MatrixXd(7, 5)), randomised(MatrixXd(count, 7)),
                 randomised(ArrayXXd(count, 5)));
  }
  CHECK(near(cg::grad(clusters)(randomised(Rows(2, 1)), Rows(0, 1)), std::array{0.0, 0.0}));
}

TEST_CASE("blocking: the nearest centre alone gets each point's pull, in memory that does not grow") {
  const Rows centres = randomised(Rows(30, 2)), points = randomised(Rows(4000, 2));
  Eigen::MatrixX2d right = Eigen::MatrixX2d::Zero(30, 2);
  for (int i = 0; i < 4000; ++i) {
    Eigen::MatrixX2d gaps(30, 2);
    for (int k = 0; k < 30; ++k) gaps.row(k) << centres(k, 0) - points(i, 0), centres(k, 1) - points(i, 1);
    Eigen::Index nearest = 0;
    gaps.rowwise().squaredNorm().minCoeff(&nearest);
    right.row(nearest) += 2 * gaps.row(nearest);
  }
  cg::Workspace few, many;
  Rows gradient;
  cg::grad(clusters).into(few, gradient, centres, randomised(Rows(1000, 2)));
  cg::grad(clusters).into(many, gradient, centres, points);
  CHECK(near(gradient, right));
  CHECK(many.bytes() == few.bytes());
}

TEST_CASE("blocking: gathers and scatters, and an index out of range in a late block") {
  const Eigen::Matrix3Xd x = randomised(Eigen::Matrix3Xd(3, 50));
  const std::vector<int> first = randomised(std::vector<int>(1100), 0, 50);
  std::vector<int> second = randomised(first, 0, 50);
  check_blocks(cg::value_and_grad(springs), x, first, second);

  Eigen::Matrix3Xd gradient = x;
  for (const int index : {50, -1}) {
    second.back() = index;
    CHECK_THROWS_AS(cg::grad(springs).into(gradient, x, first, second), cg::IndexError);
    CHECK(gradient == x);
  }
}

TEST_CASE("blocking: samples that depend on each other, or are returned, stay whole") {
  static constexpr auto centred = [](auto w, auto x) {
    const auto scores = (x * w).array();
    return (scores - scores.mean()).square().rowwise().sum().sqrt().sum();
  };
  static constexpr auto reversed = [](auto w, auto x) {
    return ((x * w).array() * (x * w).array().colwise().reverse()).sum();
  };
  static constexpr auto returned = [](auto w, auto x) { return (x * w).array().exp().rowwise().sum(); };
  using Weights = Eigen::Matrix3d;
  using Samples = Eigen::MatrixX3d;
  STATIC_REQUIRE(!test::Compilation<decltype(cg::grad(centred)), Weights, Samples>::runs_in_blocks());
  STATIC_REQUIRE(!test::Compilation<decltype(cg::grad(reversed)), Weights, Samples>::runs_in_blocks());
  STATIC_REQUIRE(!test::Compilation<decltype(cg::compile(returned)), Weights, Samples>::runs_in_blocks());
}
