// Where there are two widths of packs, short rows take the narrow ones.
#include <constgrad/core/simd/math.hpp>

#include "support/check.hpp"

namespace simd = constgrad::detail::simd;
using test::near;

#ifdef EIGEN_VECTORIZE_AVX512
TEMPLATE_TEST_CASE("simd: a narrow pack gives the bits of a wide one", "", float, double) {
  using T = TestType;
  using Wide = simd::Pack<T>;
  using Narrow = simd::Pack<T, simd::narrow_lanes<T>>;
  STATIC_REQUIRE(2 * Narrow::width == Wide::width);

  const auto all_kernels = [](auto x) {
    return std::array{exp(x),  expm1(x), tanh(x), log(abs(x)), log1p(abs(x)), pow(abs(x), x / 16), sin(x),       tan(x),
                      atan(x), erf(x),   sinh(x), floor(x),    round(x),      sqrt(abs(x)),        at_most(x, 1)};
  };
  for (int round = 0; round < 50; ++round) {
    const Eigen::Array<T, Wide::width, 1> x = 20 * test::randomised(Eigen::Array<T, Wide::width, 1>());
    const auto wide = all_kernels(Wide::load(x.data()));
    const auto narrow = all_kernels(Narrow::load(x.data()));
    for (std::size_t k = 0; k < wide.size(); ++k)
      for (int lane = 0; lane < Narrow::width; ++lane) CHECK(narrow[k][lane] == wide[k][lane]);
  }
}
#endif

TEMPLATE_TEST_CASE("simd: a loop's step is right at every short run-time length", "", float, double) {
  using Array = Eigen::Array<TestType, Eigen::Dynamic, 1>;
  const auto f = [](auto x) { return cg::repeat(2, [](auto y) { return sin(y) * y.sum(); }, x).sum(); };
  for (Eigen::Index n = 1; n <= 40; ++n) {
    const Array x = test::randomised(Array(n)) / n, y = x.sin() * x.sum();
    const Array by_y = y.cos() * y.sum() + y.sin().sum();
    const Array expected = by_y * x.cos() * x.sum() + (by_y * x.sin()).sum();
    CHECK(near(cg::grad(f)(x), expected, 200 * std::numeric_limits<TestType>::epsilon()));
  }
}
