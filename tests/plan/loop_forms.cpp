// The forms of a fused loop that the benchmarks' speed rests on.
#include "support/check.hpp"
#include "support/plan.hpp"

using Eigen::ArrayXd;
using test::Compilation, test::near, test::randomised;

TEST_CASE("loop forms: the pullback of a minimum skips the rows that were not chosen") {
  using Rows = cg::Tensor<double, cg::dyn, cg::dyn>;
  constexpr auto distances = [](auto centres, auto points) {
    return cg::sum<2>(cg::square(cg::expand_dims<1>(points) - centres));
  };
  constexpr auto nearest = cg::with<cg::Passes{.blocking = false}>(
      cg::grad([distances](auto c, auto p) { return cg::sum(cg::reduce_min<1>(distances(c, p))); }));
  STATIC_REQUIRE(Compilation<decltype(nearest), Rows, Rows>::skipping_loops() == 1);

  Rows centres(2, 9), points(1, 9);
  centres.matrix().row(1).setConstant(3);
  points.matrix().setConstant(2);
  const auto gradient = nearest(centres, points);
  CHECK(gradient.matrix().row(0).isZero(0));
  CHECK(gradient.matrix().row(1).isConstant(2, 0));
}

TEST_CASE("loop forms: a stencil's gradient is zeroed on the way") {
  constexpr auto slopes =
      cg::value_and_grad([](auto x) { return cg::sum(x.head(x.size() - 1) * x.tail(x.size() - 1)); });
  STATIC_REQUIRE(Compilation<decltype(slopes), ArrayXd>::zeroing_loops() == 1);
  CHECK(near(slopes(ArrayXd{{1, 2, 3, 4}}), std::tuple(20.0, ArrayXd{{2, 4, 6, 3}})));
}

TEST_CASE("loop forms: the fields of a batch of records move as whole packs") {
  constexpr int width = cg::detail::simd::lanes<double>;
  using Records = Eigen::Matrix<double, 8, Eigen::Dynamic>;
  constexpr auto products = cg::vmap<1>([](auto r) { return r[0] * r[1] + r[2] * r[3] + r[4] * r[5] + r[6] * r[7]; });
  STATIC_REQUIRE(Compilation<decltype(products), Records>::interleaved_accesses() == (width > 1 ? 8 : 0));

  const Records r = randomised(Records(8, 19));
  const auto even = Eigen::seq(0, 6, 2), odd = Eigen::seq(1, 7, 2);
  const auto every = Eigen::seq(0, 18);
  CHECK(near(products(r), r(even, every).cwiseProduct(r(odd, every)).colwise().sum()));
}
