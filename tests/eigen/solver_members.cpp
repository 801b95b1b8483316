// The members that the replaced solvers inherit from Eigen's. Those name the matrix's type in views of it, which must
// not refer to a temporary. CI runs this file under the address sanitizer.
#include <constgrad/constgrad.hpp>

#include "eigen/differences.hpp"

namespace {

using namespace test;

const MatrixXd definite{{5, 1, -2}, {1, 4, 0.5}, {-2, 0.5, 6}};

/// The inverse four times over, each by another member.
template <class Solver> MatrixX<Once> inverses(const Solver& solver) {
  const MatrixX<Once> identity = MatrixX<Once>::Identity(3, 3);
  const MatrixX<Once> transposed = solver.transpose().solve(identity), adjoint = solver.adjoint().solve(identity);
  const VectorX<Once> column = solver.solve(identity.col(0));
  MatrixX<Once> all(3, 10);
  all << MatrixX<Once>(solver.solve(identity)), transposed.transpose(), adjoint.transpose(), column;
  return all;
}

MatrixXd plain_inverses(const MatrixXd& a) {
  const MatrixXd inverse = Eigen::Matrix3d(a).inverse();
  MatrixXd all(3, 10);
  all << inverse, inverse, inverse, inverse.col(0);
  return all;
}

TEST_CASE("eigen: an LDLT solves, also transposed") {
  const auto plain = [](const MatrixXd& a) { return plain_inverses(a.selfadjointView<Eigen::Lower>()); };
  CHECK(gradient_verdict(plain, [](const MatrixX<Once>& a) { return inverses(a.ldlt()); }, definite) == "right");
}

TEST_CASE("eigen: so do both LUs") {
  const MatrixXd a = definite + generic(3, 3);
  CHECK(gradient_verdict(
            plain_inverses, [](const MatrixX<Once>& m) { return inverses(m.partialPivLu()); }, a) == "right");
  CHECK(gradient_verdict(plain_inverses, [](const MatrixX<Once>& m) { return inverses(m.fullPivLu()); }, a) == "right");
}

TEST_CASE("eigen: an LDLT's factors multiply back") {
  const auto product = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    const Eigen::LDLT<MatrixX<T>> ldlt(a);
    const MatrixX<T> lower = ldlt.matrixL(), upper = ldlt.matrixU();
    return lower.lazyProduct(MatrixX<T>(ldlt.vectorD().asDiagonal() * upper));
  };
  CHECK(first_order(product, definite) == "right");
}

}  // namespace
