#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

using Eigen::ArrayXd, Eigen::MatrixXd, Eigen::VectorXd;
using test::inf, test::near;

namespace {
constexpr auto lookup = [](auto x, auto knots, auto heights) { return cg::interp(x, knots, heights); };
constexpr auto linear = [](auto image, auto row, auto col) { return cg::bilinear(image, row, col); };
constexpr auto cubic = [](auto image, auto row, auto col) { return cg::bicubic(image, row, col); };
}  // namespace

TEST_CASE("searchsorted agrees with the standard library's bounds, at every length") {
  const VectorXd table{{0, 1, 1, 1, 2, 3, 3, 5, 8}};
  for (cg::Index n = 0; n <= table.size(); ++n) {
    const VectorXd first = table.head(n);
    for (const double x : {-inf, 0.0, 0.5, 1.0, 3.0, 8.0, 9.0}) {
      CHECK(cg::searchsorted(first, x) == std::ranges::count_if(first, [&](double entry) { return entry < x; }));
      CHECK(cg::searchsorted<cg::SearchSide::right>(first, x) ==
            std::ranges::count_if(first, [&](double entry) { return entry <= x; }));
    }
  }
  CHECK(near(cg::searchsorted(table, MatrixXd{{test::nan, 2}, {4, -1}}), std::array{9, 4, 7, 0}));
}

TEST_CASE("searchsorted: a value's place does not depend on the value before it") {
  const ArrayXd rising{{0, 1, 1, 1, 2, 3, 3, 5, 8}}, probes{{-inf, 0, 0.5, 1, 1.5, 3, 4, 8, 9, test::nan}};
  const auto places = [](const ArrayXd& table, const auto& x) {
    return std::pair{cg::searchsorted(table, x), cg::searchsorted<cg::SearchSide::right>(table, x)};
  };
  for (const ArrayXd& table : {rising, ArrayXd(rising.reverse())}) {
    for (const double before : probes) {
      for (const double x : probes) {
        CAPTURE(before, x);
        const auto [left, right] = places(table, ArrayXd{{before, x}});
        CHECK(std::pair{left[1], right[1]} == places(table, x));
      }
    }
  }
}

TEST_CASE("interp: two derivatives in the point, the knots and the heights") {
  const VectorXd knots{{0, 1, 3, 4}}, heights{{0.1, 2, 8, -0.3}};
  test::check_derivatives(lookup, 3.5, 1.5, knots, heights);
  test::check_derivatives(lookup, ArrayXd{{0.1, 1.525, 6.5, -0.3}}, ArrayXd{{-1, 0.75, 2.5, 7}}, knots, heights);
  CHECK(lookup(knots, knots, heights) == heights);
  CHECK(near(cg::grad([](auto x, auto... table) { return cg::sum(cg::interp(x, table...)); })(knots, knots, heights),
             std::array{1.9, 3.0, -8.3, -8.3}));
  CHECK(
      near(lookup(ArrayXd{{-inf, inf, test::nan}}, knots, heights), std::array{0.1, -0.3, test::nan}, test::equal_nan));
}

TEST_CASE("interp: repeated knots, one knot and none") {
  const ArrayXd x{{-1, 0, 1, 2}};
  CHECK(near(lookup(x, VectorXd{{0, 0, 1, 1}}, VectorXd{{1, 2, 3, 4}}), std::array{1, 2, 4, 4}));
  CHECK(near(cg::value_and_grad<0, 1, 2>(lookup)(1.0, VectorXd{{1}}, VectorXd{{5}}), std::array{5, 0, 0, 1}));
  CHECK_THROWS(lookup(x, VectorXd(), VectorXd()));
  CHECK_THROWS_AS(lookup(x, VectorXd{{0, 1}}, VectorXd{{1, 2, 3}}), cg::ShapeError);
}

TEST_CASE("interp: a knot keeps its height beside one that is not finite") {
  const VectorXd knots{{0, 1, 2, 3, 4, 5}}, heights{{5, 7, inf, inf, 2, test::nan}};
  CHECK(near(lookup(ArrayXd{{1, 1.25, 1.75, 2, 2.5, 3.25, 3.75, 4}}, knots, heights),
             std::array{7.0, inf, inf, inf, inf, inf, inf, 2.0}));
  CHECK(near(cg::grad<2>(lookup)(1.0, knots, heights), std::array{0, 1, 0, 0, 0, 0}));
}

