// Iterative solvers. They stop once the values have converged, which for a zero right side, an exact guess or an exact
// preconditioner is before any derivative has. So a converged solution takes its derivatives from the system instead.
#pragma once
#include <constgrad/core/refusals.hpp>
#include <constgrad/eigen/active.hpp>

namespace Eigen {
template <class Scalar, int Options, class StorageIndex> class SparseMatrix;
template <class Derived> class IterativeSolverBase;
template <class M, class Preconditioner> class BiCGSTAB;
template <class M, class Preconditioner> class LeastSquaresConjugateGradient;
template <class Scalar> class LeastSquareDiagonalPreconditioner;
template <class Scalar, class StorageIndex> class IncompleteLUT;
template <class Solver, class Right, class Guess> class SolveWithGuess;
template <class Solver, class Right, class StorageKind> class SolveImpl;
}  // namespace Eigen

namespace constgrad::detail::active {

template <std::floating_point P> using PlainSparse = Eigen::SparseMatrix<P, Eigen::ColMajor, int>;

/// Solves with a plain matrix, to the precision that it can. The result is NaN if the residual is above `tolerance`.
template <std::floating_point P> class PlainInverse {
 public:
  PlainInverse(PlainSparse<P> a, P tolerance) : a_(std::move(a)), tolerance_(tolerance) {}

  DynamicVector<P> operator()(const DynamicVector<P>& given) const {
    const P scale = given.cwiseAbs().template maxCoeff<Eigen::PropagateNaN>();
    if (scale == 0) return given;
    if (std::isfinite(scale)) {
      const DynamicVector<P> b = given / scale;
      const auto solves = [&](const DynamicVector<P>& x) { return (a_ * x - b).norm() <= tolerance_ * b.norm(); };
      if (!fast_) fast_ = std::make_shared<Fast>(a_);
      if (active::succeeded(fast_->preconditioner().info())) {
        const DynamicVector<P> x = fast_->solve(b);
        if (solves(x)) return scale * x;
      }
      // BiCGSTAB and the incomplete factors can break down. The normal equations are slower, but cannot.
      Sure sure(a_);
      const DynamicVector<P> x = sure.setMaxIterations(20 * a_.cols()).solve(b);
      if (solves(x)) return scale * x;
    }
    return DynamicVector<P>::Constant(given.size(), std::numeric_limits<P>::quiet_NaN());
  }

 private:
  using Fast = Eigen::BiCGSTAB<PlainSparse<P>, Eigen::IncompleteLUT<P, int>>;
  using Sure = Eigen::LeastSquaresConjugateGradient<PlainSparse<P>, Eigen::LeastSquareDiagonalPreconditioner<P>>;

  PlainSparse<P> a_;
  P tolerance_;
  mutable std::shared_ptr<Fast> fast_;  ///< made on first use, and then refers to a_
};

template <std::floating_point P> std::shared_ptr<const LinearMap<P>> inverse_map(const PlainSparse<P>& a, P tolerance) {
  const auto forward = std::make_shared<const PlainInverse<P>>(a, tolerance);
  const auto backward = std::make_shared<const PlainInverse<P>>(a.transpose(), tolerance);
  return std::make_shared<const LinearMap<P>>(
      [=](const DynamicVector<P>& b, bool transposed) { return (*(transposed ? backward : forward))(b); });
}

template <class Solver>
concept IterativeSolver = OfEntries<Solver> && std::is_base_of_v<Eigen::IterativeSolverBase<Solver>, Solver>;

template <class Solver> inline constexpr bool is_least_squares = false;
template <class M, class Preconditioner>
inline constexpr bool is_least_squares<Eigen::LeastSquaresConjugateGradient<M, Preconditioner>> = true;

/// What Eigen's Solve expressions call in place of the solver.
template <class Solver> class ImplicitSolver {
  using S = typename Solver::Scalar;
  using P = Plain<S>;

 public:
  explicit ImplicitSolver(const Solver& solver) : solver_(solver) {}

  template <class Right, class X> void _solve_impl(const Right& b, X& x) const {
    x.setZero();
    _solve_with_guess_impl(b, x);
  }

  template <class Right, class X> void _solve_with_guess_impl(const Right& b, X& x) const {
    const DynamicMatrix<S> right = b;
    DynamicMatrix<S> solution = x;
    solver_._solve_with_guess_impl(right, solution);
    if constexpr (is_complex<S>) {
      ComplexSolver<S>::say();
    } else {
      differentiate(right, solution);
    }
    if constexpr (std::is_same_v<typename X::StorageKind, Eigen::Dense>) {
      x = solution;
    } else {
      x = solution.sparseView();
    }
  }

 private:
  /// Reads the solver's protected matrix.
  struct Access : Eigen::IterativeSolverBase<Solver> {
    static const auto& matrix_of(const Eigen::IterativeSolverBase<Solver>& solver) {
      return (solver.*&Access::matrix)();
    }
    static constexpr bool matrix_free = Eigen::IterativeSolverBase<Solver>::MatrixWrapper::MatrixFree;
  };

  /// The triangle that a symmetric solver reads, or both.
  static constexpr int triangle() {
    if constexpr (requires { Solver::UpLo; }) return static_cast<int>(Solver::UpLo);
    return Eigen::Lower | Eigen::Upper;
  }

  DynamicVector<S> apply(const DynamicVector<S>& x) const {
    if constexpr (triangle() == (Eigen::Lower | Eigen::Upper)) {
      return Access::matrix_of(solver_) * x;
    } else {
      return Access::matrix_of(solver_).template selfadjointView<triangle()>() * x;
    }
  }

  /// b - a x, or the residual of the normal equations.
  DynamicVector<S> residual(const DynamicVector<S>& b, const DynamicVector<S>& x) const {
    const DynamicVector<S> misfit = b - apply(x);
    if constexpr (is_least_squares<Solver>) return Access::matrix_of(solver_).adjoint() * misfit;
    return misfit;
  }

  /// The values of the matrix that `residual` applies.
  PlainSparse<P> system() const {
    const auto& a = Access::matrix_of(solver_);
    PlainSparse<P> values(a.rows(), a.cols());
    if constexpr (Access::matrix_free) {
      for (Index j = 0; j < a.cols(); ++j) {
        values.startVec(j);
        const DynamicVector<S> column = apply(DynamicVector<S>::Unit(a.cols(), j));
        for (Index i = 0; i < a.rows(); ++i) {
          const P entry = active::value_of(column(i));
          if (entry != 0) values.insertBack(i, j) = entry;
        }
      }
      values.finalize();
    } else if constexpr (std::is_same_v<typename std::remove_cvref_t<decltype(a)>::StorageKind, Eigen::Dense>) {
      values = active::values_of(a).sparseView();
    } else {
      values = a.unaryExpr([](const S& entry) { return active::value_of(entry); });
    }
    if constexpr (is_least_squares<Solver>) {
      return values.transpose() * values;
    } else if constexpr (triangle() == (Eigen::Lower | Eigen::Upper)) {
      return values;
    } else {
      return PlainSparse<P>(values.template selfadjointView<triangle()>());
    }
  }

  /// Newton steps on the residual, with the Jacobian frozen. A column that has not converged is no solution, and keeps
  /// the derivatives of the iterations that made it.
  void differentiate(const DynamicMatrix<S>& right, DynamicMatrix<S>& solution) const {
    if (solution.size() == 0) return;
    const P tolerance = std::max(active::value_of(solver_.tolerance()), std::sqrt(std::numeric_limits<P>::epsilon()));
    const auto inverse = active::inverse_map(system(), tolerance);
    for (Index col = 0; col < solution.cols(); ++col) {
      const DynamicVector<S> b = right.col(col);
      DynamicVector<S> x = active::constants<S>(active::values_of(solution.col(col)));
      DynamicVector<S> misfit = residual(b, x);
      if (!active::succeeded(solver_.info())) {
        const P initial = active::values_of(residual(b, DynamicVector<S>::Zero(x.size()))).norm();
        if (!(active::values_of(misfit).norm() <= tolerance * initial)) continue;
      }
      for (int order = 1; order <= depth<S>; ++order) {
        if (order > 1) misfit = residual(b, x);
        x += Traits<S>::varied(inverse, misfit);
      }
      solution.col(col) = x;
    }
  }

  const Solver& solver_;
};

}  // namespace constgrad::detail::active

