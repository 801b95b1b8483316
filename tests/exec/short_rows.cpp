// Loops whose rows turn out to be short, and so run along another axis.
#include "support/check.hpp"
#include "support/plan.hpp"

using Eigen::ArrayXd, Eigen::ArrayXXd;
using test::Compilation, test::near;

namespace {
constexpr int has_packs = cg::detail::simd::lanes<double> > 1 ? 1 : 0;
}

TEST_CASE("short rows: broadcasts and reductions along either axis, on both sides of each threshold") {
  constexpr auto f = cg::compile([](auto x, auto down, auto across) {
    const auto z = cg::exp((x.colwise() * down).rowwise() + across.transpose());
    return std::tuple{z, z.rowwise().sum(), z.colwise().maxCoeff(), z.sum()};
  });
  STATIC_REQUIRE(Compilation<decltype(f), ArrayXXd, ArrayXd, ArrayXd>::turning_loops() >= has_packs);
  for (const int rows : {1, 2, 3, 4, 6, 7}) {
    for (const int cols : {31, 32, 45, 256, 601}) {
      CAPTURE(rows, cols);
      const ArrayXXd x = ArrayXXd::Random(rows, cols);
      const ArrayXd down = ArrayXd::Random(rows), across = ArrayXd::Random(cols);
      const ArrayXXd z = ((x.colwise() * down).rowwise() + across.transpose()).exp();
      CHECK(near(f(x, down, across), std::tuple(z, z.rowwise().sum().eval(), z.colwise().maxCoeff().eval(), z.sum())));
    }
  }
}

TEST_CASE("short rows: the nearest of a few centres, whose differences are never stored") {
  using Points = cg::Tensor<double, cg::dyn, cg::dyn>;
  constexpr auto slopes = cg::with<cg::Passes{.blocking = false}>(cg::grad([](auto centres, auto points) {
    return cg::sum(cg::reduce_min<1>(cg::sum<2>(cg::square(cg::expand_dims<1>(points) - centres))));
  }));
  constexpr int count = 700;
  for (const auto [dimension, clusters] : {std::array{2, 3}, {3, 40}, {40, 2}}) {
    CAPTURE(dimension, clusters);
    Points points(count, dimension), centres(clusters, dimension), gradient, expected(clusters, dimension);
    points.matrix().setRandom();
    centres.matrix().setRandom();
    expected.matrix().setZero();
    for (int i = 0; i < count; ++i) {
      Eigen::Index nearest = 0;
      (centres.matrix().rowwise() - points.matrix().row(i)).rowwise().squaredNorm().minCoeff(&nearest);
      expected.matrix().row(nearest) += 2 * (centres.matrix().row(nearest) - points.matrix().row(i));
    }
    cg::Workspace workspace;
    slopes.into(workspace, gradient, centres, points);
    CHECK(near(gradient, expected));
    if (dimension == 40) CHECK(workspace.bytes() < sizeof(double) * count * 40);
  }
}

TEST_CASE("short rows: a call that only starts a loop is inlined") {
  constexpr auto squares = cg::compile([](auto x) { return x * x; });
  STATIC_REQUIRE(Compilation<decltype(squares), ArrayXd>::is_inlined());
}
