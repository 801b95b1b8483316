// One call on plain values: its diagnostic, the plain type of its result, and the run.
#pragma once
#include <constgrad/compile/blocking.hpp>
#include <constgrad/compile/run_program.hpp>
#include <constgrad/compile/tracer.hpp>
#include <constgrad/passes/optimise.hpp>

namespace constgrad::detail {

// A handle does not know what it came from, so a function may hint at the plain types of its results. A hint is
// Natural, Like<an argument's type>, or a std::tuple of hints. It also gives a refused call something that can be
// unpacked.
struct Natural {};
template <class Argument> struct Like {};

template <class Fn, class... A> struct HintOf {
  using type = Natural;
};
template <class Fn, class... A>
  requires requires { typename Fn::template Hint<A...>; }
struct HintOf<Fn, A...> {
  using type = typename Fn::template Hint<A...>;
};

template <class Hint, class Result> struct Hinted {
  using type = PlainOf<Result>;
};
template <class A, class Result>
  requires(all_plain(Leaves<A>{}))
struct Hinted<Like<A>, Result> {
  using type = OwningOf<A>;
};
template <class... Hint, class... Part> struct Hinted<std::tuple<Hint...>, std::tuple<Part...>> {
  using type = std::tuple<typename Hinted<Hint, Part>::type...>;
};
template <class... Hint, IsRefused R> struct Hinted<std::tuple<Hint...>, R> {
  using type = std::tuple<typename Hinted<Hint, R>::type...>;
};

struct ToRefused {
  static constexpr bool plain = true;
  template <class H> using Of = Refused<H>;
};

template <class Fn, class... In>
concept HasResultType = !any_refused(Leaves<In...>{}) && Stateless<Fn> &&
                        std::is_void_v<typename decltype(diagnose_call<Fn, In...>())::type>;

/// Raises the diagnostic of Fn on the handles In. The placeholder has as much of the result's structure as is known.
template <class Diagnostic, class Hint, class Fn = void, class... In> constexpr auto refuse_call() {
  using Nothing = decltype(refuse<Diagnostic>());
  if constexpr (HasResultType<Fn, In...>) {
    return typename Hinted<Hint, typename MapTree<ToRefused, typename Tracer<Fn, In...>::Result>::type>::type{};
  } else {
    return typename Hinted<Hint, Nothing>::type{};
  }
}

template <class... Tuple> CONSTGRAD_INLINE constexpr auto join_tuples() { return boost::hana::basic_tuple<>{}; }
template <class... A> CONSTGRAD_INLINE constexpr auto join_tuples(const boost::hana::basic_tuple<A...>& only) {
  return only;
}
template <class... A, class... B, class... Rest>
CONSTGRAD_INLINE constexpr auto join_tuples(const boost::hana::basic_tuple<A...>& a,
                                            const boost::hana::basic_tuple<B...>& b, const Rest&... rest) {
  const auto both = [&]<int... I, int... J>(Ints<I...>, Ints<J...>) {
    return boost::hana::basic_tuple<A..., B...>{boost::hana::at_c<I>(a)..., boost::hana::at_c<J>(b)...};
  };
  return join_tuples(both(Count<sizeof...(A)>{}, Count<sizeof...(B)>{}), rest...);
}

/// A flat tuple of `f(leaf)` for each leaf of the trees.
template <class F, class... T> CONSTGRAD_INLINE constexpr auto map_leaves([[maybe_unused]] const F& f, T&... trees) {
  if constexpr ((!IsBranch<std::remove_const_t<T>> && ...)) {
    return boost::hana::basic_tuple<decltype(f(trees))...>{f(trees)...};
  } else if constexpr (sizeof...(T) == 1) {
    return (Branch<std::remove_const_t<T>>::unpack(trees, [&](auto&&... child) { return map_leaves(f, child...); }),
            ...);
  } else {
    return join_tuples(map_leaves(f, trees)...);
  }
}

struct MakeSource {
  template <class X> CONSTGRAD_INLINE constexpr auto operator()(const X& x) const { return source_of(scratch, x); }
  const Scratch& scratch;
};

template <bool Fresh> struct MakeSink {
  template <class X> CONSTGRAD_INLINE constexpr auto operator()(X& x) const {
    if constexpr (PlainValue<X> && !std::is_const_v<X> && requires { Storage<X>::view(x); }) {
      return Sink<X, Fresh>(x);
    } else {
      return Empty{};
    }
  }
};

template <class S, class H> constexpr bool can_hold() {
  if constexpr (std::is_same_v<S, Empty>) {
    return false;
  } else {
    return S::writable && std::is_same_v<typename S::Element, Stored<ElementOf<H>>> &&
           shapes_can_match<typename S::ShapeType, StaticShapeOf<H>>();
  }
}

template <class... S, class... H>
constexpr bool can_hold(std::type_identity<boost::hana::basic_tuple<S...>> /*sinks*/, Types<H...> /*results*/) {
  if constexpr (sizeof...(S) == sizeof...(H)) return (can_hold<S, H>() && ...);
  return false;
}

struct CheckNumerics {
  bool on = true;
};

/// Runs a call under `check_numerics`. debug/ defines it.
template <class Call> struct Checked;

/// All that `with` can set.
struct Options {
  constexpr Options operator|(Passes given) const { return {given, threads, checked}; }
  constexpr Options operator|(Threads given) const { return {passes, given.count, checked}; }
  constexpr Options operator|(CheckNumerics given) const { return {passes, threads, given.on}; }
  Passes passes;
  int threads = unthreaded;
  bool checked = false;
};

/// A function may have a diagnostic for what only the plain types of its arguments show.
template <class Fn, class... A> struct PlainDiagnosed : Diagnosed<> {};
template <class Fn, class... A>
  requires requires { Fn::template diagnose_plain<A...>(); }
struct PlainDiagnosed<Fn, A...> : decltype(Fn::template diagnose_plain<A...>()) {};

template <class X>
concept MatrixByRows = Storage<X>::by_rows && Storage<X>::rows != 1 && Storage<X>::cols != 1;
template <class... L> constexpr bool any_by_rows(Types<L...> /*leaves*/) { return (MatrixByRows<BaseOf<L>> || ...); }

/// The diagnostic of tracing Fn for these arguments, whose order of storage the trace does not see.
template <class Fn, class... A> constexpr auto diagnose_on_values() {
  if constexpr (std::is_void_v<TraceDiagnostic<Fn, HandlesFor<Fn, A>...>> && any_by_rows(Leaves<A...>{})) {
    return Diagnosed<std::conditional_t<ProgramOf<Fn, HandlesFor<Fn, A>...>::program.has_linear_index,
                                        LinearIndexByRows<Fn>, void>>{};
  } else {
    return diagnose_trace<Fn, HandlesFor<Fn, A>...>();
  }
}

/// A class that is neither a value, nor some container that we do not know.
template <class... L> constexpr bool any_plain_struct(Types<L...> /*leaves*/) {
  return ((
              std::is_class_v<L> && !Value<L> && !requires { typename L::value_type; } &&
              !requires { typename L::Scalar; }) ||
          ...);
}

/// Fn on plain arguments of the types A.
template <class Fn, Options O, class... A> struct Invocation {
  static constexpr auto diagnose() {
    if constexpr (!all_plain(Leaves<A...>{}) && any_plain_struct(Leaves<A...>{})) {
      return Diagnosed<OpaqueArgument<A...>>{};
    } else if constexpr (!all_plain(Leaves<A...>{})) {
      return Diagnosed<UnsupportedValue<A...>>{};
    } else if constexpr (!std::is_void_v<typename PlainDiagnosed<Fn, A...>::type>) {
      return PlainDiagnosed<Fn, A...>{};
    } else {
      return diagnose_on_values<Fn, A...>();
    }
  }
  using Diagnostic = typename decltype(diagnose())::type;
  using Hint = typename HintOf<Fn, A...>::type;

  static constexpr auto raise() {
    if constexpr (all_plain(Leaves<A...>{})) {
      return refuse_call<Diagnostic, Hint, Fn, HandlesFor<Fn, A>...>();
    } else {
      return refuse_call<Diagnostic, Hint>();
    }
  }

  template <class Self = Invocation>
  using Source = ProgramOf<Fn, HandlesFor<Fn, std::conditional_t<never<Self>, void, A>>...>;
  template <class Self = Invocation> using Final = Optimised<Source<Self>, O.passes>;
  template <class Self = Invocation>
  using AsRun = WithMergedWhiles<typename Blocked<Final<Self>, O.passes.blocking && O.passes.fusion>::type>;

  /// Returns nothing, but its type is deduced so that a refusal is raised on the caller's line.
  template <bool Fresh, class Out>
  CONSTGRAD_INLINE static constexpr auto run(Workspace& workspace, Out& out, const A&... arguments) {
    using Sinks = decltype(map_leaves(MakeSink<Fresh>{}, out));
    using Sources = decltype(map_leaves(std::declval<MakeSource>(), arguments...));
    if constexpr (!can_hold(std::type_identity<Sinks>{}, Leaves<typename Source<Out>::Result>{})) {
      refuse<OutputMisfit<Out, PlainOf<typename Source<Out>::Result>>>();
    } else {
      using Plan = PlanOf<AsRun<Out>, O.passes.fusion, Sinks, Sources>;
      if constexpr (!can_plan<Plan>) {
        refuse<TooManyNodes<Fn>>();
      } else if constexpr (Plan::plan.facts.always_fails) {
        refuse<ConstantMisfit<NameOf<typename CallAt<Plan::plan.facts.failed_check>::Op::Culprit>>>();
      } else if constexpr (O.checked) {
        Checked<Invocation<Fn, O | CheckNumerics{false}, A...>>::template run<Fresh>(workspace, out, arguments...);
      } else {
        const Scratch scratch(workspace);
        scratch.begin_call();
        detail::run<AsRun<Out>, O.passes.fusion, O.threads>(workspace, map_leaves(MakeSink<Fresh>{}, out),
                                                            map_leaves(MakeSource{scratch}, arguments...));
      }
    }
  }
};

}  // namespace constgrad::detail
