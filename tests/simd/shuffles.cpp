// Loads at a known stride, and folds across the lanes.
#include <constgrad/core/simd/shuffle.hpp>
#include <numeric>
#include <vector>

#include "support/catch.hpp"

namespace simd = constgrad::detail::simd;

#ifdef EIGEN_VECTORIZE
namespace {
/// The vector ends with the last lane, so that the address sanitizer sees a read past it.
template <class T, int Stride> void check_spaced_load() {
  constexpr int width = simd::lanes<T>, reach = (width - 1) * (Stride < 0 ? -Stride : Stride);
  std::vector<T> entries(reach + 1);
  std::iota(entries.begin(), entries.end(), T(1));
  const T* const first = entries.data() + (Stride < 0 ? reach : 0);
  const simd::Pack<T> loaded = simd::SpacedLoad<T, width, Stride>::from(first);
  for (int lane = 0; lane < width; ++lane) CHECK(loaded[lane] == first[Eigen::Index{lane} * Stride]);
}

struct Digits {
  template <class P> static P eval(P a, P b) { return a + a + b; }
};
}  // namespace

TEMPLATE_TEST_CASE("shuffles: a load at a known stride takes the same entries as a gather", "", float, double) {
  check_spaced_load<TestType, -3>();
  check_spaced_load<TestType, -1>();
  check_spaced_load<TestType, 2>();
  check_spaced_load<TestType, 3>();
  check_spaced_load<TestType, 7>();
  STATIC_REQUIRE(simd::SpacedLoad<TestType, simd::lanes<TestType>, -1>::pays);
}

TEMPLATE_TEST_CASE("shuffles: a fold pairs each lane with the one half a pack away", "", float, double) {
  constexpr std::size_t width = simd::lanes<TestType>;
  std::vector<TestType> parts(width);
  std::iota(parts.begin(), parts.end(), TestType(1));
  const TestType folded = simd::fold_lanes<Digits, width>(simd::Pack<TestType>::load(parts.data()));
  for (std::size_t half = width / 2; half > 0; half /= 2)
    for (std::size_t lane = 0; lane < half; ++lane) parts[lane] = Digits::eval(parts[lane], parts[lane + half]);
  CHECK(folded == parts[0]);
}
#endif
