#include <constgrad/fft.hpp>
#include <constgrad/ode.hpp>
#include <constgrad/sparse.hpp>
#include <constgrad/stats.hpp>

namespace cg = constgrad;

int main() {
  [[maybe_unused]] const Eigen::Vector3d v(1, 2, 3);
  [[maybe_unused]] const Eigen::Matrix3d m = Eigen::Matrix3d::Identity();
  [[maybe_unused]] const Eigen::SparseMatrix<double> pattern = m.sparseView();
  [[maybe_unused]] constexpr auto logdet = [](auto t, auto values, auto where) {
    return cg::sparse_cholesky(cg::with_values(where, t * values)).logdet();
  };
#if CASE == 0
  cg::grad<1>(cg::stats::poisson_lpmf)(2, 3.0);
#elif CASE == 1   // "no gradient registered" "EventCount"
  cg::grad([](auto n) { return cg::stats::poisson_lpmf(n, 3.0); })(2.0);
#elif CASE == 2   // "no gradient registered" "BesselK"
  cg::grad([](auto order) { return cg::bessel_k(order, 3.0); })(0.5);
#elif CASE == 3   // "no gradient registered" "GammaIncShapeSlope"
  cg::grad(cg::grad(cg::grad([](auto a) { return cg::gammainc(a, 3.0); })))(0.5);
#elif CASE == 4   // "no gradient registered" "SparseInverseSlope"
  cg::grad(cg::grad(cg::grad(logdet)))(1.0, v, pattern);
#elif CASE == 5   // "not defined for these dtypes" "NearestRotation"
  cg::nearest_rotation(Eigen::Matrix2cd::Identity().eval());
#elif CASE == 6   // "not defined for these dtypes" "SparseSolve"
  cg::sparse_lu(pattern).solve(Eigen::Vector3cd(1, 2, 3));
#elif CASE == 7   // "shape"
  cg::se3_exp(v);
#elif CASE == 8   // "shape"
  cg::interp(0.5, v, Eigen::Vector2d(1, 2));
#elif CASE == 9   // "shape"
  cg::expm(Eigen::Matrix<double, 2, 3>::Zero().eval());
#elif CASE == 10  // "shape"
  cg::stats::dirichlet_lpdf(v, Eigen::Vector2d(1, 2));
#elif CASE == 11  // "not defined for these dtypes" "RealDft"
  (void)cg::rfft(Eigen::VectorXcd());
#elif CASE == 12  // "fixed shapes" "Dft"
  (void)cg::fft<1>(Eigen::VectorXd());
#elif CASE == 13  // "fixed shapes"
  (void)cg::odeint([](auto, auto y) { return y.template head<1>(); }, Eigen::Vector2d(), Eigen::VectorXd());
#elif CASE == 14  // "fixed shapes" "OdeintName"
  (void)cg::odeint([](auto, auto y) { return y; }, 1.0, Eigen::MatrixXd());
#elif CASE == 15  // "auto parameters"
  (void)cg::odeint([](auto y) { return y; }, 1.0, Eigen::VectorXd());
#elif CASE == 16  // "two floating precisions"
  (void)cg::odeint([](auto, auto y) { return y; }, 1.0F, Eigen::VectorXd());
#endif
}
