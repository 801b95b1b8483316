// Traced functions as the cost functions of Ceres Solver.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <ceres/cost_function.h>
#include <ceres/first_order_function.h>

#include <constgrad/solvers/failure.hpp>
#include <constgrad/solvers/function.hpp>
#include <memory>

namespace constgrad {

/// What `ceres_cost` makes. `failure()` gives the cause of the latest failed evaluation.
class CeresCost : public ceres::CostFunction, public detail::FailureLog {};

/// What `ceres_first_order` makes, likewise.
class CeresFirstOrder : public ceres::FirstOrderFunction, public detail::FailureLog {};

namespace detail {

/// Ceres evaluates on several threads, and may give them all one cost function.
inline Workspace& thread_workspace() {
  thread_local Workspace workspace;
  return workspace;
}

template <class Function, class Blocks, Index... Size> class TracedCost;

template <class Function, int... Block, Index... Size>
class TracedCost<Function, Ints<Block...>, Size...> final : public CeresCost {
  using Value = typename Function::Column;
  using Both = decltype(value_and_jacobian<Block...>(Value{}));

 public:
  using Accepted = typename Function::template Accepts<Value, Both, Size...>;

  explicit TracedCost(Function f) : f_(std::move(f)) {
    static constexpr double zeros[std::max({Size...})] = {};
    set_num_residuals(solver_count("ceres_cost", "residuals", f_.length(ColumnIn<Size>(zeros)...)));
    *mutable_parameter_block_sizes() = {static_cast<int>(Size)...};
  }

  // Jacobians are row-major, one for each block. `jacobians` is null if none is wanted, and so is a constant block's.
  bool Evaluate(const double* const* parameters, double* residuals, double** jacobians) const override {
    constexpr Index rows = Function::template fixed_length<ColumnIn<Size>...>();
    const Index count = rows < 0 ? num_residuals() : rows;
    const auto evaluate = [&] {
      const ColumnOut<rows> values(residuals, count);
      if (jacobians == nullptr) {
        f_.template run<Value>(thread_workspace(), ColumnOut<rows>(values), ColumnIn<Size>(parameters[Block])...);
        return finite<rows>("the residual", residuals, count);
      }
      f_.template run<Both>(thread_workspace(),
                            std::tuple{values, TensorMap<double, rows, Size>(jacobians[Block], count, Size)...},
                            ColumnIn<Size>(parameters[Block])...);
      return finite<rows>("the residual", residuals, count) &&
             (finite<(rows < 0 ? dyn : rows * Size)>("a Jacobian", jacobians[Block], count * Size) && ...);
    };
    return attempt(evaluate) == Outcome::done;
  }

 private:
  Function f_;
};

template <class Function, Index Size> class TracedFirstOrder final : public CeresFirstOrder {
  using Value = typename Function::Scalar;
  using Both = decltype(value_and_grad(Value{}));

 public:
  using Accepted = typename Function::template Accepts<Value, Both, Size>;

  TracedFirstOrder(Index size, Function f)
      : f_(std::move(f)), size_(solver_count("ceres_first_order", "parameters", size)) {}

  int NumParameters() const override { return size_; }

  bool Evaluate(const double* parameters, double* cost, double* gradient) const override {
    const auto evaluate = [&] {
      const ColumnIn<Size> x(parameters, size_);
      ColumnOut<Size> slope(gradient, size_);
      if (gradient != nullptr) {
        f_.template run<Both>(thread_workspace(), std::tie(*cost, slope), x);
      } else {
        f_.template run<Value>(thread_workspace(), *cost, x);
      }
      return finite<1>("the cost", cost) && finite<Size>("the gradient", gradient, size_);
    };
    return attempt(evaluate) == Outcome::done;
  }

 private:
  Function f_;
  int size_;
};

template <Index Size, class F, class... Data>
std::unique_ptr<CeresFirstOrder> make_first_order([[maybe_unused]] Index size, const F& f, const Data&... data) {
  using Function = SolverFunctionOf<F, Data...>;
  if constexpr (TracedFirstOrder<Function, Size>::Accepted::value)
    return std::make_unique<TracedFirstOrder<Function, Size>>(size, Function(bind(f, data...)));
  return nullptr;
}

}  // namespace detail

/// The residuals `f(blocks..., data...)`, a scalar or a column. The blocks arrive as fixed columns of these sizes.
template <Index... Sizes, Transformable F, class... Data>
  requires(sizeof...(Sizes) > 0 && ((Sizes > 0) && ...))
std::unique_ptr<CeresCost> ceres_cost(const F& f, const Data&... data) {
  using Function = detail::SolverFunctionOf<F, Data...>;
  using Cost = detail::TracedCost<Function, detail::Count<sizeof...(Sizes)>, Sizes...>;
  if constexpr (Cost::Accepted::value) return std::make_unique<Cost>(Function(bind(f, data...)));
  return nullptr;
}

/// The objective `f(x, data...)` of a ceres::GradientProblem, where x is a fixed column.
template <Index Size, Transformable F, class... Data>
  requires(Size > 0)
std::unique_ptr<CeresFirstOrder> ceres_first_order(const F& f, const Data&... data) {
  return detail::make_first_order<Size>(Size, f, data...);
}

/// The same, with a size that is known at run time.
template <Transformable F, class... Data>
std::unique_ptr<CeresFirstOrder> ceres_first_order(Index size, const F& f, const Data&... data) {
  return detail::make_first_order<dyn>(size, f, data...);
}

}  // namespace constgrad

#include <constgrad/core/restore_macros.hpp>
