#include <Eigen/Dense>
#include <constgrad/stats.hpp>

#include "support/check.hpp"

namespace stats = cg::stats;
using Eigen::ArrayXd, Eigen::MatrixXd, Eigen::VectorXd;
using test::inf, test::near;

namespace {

/// Holds the log Jacobian to the determinant of the Jacobian that forward mode gives for the free entries of the value.
template <class Constrain, class Free> void check_jacobian(Constrain constrain, Free /*free*/, const VectorXd& x) {
  const MatrixXd jacobian = cg::jacfwd([](auto at) { return Free{}(std::get<0>(Constrain{}(at))); })(x);
  CHECK(near(cg::sum(std::get<1>(cg::compile(constrain)(x))), std::log(std::abs(jacobian.determinant()))));
}

constexpr auto whole = [](auto value) { return value; };

}  // namespace

TEST_CASE("each log Jacobian is that of its transform") {
  const VectorXd x{{0.3, -1.2, 2, 0, 0.7, -0.1}};
  check_jacobian(stats::positive_constrain, whole, x);
  check_jacobian(stats::corr_constrain, whole, x);
  check_jacobian([](auto at) { return stats::ub_constrain(at, 2); }, whole, x);
  check_jacobian([](auto at) { return stats::lub_constrain(at, -1, 4); }, whole, x);
  check_jacobian(stats::ordered_constrain, whole, x);
  check_jacobian(stats::simplex_constrain, [](auto value) { return value.head(6); }, x);
  check_jacobian([](auto at) { return stats::cholesky_corr_constrain<4>(at); },
                 [](auto l) { return cg::vector(l(1, 0), l(2, 0), l(2, 1), l(3, 0), l(3, 1), l(3, 2)); }, x);
}

TEST_CASE("the constrained values") {
  CHECK(near(std::get<0>(stats::ordered_constrain(VectorXd{{-1, 0, std::log(3)}})), std::array{-1, 0, 3}));
  CHECK(near(std::get<0>(stats::simplex_constrain(MatrixXd{{0, 0, 0}, {std::log(5), 0, 0}})),
             std::array{0.25, 0.25, 0.25, 0.25, 0.625, 0.125, 0.125, 0.125}));
  const MatrixXd factor =
      std::get<0>(stats::cholesky_corr_constrain(VectorXd{{std::atanh(0.6), 0, std::atanh(-0.8)}}, 3));
  CHECK(near(factor, MatrixXd{{1, 0, 0}, {0.6, 0.8, 0}, {0, -0.8, 0.6}}));
  CHECK_THROWS_AS(stats::cholesky_corr_constrain(VectorXd::Zero(4).eval(), 3), cg::ShapeError);
  CHECK(near(stats::lub_constrain(0.0, ArrayXd{{1, -inf, 1, -inf}}, ArrayXd{{5, 5, inf, inf}}),
             std::array{3, 4, 2, 0, 0, 0, 0, 0}));
  CHECK(std::isnan(std::get<0>(stats::lub_constrain(0.0, 2, 1))));
}

TEST_CASE("the transforms hold in the tails") {
  CHECK(test::near_relative(stats::lub_constrain(100.0, -1, 0), std::array{-std::exp(-100), -100.0}));
  CHECK(near(std::get<1>(stats::corr_constrain(-500.0)), std::log(4) - 1000));
  CHECK(near(std::get<1>(stats::simplex_constrain(VectorXd{{900, -900}})), -2700));
  CHECK(test::near_relative(std::get<0>(stats::cholesky_corr_constrain<2>(VectorXd{{30.0}}))(1, 1), 1 / std::cosh(30)));
}
