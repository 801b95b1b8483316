// Handles against Eigen.
#include "support/differential.hpp"

TEMPLATE_TEST_CASE("meaning: floating arrays agree with Eigen", "", Eigen::ArrayXf) {
  test::Differential<TestType>::check_all();
}
