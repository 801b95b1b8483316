// Orders past those that our own kernels take. The factors are held to their definitions.
#include <constgrad/ops/linalg/all.hpp>

#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using test::near, test::randomised;

namespace {
bool is_orthonormal(const MatrixXd& q) { return (q.transpose() * q).isIdentity(1e-12); }

bool has_standard_signs(const MatrixXd& v) {
  return (v.colwise().maxCoeff().array() >= -v.colwise().minCoeff().array()).all();
}

/// Random, tall, wide, of rank 1, with every singular value equal, and zero.
std::vector<MatrixXd> matrices() {
  return {randomised(MatrixXd(70, 70)), randomised(MatrixXd(130, 66)), randomised(MatrixXd(66, 90)),
          MatrixXd::Ones(80, 70),       MatrixXd::Identity(70, 70),    MatrixXd::Zero(70, 70)};
}
}  // namespace

TEST_CASE("large svd") {
  for (const MatrixXd& a : matrices()) {
    const auto [u, s, v] = cg::svd(a);
    CHECK(near(u * s.asDiagonal() * v.transpose(), a));
    CHECK((is_orthonormal(u) && is_orthonormal(v)));
    CHECK(std::is_sorted(s.begin(), s.end(), std::greater()));
    CHECK(has_standard_signs(a.rows() < a.cols() ? u : v));
  }
}

TEST_CASE("large svd: columns of very different lengths keep their small singular values") {
  const MatrixXd a = MatrixXd::Identity(70, 70) + 0.01 * randomised(MatrixXd(70, 70));
  const VectorXd scales = VectorXd::LinSpaced(70, -60, 0).array().exp();
  const VectorXd s = std::get<1>(cg::svd(MatrixXd(a * scales.asDiagonal())));
  CHECK(near(s.array().log().sum(), cg::logdet(a) + scales.array().log().sum()));
}

TEST_CASE("large qr, at any scale") {
  for (const MatrixXd& a : matrices()) {
    for (const double scale : {1.0, 1e200, 1e-200}) {
      const auto [q, r] = cg::qr(MatrixXd(scale * a));
      CHECK(near(q * (r / scale), a));
      CHECK(is_orthonormal(q));
      CHECK((r / scale).isUpperTriangular(0));
      CHECK(r.diagonal().minCoeff() >= 0);
    }
  }
}

TEST_CASE("large eigh") {
  const MatrixXd a = randomised(MatrixXd(70, 70)), symmetric = a + a.transpose();
  const auto [w, v] = cg::eigh(symmetric);
  CHECK(near(v * w.asDiagonal() * v.transpose(), symmetric));
  CHECK((is_orthonormal(v) && has_standard_signs(v)));
  CHECK(std::is_sorted(w.begin(), w.end()));
}
