// Eigen's sparse matrices and their solvers, on Vars at zeros.
#include <Eigen/Sparse>
#include <constgrad/constgrad.hpp>

#include "eigen/differences.hpp"

namespace {

using namespace test;
template <class T> using Sparse = Eigen::SparseMatrix<T>;

/// Systems as (matrix | right side).
const std::vector<MatrixXd> systems{
    MatrixXd{{4, 0, 0, 1}, {0, 3, 0, 0}, {0, 0, 2, 0}}, MatrixXd{{1, 0, 0, 1}, {0, 1, 0, 2}, {0, 0, 1, 3}},
    MatrixXd{{4, 1, 0, 0}, {1, 3, 1, 0}, {0, 1, 2, 0}}, MatrixXd{{4, 1, 0, 1}, {1, 3, 1, 0}, {0, 1, 2, 2}}};

template <class T> Sparse<T> matrix_of(const MatrixX<T>& system) {
  return MatrixX<T>(system.leftCols(system.cols() - 1)).sparseView();
}

template <template <class> class Solver>
constexpr auto solve = []<class T>(const MatrixX<T>& system) -> MatrixX<T> {
  const Sparse<T> a = matrix_of(system);
  const Solver<T> solver(a);
  return VectorX<T>(solver.solve(VectorX<T>(system.col(system.cols() - 1))));
};

TEST_CASE("eigen: a zero with derivatives stays stored") {
  const auto product = []<class T>(const MatrixX<T>& dense) -> MatrixX<T> {
    Sparse<T> a = dense.sparseView();
    a.prune(T(0));
    const Sparse<T> kept = a.pruned();
    return Sparse<T>((a * kept).pruned());
  };
  CHECK(first_order(product, diagonal({2, 4})) == "right");
  CHECK(first_order(product, MatrixXd{{1, 1}, {1, -1}}) == "right");

  const auto thresholded = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return Sparse<T>(a.sparseView(T(1), T(0.5)));
  };
  CHECK(first_order(thresholded, MatrixXd{{2, 0}, {0.1, 4}}) == "right");
}

TEST_CASE("eigen: constant zeros are still dropped, and a zero with derivatives is still zero") {
  cg::GradientTape tape;
  MatrixX<Once> a = MatrixX<Once>::Zero(2, 2);
  a(1, 0) = tape.watch(0.0);
  CHECK(Sparse<Once>(a.sparseView()).nonZeros() == 1);
  CHECK(a.isZero(0));
}

TEST_CASE("eigen: a triangular solve is right for a sparse right side with zeros") {
  const auto solved = []<class T>(const MatrixX<T>& system) -> MatrixX<T> {
    const Sparse<T> a = matrix_of(system);
    const Sparse<T> lower = a.template triangularView<Eigen::Lower>(),
                    upper = a.template triangularView<Eigen::Upper>();
    Sparse<T> x = MatrixX<T>(system.rightCols(1)).sparseView();
    lower.template triangularView<Eigen::Lower>().solveInPlace(x);
    upper.template triangularView<Eigen::Upper>().solveInPlace(x);
    return x;
  };
  for (const MatrixXd& system : systems) CHECK(first_order(solved, system) == "right");
}

template <class T> using Ldlt = Eigen::SimplicialLDLT<Sparse<T>>;
template <class T> using Lu = Eigen::SparseLU<Sparse<T>>;
template <class T> using Qr = Eigen::SparseQR<Sparse<T>, Eigen::COLAMDOrdering<int>>;

TEST_CASE("eigen: the sparse factorisations are right at stored zeros and zero right sides") {
  const MatrixXd system = GENERATE(from_range(systems));
  CAPTURE(system);
  CHECK(first_order(solve<Ldlt>, system) == "right");
  CHECK(first_order(solve<Lu>, system) == "right");
  CHECK(first_order(solve<Qr>, system) == "right");
}

template <class T> using Cg = Eigen::ConjugateGradient<Sparse<T>>;
template <class T> using Bicgstab = Eigen::BiCGSTAB<Sparse<T>, Eigen::IncompleteLUT<T>>;
template <class T> using Lscg = Eigen::LeastSquaresConjugateGradient<Sparse<T>>;

TEST_CASE("eigen: an iterative solver that stops at once has the derivatives of the solution") {
  const MatrixXd system = GENERATE(from_range(systems));
  CAPTURE(system);
  CHECK(both_orders(solve<Cg>, system) == "right");
  CHECK(first_order(solve<Bicgstab>, system) == "right");
  CHECK(first_order(solve<Lscg>, system) == "right");
}

TEST_CASE("eigen: least squares, an exact guess and a solver that is cut short are right") {
  CHECK(first_order(solve<Lscg>, MatrixXd{{1, 0, 1}, {0, 1, 0}, {0, 0, 2}}) == "right");
  CHECK(first_order(solve<Bicgstab>, MatrixXd{{1, 2, 1}, {0, 3, 0}}) == "right");

  const auto from_guess = [](int iterations) {
    return [iterations]<class T>(const MatrixX<T>& system) -> MatrixX<T> {
      const Sparse<T> a = matrix_of(system);
      Cg<T> solver(a);
      solver.setMaxIterations(iterations);
      return VectorX<T>(solver.solveWithGuess(VectorX<T>(system.col(3)), VectorX<T>::Unit(3, 0).eval()));
    };
  };
  CHECK(first_order(from_guess(10), MatrixXd{{4, 1, 0, 4}, {1, 3, 1, 1}, {0, 1, 2, 0}}) == "right");
  CHECK(first_order(from_guess(1), systems.back()) == "right");
}

TEST_CASE("eigen: an iterative solve of a singular system is loud") {
  cg::GradientTape tape;
  const auto system = tape.watch(MatrixXd{{1, 0, 1}, {0, 0, 0}}).entries();
  CHECK(tape.gradient(solve<Cg>(system)(1), system).hasNaN());
}

}  // namespace
