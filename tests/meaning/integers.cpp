// Narrow integers as data.
#include <numeric>

#include "support/check.hpp"

using test::near;

TEST_CASE("integers: scalars are promoted as in C++") {
  const auto f = [](auto x, auto p, auto n, auto least) {
    using std::abs;
    decltype(p[0] + 0) sum = p[0] + p[1];
    auto wrapped = p[0];
    wrapped -= p[1];
    return x * cg::vector(p[0] - p[1], -p[0], sum, wrapped, n * n, abs(least), least / decltype(least)(255));
  };
  const auto slopes = cg::jacobian(f)(1.0, std::vector<std::uint8_t>{10, 250}, short{300}, std::int8_t{-128});
  CHECK(near(slopes, std::array{-240, -10, 260, 16, 90000, 128, 128}));
}

TEST_CASE("integers: the named reductions widen, as NumPy's do") {
  const auto f = [](auto p) {
    return std::tuple{cg::sum(p),          cg::cumsum(p)[999], cg::prod(p.head(4)), cg::cumprod(p.head(4))[3],
                      cg::squared_norm(p), cg::dot(p, p),      cg::lpNorm<1>(p),    cg::trace(cg::diag(p.head(4)))};
  };
  CHECK(near(cg::compile(f)(std::vector<std::uint8_t>(1000, 200)),
             std::array{2e5, 2e5, 1.6e9, 1.6e9, 4e7, 4e7, 2e5, 800.0}));
  CHECK(near(cg::sum<0>(Eigen::MatrixX<short>::Constant(2, 2, -30000)), std::array{-60000, -60000}));
  STATIC_REQUIRE(std::is_same_v<decltype(cg::sum(Eigen::Vector2i())), int>);
}
