// Small fixed matrices as scalar code, against the kernels that run-time sizes use.
#include <Eigen/Dense>

#include "support/check.hpp"
#include "support/plan.hpp"

using Eigen::MatrixXd;
using test::near, test::near_relative, test::randomised;

namespace {
/// Reading an entry makes even a 4 x 4 matrix worth taking apart.
constexpr auto solutions = [](auto a, auto b) {
  const auto adjoint = cg::vjp<1>([](auto m, auto x) { return cg::solve(m, x); })(b, a, b);
  return std::tuple{cg::inverse(a), cg::solve(a, b), adjoint, cg::triangular_solve<cg::upper>(a, b), a(0, 0)};
};
constexpr auto factor = [](auto a) { return std::tuple{cg::cholesky(a), a(0, 0)}; };

template <int N> std::vector<Eigen::Matrix<double, N, N>> hard_matrices() {
  using Matrix = Eigen::Matrix<double, N, N>;
  const Matrix plain = randomised(Matrix()), definite = plain * plain.transpose() + Matrix::Identity();
  std::vector<Matrix> all{
      Matrix::Zero(),   Matrix::Ones(),         Matrix::Identity().rowwise().reverse(), definite, 1e-300 * definite,
      1e300 * definite, definite + 0.01 * plain};
  for (int k = 0; k < 20; ++k) all.push_back(randomised(Matrix()));
  for (int k = 0; k < N * N; ++k)
    for (const double entry : {test::nan, test::inf}) all.emplace_back(definite)(k) = entry;
  Matrix graded = Matrix::Identity();
  graded(0, 0) = 1e200;
  graded(1, 1) = 1e-200;
  all.push_back(graded);
  return all;
}

template <int N> void check_against_kernels() {
  using Matrix = Eigen::Matrix<double, N, N>;
  using Vector = Eigen::Vector<double, N>;
  using Solutions = test::Compilation<decltype(cg::compile(solutions)), Matrix, Vector>;
  STATIC_REQUIRE(Solutions::nodes("LU") + Solutions::nodes("TriangularSolve") == 0);
  STATIC_REQUIRE(test::Compilation<decltype(cg::compile(factor)), Matrix>::nodes("Cholesky") == 0);
  const Vector b = randomised(Vector());
  for (const Matrix& a : hard_matrices<N>()) {
    CAPTURE(a);
    CHECK(near_relative(cg::compile(solutions)(a, b), cg::compile(solutions)(MatrixXd(a), Eigen::VectorXd(b)),
                        test::equal_nan, 1e-9));
    CHECK(near_relative(cg::compile(factor)(a), cg::compile(factor)(MatrixXd(a)), test::equal_nan, 1e-12));
  }
}
}  // namespace

TEST_CASE("unrolled: solutions and factors agree with the kernels, also where they are NaN") {
  check_against_kernels<2>();
  check_against_kernels<3>();
  check_against_kernels<4>();
  CHECK(cg::inverse(Eigen::Matrix3d{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}).array().isNaN().all());
}

TEST_CASE("unrolled: a determinant whose terms cancel, overflow or underflow keeps its digits") {
  const Eigen::Matrix3d turn = Eigen::AngleAxisd(1, Eigen::Vector3d(2, 3, 6) / 7).toRotationMatrix();
  const Eigen::Matrix3d flat = turn * Eigen::Vector3d(1, 1e-9, 1e-9).asDiagonal() * turn.transpose();
  CHECK(near_relative(cg::det(flat), 1e-18, 1e-6));
  CHECK(near(cg::logdet(flat), std::log(1e-18), 1e-7));
  CHECK(near_relative(cg::det(Eigen::Matrix3d(Eigen::Vector3d(1e-300, 1e200, 1e200).asDiagonal())), 1e100));
  CHECK(near_relative(cg::det(Eigen::Matrix3d(Eigen::Vector3d(1e300, 1e-160, 1e-160).asDiagonal())), 1e-20));
}

TEST_CASE("unrolled: they run in the lanes of vmap, where one element's trouble is its own") {
  static constexpr auto each = [](auto a) { return std::tuple{cg::det(a), cg::inverse(a)(0, 1)}; };
  using Batch = cg::Tensor<double, cg::dyn, 2, 2>;
  STATIC_REQUIRE(test::Compilation<decltype(cg::vmap(each)), Batch>::nodes("Batch") == 0);
  Batch all = randomised(Batch(11, 2, 2));
  all(5, 1, 0) = 2 * all(5, 0, 0);
  all(5, 1, 1) = 2 * all(5, 0, 1);
  const auto [determinants, corners] = cg::vmap(each)(all);
  for (int k = 0; k < 11; ++k) {
    const Eigen::Matrix2d a{{all(k, 0, 0), all(k, 0, 1)}, {all(k, 1, 0), all(k, 1, 1)}};
    CHECK(near(determinants(k), a.determinant()));
    CHECK(near(corners(k), k == 5 ? test::nan : a.inverse()(0, 1), test::equal_nan, 1e-10));
  }
}
