// The first kernel: a call of the user's function.
#pragma once
#include <constgrad/untraced/user_values.hpp>

namespace constgrad::detail::untraced {

/// A function, or a class with one signature, is written for one scalar.
template <class F>
concept OneSignature = !std::is_class_v<F> || requires { &F::operator(); };

template <class... X> constexpr bool any_complex_variable(Types<X...> /*leaves*/) {
  return ((is_complex_v<ElementOf<X>> && !is_frozen<X>) || ...);
}

/// F on the trees of handles In. Its result on plain numbers tells the structure of every other.
template <class F, class... In> struct Signature {
  using Plain = decltype(precision_of(Leaves<In...>{}));
  /// A function that is not const is copied for each run, so that no run can affect another.
  using Callee =
      std::conditional_t<std::is_invocable_v<const F&, Argument<Plain, In>&...> || !std::is_copy_constructible_v<F>,
                         const F&, F>;
  template <class T> static constexpr bool takes = std::is_invocable_v<Callee&, Argument<T, In>&...>;
  template <class T> using Returned = std::remove_cvref_t<std::invoke_result_t<Callee&, Argument<T, In>&...>>;

  static constexpr auto diagnose() {
    if constexpr (any_complex_variable(Leaves<In...>{})) {
      return Diagnosed<UntracedValue<In...>>{};
    } else if constexpr (OneSignature<F> || !takes<Plain>) {
      return Diagnosed<NotGenericInScalar<F, Argument<Plain, In>...>>{};
    } else if constexpr (!is_result<Returned<Plain>>()) {
      return Diagnosed<UntracedValue<Returned<Plain>>>{};
    } else {
      return Diagnosed<>{};
    }
  }

 private:
  template <class Y> static constexpr bool is_result() {
    if constexpr (!std::is_void_v<Y>)
      if constexpr (leaf_count<Y> > 0 && all_plain(Leaves<Y>{})) return !any_complex_variable(Leaves<HandlesOf<Y>>{});
    return false;
  }
};

/// The kernel of a Signature that has no diagnostic. If F holds data, its address is one more input.
template <class F, class... In> struct UserCall {
  using Plain = typename Signature<F, In...>::Plain;
  using Result = typename MapTree<ToResultHandle<Plain>, typename Signature<F, In...>::template Returned<Plain>>::type;
  using Inputs = typename Concatenated<decltype(ports_of<Plain>(Leaves<In...>{})),
                                       std::conditional_t<Stateless<F>, Types<>, Types<Port<Index, false>>>>::type;
  using Outputs = decltype(ports_of<Plain>(Leaves<Result>{}));
  using Extends = void;
  static constexpr Carrier carrier = Carrier::none;
  static constexpr int dual_levels = 0;
  static constexpr int order(int /*output*/) { return 0; }

  template <class T> CONSTGRAD_HOST_INLINE static void run(const auto& in, const auto& out) {
    if constexpr (Signature<F, In...>::template takes<T>) {
      [&]<int... K>(Ints<K...>) CONSTGRAD_INLINE_LAMBDA {
        call<T>(function(in), out, untraced::read_argument<T, In, leaves_before<K>(Types<In...>{})>(in)...);
      }(Count<sizeof...(In)>{});
    } else {
      refuse<NotGenericInScalar<F, Argument<T, In>...>>();
    }
  }

 private:
  /// The arguments outlive the result, which may be an Eigen expression of them.
  template <class T>
  CONSTGRAD_FLAT_CALL static void call(typename Signature<F, In...>::Callee f, const auto& out, auto&&... arguments) {
    untraced::write_result<T, Result, 0>(f(arguments...), out);
  }

  CONSTGRAD_HOST_INLINE static decltype(auto) function([[maybe_unused]] const auto& in) {
    if constexpr (Stateless<F>) {
      return stateless<F>();
    } else {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): a Program has no pointers
      return *reinterpret_cast<const F*>(in.get(Position<leaf_count<In...>>{}, 0));
    }
  }
};

/// The extents of K's outputs, each as an integer, by a run of it.
template <class K> struct OutputExtents {
 private:
  template <int... Axis> static auto axes(Ints<Axis...>) -> Types<Repeat<Port<Index, false>, Ints<Axis>>...>;
  template <class... P> static auto all_axes(Types<P...>) -> Types<decltype(axes(Count<P::rank>{}))...>;
  template <class... Axes> static auto joined(Types<Axes...>) -> typename Concatenated<Axes...>::type;
  using Axes = decltype(all_axes(typename K::Outputs{}));

 public:
  using Plain = typename K::Plain;
  using Inputs = typename K::Inputs;
  using Outputs = decltype(joined(Axes{}));
  using Extends = void;
  static constexpr Carrier carrier = Carrier::none;

  template <class T> static void run(const auto& in, const auto& out) {
    const auto announce = [&]<int R>(Position<R>, const auto& extents) {
      constexpr int first = []<int... Before>(Ints<Before...>) {
        return (0 + ... + OutputOf<K, Before>::rank);
      }(Count<R>{});
      for_each_of(Count<OutputOf<K, R>::rank>{},
                  [&]<int Axis>(Position<Axis>) { out.set(Position<first + Axis>{}, 0, extents[Axis]); });
    };
    K::template run<T>(in, Writer{announce, [](int /*output*/, Index /*entry*/, const auto& /*value*/) {}});
  }
};

}  // namespace constgrad::detail::untraced
