// The comparisons that the other tests rely on.
#include "support/check.hpp"

using test::equal_nan, test::inf, test::near, test::near_relative;

TEST_CASE("near: a NaN matches only an expected NaN, and only on request") {
  const std::array holed{1.0, test::nan}, whole{1.0, 2.0};
  CHECK_FALSE(near(holed, holed));
  CHECK_FALSE(near_relative(holed, holed));
  CHECK(near(holed, holed, equal_nan));
  CHECK(near_relative(holed, holed, equal_nan));
  CHECK_FALSE(near(holed, whole, equal_nan));
  CHECK_FALSE(near(whole, holed, equal_nan));
}

TEST_CASE("near: an infinity and the number of entries must be met exactly") {
  CHECK(near(inf, inf));
  CHECK_FALSE(near(1e308, inf));
  CHECK_FALSE(near(-inf, inf));
  CHECK_FALSE(near(std::array{1.0}, std::array{1.0, 1.0}));
}
