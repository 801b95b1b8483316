// The matrix exponential, square root, sine and cosine. For a scalar that it does not know, Eigen builds them from a
// Schur form, which has no derivative at repeated eigenvalues, though they do.
#pragma once
#include <constgrad/eigen/refinement.hpp>

namespace Eigen {

template <class M> class ComplexSchur;
template <class M, class Result> void matrix_sqrt_triangular(const M& triangle, Result& result);

namespace internal {
template <class M, class U, class V> void matrix_exp_pade13(const M& a, U& odd, V& even);
template <class M, class Real> struct matrix_exp_computeUV;
template <class Real> struct is_exp_known_type;
template <class M, int IsComplex> struct matrix_sqrt_compute;
template <class M, int IsComplex> struct matrix_function_compute;
template <class M> class MatrixFunctionAtomic;
template <class T> T stem_function_sin(T x, int order);
template <class T> T stem_function_cos(T x, int order);
template <class T> T stem_function_sinh(T x, int order);
template <class T> T stem_function_cosh(T x, int order);
}  // namespace internal

}  // namespace Eigen

namespace constgrad::detail::active {

/// The map from r to the e with x e + e x = r, for x = u t u^H, on matrices that are stored by columns. It is the
/// Bartels-Stewart algorithm.
template <std::floating_point P>
LinearMap<P> sylvester_map(const DynamicMatrix<std::complex<P>>& u, const DynamicMatrix<std::complex<P>>& t) {
  return [u, t](const DynamicVector<P>& entries, bool transposed) -> DynamicVector<P> {
    using C = std::complex<P>;
    const Index n = t.rows();
    DynamicMatrix<C> e = entries.reshaped(n, n).template cast<C>();
    if (transposed) e.transposeInPlace();
    e = u.adjoint() * e * u;
    for (Index j = 0; j < n; ++j) {
      for (Index i = n - 1; i >= 0; --i) {
        for (Index k = 0; k < j; ++k) e(i, j) -= e(i, k) * t(k, j);
        for (Index k = i + 1; k < n; ++k) e(i, j) -= t(i, k) * e(k, j);
        e(i, j) /= t(i, i) + t(j, j);
      }
    }
    e = u * e * u.adjoint();
    if (transposed) e.transposeInPlace();
    return e.real().reshaped();
  };
}

/// The principal root, with derivatives by Newton steps on x x = a. They are NaN if a is singular, and so is the value
/// if it is not real.
template <Scalar S> DynamicMatrix<S> square_root(const DynamicMatrix<S>& a) {
  using P = Plain<S>;
  using Work = DynamicMatrix<std::complex<P>>;
  const Index n = a.rows();
  const Eigen::ComplexSchur<Work> schur(Work(active::values_of(a).template cast<std::complex<P>>()));
  Work t = Work::Zero(n, n);
  Eigen::matrix_sqrt_triangular(schur.matrixT(), t);
  const Work root = schur.matrixU() * t * schur.matrixU().adjoint();

  const bool is_real = active::succeeded(schur.info()) &&
                       root.imag().norm() <= std::sqrt(active::resolution(n, P(1))) * root.real().norm();
  DynamicMatrix<S> x = active::constants<S>(root.real());
  if (!is_real) x.fill(S(std::numeric_limits<P>::quiet_NaN()));
  const DynamicVector<P> sizes = schur.matrixT().diagonal().cwiseAbs();
  if (!is_real || sizes.minCoeff() <= active::resolution(n, sizes.maxCoeff())) {
    active::add_to_each(x, active::undefined(a));
    return x;
  }

  const auto inverse = std::make_shared<const LinearMap<P>>(active::sylvester_map<P>(schur.matrixU(), t));
  for (int order = 1; order <= depth<S>; ++order) {
    const DynamicMatrix<S> residual = a - active::times(x, x);
    const DynamicVector<S> step =
        Traits<S>::varied(inverse, Eigen::Map<const DynamicVector<S>>(residual.data(), n * n));
    for (Index k = 0; k < n * n; ++k) x(k) += step(k);
  }
  return x;
}

/// The exponential of {{0, a}, {-a, 0}} has the top blocks cos(a) and sin(a). With +a, they are cosh(a) and sinh(a).
template <Scalar S> DynamicMatrix<S> trigonometric(const DynamicMatrix<S>& a, bool hyperbolic, bool odd) {
  const Index n = a.rows();
  DynamicMatrix<S> generator = DynamicMatrix<S>::Zero(2 * n, 2 * n);
  generator.topRightCorner(n, n) = a;
  generator.bottomLeftCorner(n, n) = a * S(hyperbolic ? 1 : -1);
  const DynamicMatrix<S> flow = generator.exp();
  return flow.block(0, odd ? n : 0, n, n);
}

}  // namespace constgrad::detail::active

namespace Eigen {

namespace internal {

template <constgrad::detail::active::Scalar S> struct is_exp_known_type<S> : true_type {};

/// Scaling and squaring, always with the longest Pade approximant. A shorter one serves the value of a small matrix,
/// but not its derivatives.
template <class M, constgrad::detail::active::Scalar S> struct matrix_exp_computeUV<M, S> {
  template <class A> static void run(const A& a, M& odd, M& even, int& squarings) {
    namespace active = constgrad::detail::active;
    using P = active::Plain<S>;
    constexpr P reach = std::numeric_limits<P>::digits <= 53 ? 4 : 0.5;
    const P size = active::values_of(a).cwiseAbs().colwise().sum().maxCoeff();
    squarings = std::isfinite(size) && size > reach ? std::ilogb(size / reach) + 1 : 0;
    const M scaled = a * typename M::Scalar(S(std::ldexp(P(1), -squarings)));
    internal::matrix_exp_pade13(scaled, odd, even);
  }
};

template <constgrad::detail::active::Object M> struct matrix_sqrt_compute<M, 0> {
  template <class Result> static void run(const M& a, Result& result) {
    result = constgrad::detail::active::square_root<typename M::Scalar>(a);
  }
};

}  // namespace internal

template <constgrad::detail::active::Object M>
class MatrixFunctionReturnValue<M> : public ReturnByValue<MatrixFunctionReturnValue<M>> {
 public:
  using Scalar = typename M::Scalar;
  using StemFunction = typename internal::stem_function<Scalar>::type;

  MatrixFunctionReturnValue(const M& a, StemFunction f) : a_(a), f_(f) {}

  Index rows() const { return a_.rows(); }
  Index cols() const { return a_.cols(); }

  template <class Result> void evalTo(Result& result) const {
    namespace active = constgrad::detail::active;
    using C = std::complex<Scalar>;
    const bool is_sin = f_ == &internal::stem_function_sin<C>, is_cos = f_ == &internal::stem_function_cos<C>;
    const bool is_sinh = f_ == &internal::stem_function_sinh<C>, is_cosh = f_ == &internal::stem_function_cosh<C>;
    active::DynamicMatrix<Scalar> a = a_;
    if (is_sin || is_cos || is_sinh || is_cosh) {
      result = active::trigonometric(a, is_sinh || is_cosh, is_sin || is_sinh);
    } else {
      internal::MatrixFunctionAtomic<active::DynamicMatrix<C>> atomic(f_);
      internal::matrix_function_compute<active::DynamicMatrix<Scalar>, 0>::run(a, atomic, result);
    }
  }

 private:
  const typename internal::ref_selector<M>::type a_;
  StemFunction* f_;
};

}  // namespace Eigen
