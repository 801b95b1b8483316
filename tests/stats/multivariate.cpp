#include <Eigen/Dense>
#include <constgrad/stats.hpp>
#include <numbers>

#include "support/check.hpp"

namespace stats = cg::stats;
using Eigen::Matrix2d, Eigen::Matrix3d, Eigen::MatrixXd, Eigen::Vector3d, Eigen::VectorXd;
using test::inf, test::near;

namespace {
constexpr double pi = std::numbers::pi;
}  // namespace

TEST_CASE("dirichlet_lpdf") {
  // Gamma(6) / (Gamma(1) Gamma(2) Gamma(3)) is 60.
  constexpr auto density = [](auto y, auto alpha) { return stats::dirichlet_lpdf(y / y.sum(), alpha); };
  test::check_derivatives(density, std::log(60 * 0.3 * 0.25), VectorXd{{0.2, 0.3, 0.5}}, VectorXd{{1, 2, 3}});
  const MatrixXd rows{{0, 0.5, 0.5}, {0.2, 0.2, 0.5}, {-0.5, 1, 0.5}};
  CHECK(near(stats::dirichlet_lpdf(rows, Vector3d(1, 2, 3)), std::array{std::log(7.5), -inf, -inf}));
  CHECK(std::isnan(stats::dirichlet_lpdf(Vector3d(0.2, 0.3, 0.5), Vector3d(1, -0.5, 3))));
  CHECK_THROWS_AS(stats::dirichlet_lpdf(rows, VectorXd::Ones(1).eval()), cg::ShapeError);
}

TEST_CASE("the multivariate normal, by its factor and by its covariance") {
  const MatrixXd factor{{2, 0, 0}, {0.5, 1, 0}, {-1, 0.3, 0.7}}, covariance = factor * factor.transpose();
  const MatrixXd rows{{1, 2, 3}, {0, -1, 0.5}};
  const VectorXd mean{{0.5, 0, 1}};
  const auto right = [&](const VectorXd& y) {
    return -0.5 * ((y - mean).dot(covariance.inverse() * (y - mean)) + std::log((2 * pi * covariance).determinant()));
  };
  test::check_derivatives(stats::multi_normal_cholesky_lpdf, VectorXd{{right(rows.row(0)), right(rows.row(1))}}, rows,
                          mean, factor);
  CHECK(near(stats::multi_normal_lpdf(VectorXd(rows.row(0)), mean, covariance), right(rows.row(0))));
  CHECK(std::isnan(stats::multi_normal_lpdf(mean, mean, MatrixXd(-covariance))));
  CHECK(near(stats::multi_normal_cholesky_lpdf(VectorXd{{inf, inf, 0}}, 0, factor), -inf));
}

TEST_CASE("lkj_corr_cholesky_lpdf") {
  // For K = 2 the correlation r has the density (1 - r^2)^(eta - 1) / B(eta, 1/2), and B(2, 1/2) is 4 / 3.
  CHECK(near(stats::lkj_corr_cholesky_lpdf(Matrix2d{{1, 0}, {0.6, 0.8}}, 2.0), std::log(0.64 * 0.75)));
  // For K = 3 and eta = 1 it is uniform over a volume of pi^2 / 2, and the factor's Jacobian is L(1, 1).
  constexpr auto density = [](auto x, auto eta) {
    return stats::lkj_corr_cholesky_lpdf(std::get<0>(stats::cholesky_corr_constrain<3>(x)), eta);
  };
  test::check_derivatives(density, std::log(2 / (pi * pi) / std::cosh(0.4)), Vector3d(0.4, -1, 0.7), 1.0);
  CHECK(stats::lkj_corr_cholesky_lpdf(Matrix2d{{1, 0}, {0.6, 0.9}}, 2.0) == -inf);
  CHECK(std::isnan(stats::lkj_corr_cholesky_lpdf(Matrix2d{{1, 0}, {0.6, 0.8}}, 0.0)));
}

TEST_CASE("the categorical distribution, with shared weights and with a row for each choice") {
  const Vector3d p(0.2, 0.3, 0.5);
  CHECK(near(stats::categorical_lpmf(Eigen::VectorXi{{2, 0, 3, -1}}, p),
             std::array{std::log(0.5), std::log(0.2), -inf, -inf}));
  CHECK(near(cg::grad<1>(stats::categorical_logit_lpmf)(1, p.array().log().eval()), std::array{-0.2, 0.7, -0.5}));
  CHECK(near(stats::categorical_logit_lpmf(Eigen::VectorXi{{1, 0}}, MatrixXd{{0, 0, -inf}, {-900, 0, 0}}),
             std::array{-std::log(2), -900 - std::log(2)}));
  CHECK(std::isnan(stats::categorical_lpmf(0, Vector3d(0.2, 0.3, 0.6))));
}

TEST_CASE("dirichlet_lpdf keeps its digits at large concentrations") {
  // From mpmath.
  constexpr auto both = cg::value_and_grad<1>(cg::stats::dirichlet_lpdf);
  const auto [value, slopes] = both(Eigen::Vector3d(0.25, 0.25, 0.5), Eigen::Vector3d(1e14, 1e14, 2e14));
  CHECK(test::near(value, 33.517476548027046));
  CHECK(test::near(slopes, std::array{0, 0, 0}));
  CHECK(
      test::near(std::get<0>(both(Eigen::Vector3d(0.5, 0, 0.5), Eigen::Vector3d(1e14, 1, 1e14))), 49.168216371070149));
}
