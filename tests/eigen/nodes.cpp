// Eigen's matrix algorithms on Vars are single nodes.
#include <Eigen/Dense>
#include <Eigen/Sparse>
#include <constgrad/constgrad.hpp>

#include "differences.hpp"

using namespace test;
using Eigen::Index, Eigen::Lower, Eigen::Upper;

namespace {

/// Its pivots are far apart, and out of order.
template <class T> MatrixX<T> dominant(const MatrixX<T>& a) {
  MatrixX<T> shifted = a;
  for (Index k = 0; k < a.rows(); ++k) shifted(k, k) += double(a.rows() + 4 * (7 * k % a.rows()));
  return shifted;
}

/// A ring with chords, whose factors fill in.
template <class T> Eigen::SparseMatrix<T> ring(const MatrixX<T>& a) {
  std::vector<Eigen::Triplet<T>> entries;
  for (int i = 0, n = static_cast<int>(a.rows()); i < n; ++i) {
    entries.emplace_back(i, i, a(i, i) + 12);
    for (const int j : {(i + 1) % n, (i + 5) % n, (i + 11) % n}) {
      entries.emplace_back(i, j, a(i, j));
      entries.emplace_back(j, i, a(j, i));
    }
  }
  Eigen::SparseMatrix<T> sparse(a.rows(), a.rows());
  sparse.setFromTriplets(entries.begin(), entries.end());
  return sparse;
}

using Taped = MatrixFunction<Once>;

std::size_t operations(const Taped& f, const MatrixXd& a) {
  cg::GradientTape tape;
  f(tape.watch(a).entries());
  return tape.size();
}

/// The gradient of some entries of f(sqrt(a)). A zero of `a` has the gradient 0 only if no path from those reaches it.
MatrixXd through_roots(const Taped& f, const MatrixXd& a, const std::vector<Index>& entries, bool on_scalars) {
  cg::GradientTape tape;
  cg::detail::Recording::find([](const auto& /*open*/) { return true; })->wants_scalars = on_scalars;
  const MatrixX<Once> x = tape.watch(a).entries();
  const MatrixX<Once> y = f(x.cwiseSqrt());
  Once target = 0;
  for (const Index k : entries) target += y(k % y.size());
  return tape.gradient(target, x, cg::unconnected_zero);
}

void check_same(const MatrixXd& got, const MatrixXd& wanted) {
  REQUIRE((got.array().isFinite() == wanted.array().isFinite()).all());
  const MatrixXd error = wanted.array().isFinite().select(got - wanted, 0);
  CHECK(error.norm() <= 1e-11 * wanted.array().isFinite().select(wanted, 0).matrix().norm());
}

constexpr Index order = 36;  // past one halving of the pullback of LU

/// f agrees with differences along three directions, and records O(n^2) operations where its scalars take over n^3 / 3.
void check_node(const MatrixFunction<double>& plain, const Taped& taped) {
  const auto along = []<class T>(const MatrixFunction<T>& f) {
    return [&f](const MatrixX<T>& t) {
      MatrixX<T> a = generic(order, order).cast<T>();
      for (int k = 0; k < 3; ++k) a += t(k) * generic(order, order, k + 3).cast<T>();
      return f(a);
    };
  };
  CHECK(gradient_verdict(along(plain), along(taped), MatrixXd::Zero(3, 1)) == "right");
  constexpr Index large = 60;
  CHECK(operations(taped, generic(large, large)) < 6 * large * large);
}

void check_masks(const Taped& f) {
  MatrixXd a = generic(order, order).cwiseAbs();
  for (Index k = 0; k < order; ++k) a((7 * k + 3) % order, k) = 0;
  for (const std::vector<Index>& entries :
       {std::vector<Index>{0}, {20 * order + 25}, {3 * order + 30, 18 * order + 18}})
    check_same(through_roots(f, a, entries, false), through_roots(f, a, entries, true));
}

template <class F> void check_node(const F& f) { check_node(f, f); }

/// Its masks are those of the scalars, too.
template <class F> void check_node_and_masks(const F& f) {
  check_node(f, f);
  check_masks(f);
}

}  // namespace

