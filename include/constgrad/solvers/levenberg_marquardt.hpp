// A functor for Eigen::LevenbergMarquardt. Eigen has two classes of that name, which cannot be included together, so
// the user includes one: <unsupported/Eigen/LevenbergMarquardt> or <unsupported/Eigen/NonLinearOptimization>.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <Eigen/QR>
#include <constgrad/solvers/failure.hpp>
#include <constgrad/solvers/function.hpp>

namespace constgrad {
namespace detail {

template <class Function, Index Size> class LeastSquaresFunctor : public FailureLog {
  static constexpr std::string_view name = "levenberg_marquardt_functor";
  using Value = typename Function::Column;
  using Slopes = decltype(jacfwd(Value{}));  // the solver needs at least as many rows as columns

  using Accepted = typename Function::template Accepts<Value, Slopes, Size>;

 public:
  using Scalar = double;
  using InputType = Eigen::VectorXd;
  using ValueType = Eigen::VectorXd;
  using JacobianType = Eigen::MatrixXd;
  using QRSolver = Eigen::ColPivHouseholderQR<JacobianType>;
  static constexpr int InputsAtCompileTime = Eigen::Dynamic, ValuesAtCompileTime = Eigen::Dynamic;

  LeastSquaresFunctor(Index size, Function f) : f_(std::move(f)), inputs_(solver_count(name, "parameters", size)) {
    if constexpr (Accepted::value) {
      const InputType zeros = InputType::Zero(size);
      residuals_.resize(solver_count(name, "residuals", f_.length(point(zeros))));
    }
  }

  int inputs() const { return inputs_; }
  int values() const { return static_cast<int>(residuals_.size()); }

  /// A negative code stops the solver. Residuals that are not finite only make it reject the step, and shorten it.
  int operator()(const InputType& x, ValueType& residuals) const {
    const Outcome outcome = attempt([&] { return evaluate(x, residuals); });
    if (outcome == Outcome::not_finite) residuals.setConstant(std::numeric_limits<double>::infinity());
    return outcome == Outcome::raised ? -1 : 0;
  }

  /// It is called where the solver stands, the start included, so there the residuals must be finite too.
  int df(const InputType& x, JacobianType& jacobian) const {
    const auto differentiate = [&] {
      if (!evaluate(x, residuals_)) return false;
      if constexpr (Accepted::value) f_.template run<Slopes>(workspace_, jacobian, point(x));
      return finite("the Jacobian", jacobian.data(), jacobian.size());
    };
    return attempt(differentiate) == Outcome::done ? 0 : -1;
  }

 private:
  ColumnIn<Size> point(const InputType& x) const {
    require_length(name, "the vector of parameters", x.size(), inputs_);
    return ColumnIn<Size>(x.data(), x.size());
  }

  bool evaluate([[maybe_unused]] const InputType& x, ValueType& residuals) const {
    if constexpr (Accepted::value) {
      require_length(name, "the residual", f_.length(point(x)), values());
      f_.template run<Value>(workspace_, residuals, point(x));
    }
    return finite("the residual", residuals.data(), residuals.size());
  }

  Function f_;
  int inputs_;
  mutable ValueType residuals_;
  mutable Workspace workspace_;
};

}  // namespace detail

/// The residuals `f(x, data...)`, where x is a fixed column. The solver refers to the functor, so keep it alive.
template <Index Size, Transformable F, class... Data>
  requires(Size > 0)
auto levenberg_marquardt_functor(const F& f, const Data&... data) {
  using Function = detail::SolverFunctionOf<F, Data...>;
  return detail::LeastSquaresFunctor<Function, Size>(Size, Function(bind(f, data...)));
}

/// The same, with a size that is known at run time.
template <Transformable F, class... Data>
auto levenberg_marquardt_functor(Index size, const F& f, const Data&... data) {
  using Function = detail::SolverFunctionOf<F, Data...>;
  return detail::LeastSquaresFunctor<Function, dyn>(size, Function(bind(f, data...)));
}

}  // namespace constgrad

#include <constgrad/core/restore_macros.hpp>
