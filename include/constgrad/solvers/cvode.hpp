// The callbacks of SUNDIALS CVODE, from version 6, for y' = f(t, y).
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <sundials/sundials_config.h>
#if SUNDIALS_VERSION_MAJOR < 6
#error "constgrad: this adapter needs SUNDIALS 6 or later. conda-forge has it, where the system's is older."
#endif

#include <sundials/sundials_matrix.h>
#include <sundials/sundials_nvector.h>
#include <sunmatrix/sunmatrix_dense.h>

#include <constgrad/solvers/failure.hpp>
#include <constgrad/solvers/function.hpp>
#include <memory>

namespace constgrad {
namespace detail {
template <class Function, Index Size> class TracedCvodeSystem;
}  // namespace detail

static_assert(std::is_same_v<sunrealtype, double>, "constgrad: this adapter needs SUNDIALS in double precision.");

/// What `cvode_system` makes. Give its address to CVodeSetUserData, and the callbacks to CVODE.
/// They return 1 for a result that is not finite, so that CVODE retries with a shorter step, and -1 for an error.
class CvodeSystem : public detail::FailureLog {
 public:
  CvodeSystem(const CvodeSystem&) = delete;
  CvodeSystem& operator=(const CvodeSystem&) = delete;
  virtual ~CvodeSystem() = default;

  /// A CVRhsFn, for CVodeInit.
  static int rhs(double t, N_Vector y, N_Vector ydot, void* self) noexcept {
    return call(self, {y, ydot}, [&](CvodeSystem& system, Index n) {
      system.evaluate(t, n, N_VGetArrayPointer(y), N_VGetArrayPointer(ydot));
      return system.finite("the right-hand side", N_VGetArrayPointer(ydot), n);
    });
  }

  /// A CVLsJacFn, for CVodeSetJacFn with a SUNDenseMatrix, which is column-major.
  static int jacobian(double t, N_Vector y, N_Vector /*fy*/, SUNMatrix matrix, void* self, N_Vector /*scratch*/,
                      N_Vector /*scratch*/, N_Vector /*scratch*/) noexcept {
    if (self != nullptr && (SUNMatGetID(matrix) != SUNMATRIX_DENSE || SUNDenseMatrix_Rows(matrix) != N_VGetLength(y) ||
                            SUNDenseMatrix_Columns(matrix) != N_VGetLength(y))) {
      static_cast<CvodeSystem*>(self)->reject("cvode_system: the matrix must be an n x n SUNDenseMatrix");
      return -1;
    }
    return call(self, {y}, [&](CvodeSystem& system, Index n) {
      system.differentiate(t, n, N_VGetArrayPointer(y), SUNDenseMatrix_Data(matrix));
      return system.finite("the Jacobian", SUNDenseMatrix_Data(matrix), n * n);
    });
  }

  /// A CVLsJacTimesVecFn, for CVodeSetJacTimes. It forms no matrix.
  static int jacobian_times(N_Vector v, N_Vector product, double t, N_Vector y, N_Vector /*fy*/, void* self,
                            N_Vector /*scratch*/) noexcept {
    return call(self, {y, v, product}, [&](CvodeSystem& system, Index n) {
      system.multiply(t, n, N_VGetArrayPointer(y), N_VGetArrayPointer(v), N_VGetArrayPointer(product));
      return system.finite("the Jacobian's product", N_VGetArrayPointer(product), n);
    });
  }

 private:
  template <class Function, Index Size> friend class detail::TracedCvodeSystem;

  CvodeSystem() = default;

  virtual void evaluate(double t, Index n, const double* y, double* ydot) = 0;
  virtual void differentiate(double t, Index n, const double* y, double* matrix) = 0;
  virtual void multiply(double t, Index n, const double* y, const double* v, double* product) = 0;

  template <class F> static int call(void* self, std::initializer_list<N_Vector> vectors, const F& f) noexcept {
    if (self == nullptr) return -1;
    CvodeSystem& system = *static_cast<CvodeSystem*>(self);
    const Index n = N_VGetLength(*vectors.begin());
    for (N_Vector vector : vectors) {
      // Any other sort may hold only a part of its entries, or hold them on a device.
      const N_Vector_ID sort = N_VGetVectorID(vector);
      if ((sort != SUNDIALS_NVEC_SERIAL && sort != SUNDIALS_NVEC_OPENMP && sort != SUNDIALS_NVEC_PTHREADS) ||
          N_VGetLength(vector) != n || N_VGetArrayPointer(vector) == nullptr) {
        system.reject("cvode_system: the vectors must be serial, OpenMP or Pthreads ones, of one length");
        return -1;
      }
    }
    const detail::Outcome outcome = system.attempt([&] { return f(system, n); });
    return outcome == detail::Outcome::done ? 0 : outcome == detail::Outcome::not_finite ? 1 : -1;
  }
};

namespace detail {

template <class Function, Index Size> class TracedCvodeSystem final : public CvodeSystem {
  using State = ColumnIn<Size>;
  using Value = typename Function::Column;
  using Slopes = decltype(jacfwd<1>(Value{}));
  using Product = decltype(jvp<1>(Value{}));
  // A Map with one column by type is a vector.
  static constexpr int order = Size == 1 ? Eigen::Dynamic : eigen_extent(Size);

  static constexpr auto diagnose() {
    if constexpr (!decltype(accepted<typename Function::template Diagnostic<Value, double, State>,
                                     typename Function::template Diagnostic<Slopes, double, State>,
                                     typename Function::template Diagnostic<Product, State, double, State>>())::value) {
      return std::false_type{};
    } else {
      constexpr Index rows = Function::template fixed_length<double, State>();
      constexpr bool fits = rows < 0 || Size < 0 || rows == Size;
      return accepted<std::conditional_t<fits, void, StateMisfit<Attributes<Size>, Attributes<rows>>>>();
    }
  }

 public:
  using Accepted = decltype(diagnose());

  explicit TracedCvodeSystem(Function f) : f_(std::move(f)) {}

 private:
  State state(double t, Index n, const double* y) const {
    require_length("cvode_system", "CVODE's state", n, Size);
    require_length("cvode_system", "the right-hand side", f_.length(t, State(y, n)), n);
    return State(y, n);
  }

  void evaluate(double t, Index n, const double* at, double* ydot) override {
    const State y = state(t, n, at);
    f_.template run<Value>(workspace_, ColumnOut<Size>(ydot, n), t, y);
  }

  void differentiate(double t, Index n, const double* at, double* matrix) override {
    const State y = state(t, n, at);
    f_.template run<Slopes>(workspace_, Eigen::Map<Eigen::Matrix<double, order, order>>(matrix, n, n), t, y);
  }

  void multiply(double t, Index n, const double* at, const double* v, double* product) override {
    const State y = state(t, n, at);
    f_.template run<Product>(workspace_, ColumnOut<Size>(product, n), State(v, n), t, y);
  }

  Function f_;
  Workspace workspace_;
};

}  // namespace detail

/// The system `y' = f(t, y, data...)`. y is a column of CVODE's length, and is fixed if Size is given.
template <Index Size = dyn, Transformable F, class... Data>
  requires detail::ProblemSize<Size>
std::unique_ptr<CvodeSystem> cvode_system(const F& f, const Data&... data) {
  using Function = detail::SolverFunctionOf<F, Data...>;
  using Made = detail::TracedCvodeSystem<Function, Size>;
  if constexpr (Made::Accepted::value) return std::make_unique<Made>(Function(bind(f, data...)));
  return nullptr;
}

}  // namespace constgrad

#include <constgrad/core/restore_macros.hpp>