TEST_CASE("products of Vars are nodes") {
  check_node_and_masks([]<class T>(const MatrixX<T>& a) -> MatrixX<T> { return a * a.transpose(); });
  check_node_and_masks(
      []<class T>(const MatrixX<T>& a) -> MatrixX<T> { return a.template triangularView<Eigen::UnitLower>() * a; });
  check_node([]<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    MatrixX<T> c = a.leftCols(20);
    c.noalias() -= a(0, 1) * (a.template selfadjointView<Upper>() * a.rightCols(20));
    c.col(0) += a * a.col(2);
    c.row(1) = a.row(3) * generic(a.rows(), 20);
    return c.transpose() * a.template triangularView<Eigen::StrictlyUpper>();
  });
  check_node([]<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    MatrixX<T> c = a;
    c.template triangularView<Eigen::StrictlyUpper>() = a * a;
    c.template selfadjointView<Lower>().rankUpdate(a.leftCols(30), a(1, 0));
    return c;
  });
  CHECK(operations([](const auto& a) { return (a * a.col(0)).eval(); }, generic(order, order)) ==
        2);  // one is `entries`
}

TEST_CASE("triangular solves of Vars are nodes") {
  check_node_and_masks(
      []<class T>(const MatrixX<T>& a) -> MatrixX<T> { return dominant(a).template triangularView<Lower>().solve(a); });
  check_node_and_masks([]<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return MatrixX<T>(a / 8).template triangularView<Eigen::UnitUpper>().template solve<Eigen::OnTheRight>(
        a.topRows(22));
  });
  check_node([]<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return dominant(a).template triangularView<Upper>().solve(a.col(1));
  });
}

TEST_CASE("LLT and LDLT of Vars are nodes") {
  check_node_and_masks([]<class T>(const MatrixX<T>& a) -> MatrixX<T> { return dominant(a).llt().matrixL(); });
  check_node_and_masks([]<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return dominant(a).ldlt().matrixLDLT().template triangularView<Lower>();
  });
  check_node(
      []<class T>(const MatrixX<T>& a) -> MatrixX<T> { return Eigen::LLT<MatrixX<T>, Upper>(dominant(a)).solve(a); });
  check_node([]<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return Eigen::LDLT<MatrixX<T>, Upper>(-dominant(a)).solve(a.col(0));
  });
}

TEST_CASE("LU of Vars is a node") {
  check_node_and_masks(
      []<class T>(const MatrixX<T>& a) -> MatrixX<T> { return dominant(a).colwise().reverse().lu().matrixLU(); });
  check_node([]<class T>(const MatrixX<T>& a) -> MatrixX<T> { return dominant(a).rowwise().reverse().inverse(); });
  check_node([]<class T>(const MatrixX<T>& a) {
    return single<T>((dominant(a) / T(3 * a.rows())).colwise().reverse().determinant());
  });
  check_node([]<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return dominant(a).colwise().reverse().fullPivLu().solve(a.col(0));
  });
  check_node([]<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return dominant(a).topRows(a.rows() - 2).fullPivLu().matrixLU();
  });
  check_node([]<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return dominant(a).leftCols(a.rows() - 2).fullPivLu().matrixLU();
  });
}

TEST_CASE("QR of Vars is a node") {
  check_node([]<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return dominant(a).completeOrthogonalDecomposition().solve(VectorX<T>(a.col(0)));
  });
  check_node([]<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return dominant(a).leftCols(a.rows() - 5).colPivHouseholderQr().solve(VectorX<T>(a.rightCols(1)));
  });
  check_node([]<class T>(const MatrixX<T>& a) -> MatrixX<T> { return dominant(a).householderQr().matrixQR(); });
  check_node([]<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return dominant(a).topRows(a.rows() - 3).householderQr().matrixQR();
  });
  check_node([]<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return dominant(a).leftCols(a.rows() - 5).householderQr().solve(VectorX<T>(a.rightCols(1)));
  });
}

TEST_CASE("sparse products and Cholesky factors of Vars are nodes") {
  check_node_and_masks([]<class T>(const MatrixX<T>& a) -> MatrixX<T> { return ring(a) * a; });
  check_node([]<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return a * ring(a).transpose() - ring(generic(a.rows(), a.rows())) * a;
  });
  check_node([]<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return Eigen::SimplicialLDLT<Eigen::SparseMatrix<T>>(ring(a)).solve(VectorX<T>(a.col(0)));
  });
  const auto shifted = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    Eigen::SimplicialLLT<Eigen::SparseMatrix<T>, Upper, Eigen::NaturalOrdering<int>> llt;
    llt.setShift(a(0, 1), T(2));
    llt.analyzePattern(ring(a));
    llt.factorize(ring(a));
    return Eigen::SparseMatrix<T>(llt.matrixL());
  };
  check_node_and_masks(shifted);
  CHECK(operations(shifted, generic(120, 120)) < 4000);  // the scalars take over 20,000
}

