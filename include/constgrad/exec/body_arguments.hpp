// How the operands and results of an op that runs a Program of its own reach that Program.
#pragma once
#include <constgrad/exec/boundary.hpp>
#include <constgrad/ir/in_place.hpp>
#include <constgrad/ir/stored_program.hpp>

namespace constgrad::detail {

// Hana's function objects do not exist in a CUDA kernel, but its function templates do.
template <class... X> CONSTGRAD_INLINE constexpr boost::hana::basic_tuple<X...> tuple_of(const X&... x) {
  return boost::hana::basic_tuple<X...>{x...};
}

template <class X> CONSTGRAD_INLINE constexpr auto body_source(const X& x) {
  if constexpr (Scalar<X>) {
    return Single<X>{x};
  } else {
    return typename X::ReadOnly{x.data, x.extents, x.strides};
  }
}

template <int K, class T, Layout L, Index... E> CONSTGRAD_INLINE constexpr auto donated(const View<T, L, E...>& x) {
  return View<T, Layout{L.inner, L.dense, K}, E...>{x.data, x.extents, x.strides};
}

/// A value that is both an argument of a body and its output K. If it is Large, the body may update it in place.
template <int K, bool Large, class X> CONSTGRAD_INLINE constexpr auto shared_source(const X& x) {
  if constexpr (Large) {
    return donated<K>(x);
  } else {
    return body_source(x);
  }
}

/// Gives a result the value of the operand that it starts from.
template <bool Large, class Z, class X> CONSTGRAD_INLINE constexpr void start_from(Z& z, const X& x) {
  if constexpr (Large) {
    copy_unless_shared(z, x);
  } else {
    Sink<Z, true>(z).write(x);
  }
}

template <StaticProgram Body, int Position>
inline constexpr bool is_large_argument = is_large(Body::program, Body::program.argument(Position));

/// An output of one step of a loop. A carry overlaps its own argument, and nothing else overlaps, so no step need test.
template <PlainValue X, bool IsCarry> struct StepSink : Sink<X, true> {
  constexpr explicit StepSink(X& x) : Sink<X, true>(x) {}

  template <class Sources>
  CONSTGRAD_INLINE bool takes_in_place(const Sources& /*sources*/, bool may_replace_argument) const {
    return (!IsCarry || may_replace_argument) && this->is_dense();
  }
};

template <class Sinks> inline constexpr bool are_step_sinks = false;
template <class X, bool IsCarry, class... Rest>
inline constexpr bool are_step_sinks<boost::hana::basic_tuple<StepSink<X, IsCarry>, Rest...>> = true;

template <int Carries, int... K, class... X>
CONSTGRAD_INLINE constexpr auto step_sinks(Ints<K...> /*positions*/, X&... x) {
  return boost::hana::basic_tuple<StepSink<X, (K < Carries)>...>{StepSink<X, (K < Carries)>(x)...};
}

}  // namespace constgrad::detail
