// Loops whose rows turn out to be short, and so are joined, or run along another axis.
#include "support/check.hpp"
#include "support/plan.hpp"

using Eigen::ArrayXd, Eigen::ArrayXXd;
using test::Compilation, test::near;

namespace {
constexpr int has_packs = cg::detail::simd::lanes<double> > 1 ? 1 : 0;

struct CountPacks : cg::ElementwiseOp {
  static constexpr std::string_view name = "CountPacks";
  static constexpr bool packed = true;
  static inline int packs = 0;
  template <class T> static T eval(T x) {
    ++packs;
    return x;
  }
};
}  // namespace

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

TEST_CASE("short rows: joined rows repeat an operand, and gather a reduction, that has only one") {
  constexpr auto f = cg::compile([](auto x, auto gain) {
    const auto z = x.colwise() * gain + 1;
    return std::tuple{z, z.rowwise().sum(), z.rowwise().minCoeff(), z.sum()};
  });
  for (const int rows : {1, 3, 8, 15, 16, 17}) {
    for (const int cols : {31, 32, 80, 256, 601}) {
      CAPTURE(rows, cols);
      const ArrayXXd x = ArrayXXd::Random(rows, cols);
      const ArrayXd gain = ArrayXd::Random(rows);
      const ArrayXXd z = x.colwise() * gain + 1;
      CHECK(near(f(x, gain), std::tuple(z, z.rowwise().sum().eval(), z.rowwise().minCoeff().eval(), z.sum())));
    }
  }
}

TEST_CASE("short rows: they fill their packs") {
  constexpr int width = cg::detail::simd::lanes<double>, cols = 1024;
  const auto packs_of = [](const auto& f, const auto&... arguments) {
    CountPacks::packs = 0;
    cg::compile(f)(arguments...);
    return CountPacks::packs;
  };
  const auto joined = [](auto x, auto down) { return cg::Op<CountPacks>{}(x.colwise() * down); };
  CHECK(packs_of(joined, ArrayXXd::Ones(9, cols).eval(), ArrayXd::Ones(9).eval()) == 9 * cols / width);
  const auto turned = [](auto x, auto across) { return cg::Op<CountPacks>{}(x.rowwise() * across.transpose()); };
  CHECK(packs_of(turned, ArrayXXd::Ones(3, cols).eval(), ArrayXd::Ones(cols).eval()) == 3 * cols / width);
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
