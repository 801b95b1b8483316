// Where a handle does not mean what Eigen or C++ does. The guide lists each of these.
#include "support/check.hpp"

using test::near;
using Pixels = Eigen::Array2<std::uint8_t>;

TEST_CASE("differences: bools count as integers") {
  const auto f = [](auto a) { return std::tuple{a.sum(), a + a, a.colwise().sum()}; };
  CHECK(near(cg::compile(f)(Eigen::Array2<bool>(true, true)), std::array{2, 2, 2, 2}));
}

TEST_CASE("differences: a plain number is not narrowed, and nor is a matrix product") {
  const auto f = [](auto p) {
    return std::tuple{p * 2, p - 128, p > 300, p.max(100.5), p.matrix().transpose() * p.matrix()};
  };
  CHECK(near(cg::compile(f)(Pixels(100, 200)), std::array<double, 9>{200, 400, -28, 72, 0, 0, 100.5, 200, 50000}));
}

TEST_CASE("differences: what is not whole is not truncated") {
  const auto f = [](auto m) { return std::tuple{m.col(0).norm(), m.array().sqrt()(0, 1), m.determinant() / 4}; };
  CHECK(near(cg::compile(f)(Eigen::Matrix2i{{1, 2}, {1, 4}}), std::array{std::sqrt(2), std::sqrt(2), 0.5}));
}

TEST_CASE("differences: rounding keeps an integer") {
  CHECK(cg::compile([](auto n) { return floor(n) / 2; })(3) == 1);
}

TEST_CASE("differences: a zero column stays zero when the columns are normalised") {
  const auto f = [](auto m) { return m.colwise().normalized(); };
  CHECK(near(cg::compile(f)(Eigen::Matrix2d{{0, 3}, {0, 4}}), Eigen::Matrix2d{{0, 0.6}, {0, 0.8}}));
}
