// Objectives and constraints for NLopt, through its C or its C++ interface.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <nlopt.h>

#include <algorithm>
#include <constgrad/solvers/failure.hpp>
#include <constgrad/solvers/function.hpp>
#include <functional>
#include <memory>
#include <utility>

namespace constgrad {
namespace detail {
template <class Function, Index Size> class TracedNloptFunction;

/// What a callback needs of the optimiser that calls it.
struct NloptControl {
  std::function<void()> stop;
  std::function<int()> evaluations;  ///< of the objective, in this run
};
}  // namespace detail

/// What `nlopt_function` makes. Give NLopt one of the two callbacks, and this object's address as its data.
class NloptFunction : public detail::FailureLog {
 public:
  NloptFunction(const NloptFunction&) = delete;
  NloptFunction& operator=(const NloptFunction&) = delete;
  virtual ~NloptFunction() = default;

  /// An nlopt_func: the objective, or one constraint.
  static double func(unsigned n, const double* x, double* gradient, void* self) noexcept {
    double value = 0;
    mfunc(1, &value, n, x, gradient, self);
    return value;
  }

  /// An nlopt_mfunc: m constraints. `gradient` is null, or else row-major, m x n.
  static void mfunc(unsigned m, double* values, unsigned n, const double* x, double* gradient, void* self) noexcept {
    static_cast<NloptFunction*>(self)->call(m, values, n, x, gradient);
  }

 private:
  template <class Function, Index Size> friend class detail::TracedNloptFunction;

  explicit NloptFunction(detail::NloptControl optimiser) : optimiser_(std::move(optimiser)) {}

  virtual void evaluate(Index m, double* values, Index n, const double* x, double* gradient) = 0;

  // A callback has no error code, so a failure forces a stop. An infinite value is NLopt's own way to rule a trial
  // point out, and the gradient there is not used. At the start it would be, and zero would read as convergence.
  void call(Index m, double* values, Index n, const double* x, double* gradient) noexcept {
    const bool at_start = begins_run();
    const auto usable = [&] {
      evaluate(m, values, n, x, gradient);
      for (Index row = 0; row < m; ++row) {
        double* const slopes = gradient == nullptr ? nullptr : gradient + row * n;
        if (std::isnan(values[row])) return finite("the value", values, m);
        if (std::isinf(values[row]) && slopes != nullptr) std::fill_n(slopes, n, 0.0);
      }
      return finite("the gradient", gradient, m * n);
    };
    if (attempt(usable) == detail::Outcome::done) {
      if (at_start && gradient != nullptr && !finite("the value at the starting point", values, m)) optimiser_.stop();
      return;
    }
    // NaN is never the best value so far, whether NLopt minimises or maximises.
    std::fill_n(values, m, std::numeric_limits<double>::quiet_NaN());
    if (gradient != nullptr) std::fill_n(gradient, m * n, 0.0);
    optimiser_.stop();
  }

  /// Whether this is the function's first call in a run. NLopt counts from 0 in each run, and may count the first point
  /// before it asks for the constraints there.
  bool begins_run() {
    const int count = optimiser_.evaluations();
    const int previous = std::exchange(last_count_, count);
    return count <= 1 && count <= previous;
  }

  detail::NloptControl optimiser_;
  int last_count_ = std::numeric_limits<int>::max();
};

namespace detail {

template <class Function, Index Size> class TracedNloptFunction final : public NloptFunction {
  using Value = typename Function::Column;
  using Both = decltype(value_and_jacobian(Value{}));

 public:
  using Accepted = typename Function::template Accepts<Value, Both, Size>;

  TracedNloptFunction(NloptControl optimiser, Function f) : NloptFunction(std::move(optimiser)), f_(std::move(f)) {}

 private:
  void evaluate(Index m, double* values, Index n, const double* at, double* gradient) override {
    constexpr Index rows = Function::template fixed_length<ColumnIn<Size>>();
    require_length("nlopt_function", "NLopt's x", n, Size);
    const ColumnIn<Size> x(at, n);
    require_length("nlopt_function", "the result", f_.length(x), m);
    if (gradient == nullptr) return f_.template run<Value>(workspace_, ColumnOut<rows>(values, m), x);
    f_.template run<Both>(workspace_,
                          std::tuple{ColumnOut<rows>(values, m), TensorMap<double, rows, Size>(gradient, m, n)}, x);
  }

  Function f_;
  Workspace workspace_;
};

/// An `nlopt_opt`, or an `nlopt::opt` that outlives its functions' use.
template <class O>
concept NloptOptimiser = std::convertible_to<O, nlopt_opt> ||
                         (std::is_lvalue_reference_v<O> && requires(O optimiser) { optimiser.force_stop(); });

template <class O> NloptControl control_of(O& optimiser) {
  if constexpr (std::convertible_to<O&, nlopt_opt>) {
    nlopt_opt handle = optimiser;
    return {[handle] { nlopt_force_stop(handle); }, [handle] { return nlopt_get_numevals(handle); }};
  } else {
    return {[&optimiser] { optimiser.force_stop(); }, [&optimiser] { return optimiser.get_numevals(); }};
  }
}

}  // namespace detail

/// `f(x, data...)`, a scalar or a column. x has the optimiser's dimension, and is fixed if Size is given.
/// A failed evaluation stops this optimiser.
template <Index Size = dyn, detail::NloptOptimiser O, Transformable F, class... Data>
  requires detail::ProblemSize<Size>
std::unique_ptr<NloptFunction> nlopt_function(O&& optimiser, const F& f, const Data&... data) {
  using Function = detail::SolverFunctionOf<F, Data...>;
  using Made = detail::TracedNloptFunction<Function, Size>;
  if constexpr (Made::Accepted::value)
    return std::make_unique<Made>(detail::control_of(optimiser), Function(bind(f, data...)));
  return nullptr;
}

}  // namespace constgrad

#include <constgrad/core/restore_macros.hpp>
