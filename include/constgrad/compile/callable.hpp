// What a transform returns: the object that ties the pipeline together.
#pragma once
#include <constgrad/compile/invocation.hpp>

namespace constgrad {
namespace detail {

template <class X>
concept NotWorkspace = !std::is_same_v<std::remove_cvref_t<X>, Workspace>;

/// A stateless function that can be called on plain values, handles, Vars or duals, or transformed again.
template <class B, Options O = Options{}> struct Transformed {
  using Fn = B;
  static constexpr Options options = O;

  template <class... A> CONSTGRAD_DEVICE constexpr auto operator()(const A&... arguments) const {
    if constexpr (any_handle(Leaves<A...>{})) {
      return on_handles(arguments...);
    } else if constexpr (any_on_duals(Leaves<A...>{})) {
      return Dispatch<Repeat<OnDualNumbers, Types<A...>>>::template compiled<Fn, O>(arguments...);
    } else if constexpr (any_on_tape(Leaves<A...>{})) {
      return Dispatch<Repeat<Taping, Types<A...>>>::template compiled<Fn, O>(arguments...);
    } else {
      using Call = Invocation<Fn, O, A...>;
      if constexpr (!std::is_void_v<typename Call::Diagnostic>) {
        return Call::raise();
      } else {
        typename Hinted<typename Call::Hint, typename Call::template Source<>::Result>::type result{};
        Workspace workspace;
        Call::template run<true>(workspace, result, arguments...);
        return result;
      }
    }
  }

  /// Writes the result into `out`. If this raises an error, `out` is as it was.
  template <std::same_as<Workspace> W, class Out, class... A>
  CONSTGRAD_DEVICE constexpr auto into(W& workspace, Out&& out, const A&... arguments) const {
    using Call = Invocation<Fn, O, A...>;
    if constexpr (std::is_void_v<typename Call::Diagnostic>) {
      Call::template run<false>(workspace, out, arguments...);
    } else {
      refuse<typename Call::Diagnostic>();
    }
  }

  template <NotWorkspace Out, class... A> CONSTGRAD_DEVICE constexpr auto into(Out&& out, const A&... arguments) const {
    Workspace workspace;
    into(workspace, out, arguments...);
  }

 private:
  template <class... A> static constexpr auto on_handles(const A&... arguments) {
    using Hint = typename HintOf<Fn, Repeat<Refused<Fn>, A>...>::type;
    if constexpr (!all_traceable(Leaves<A...>{})) {
      return refuse_call<UnsupportedValue<A...>, Hint>();
    } else if constexpr (!std::is_void_v<TraceDiagnostic<Fn, Lifted<A>...>>) {
      return refuse_call<TraceDiagnostic<Fn, Lifted<A>...>, Hint, Fn, Lifted<A>...>();
    } else {
      return call_traced<Fn>(arguments...);
    }
  }
};

template <class F> struct AsTransformed {
  using type = Transformed<std::decay_t<F>>;
};
template <class B, Options O> struct AsTransformed<Transformed<B, O>> {
  using type = Transformed<B, O>;
};
/// `compile(F)`. Its Fn is what a transform of F traces.
template <class F> using Compiled = typename AsTransformed<F>::type;
template <class F> using FunctionIn = typename Compiled<F>::Fn;

}  // namespace detail

/// What a transform takes. That it holds no data is checked when it is called, with a clearer error than a concept's.
template <class F>
concept Transformable = std::is_class_v<F> || std::is_function_v<std::remove_pointer_t<F>>;

}  // namespace constgrad
