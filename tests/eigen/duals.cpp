// Duals in Eigen: beside plain matrices, in the algorithms that the other files try on Vars, and in our matrix ops.
#include <constgrad/constgrad.hpp>

#include "eigen/differences.hpp"

namespace {

using namespace test;

TEST_CASE("eigen: duals mix with plain matrices, small and large") {
  const auto mixed = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    const MatrixXd plain = generic(a.rows(), a.rows(), 3);
    const Eigen::Vector3<T> head = a.col(0).template head<3>();
    MatrixX<T> sum = plain * a - a * plain.transpose() + 2.0 * a.cwiseProduct(plain);
    sum.col(0) += plain * a.col(1);
    sum.col(1).template head<3>() += Eigen::Matrix3d(generic(3, 3)) * head.cross(Eigen::Vector3d(1, 2, 3));
    return sum * a;
  };
  CHECK(on_duals(mixed, generic(3, 3)) == "right");
  CHECK(on_duals(mixed, generic(9, 9)) == "right");
}

TEST_CASE("eigen: solvers on duals are right at exact zeros") {
  const auto solved = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    const VectorX<T> b = VectorX<T>::Unit(3, 1);
    return a.partialPivLu().solve(b) * a.determinant() + T(3) * a.householderQr().solve(b);
  };
  for (const MatrixXd& a : regular_matrices()) CHECK(on_duals(solved, a) == "right");
}

TEST_CASE("eigen: eigenpairs of duals are right if they are simple, and else loud") {
  const auto lowest = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    const Eigen::SelfAdjointEigenSolver<MatrixX<T>> solver(a);
    const VectorX<T> v = solver.eigenvectors().col(0);
    return v.lazyProduct(v.transpose()) * solver.eigenvalues()(0);
  };
  CHECK(on_duals(lowest, diagonal({2, -1, 0})) == "right");
  CHECK(on_nested_duals(lowest, diagonal({2, -1, 0})) == "right");
  CHECK(on_duals(lowest, diagonal({1, 1, 3})) == "loud");
}

TEST_CASE("eigen: our matrix ops take matrices of duals") {
  const auto ours = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    const MatrixX<T> symmetric = a + a.transpose();
    const VectorX<T> values = std::get<0>(cg::eigh(symmetric));
    return cg::solve(a, values);
  };
  CHECK(on_duals(ours, regular_matrices()[0]) == "right");
  CHECK(on_nested_duals(ours, regular_matrices()[0]) == "right");
}

}  // namespace
