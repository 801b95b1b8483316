// A product with the operand s * a. Eigen pulls s out, and corrects a unit diagonal for it only if it is not 1, which
// would give that diagonal the derivatives of s. So an active s stays in the operand.
#pragma once
#include <constgrad/eigen/active.hpp>

namespace constgrad::detail::active {

/// Eigen's blas_traits of an expression that a product evaluates whole.
template <class X> struct WholeOperand {
  using Scalar = typename Eigen::internal::traits<X>::Scalar;
  using ExtractType = const X&;
  using _ExtractType = X;  // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): Eigen 3.4's name
  using ExtractType_ = X;
  using DirectLinearAccessType = typename X::PlainObject;
  enum {
    IsComplex = is_complex<Scalar>,
    IsTransposed = 0,
    NeedToConjugate = 0,
    HasUsableDirectAccess = 0,
    HasScalarFactor = 0
  };

  static const X& extract(const X& x) { return x; }
  static Scalar extractScalarFactor(const X& /*x*/) { return Scalar(1); }
};

template <class S, class Shape>
using Factor = const Eigen::CwiseNullaryOp<Eigen::internal::scalar_constant_op<S>, Shape>;
template <class S, class A, class B> using Scaled = Eigen::CwiseBinaryOp<Eigen::internal::scalar_product_op<S>, A, B>;

}  // namespace constgrad::detail::active

namespace Eigen::internal {

template <constgrad::detail::active::Entry S, class X, class Shape>
struct blas_traits<constgrad::detail::active::Scaled<S, constgrad::detail::active::Factor<S, Shape>, X>>
    : constgrad::detail::active::WholeOperand<
          constgrad::detail::active::Scaled<S, constgrad::detail::active::Factor<S, Shape>, X>> {};

template <constgrad::detail::active::Entry S, class X, class Shape>
struct blas_traits<constgrad::detail::active::Scaled<S, X, constgrad::detail::active::Factor<S, Shape>>>
    : constgrad::detail::active::WholeOperand<
          constgrad::detail::active::Scaled<S, X, constgrad::detail::active::Factor<S, Shape>>> {};

template <constgrad::detail::active::Entry S, class A, class B>
struct blas_traits<constgrad::detail::active::Scaled<S, constgrad::detail::active::Factor<S, A>,
                                                     constgrad::detail::active::Factor<S, B>>>
    : constgrad::detail::active::WholeOperand<constgrad::detail::active::Scaled<
          S, constgrad::detail::active::Factor<S, A>, constgrad::detail::active::Factor<S, B>>> {};

}  // namespace Eigen::internal
