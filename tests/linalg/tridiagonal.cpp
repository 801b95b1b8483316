#include <Eigen/Dense>

#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using test::near;

namespace {
constexpr auto solve = [](auto below, auto middle, auto above, auto b) {
  return cg::tridiagonal_solve(below, middle, above, b);
};

// The zeros on the diagonal need row exchanges.
const VectorXd below{{2, -1, 3}}, middle{{0, 1, 0, 4}}, above{{1, 5, -2}};
const MatrixXd dense{{0, 1, 0, 0}, {2, 1, 5, 0}, {0, -1, 0, -2}, {0, 0, 3, 4}};
}  // namespace

TEST_CASE("tridiagonal_solve: a vector and a matrix, with outer diagonals of either length") {
  const VectorXd b{{1, 2, 3, 4}};
  test::check_derivatives(solve, VectorXd(dense.lu().solve(b)), below, middle, above, b);
  test::check_derivatives(solve, VectorXd(dense.lu().solve(b)), VectorXd{{9, 2, -1, 3}}, middle,
                          VectorXd{{1, 5, -2, 9}}, b);
  const MatrixXd many = test::randomised(MatrixXd(4, 2));
  test::check_derivatives(solve, MatrixXd(dense.lu().solve(many)), below, middle, above, many);
  CHECK(near(solve(VectorXd(), VectorXd{{2}}, VectorXd(), VectorXd{{3}}), 1.5));
}

TEST_CASE("tridiagonal_solve: a batch of diagonals, a singular matrix and wrong lengths") {
  const VectorXd b{{1, 2, 3, 4}};
  const auto x = test::entries(solve(MatrixXd{{2, -1, 3}, {0, 0, 0}}, middle, above, b));
  CHECK(near(std::vector(x.begin(), x.begin() + 4), dense.lu().solve(b).eval()));
  CHECK(std::isnan(x[4].real()));
  CHECK_THROWS(solve(VectorXd{{1, 2}}, middle, above, b));
  CHECK_THROWS(solve(below, middle, VectorXd::Ones(5).eval(), b));
  CHECK_THROWS_AS(solve(below, middle, above, below), cg::ShapeError);
}
