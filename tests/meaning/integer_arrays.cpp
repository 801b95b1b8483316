// Handles against Eigen.
#include "support/differential.hpp"

TEMPLATE_TEST_CASE("meaning: arrays of narrow integers agree with Eigen", "", (Eigen::Array<std::int16_t, 3, 4>)) {
  test::Differential<TestType>::check_all();
}
