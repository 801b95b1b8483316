// What every derivative transform shares: choosing the arguments, and the diagnostics for them.
#pragma once
#include <constgrad/autodiff/activity_analysis.hpp>
#include <constgrad/autodiff/sweep.hpp>
#include <constgrad/compile/invocation.hpp>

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
    return Diagnosed<std::conditional_t<is_frozen<T> || IsRefused<T> || is_floating_v<ElementOf<T>>, void,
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
template <class F, class Chosen, class... In> struct ArgumentCheck;

template <class F, int... I, class... In> struct ArgumentCheck<F, Ints<I...>, In...> {
  /// Of the arguments, and of F itself.
  static constexpr auto diagnose() {
    if constexpr (!valid_positions<I...>(sizeof...(In))) {
      return Diagnosed<BadPosition<Ints<I...>, In...>>{};
    } else {
      using Integer = typename FirstOf<FirstInteger<Nth<I, In...>, ArgumentAt<I>>...>::type;
      if constexpr (!std::is_void_v<Integer>) {
        return Diagnosed<IntegerArgument<Integer>>{};
      } else if constexpr (!std::is_void_v<TraceDiagnostic<F, In...>>) {
        return diagnose_trace<F, In...>();
      } else {
        using Bad = FirstInteger<typename AuxSplit<typename Traced<F, In...>::Result>::Main, F>;
        if constexpr (!std::is_void_v<Bad>) {
          return Diagnosed<IntegerResult<Bad>>{};
        } else {
          return Diagnosed<>{};
        }
      }
    }
  }
  using Diagnostic = typename decltype(diagnose())::type;
};

/// The Program that stands for F in its derivatives, and F's Result.
template <class F, class... In> struct SourceOf {
  using type = ProgramOf<F, In...>;
  using Result = typename Traced<F, In...>::Result;
};

/// F on handles of the types In, once its ArgumentCheck has passed.
template <class F, class Chosen, class... In> struct Differentiation;

template <class F, int... I, class... In> struct Differentiation<F, Ints<I...>, In...> {
  using P = typename SourceOf<F, In...>::type;
  using Result = typename SourceOf<F, In...>::Result;
  using Main = typename AuxSplit<Result>::Main;
  using Value = typename AuxSplit<Result>::Whole;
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
  using OutputFlags = decltype(output_flags(Leaves<Result>{}, Count<P::program.output_count>{}));
  template <Mode M> using Analysis = ActivityAnalysis<M, P, ArgumentFlags, OutputFlags>;

  template <bool WithValue, class D>
  static constexpr auto result(const InsertionPoint& point, const Sweep& sweep, const D& derivative) {
    if constexpr (WithValue) {
      return std::tuple<Value, D>{tree_of<Value>(point, sweep.values()), derivative};
    } else {
      return derivative;
    }
  }

  static constexpr List<int> chosen_leaves() {
    List<int> leaves;
    for (const int leaf : chosen) leaves.push(leaf);
    return leaves;
  }
};

/// The diagnostic of `Given` as a derivative of the tree `For`.
template <class Name, class... Given, class... For>
constexpr auto diagnose_seed(Types<Given...> /*given*/, Types<For...> /*primal*/) {
  if constexpr (sizeof...(Given) != sizeof...(For)) {
    return Diagnosed<StructureMisfit<Name, Types<Given...>, Types<For...>>>{};
  } else if constexpr (!(shapes_can_match<StaticShapeOf<For>, StaticShapeOf<Given>>() && ...)) {
    return Diagnosed<ShapeMisfit<Name, Types<StaticShapeOf<Given>...>, Types<StaticShapeOf<For>...>>>{};
  } else if constexpr (!(widens_to<ElementOf<For>, ElementOf<Given>> && ...)) {
    return Diagnosed<MixedPrecision<Name, Types<ElementOf<Given>...>, Types<ElementOf<For>...>>>{};
  } else {
    return Diagnosed<>{};
  }
}
template <class Name, class Given, class For>
using SeedDiagnostic = typename decltype(diagnose_seed<Name>(Leaves<Given>{}, Leaves<For>{}))::type;

/// The diagnostic of F, or else `Demands::diagnose<S>()`: what one transform asks of the Differentiation S.
template <class Demands, class F, class Chosen, class... In> constexpr auto diagnose_derivative() {
  if constexpr (std::is_void_v<typename ArgumentCheck<F, Chosen, In...>::Diagnostic>) {
    return Demands::template diagnose<Differentiation<F, Chosen, In...>>();
  } else {
    return ArgumentCheck<F, Chosen, In...>::diagnose();
  }
}
template <class Demands, class F, class Chosen, class... In>
using DerivativeDiagnostic = typename decltype(diagnose_derivative<Demands, F, Chosen, In...>())::type;

/// Demands a rule for each op on the way, in the mode M.
template <Mode M> struct HasRules {
  template <class S> using Diagnostic = typename S::template Analysis<M>::template Diagnostic<>;
  template <class S> static constexpr auto diagnose() { return Diagnosed<Diagnostic<S>>{}; }
};

/// Also demands that Seed fits where the sweep starts.
template <Mode M, class Name, class Seed> struct TakesSeed {
  template <class S> static constexpr auto diagnose() {
    using Start = std::conditional_t<M == Mode::reverse, typename S::Main, typename S::Derivative>;
    return FirstOf<SeedDiagnostic<Name, Seed, Start>, typename HasRules<M>::template Diagnostic<S>>{};
  }
};

template <bool WithValue, class Derivative>
using ValueAnd = std::conditional_t<WithValue, std::tuple<Natural, Derivative>, Derivative>;

}  // namespace constgrad::detail
