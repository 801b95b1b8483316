// The pullback of Cholesky by halves, at an order that is split twice, and unevenly.
#include <Eigen/Cholesky>

#include "support/check.hpp"

TEMPLATE_TEST_CASE("cholesky: two derivatives of a blocked factorisation", "", Eigen::MatrixXd, Eigen::MatrixXcd) {
  const TestType root = test::randomised(TestType(37, 37));
  const TestType a = root * root.adjoint() / 37 + 2 * TestType::Identity(37, 37);
  test::check_derivatives([](auto m) { return cg::cholesky(m); }, TestType(a.llt().matrixL()), a);
}
