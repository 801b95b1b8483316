// What the types of duals say: how deep they nest, and which of them can meet in one operation.
#pragma once
#include <constgrad/core/tensor.hpp>
#include <constgrad/eigen/number_idioms.hpp>
#include <type_traits>

namespace constgrad::detail {

// They live apart with their operators and <cmath> names, so that lookup finds those for nothing else.
namespace duals {
template <class T, int N> class Dual;
}  // namespace duals
using duals::Dual;

template <class X> struct DualFacts {
  using Plain = X;
  static constexpr int depth = 0;
};
template <class T, int N> struct DualFacts<Dual<T, N>> {
  using Plain = typename DualFacts<T>::Plain;
  static constexpr int depth = DualFacts<T>::depth + 1;
};

/// The number under every level of X.
template <class X> using PlainUnder = typename DualFacts<X>::Plain;
template <class X> inline constexpr int dual_depth = DualFacts<X>::depth;

template <class X>
concept IsDual = (dual_depth<X> > 0);

template <class T, int N> inline constexpr bool carries_derivatives<Dual<T, N>> = true;

/// Whether an X is a constant to the outer level of D: a number, or one of the duals that D is made of.
template <class X, class D> inline constexpr bool is_constant_to = false;
template <class X, class T, int N>
inline constexpr bool is_constant_to<X, Dual<T, N>> =
    active::PlainReal<X> || std::is_same_v<X, T> || is_constant_to<X, T>;

template <class X, class D>
concept ConstantTo = is_constant_to<X, D>;

template <class X, class D>
concept OperandOf = std::is_same_v<X, D> || ConstantTo<X, D>;

template <class First, class... Rest> struct DeepestOf {
  using type = First;
};
template <class A, class B, class... Rest>
struct DeepestOf<A, B, Rest...> : DeepestOf<std::conditional_t<(dual_depth<B> > dual_depth<A>), B, A>, Rest...> {};
template <class... X> using Deepest = typename DeepestOf<X...>::type;

/// The operands of an operator on duals.
template <class... X>
concept DualOperands = (IsDual<X> || ...) && (OperandOf<X, Deepest<X...>> && ...);

}  // namespace constgrad::detail