TEST_CASE("a solve by SparseLU of Vars is a node") {
  const auto solved = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return Eigen::SparseLU<Eigen::SparseMatrix<T>>(ring<T>(a.replicate(2, 2)))
        .solve(MatrixX<T>(a.leftCols(2).replicate(2, 1)));
  };
  check_node(solved);
  CHECK(operations(solved, generic(order, order)) < 100);  // those are the diagonal's
  check_node([]<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    Eigen::SparseLU<Eigen::SparseMatrix<T>> lu;
    lu.analyzePattern(ring<T>(a.replicate(2, 2)));
    lu.factorize(ring<T>(a.replicate(2, 2)));
    const VectorX<T> b = a.col(0).replicate(2, 1), x = lu.solve(b);
    return a.rows() > order ? x : VectorX<T>(x * lu.logAbsDeterminant() + VectorX<T>(lu.transpose().solve(b)));
  });
}

TEST_CASE("solvers that are built on a pivoting QR take its node") {
  const auto wide = []<class T>(const MatrixX<T>& t) -> MatrixX<T> {
    MatrixX<T> a = dominant<T>(generic(10, 14).cast<T>()) + t(0) * generic(10, 14, 1).cast<T>();
    MatrixX<T> results(14, 2);
    results.col(0) = a.completeOrthogonalDecomposition().solve(VectorX<T>::Ones(10));
    results.col(1) = a.jacobiSvd(Eigen::ComputeThinU | Eigen::ComputeThinV).solve(VectorX<T>::Ones(10));
    return results;
  };
  CHECK(first_order(wide, MatrixXd::Zero(1, 1)) == "right");
}

TEST_CASE("a matrix algorithm at a zero or an infinity runs on the scalars") {
  constexpr Index n = 14;
  MatrixXd singular = generic(n, n);
  singular.col(3) = singular.col(5);
  CHECK(first_order([]<class T>(const MatrixX<T>& a) { return single<T>(a.determinant()); }, singular) == "right");
  CHECK(first_order(
            []<class T>(const MatrixX<T>& a) -> MatrixX<T> { return a.householderQr().solve(VectorX<T>::Ones(n)); },
            MatrixXd::Identity(n, n)) == "right");

  MatrixXd infinite = generic(n, n).cwiseAbs();
  infinite(5, 6) = std::numeric_limits<double>::infinity();
  const auto square = []<class T>(const MatrixX<T>& a) -> MatrixX<T> { return a * a; };
  const MatrixXd gradient = through_roots(square, infinite, {0}, false);
  CHECK(gradient.allFinite());
  check_same(gradient, through_roots(square, infinite, {0}, true));
}

TEST_CASE("an eigenvector that has no derivative does no harm through a product that does not use it") {
  constexpr Index n = 17;
  Eigen::VectorXd spectrum = Eigen::VectorXd::LinSpaced(n, 1, n);
  spectrum(n - 1) = spectrum(n - 2);
  const auto first_weight = []<class T>(const MatrixX<T>& a) {
    const Eigen::SelfAdjointEigenSolver<MatrixX<T>> solver(a);
    const VectorX<T> weights = solver.eigenvectors().transpose() * VectorX<T>::Ones(n);
    return single<T>(weights(0) * weights(0));
  };
  CHECK(first_order(first_weight, spectrum.asDiagonal()) == "right");
}

TEST_CASE("a matrix algorithm checks the tapes of its entries") {
  cg::GradientTape first, second;
  MatrixX<Once> a = first.watch(generic(12, 12)).entries();
  const MatrixX<Once> paused = [&] {
    const auto pause = first.pause();
    return MatrixX<Once>(a * a);
  }();
  CHECK(first.size() == 1);
  CHECK_THAT(paused(3, 4).value(), WithinRel((generic(12, 12) * generic(12, 12))(3, 4), 1e-14));
  a(7, 7) = second.watch(1.0);
  CHECK_THROWS_AS(MatrixX<Once>(a * a), cg::TapeError);
}
