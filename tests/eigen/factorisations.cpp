// Eigen's eliminations, reflections, rotations and norms, on Vars at zeros.
#include <constgrad/constgrad.hpp>

#include "eigen/differences.hpp"

namespace {

using namespace test;

const MatrixXd rank_two{{1, 2, 3}, {2, 4, 5}, {4, 8, 7}}, rank_one{{1, 2, 3}, {2, 4, 6}, {3, 6, 9}};

template <class T> VectorX<T> right_side(Eigen::Index n) { return generic(n, 1, 3).cast<T>(); }

TEST_CASE("eigen: a determinant has its cofactors at any rank") {
  const auto member = []<class T>(const MatrixX<T>& a) { return single(a.determinant()); };
  const auto partial = []<class T>(const MatrixX<T>& a) { return single(a.partialPivLu().determinant()); };
  const auto full = []<class T>(const MatrixX<T>& a) { return single(a.fullPivLu().determinant()); };
  const MatrixXd a = GENERATE(values<MatrixXd>({generic(5, 5), rank_two, rank_one, diagonal({0, 2, 3}), diagonal({0}),
                                                diagonal({0, 0}), diagonal({0, 0, 0}), diagonal({1, 0, 2, 0}),
                                                generic(5, 3) * generic(3, 5), generic(5, 4) * generic(4, 5)}));
  CAPTURE(a);
  CHECK(both_orders(member, a) == "right");
  CHECK(both_orders(partial, a) == "right");
  CHECK(first_order(full, a) == "right");
}

#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
TEST_CASE("eigen: so has the determinant of a pivoting QR") {
  const auto plain = [](const MatrixXd& a) { return single(a.determinant()); };
  const auto taped = [](const MatrixX<Once>& a) {
    return single<Once>((a.colPivHouseholderQr().determinant() + a.fullPivHouseholderQr().determinant() +
                         a.completeOrthogonalDecomposition().determinant()) /
                        3);
  };
  for (const MatrixXd& a : {rank_two, rank_one, diagonal({0, 2, 3}), diagonal({1, -2, 3})})
    CHECK(gradient_verdict(plain, taped, a) == "right");
}
#endif

TEST_CASE("eigen: a factor of one on a unit triangle leaves its diagonal alone") {
  const auto product = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return VectorX<T>((a(0, 0) * a).template triangularView<Eigen::UnitLower>() * right_side<T>(2));
  };
  CHECK(first_order(product, MatrixXd{{1, 2}, {3, 4}}) == "right");
}

TEST_CASE("eigen: the cofactor of a singular matrix is exact") {
  cg::GradientTape tape;
  const auto a = tape.watch(rank_two).entries();
  CHECK_THAT(tape.gradient(a.determinant(), a)(0, 0), WithinAbs(4 * 7 - 5 * 8, 1e-12));
}

TEST_CASE("eigen: every dense solver is right at regular matrices with zeros") {
  const MatrixXd a = GENERATE(from_range(regular_matrices()));
  CAPTURE(a);
  const auto solves = [&](auto factorise) {
    return gradient_verdict(
        [](const MatrixXd& m) -> MatrixXd { return m.inverse() * right_side<double>(3); },
        [&](const MatrixX<Once>& m) -> MatrixX<Once> { return factorise(m).solve(right_side<Once>(3)); }, a);
  };
  CHECK(solves([](const auto& m) { return m.partialPivLu(); }) == "right");
  CHECK(solves([](const auto& m) { return m.fullPivLu(); }) == "right");
  CHECK(solves([](const auto& m) { return m.colPivHouseholderQr(); }) == "right");
  CHECK(solves([](const auto& m) { return m.fullPivHouseholderQr(); }) == "right");
  CHECK(solves([](const auto& m) { return m.completeOrthogonalDecomposition(); }) == "right");
}

TEST_CASE("eigen: a least-norm solution is right for a wide matrix, and along matrices of one rank") {
  const auto least_norm = [](const MatrixX<Once>& a) -> MatrixX<Once> {
    return a.completeOrthogonalDecomposition().solve(right_side<Once>(a.rows()));
  };
  const auto pseudo_inverse = [](const MatrixXd& wide) -> MatrixXd {
    return wide.transpose() * MatrixXd(wide * wide.transpose()).inverse();
  };
  const MatrixXd wide{{1, 0, 0, 0}, {0, 2, 0, 0}};
  CHECK(gradient_verdict([&](const MatrixXd& a) -> MatrixXd { return pseudo_inverse(a) * right_side<double>(2); },
                         least_norm, wide) == "right");

  const auto plain = [&](const MatrixXd& a) -> MatrixXd {
    return MatrixXd(pseudo_inverse(a) * pseudo_inverse(a).transpose()) * right_side<double>(4);
  };
  const auto of_rank_two = [&](const MatrixX<Once>& a) { return least_norm(a.transpose().lazyProduct(a)); };
  CHECK(gradient_verdict(plain, of_rank_two, wide) == "right");
}

