// Named functions and compiled functions on Vars, and on structures that hold them.
#pragma once
#include <constgrad/tape/compiled_call.hpp>

namespace constgrad::detail {

template <class X>
concept HasLongDoubles = !std::is_same_v<X, long double> && std::is_same_v<BaseElement<X>, long double>;

/// Whether one of the operands is a long double that meets only narrower values.
template <class... X>
concept NarrowsLongDouble = (std::is_same_v<X, long double> || ...) && !(HasLongDoubles<X> || ...);

template <class X> decltype(auto) without_long_double(const X& x) {
  if constexpr (std::is_same_v<X, long double>) {
    return static_cast<double>(x);
  } else {
    return x;
  }
}

template <> struct Dispatch<Taping> {
  /// As in a traced function, a plain number takes the precision of what it meets.
  template <class Fn, class... X> CONSTGRAD_HOST_INLINE static auto call(const X&... x) {
    if constexpr (std::is_same_v<Fn, ApplyOp<Call<op::StopGradient>>>) {
      return (Wrapped<BaseOf<X>, depth_of<X>>(detail::read_base(as_var(x))), ...);
    } else if constexpr (NarrowsLongDouble<X...>) {
      return call<Fn>(without_long_double(x)...);
    } else {
      return compiled<WithWeakNumbers<Fn, FloatingLiteral<X>...>, Options{}, typename NamedHint<Fn>::type>(x...);
    }
  }

  template <class Fn, Options O, class GivenHint = void, class... A>
  CONSTGRAD_HOST_INLINE static auto compiled(const A&... arguments) {
    using Hint =
        std::conditional_t<std::is_void_v<GivenHint>, typename HintOf<Fn, Repeat<Refused<Fn>, A>...>::type, GivenHint>;
    if constexpr (!all_values(Leaves<A...>{})) {
      return refuse_call<UnsupportedValue<A...>, Hint>();
    } else {
      using Plain = typename PlainDiagnosed<Fn, BaseOf<A>...>::type;
      if constexpr (!std::is_void_v<Plain>) {
        return refuse_call<Plain, Hint>();
      } else {
        using Diagnostic = typename decltype(diagnose_on_values<Fn, A...>())::type;
        if constexpr (!std::is_void_v<Diagnostic>) {
          return refuse_call<Diagnostic, Hint, Fn, HandlesFor<Fn, A>...>();
        } else {
          using Returned = typename Traced<Fn, HandlesFor<Fn, A>...>::Result;
          using Outs = decltype(plain_types(Leaves<Returned>{}));
          if constexpr ((IsBranch<A> || ...)) {
            auto flat = with_leaves(
                [](const auto&... x) { return record<OnLeaves<Fn, HandlesFor<Fn, A>...>, O, Outs>(as_var(x)...); },
                arguments...);
            return regrown<Returned, 0>(flat);
          } else if constexpr (Handle<Returned> && OneStatement<Fn, O, Outs, A...>) {
            return Recorded<Fn, O, Outs, 1, A...>::Statement::record(arguments...);  // a copy would not be fresh
          } else {
            auto flat = record<Fn, O, Outs>(as_var(arguments)...);
            return regrown<Returned, 0>(flat);
          }
        }
      }
    }
  }

  /// A copy that refers to nothing else, and that no later assignment to a Variable changes.
  template <class T> static auto snapshot(const T& tree) {
    if constexpr (!any_on_tape(Leaves<T>{})) {
      return owning_copy(tree);
    } else if constexpr (IsBranch<T>) {
      return Branch<T>::unpack(tree, [](const auto&... child) { return branch_of<T>(snapshot(child)...); });
    } else {
      return as_var(tree);
    }
  }
};

template <class Element> struct Assigning : BuiltIn {
  template <class H> constexpr auto operator()(const H& x) const { return Expr<Element, StaticShapeOf<H>>(x); }
};

/// Whether an X can be assigned to a T, which is plain or a Var.
template <class X, class T>
concept Fits =
    (PlainValue<X> || OnTape<X>) && depth_of<X> <= depth_of<T> && shapes_can_match<BaseShape<T>, BaseShape<X>>() &&
    (Number<X> ? is_complex_v<X> <= is_complex_v<BaseElement<T>> : widens_to<BaseElement<T>, BaseElement<X>>);

template <class T, Fits<T> X> CONSTGRAD_HOST_INLINE T converted(const X& x) {
  if constexpr (std::is_same_v<X, T>) {
    return x;
  } else if constexpr (!is_var<X> && OnTape<X>) {
    return converted<T>(as_var(x));
  } else if constexpr (depth_of<X> < depth_of<T>) {
    return VarAccess::make(converted<typename T::value_type>(x), {});
  } else if constexpr (Scalar<X> && Scalar<T>) {
    return entry_cast<T>(x);
  } else if constexpr (Number<X>) {
    return converted<T>(entry_cast<BaseElement<T>>(x));
  } else {
    return record_as<Assigning<BaseElement<T>>, BaseOf<T>>(x);
  }
}

}  // namespace constgrad::detail
