// Eigen asserts if it calls malloc while that is forbidden.
#undef NDEBUG
#define EIGEN_RUNTIME_NO_MALLOC
#include <Eigen/Core>
#include <constgrad/debug/check_gradient.hpp>
#include <constgrad/ops/linalg/all.hpp>

#include "support/check.hpp"

using test::near;

namespace {
constexpr auto spectra = [](auto a) {
  return cg::logdet(a) + cg::sum(cg::log(cg::diag(cg::cholesky(a)))) + cg::sum(std::get<0>(cg::eigh(a))) +
         cg::sum(std::get<1>(cg::svd(a))) + cg::trace(std::get<1>(cg::qr(a))) + cg::det(a / 2);
};

/// The gradient of `spectra` at 2 I is (1/2 + 1/4 + 1 + 1 + 1 + 1/2) I.
template <class M> void check_gradient(cg::Workspace& workspace, const M& a, M& gradient, double tolerance) {
  cg::grad(spectra).into(workspace, gradient, a);
  const std::size_t bytes = workspace.bytes();
  Eigen::internal::set_is_malloc_allowed(false);
  cg::grad(spectra).into(workspace, gradient, a);
  Eigen::internal::set_is_malloc_allowed(true);
  CHECK(workspace.bytes() == bytes);
  CHECK(near(gradient, M(2.125F * a), tolerance));
}
}  // namespace

TEST_CASE("factorisations of a fixed shape need no memory at all") {
  using Matrix = Eigen::Matrix<float, 3, 3, Eigen::RowMajor>;
  cg::Workspace workspace;
  Matrix gradient;
  check_gradient(workspace, Matrix(2 * Matrix::Identity()), gradient, 1e-6);
  CHECK(workspace.bytes() == 0);
}

TEST_CASE("factorisations of a run-time shape need only a warm Workspace") {
  cg::Workspace workspace;
  Eigen::MatrixXd gradient;
  check_gradient(workspace, Eigen::MatrixXd(2 * Eigen::MatrixXd::Identity(40, 40)), gradient, 1e-13);
}

TEMPLATE_TEST_CASE("matrix functions of order 2 and 3 need no memory at all", "", Eigen::Matrix2d, Eigen::Matrix3d) {
  static constexpr auto traces = [](auto a) {
    return cg::trace(cg::nearest_rotation(a) + std::get<1>(cg::polar(a)) + cg::sqrtm(a) + cg::logm(a) + cg::expm(a));
  };
  const TestType identity = TestType::Identity();
  cg::Workspace workspace;
  TestType product;
  TestType sheared = identity;
  sheared(1, 0) = 0.5;
  Eigen::internal::set_is_malloc_allowed(false);
  cg::hvp(traces).into(workspace, product, identity, sheared);
  cg::hvp(traces).into(workspace, product, identity, identity);
  Eigen::internal::set_is_malloc_allowed(true);
  CHECK(workspace.bytes() == 0);
  // Along multiples of the identity these are the scalar functions.
  CHECK(near(product, TestType((-0.25 - 1 + std::exp(1)) * identity), 1e-14));
}
