// A dual as the scalar of Eigen's own types, and of the standard library's traits.
#pragma once
#include <constgrad/dual/active.hpp>
#include <constgrad/eigen/all.hpp>
#include <constgrad/eigen/limits.hpp>

namespace constgrad::detail::duals {

template <class M>
concept DenseMatrix = std::is_same_v<decltype(detail::eigen_kind(std::declval<const M&>())), Eigen::MatrixXpr>;

template <class M>
inline constexpr bool is_small =
    M::SizeAtCompileTime != Eigen::Dynamic && M::RowsAtCompileTime < EIGEN_CACHEFRIENDLY_PRODUCT_THRESHOLD &&
    M::ColsAtCompileTime < EIGEN_CACHEFRIENDLY_PRODUCT_THRESHOLD;

/// Eigen takes it entry by entry, and its result converts to a scalar.
template <class A, class B>
inline constexpr bool is_inner_product = A::RowsAtCompileTime == 1 && B::ColsAtCompileTime == 1;

// Eigen's kernels for large products cannot mix scalar types. Entry by entry, no constant has to become a dual.
template <DenseMatrix A, DenseMatrix B>
  requires(DualOperands<typename A::Scalar, typename B::Scalar> &&
           !std::is_same_v<typename A::Scalar, typename B::Scalar> && !(is_small<A> && is_small<B>) &&
           !is_inner_product<A, B>)
auto operator*(const A& a, const B& b) {
  return a.lazyProduct(b).eval();
}

}  // namespace constgrad::detail::duals

template <class T, int N>
class std::numeric_limits<constgrad::Dual<T, N>>
    : public constgrad::detail::active::Limits<constgrad::Dual<T, N>, constgrad::detail::PlainUnder<T>> {};

namespace Eigen {

// The costs are those of a number, so that Eigen unrolls as much. Only then are the packs of zeros known.
template <class T, int N>
struct NumTraits<constgrad::Dual<T, N>>
    : constgrad::detail::active::NumTraits<constgrad::Dual<T, N>, constgrad::detail::PlainUnder<T>> {};

// Plain Eigen objects mix with those of duals, as constants.
template <class T, int N, class U, class Op>
  requires(std::same_as<U, constgrad::detail::PlainUnder<T>> ||
           (constgrad::detail::IsDual<U> && constgrad::detail::ConstantTo<U, constgrad::Dual<T, N>>))
struct ScalarBinaryOpTraits<constgrad::Dual<T, N>, U, Op> {
  using ReturnType = constgrad::Dual<T, N>;
};
template <class T, int N, class U, class Op>
  requires(std::same_as<U, constgrad::detail::PlainUnder<T>> ||
           (constgrad::detail::IsDual<U> && constgrad::detail::ConstantTo<U, constgrad::Dual<T, N>>))
struct ScalarBinaryOpTraits<U, constgrad::Dual<T, N>, Op> {
  using ReturnType = constgrad::Dual<T, N>;
};

}  // namespace Eigen
