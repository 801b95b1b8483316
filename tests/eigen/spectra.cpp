// Eigen's symmetric eigensolvers and singular value decompositions, on Vars at zeros and ties.
#include <constgrad/constgrad.hpp>

#include "eigen/differences.hpp"

namespace {

using namespace test;

/// v v^T for column k, which does not depend on its sign.
template <class T> MatrixX<T> projector(const MatrixX<T>& vectors, Eigen::Index k) {
  return vectors.col(k).lazyProduct(vectors.col(k).transpose());
}

template <class T> using Eigensolver = Eigen::SelfAdjointEigenSolver<MatrixX<T>>;

TEST_CASE("eigen: simple eigenpairs are right, also at a diagonal matrix") {
  const auto pairs = []<class T>(const MatrixX<T>& a) {
    const Eigensolver<T> solver(a);
    MatrixX<T> sum = MatrixX<T>::Zero(a.rows(), a.cols());
    for (Eigen::Index k = 0; k < a.rows(); ++k)
      sum += projector<T>(solver.eigenvectors(), k) * (solver.eigenvalues()(k) + T(k * k));
    return sum;
  };
  const MatrixXd a =
      GENERATE(diagonal({2, -1, 0}), diagonal({5}), generic(4, 4), MatrixXd{{4, 0, 1}, {0, 1, 0}, {1, 0, 3}});
  CHECK(both_orders(pairs, a) == "right");
  CHECK(both_orders(pairs, diagonal({1, 1, 3})) == "loud");
}

TEST_CASE("eigen: beside repeated eigenvalues, a simple pair and a symmetric function are right") {
  const auto largest = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    const Eigensolver<T> solver(a);
    return projector<T>(solver.eigenvectors(), 2) * solver.eigenvalues()(2);
  };
  const auto product = []<class T>(const MatrixX<T>& a) {
    return single(Eigensolver<T>(a, Eigen::EigenvaluesOnly).eigenvalues().prod());
  };
  const MatrixXd a = GENERATE(diagonal({1, 3, 1}), MatrixXd{{2, 1, 1}, {1, 2, 1}, {1, 1, 2}});
  CHECK(both_orders(largest, a) == "right");
  CHECK(both_orders(product, a) == "right, then loud");
}

TEST_CASE("eigen: a symmetric root is right at repeated eigenvalues, and loud at zero") {
  const auto roots = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    const Eigensolver<T> solver(a);
    return solver.operatorSqrt() + solver.operatorInverseSqrt() * T(3);
  };
  CHECK(both_orders(roots, diagonal({1, 1, 1})) == "right");
  CHECK(both_orders(roots, MatrixXd{{2, 1, 1}, {1, 2, 1}, {1, 1, 2}}) == "right");

  cg::GradientTape tape;
  const auto a = tape.watch(diagonal({1, 0})).entries();
  CHECK(std::isnan(tape.gradient(Eigensolver<Once>(a).operatorSqrt()(0, 1), a)(1, 0)));
}

TEST_CASE("eigen: the direct, tridiagonal and generalised eigensolvers are right at a diagonal matrix") {
  const auto direct = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    Eigen::SelfAdjointEigenSolver<Eigen::Matrix3<T>> solver;
    solver.computeDirect(a);
    return projector<T>(solver.eigenvectors(), 1) * solver.eigenvalues()(0);
  };
  const auto tridiagonal = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    Eigensolver<T> solver;
    solver.computeFromTridiagonal(a.diagonal(), a.diagonal(-1));
    return projector<T>(solver.eigenvectors(), 1) * solver.eigenvalues()(0);
  };
  const auto generalised = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    const Eigen::GeneralizedSelfAdjointEigenSolver<MatrixX<T>> solver(a.leftCols(2), a.rightCols(2));
    return projector<T>(solver.eigenvectors(), 1) * solver.eigenvalues()(0);
  };
  CHECK(first_order(direct, diagonal({2, 1, 4})) == "right");
  CHECK(first_order(direct, generic(3, 3)) == "right");
  CHECK(first_order(tridiagonal, diagonal({2, 1, 4})) == "right");
  CHECK(first_order(generalised, MatrixXd{{3, 0, 1, 0}, {0, 1, 0, 1}}) == "right");
}

template <class T> auto svd_of(const MatrixX<T>& a, unsigned options = Eigen::ComputeThinU | Eigen::ComputeThinV) {
  return Eigen::JacobiSVD<MatrixX<T>>(a, options);
}

const MatrixXd tall{{3, 0}, {0, 1}, {0, 0}, {0, 0}};

