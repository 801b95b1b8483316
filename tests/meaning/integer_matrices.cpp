// Handles against Eigen.
#include "support/differential.hpp"

TEMPLATE_TEST_CASE("meaning: matrices of narrow integers agree with Eigen", "", Eigen::Vector3<std::int8_t>,
                   Eigen::RowVectorX<std::uint8_t>) {
  test::Differential<TestType>::check_all();
}