TEST_CASE("interp and searchsorted: a table that descends") {
  const VectorXd knots{{4, 3, 1, 0}}, heights{{-0.3, 8, 2, 0.1}};
  test::check_derivatives(lookup, ArrayXd{{0.1, 1.525, 6.5, -0.3}}, ArrayXd{{-1, 0.75, 2.5, 7}}, knots, heights);
  CHECK(lookup(knots, knots, heights) == heights);
  CHECK(near(lookup(ArrayXd{{-1, 0, 1, 2}}, VectorXd{{1, 1, 0, 0}}, VectorXd{{1, 2, 3, 4}}), std::array{4, 4, 2, 1}));
  CHECK(near(cg::searchsorted(knots, MatrixXd{{5, 2}, {3, -1}}), std::array{0, 2, 1, 4}));
}

TEST_CASE("bilinear and bicubic reproduce the polynomials of their degree") {
  const auto grid = [](auto f) {
    return MatrixXd::NullaryExpr(5, 6, [&](auto i, auto j) { return f(double(i), double(j)); }).eval();
  };
  const auto saddle = [](auto r, auto c) { return 1 + 2 * r - c + r * c; };
  const auto bowl = [](auto r, auto c) { return r * r - 0.5 * c * c * r + c; };
  const ArrayXd rows{{1.25, 2.5}}, cols{{3.5, 1.75}};
  test::check_derivatives(linear, ArrayXd(saddle(rows, cols)), grid(saddle), rows, cols);
  test::check_derivatives(cubic, bowl(1.25, 3.5), grid(bowl), 1.25, 3.5);
  CHECK(near(cubic(grid(bowl), rows, 2), ArrayXd(bowl(rows, 2.0))));
}

TEST_CASE("an 8-bit image, whose border goes on for ever") {
  const Eigen::Matrix<std::uint8_t, 2, 3, Eigen::RowMajor> image{{250, 10, 0}, {200, 255, 30}};
  CHECK(near(cg::value_and_grad<1, 2>(linear)(image, 0.5, 0.5), std::array{178.75, 97.5, -92.5}));
  // Halfway, the weights are -1, 9, 9 and -1 sixteenths.
  CHECK(near(cubic(image, -7.0, ArrayXd{{-0.5, 0.5, 1e300, -1e300}}), std::array{265.0, 130.625, 0.0, 250.0}));
  CHECK(std::isnan(cubic(image, test::nan, 1.0)));
  CHECK_THROWS(cubic(MatrixXd(0, 3), 0.0, 0.0));
}

TEST_CASE("sort and argsort, along either axis") {
  const MatrixXd x{{3, 1, 2}, {0, 5, -1}};
  test::check_derivatives([](auto a) { return cg::square(cg::sort(a)); }, MatrixXd{{1, 4, 9}, {1, 0, 25}}, x);
  CHECK(near(cg::sort<0>(x), MatrixXd{{0, 1, -1}, {3, 5, 2}}));
  CHECK(near(cg::argsort(VectorXd{{2, test::nan, 1, 2, -inf, 1}}), std::array{4, 2, 5, 0, 3, 1}));
  CHECK(cg::sort(Eigen::Vector3i(2, 3, 1)) == Eigen::Vector3i(1, 2, 3));
  CHECK(cg::sort(VectorXd()).size() == 0);
  // The entry that is not chosen has an infinite slope.
  CHECK(near(cg::grad([](auto v) { return cg::sort(sqrt(v))[1]; })(ArrayXd{{4, 0}}), std::array{0.25, 0.0}));
}

TEST_CASE("roll, by any shift") {
  const MatrixXd x{{1, 2, 3}, {4, 5, 6}};
  test::check_derivatives([](auto a) { return cg::square(cg::roll<1>(a, -7)); }, MatrixXd{{4, 9, 1}, {25, 36, 16}}, x);
  CHECK(near(cg::roll<0>(x, 1), MatrixXd{{4, 5, 6}, {1, 2, 3}}));
  CHECK(near(cg::roll(x, 1), MatrixXd{{6, 1, 2}, {3, 4, 5}}));
  CHECK(cg::roll(VectorXd(), 3).size() == 0);
}

TEST_CASE("lookups under vmap, on duals and on the tape") {
  const VectorXd knots{{0, 1, 3}}, heights{{0, 2, 8}};
  constexpr auto total = [](auto h, auto k, auto x) {
    return cg::sum(cg::vmap<0, cg::shared, cg::shared>(decltype(lookup){})(x, k, h));
  };
  CHECK(near(cg::grad(total)(heights, knots, ArrayXd{{0.5, 1.5}}), std::array{0.5, 1.25, 0.25}));
  CHECK(near(cg::interp(cg::Dual<double, 1>(1.5, 0), knots, heights).v[0], 3.0));
  CHECK(near(cg::bilinear(MatrixXd{{0, 1}, {4, 5}}, cg::Dual<double, 1>(0.5, 0), 0.5).v[0], 4.0));
  cg::GradientTape tape;
  const auto watched = tape.watch(heights);
  CHECK(near(tape.gradient(cg::interp(1.5, knots, cg::sort(watched)), watched), std::array{0.0, 0.75, 0.25}));
}