TEST_CASE("eigen: simple singular triplets are right for any shape") {
  const auto triplets = []<class T>(const MatrixX<T>& a) {
    const auto svd = svd_of(a);
    MatrixX<T> sum = MatrixX<T>::Zero(a.rows(), a.cols());
    for (Eigen::Index k = 0; k < svd.singularValues().size(); ++k)
      sum += svd.matrixU().col(k).lazyProduct(svd.matrixV().col(k).transpose()) * (svd.singularValues()(k) * T(k + 1));
    return sum;
  };
  const auto values = []<class T>(const MatrixX<T>& a) -> MatrixX<T> { return svd_of(a, 0).singularValues(); };
  for (const MatrixXd& a : {diagonal({2, -3, 1}), tall, MatrixXd(tall.transpose()), generic(4, 3), generic(2, 3)}) {
    CAPTURE(a);
    CHECK(both_orders(triplets, a) == "right");
    CHECK(both_orders(values, a) == "right");
  }
  CHECK(both_orders(triplets, diagonal({2, 0, 1})) == "right");
  CHECK(both_orders(triplets, diagonal({1, 1, 1})) == "loud");
}

TEST_CASE("eigen: a null vector is right where it is unique") {
  const auto null_vector = []<class T>(const MatrixX<T>& a) {
    return projector<T>(svd_of(a, Eigen::ComputeFullV).matrixV(), a.cols() - 1);
  };
  CHECK(both_orders(null_vector, MatrixXd{{1, 0, 0}, {0, 1, 0}}) == "right");
  CHECK(both_orders(null_vector, MatrixXd{{1, 0, 0}, {0, 2, 0}, {0, 0, 0}, {1, 1, 0}}) == "right");
  CHECK(both_orders(null_vector, generic(2, 4)) == "right");
  CHECK(first_order(null_vector, MatrixXd{{1, 0, 0}, {2, 0, 0}}) == "loud");
}

TEST_CASE("eigen: a solve by singular values is right at ties, and where a threshold cuts") {
  const auto solve = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    auto svd = svd_of(a);
    svd.setThreshold(T(0.05));
    return svd.solve(MatrixX<T>(generic(a.rows(), 2, 3).template cast<T>()));
  };
  for (const MatrixXd& a : regular_matrices()) CHECK(both_orders(solve, a) == "right");
  CHECK(both_orders(solve, MatrixXd::Identity(4, 2)) == "right");
  CHECK(both_orders(solve, MatrixXd::Identity(2, 3)) == "right");
  CHECK(both_orders(solve, diagonal({1, 1, 0, 0})) == "right");
  CHECK(both_orders(solve, diagonal({2, 1, 0.01})) == "right");
}

TEST_CASE("eigen: Umeyama's alignment is right for a symmetric set, a flat one and a mirrored one") {
  const auto aligned = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return Eigen::umeyama(MatrixX<T>(a.topRows(a.rows() / 2)), MatrixX<T>(a.bottomRows(a.rows() / 2)));
  };
  const MatrixXd square{{1, 0, -1, 0}, {0, 1, 0, -1}}, flat{{1, 0, -1, 0}, {0, 1, 0, -1}, {0, 0, 0, 0}};
  CHECK(both_orders(aligned, square.replicate(2, 1)) == "right");
  CHECK(both_orders(aligned, flat.replicate(2, 1)) == "right");
  CHECK(both_orders(aligned, MatrixXd{{2, 0, -2, 0}, {0, 1, 0, -1}, {2, 0, -2, 0}, {0, -1, 0, 1}}) == "right");
  CHECK(first_order(aligned, MatrixXd{{1, 0, -1, 0}, {0, 1, 0, -1}, {1, 0, -1, 0}, {0, -1, 0, 1}}) == "loud");
}

TEST_CASE("eigen: the rotation between two vectors is right if they are equal, and loud if opposite") {
  const auto halfway = [](const MatrixXd& a) -> MatrixXd {
    const Eigen::Vector3d from = a.col(0).normalized(), to = a.col(1).normalized(), axis = from.cross(to);
    return Eigen::Vector4d(axis.x(), axis.y(), axis.z(), 1 + from.dot(to)).normalized();
  };
  const auto between = [](const MatrixX<Once>& a) -> MatrixX<Once> {
    const Eigen::Vector3<Once> from = a.col(0), to = a.col(1);
    return Eigen::Quaternion<Once>::FromTwoVectors(from, to).coeffs();
  };
  CHECK(gradient_verdict(halfway, between, MatrixXd{{1, 2}, {0, 0}, {0, 0}}) == "right");

  cg::GradientTape tape;
  const auto opposite = tape.watch(MatrixXd{{1, -2}, {0, 0}, {0, 0}}).entries();
  CHECK(tape.gradient(between(opposite)(0), opposite).hasNaN());
}

TEST_CASE("eigen: the rotation of an affine transform is right at distinct scales, and loud at equal ones") {
  const auto rotation = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return Eigen::Transform<T, 2, Eigen::Affine>(Eigen::Matrix2<T>(a)).rotation();
  };
  CHECK(first_order(rotation, diagonal({2, 1})) == "right");
  CHECK(first_order(rotation, diagonal({1, 1})) == "loud");
}

}  // namespace
