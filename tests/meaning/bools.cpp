// Handles against Eigen.
#include "support/differential.hpp"

TEMPLATE_TEST_CASE("meaning: bools agree with Eigen", "", Eigen::VectorX<bool>, Eigen::ArrayXX<bool>,
                   (Eigen::Array<bool, 1, 3>)) {
  test::Differential<TestType>::check_all();
}