TEST_CASE("eigen: factors are loud from a zero pivot on, and only then") {
  const auto lu = []<class T>(const MatrixX<T>& a) { return a.partialPivLu().reconstructedMatrix(); };
  const auto ldlt = []<class T>(const MatrixX<T>& a) { return a.ldlt().reconstructedMatrix(); };
  for (const MatrixXd& a : {diagonal({3, 2, 1}), diagonal({3, 2, 0})}) {
    CHECK(first_order(lu, a) == "right");
    CHECK(first_order(ldlt, a) == "right");
  }
  CHECK(first_order(lu, rank_two) == "loud");
  CHECK(first_order(ldlt, diagonal({3, 0, 0})) == "loud");
  CHECK(first_order(ldlt, diagonal({0, 0, 0})) == "loud");
}

TEST_CASE("eigen: a reflection of zeros is the limit of its neighbours, and loud if the head is zero too") {
  const auto reflect = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    VectorX<T> x = a, essential(2), workspace(1);
    T tau, beta;
    x.makeHouseholder(essential, tau, beta);
    x.applyHouseholderOnTheLeft(essential, tau, workspace.data());
    return x * beta;
  };
  CHECK(both_orders(reflect, MatrixXd{{2}, {0}, {0}}) == "right");
  CHECK(both_orders(reflect, MatrixXd{{0}, {0}, {0}}) == "loud");

  const auto tridiagonal = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return Eigen::Tridiagonalization<MatrixX<T>>(a).packedMatrix().diagonal();
  };
  CHECK(first_order(tridiagonal, MatrixXd{{1, 2, 0}, {2, 3, 1}, {0, 1, 5}}) == "right");
  CHECK(first_order(tridiagonal, diagonal({1, 2, 3})) == "loud");
}

TEST_CASE("eigen: Givens and Jacobi rotations turn with an entry that is zero") {
  const auto rotated = [](bool givens) {
    return [givens]<class T>(const MatrixX<T>& a) {
      Eigen::JacobiRotation<T> rotation;
      if (givens) rotation.makeGivens(a(0, 0), a(1, 0));
      if (!givens) rotation.makeJacobi(a, 0, 1);
      MatrixX<T> result = a;
      result.applyOnTheLeft(0, 1, rotation.adjoint());
      return result;
    };
  };
  const MatrixXd a =
      GENERATE(diagonal({2, 1}), diagonal({-2, 1}), MatrixXd{{0, 1}, {-3, 2}}, MatrixXd{{3, -2}, {1, 1}});
  CHECK(both_orders(rotated(true), a) == "right");
  CHECK(both_orders(rotated(false), a) == "right");
  CHECK(first_order(rotated(true), diagonal({0, 1})) == "loud");
  CHECK(first_order(rotated(false), diagonal({1, 1})) == "loud");
}

TEST_CASE("eigen: a Cholesky update is right for a vector with zeros") {
  const auto updated = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    const MatrixX<T> square = a.leftCols(3);
    const VectorX<T> w = a.col(3);
    Eigen::LLT<MatrixX<T>> llt(square);
    Eigen::LDLT<MatrixX<T>> ldlt(square);
    return llt.rankUpdate(w).reconstructedMatrix() + ldlt.rankUpdate(w).reconstructedMatrix();
  };
  CHECK(first_order(updated, MatrixXd{{4, 0, 0, 0}, {0, 3, 0, 1}, {0, 0, 2, 0}}) == "right");
}

TEST_CASE("eigen: the careful norms have second derivatives in entries that are zero") {
  const auto norms = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    const VectorX<T> x = a;
    return x.stableNormalized() * (x.stableNorm() + x.blueNorm() + x.hypotNorm() + Eigen::numext::hypot(x(0), x(1)));
  };
  CHECK(both_orders(norms, MatrixXd{{0}, {2}, {0}, {-2}}) == "right");

  const auto square = []<class T>(const MatrixX<T>& a) { return single<T>(a.stableNorm() * a.stableNorm()); };
  CHECK(both_orders(square, MatrixXd::Zero(2, 1)) == "right, then loud");
  const auto rebuilt = []<class T>(const MatrixX<T>& a) -> MatrixX<T> { return a.normalized() * a.norm(); };
  CHECK(first_order(rebuilt, MatrixXd::Zero(2, 1)) == "loud");
}

}  // namespace
