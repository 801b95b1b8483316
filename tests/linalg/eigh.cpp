#include <constgrad/ops/linalg/all.hpp>

#include "support/check.hpp"

using Eigen::Matrix2d, Eigen::Matrix3d, Eigen::MatrixXcd, Eigen::MatrixXd, Eigen::Vector2d, Eigen::Vector3d;
using test::near, test::randomised;

namespace {
constexpr auto sum_exp = [](auto a) { return cg::sum(cg::exp(std::get<0>(cg::eigh(a)))); };
constexpr auto first_entry = [](auto a) { return cg::real(std::get<1>(cg::eigh(a))(0, 0)); };

Matrix3d reflection() { return Matrix3d::Identity() - Vector3d(1, 2, 4) * Vector3d(1, 2, 4).transpose() * 2 / 21; }
}  // namespace

TEST_CASE("eigh: derivatives of values and vectors") {
  const Matrix3d v = reflection() * Vector3d(1, 1, -1).asDiagonal();
  const Vector3d w(-1, 2, 4);
  // The largest entry of each vector is positive.
  const Matrix3d signed_v = v * Vector3d(1, -1, 1).asDiagonal();
  test::check_derivatives([](auto a) { return cg::eigh(a); }, std::tuple(w, signed_v),
                          Matrix3d(v * w.asDiagonal() * v.transpose()));
}

TEST_CASE("eigh: complex matrices of any order, rank and scale") {
  for (const int n : {0, 1, 2, 7, 40}) {
    for (const double scale : {1.0, 1e200, 1e-200}) {
      const MatrixXcd root = randomised(MatrixXcd(n, (n + 1) / 2)), a = root.lazyProduct(root.adjoint());
      const auto [w, v] = cg::eigh(MatrixXcd(scale * a));
      CHECK(std::is_sorted(w.begin(), w.end()));
      CHECK(near(a.lazyProduct(v), v * (w / scale).asDiagonal()));
      CHECK(near(v.adjoint().lazyProduct(v), MatrixXcd::Identity(n, n)));
    }
  }
  CHECK(std::get<0>(cg::eigh(MatrixXcd::Constant(2, 2, test::inf).eval())).array().isNaN().all());
  STATIC_REQUIRE(cg::Differentiable<decltype(sum_exp), Eigen::Matrix2cd>);
  STATIC_REQUIRE_FALSE(cg::Differentiable<decltype(first_entry), Eigen::Matrix2cd>);
}

TEST_CASE("eigh: at repeated values, the values have a gradient and the vectors give NaN") {
  const Matrix3d v = reflection();
  const Vector3d w(1, 1, 3);
  const Matrix3d a = v * w.asDiagonal() * v;
  CHECK(near(cg::grad(sum_exp)(a), v * w.array().exp().matrix().asDiagonal() * v));
  CHECK(cg::grad(first_entry)(a).array().isNaN().all());
  STATIC_REQUIRE(cg::op_count<cg::op::Eigh, decltype(cg::value_and_grad(sum_exp)), Matrix3d> == 1);

  // The vectors' cotangent is exactly zero here, yet their motion matters.
  static constexpr auto logarithm = [](auto m) {
    const auto [values, vectors] = cg::eigh(m);
    return vectors * cg::diag(cg::log(values)) * vectors.transpose();
  };
  CHECK(cg::vjp(logarithm)(Matrix2d{{0, 1}, {1, 0}}, Matrix2d{{1, 0}, {0, 1}}).array().isNaN().all());
}

TEST_CASE("eigh: a simple vector has its derivative beside repeated values") {
  // It turns by dv_i = (dA_0i + dA_i0) / 2 / (5 - 2).
  static constexpr auto top = [](auto a) { return std::get<1>(cg::eigh(a)).rightCols(1); };
  const MatrixXd a = Vector3d(5, 2, 2).asDiagonal();
  const Matrix3d right = Matrix3d{{0, 1, 0}, {1, 0, 0}, {0, 0, 0}} / 6;
  CHECK(near(cg::grad([](auto m) { return top(m)(1, 0); })(a), right));
  CHECK(near(cg::jvp(top)(MatrixXd::Ones(3, 3), a), Vector3d(0, 1, 1) / 3));

  constexpr auto column = cg::grad([](auto m, auto j) { return std::get<1>(cg::eigh(m)).col(j).dot(m.col(1)); });
  CHECK(near(column(a, 2), 2 * right + Matrix3d{{0, 1, 0}, {0, 0, 0}, {0, 0, 0}}));
  CHECK(column(a, 1).array().isNaN().all());
}
