// Handles against Eigen.
#include "support/differential.hpp"

TEMPLATE_TEST_CASE("meaning: floating matrices agree with Eigen", "", Eigen::MatrixXd, Eigen::RowVector3f) {
  test::Differential<TestType>::check_all();
}
