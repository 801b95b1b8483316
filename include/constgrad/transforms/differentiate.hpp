// What every derivative transform shares: choosing the arguments, objecting, and seeding a sweep.
#pragma once
#include <constgrad/transforms/bind.hpp>
#include <constgrad/transforms/sweep.hpp>

namespace constgrad::detail {

template <int... I> using Positions = std::conditional_t<sizeof...(I) == 0, Ints<0>, Ints<I...>>;

/// A function's result, without the part that it marked as `aux`.
template <class Result> struct AuxSplit {
  using Main = Result;
  using Whole = Result;
};
template <class R, class Extra> struct AuxSplit<std::tuple<R, Aux<Extra>>> {
  using Main = R;
  using Whole = std::tuple<R, Extra>;
};

/// The first leaf of the tree T that is an integer and not frozen, as Types<where it is, its dtype>, or else void.
template <class T, class Where> constexpr auto first_integer() {
  if constexpr (!IsBranch<T>) {
    return Verdict<std::conditional_t<is_frozen<T> || IsRefused<T> || is_floating_v<ElementOf<T>>, void,
                                      Types<Where, ElementOf<T>>>>{};
  } else {
    const auto among = []<class... C, class... N>(Types<C...>, Types<N...>) {
      return FirstOf<typename decltype(first_integer<C, N>())::type...>{};
    };
    using Children = typename Branch<T>::Children;
    if constexpr (HasNames<T>) {
      return among(Children{}, typename Branch<T>::Names{});
    } else {
      return
          [&]<class... C>(Types<C...> children) { return among(children, Types<Repeat<Where, C>...>{}); }(Children{});
    }
  }
}

template <int Position> struct ArgumentAt {};
template <class T, class Where> using FirstInteger = typename decltype(first_integer<T, Where>())::type;

template <int... I> constexpr bool valid_positions(int count) {
  const int positions[] = {I...};
  for (std::size_t a = 0; a < sizeof...(I); ++a) {
    if (positions[a] < 0 || positions[a] >= count) return false;
    for (std::size_t b = 0; b < a; ++b)
      if (positions[a] == positions[b]) return false;
  }
  return true;
}

/// The hint for derivatives that have the types of the arguments I of A, after the first Skip.
template <int Skip, class Chosen, class... A> struct LikeArguments;
template <int Skip, int... I, class... A> struct LikeArguments<Skip, Ints<I...>, A...> {
  template <int At>
  using One = Nth<(At >= 0 && At + Skip < int{sizeof...(A)} ? At + Skip : int{sizeof...(A)}), Like<A>..., Natural>;
  using type = OneOrTuple<One<I>...>;
};

/// F on handles of the types In, to be differentiated in the Chosen positions.
template <class F, class Chosen, class... In> struct Differentiation;

template <class F, int... I, class... In> struct Differentiation<F, Ints<I...>, In...> {
  /// Objections to the arguments, and to F itself.
  static constexpr auto verdict() {
    if constexpr (!valid_positions<I...>(sizeof...(In))) {
      return Verdict<BadPosition<Ints<I...>, In...>>{};
    } else if constexpr (typedef typename FirstOf<FirstInteger<Nth<I, In...>, ArgumentAt<I>>...>::type Integer;
                         !std::is_void_v<Integer>) {
      return Verdict<IntegerArgument<Integer>>{};
    } else if constexpr (!std::is_void_v<TraceObjection<F, In...>>) {
      return trace_verdict<F, In...>();
    } else if constexpr (typedef FirstInteger<typename AuxSplit<typename Traced<F, In...>::Result>::Main, F> Bad;
                         !std::is_void_v<Bad>) {
      return Verdict<IntegerResult<Bad>>{};
    } else {
      return Verdict<>{};
    }
  }
  using Objection = typename decltype(verdict())::type;
};

/// The same, once there is no objection to F.
template <class F, class Chosen, class... In> struct Selection;

template <class F, int... I, class... In> struct Selection<F, Ints<I...>, In...> {
  using P = ProgramOf<F, In...>;
  using Main = typename AuxSplit<typename P::Result>::Main;
  using Value = typename AuxSplit<typename P::Result>::Whole;
  using Derivative = OneOrTuple<Nth<I, In...>...>;
  static constexpr int argument_leaves = leaf_count<In...>, main_leaves = leaf_count<Main>;

  /// The leaves of the chosen arguments, in the order of I.
  static constexpr auto chosen = [] {
    constexpr int counts[] = {leaf_count<In>...};
    std::array<int, leaf_count<Derivative>> leaves{};
    std::size_t next = 0;
    for (const int position : {I...}) {
      int first = 0;
      for (int before = 0; before < position; ++before) first += counts[before];
      for (int leaf = 0; leaf < counts[position]; ++leaf) leaves[next++] = first + leaf;
    }
    return leaves;
  }();

  template <class... L, int... K>
  static auto argument_flags(Types<L...>, Ints<K...>)
      -> Ints<(!is_frozen<L> && std::find(chosen.begin(), chosen.end(), K) != chosen.end())...>;
  template <class... L, int... K>
  static auto output_flags(Types<L...>, Ints<K...>) -> Ints<(!is_frozen<L> && K < main_leaves)...>;

  using ArgumentFlags = decltype(argument_flags(Leaves<In...>{}, Count<argument_leaves>{}));
  using OutputFlags = decltype(output_flags(Leaves<typename P::Result>{}, Count<P::program.output_count>{}));
  template <Mode M> using InMode = Derived<M, P, ArgumentFlags, OutputFlags>;

  template <bool WithValue, class D>
  static constexpr auto result(const Site& site, const Sweep& sweep, const D& derivative) {
    if constexpr (WithValue) {
      return std::tuple<Value, D>{tree_of<Value>(site, sweep.values()), derivative};
    } else {
      return derivative;
    }
  }

  /// The chosen arguments' cotangents. One that is zero by structure becomes zeros only now.
  static constexpr Derivative cotangents(Site& site, const List<Flow>& flows, const List<int>& arguments) {
    List<int> ids;
    for (const int leaf : chosen)
      ids.push(flows[leaf].id >= 0 ? flows[leaf].id : site.trace().zeros_like(arguments[leaf]));
    return tree_of<Derivative>(site, ids);
  }
};

/// The objection, if any, to `Given` as a derivative of the tree `For`.
template <class Name, class... Given, class... For>
constexpr auto seed_verdict(Types<Given...> /*given*/, Types<For...> /*primal*/) {
  if constexpr (sizeof...(Given) != sizeof...(For)) {
    return Verdict<StructureMisfit<Name, Types<Given...>, Types<For...>>>{};
  } else if constexpr (!(forms_can_match<FormOf<For>, FormOf<Given>>() && ...)) {
    return Verdict<ShapeMisfit<Name, Types<FormOf<Given>...>, Types<FormOf<For>...>>>{};
  } else if constexpr (!(widens_to<ElementOf<For>, ElementOf<Given>> && ...)) {
    return Verdict<MixedPrecision<Name, Types<ElementOf<Given>...>, Types<ElementOf<For>...>>>{};
  } else {
    return Verdict<>{};
  }
}
template <class Name, class Given, class For>
using SeedObjection = typename decltype(seed_verdict<Name>(Leaves<Given>{}, Leaves<For>{}))::type;

/// A derivative from outside, for the node `primal`. It is marked, as its zeros may be masks.
template <class Name> constexpr Flow outside_seed(Trace& trace, int given, int primal) {
  require_same_shape<Name>(trace, given, primal);
  return {trace.convert(given, trace.dtype(primal)), true};
}

/// The objection to F, or else `Demands::verdict<S>()`: what one transform asks of the Selection S.
template <class Demands, class F, class Chosen, class... In> constexpr auto derivative_verdict() {
  if constexpr (std::is_void_v<typename Differentiation<F, Chosen, In...>::Objection>) {
    return Demands::template verdict<Selection<F, Chosen, In...>>();
  } else {
    return Differentiation<F, Chosen, In...>::verdict();
  }
}
template <class Demands, class F, class Chosen, class... In>
using DerivativeObjection = typename decltype(derivative_verdict<Demands, F, Chosen, In...>())::type;

/// Demands a rule for each op on the way, in the mode M.
template <Mode M> struct HasRules {
  template <class S> using Objection = typename S::template InMode<M>::template Objection<>;
  template <class S> static constexpr auto verdict() { return Verdict<Objection<S>>{}; }
};

/// Also demands that Seed fits where the sweep starts.
template <Mode M, class Name, class Seed> struct TakesSeed {
  template <class S> static constexpr auto verdict() {
    using Start = std::conditional_t<M == Mode::reverse, typename S::Main, typename S::Derivative>;
    return FirstOf<SeedObjection<Name, Seed, Start>, typename HasRules<M>::template Objection<S>>{};
  }
};

template <bool WithValue, class Derivative>
using ValueAnd = std::conditional_t<WithValue, std::tuple<Natural, Derivative>, Derivative>;

}  // namespace constgrad::detail