namespace Eigen {

template <constgrad::detail::active::IterativeSolver Solver, class Right>
class Solve<Solver, Right> : public SolveImpl<Solver, Right, typename internal::traits<Right>::StorageKind> {
 public:
  using PlainObject = typename internal::traits<Solve>::PlainObject;
  using StorageIndex = typename internal::traits<Solve>::StorageIndex;

  Solve(const Solver& solver, const Right& right) : solver_(solver), right_(right) {}

  Index rows() const { return solver_.cols(); }
  Index cols() const { return right_.cols(); }
  auto dec() const { return constgrad::detail::active::ImplicitSolver<Solver>(solver_); }
  const Right& rhs() const { return right_; }

 private:
  const Solver& solver_;
  const Right& right_;
};

template <constgrad::detail::active::IterativeSolver Solver, class Right, class Guess>
class SolveWithGuess<Solver, Right, Guess>
    : public internal::dense_xpr_base<SolveWithGuess<Solver, Right, Guess>>::type {
 public:
  using Base = typename internal::dense_xpr_base<SolveWithGuess>::type;
  using Scalar = typename internal::traits<SolveWithGuess>::Scalar;
  using PlainObject = typename internal::traits<SolveWithGuess>::PlainObject;
  using Nested = typename internal::ref_selector<SolveWithGuess>::type;

  SolveWithGuess(const Solver& solver, const Right& right, const Guess& start)
      : solver_(solver), right_(right), guess_(start) {}

  Index rows() const { return solver_.cols(); }
  Index cols() const { return right_.cols(); }
  auto dec() const { return constgrad::detail::active::ImplicitSolver<Solver>(solver_); }
  const Right& rhs() const { return right_; }
  const Guess& guess() const { return guess_; }

 private:
  const Solver& solver_;
  const Right& right_;
  const Guess& guess_;
};

}  // namespace Eigen
