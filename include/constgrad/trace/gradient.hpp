// The registry of derivative rules.
#pragma once
#include <constgrad/trace/dispatch.hpp>

namespace constgrad {
namespace detail {

struct NothingRegistered {};
struct Zero {};
struct Unregistered {};

/// A partial that masks: where it is zero or false, so is the cotangent, whatever it meets afterwards.
template <class H> struct Masking {
  H weight;
};
template <Traceable X> constexpr auto masking(const X& weight) { return Masking<decltype(lift(weight))>{lift(weight)}; }

/// A partial that is `inner * outer`, where that product could leave the range of the dtype although the derivative
/// that passes through it does not. A tangent meets `inner` first, and a cotangent `outer`. The outer one may mask.
template <class Inner, class Outer> struct TwoFactors {
  Inner inner;
  Outer outer;
};
template <Handle Inner, class Outer> constexpr auto two_factors(const Inner& inner, const Outer& outer) {
  return TwoFactors<Inner, Outer>{inner, outer};
}

/// What the sweep around a Program asks of the sweep through it. The differentials that leave by the flagged Ends need
/// their masks. With TakesSides, it is part of a second derivative: see trace/kinks.hpp.
template <class Ends = Ints<>, bool TakesSides = false, bool IsForward = false> struct OuterSweep {
  using TrackedEnds = Ends;
  static constexpr bool takes_sides = TakesSides, is_forward = IsForward;
};

/// What a `selective` op's rule is asked for. The ends of Outer are inputs in reverse mode, and results in forward
/// mode.
template <class Inputs, class Results, class Outer = OuterSweep<>> struct Activity;
template <int... In, int... Out, class Outer> struct Activity<Ints<In...>, Ints<Out...>, Outer> : Outer {
  /// Which depend on the differentiated arguments.
  static constexpr bool inputs[sizeof...(In) + 1] = {(In != 0)..., false};
  /// Which the differentiated result depends on.
  static constexpr bool results[sizeof...(Out) + 1] = {(Out != 0)..., false};
};

}  // namespace detail

/// Specialise this with `partials`, with `vjp` and perhaps `jvp`, or as NotDifferentiable.
template <class O> struct Gradient : detail::NothingRegistered {};

/// Declares that an op's derivative is zero, on purpose.
struct NotDifferentiable {};

/// In a rule's result: the derivative in this input is zero.
inline constexpr detail::Zero zero;
/// In a rule's result: no derivative may pass through this input.
inline constexpr detail::Unregistered unregistered;

template <Operation O>
inline constexpr bool has_gradient =
    !std::is_base_of_v<detail::NothingRegistered, Gradient<O>> && !std::is_base_of_v<NotDifferentiable, Gradient<O>>;

}  // namespace constgrad
