// A Var as the scalar of Eigen's own types.
#pragma once
#include <constgrad/eigen/all.hpp>
#include <constgrad/tape/active.hpp>
#include <constgrad/tape/numeric_limits.hpp>

namespace constgrad::detail {

namespace taped {

template <class Plain, class Vars>
concept MixedMatrices = EigenDense<Plain> && PlainValue<Plain> && VarContainer<Vars> && EigenDense<Vars> &&
                        BaseShape<Plain>::kind == Kind::matrix && BaseShape<Vars>::kind == Kind::matrix;

// Eigen's kernels for large products cannot mix scalar types.
template <class A, class B>
  requires MixedMatrices<A, B>
auto operator*(const A& a, const B& b) {
  return a.template cast<ScalarOf<B>>() * b;
}
template <class A, class B>
  requires MixedMatrices<B, A>
auto operator*(const A& a, const B& b) {
  return a * b.template cast<ScalarOf<A>>();
}

}  // namespace taped
}  // namespace constgrad::detail

namespace Eigen {

template <class T>
  requires constgrad::detail::RealVar<constgrad::Var<T>>
struct NumTraits<constgrad::Var<T>>
    : constgrad::detail::active::NumTraits<constgrad::Var<T>, constgrad::detail::BaseOf<T>> {
  enum { ReadCost = 3, AddCost = 16, MulCost = 16 };
};

// Plain Eigen objects mix with those of Vars, as constants.
template <class T, std::same_as<constgrad::detail::BaseOf<T>> U, class Op>
struct ScalarBinaryOpTraits<constgrad::Var<T>, U, Op> {
  using ReturnType = constgrad::Var<T>;
};
template <class T, std::same_as<constgrad::detail::BaseOf<T>> U, class Op>
struct ScalarBinaryOpTraits<U, constgrad::Var<T>, Op> {
  using ReturnType = constgrad::Var<T>;
};

}  // namespace Eigen
