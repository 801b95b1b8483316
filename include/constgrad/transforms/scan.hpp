// Loops whose length is known at run time.
#pragma once
#include <constgrad/autodiff/differentiation.hpp>
#include <constgrad/control/checkpoints.hpp>
#include <constgrad/transforms/bind.hpp>
#include <constgrad/transforms/closures.hpp>

namespace constgrad {

/// `scan<Direction::backward>` visits the last entry first. Its outputs keep the order of the entries.
enum class Direction { forward, backward };

/// What reverse mode keeps of a loop: every state, or about twice the square root of their number.
enum class Memory { every_step, checkpoints };

namespace detail {

/// The handle for one slice along axis 0. A row of an Eigen matrix arrives as a column.
struct ToSlice {
  static constexpr bool plain = false;
  template <class T, Kind To, Kind K, Index First, Index... E>
  static auto of(StaticShape<K, First, E...>) -> WithItems<
      Expr<T, StaticShape<sizeof...(E) == 0 ? Kind::scalar : (sizeof...(E) > 2 ? Kind::tensor : To), E...>>, To>;
  template <class T, Kind> static auto of(ScalarShape) -> Expr<T, ScalarShape>;
  template <class H> using Of = decltype(of<ElementOf<H>, entry_kind_of<H>>(StaticShapeOf<H>{}));
};

/// The handle for Length of them. Scalars stack into the kind K, and columns into the rows of a matrix.
template <Index Length, Kind K> struct ToStack {
  static constexpr bool plain = false;
  template <class T, Kind From, Index... E> static auto of(StaticShape<From, E...>) {
    constexpr Kind kind = sizeof...(E) == 0 ? K : sizeof...(E) > 1 ? Kind::tensor : From;
    constexpr Index length = Length >= 0 ? Length : kind == Kind::tensor ? any : dyn;
    return std::type_identity<decltype(handle_at<T>(std::declval<InsertionPoint&>(), 0,
                                                    StaticShape<kind, length, E...>{}))>{};
  }
  template <class H>
  using Of = WithItems<typename decltype(of<ElementOf<H>>(StaticShapeOf<H>{}))::type, entry_kind_of<H>>;
};

/// Requires that the leaves of `xs` agree along axis 0, and returns that extent.
template <class Name> constexpr int common_length(Trace& trace, const List<int>& xs) {
  for (const int x : xs) trace.require_same_extent<Name>(xs[0], x, 0);
  return trace.extent(xs[0], 0);
}

/// What a tree of sequences says of their length and kind.
template <class... X> struct Sequences {
  static constexpr Index length = std::max({dyn, StaticShapeOf<X>::extents[0]...});
  static constexpr bool valid = sizeof...(X) > 0 && ((rank_of<X> > 0 && (StaticShapeOf<X>::extents[0] < 0 ||
                                                                         StaticShapeOf<X>::extents[0] == length)) &&
                                                     ...);
  using Stack = ToStack<length, result_kind<X...>()>;
};
template <class... X> Sequences<X...> sequences_of(Types<X...>);

struct ScanName {
  static constexpr std::string_view name = "scan";
};
struct RepeatName {
  static constexpr std::string_view name = "repeat";
};

template <class T> inline constexpr bool is_pair_like = false;
template <class A, class B> inline constexpr bool is_pair_like<std::tuple<A, B>> = true;
template <class A, class B> inline constexpr bool is_pair_like<std::pair<A, B>> = true;

/// A returned std::array of scalars became a column. Where the State has such an array, it is one again.
template <class State, class Next> constexpr auto with_arrays_of(const Next& next) {
  if constexpr (is_scalar_array<State> && Handle<Next>) {
    return constgrad::unpack(next);
  } else if constexpr (EqualBranches<State, Next>) {
    return map_children_beside<State>(
        next, []<class S>(const auto& child, std::type_identity<S>) { return with_arrays_of<S>(child); });
  } else {
    return next;
  }
}

/// Step, with its new state in the type of the old one.
template <class Step, bool HasOutputs> struct SameState : BuiltIn {
  template <class State, class... In> constexpr auto operator()(const State& state, const In&... in) const {
    const auto next = call_traced<Step>(state, in...);
    if constexpr (HasOutputs) {
      return std::tuple{assigned_tree<State>(with_arrays_of<State>(std::get<0>(next))), std::get<1>(next)};
    } else {
      return assigned_tree<State>(with_arrays_of<State>(next));
    }
  }
};

/// A state that starts as a plain number takes the dtype that a step gives it.
template <class Step, bool HasOutputs, int Tries, class State, class... In> constexpr auto settle_state() {
  if constexpr (!std::is_void_v<TraceDiagnostic<Step, State, In...>>) {
    return Types<TraceDiagnostic<Step, State, In...>, State>{};
  } else {
    using Result = typename Traced<Step, State, In...>::Result;
    if constexpr (HasOutputs && !is_pair_like<Result>) {
      return Types<StructureMisfit<ScanName, Result>, State>{};
    } else {
      using Returned = std::tuple_element_t<0, std::conditional_t<HasOutputs, Result, std::tuple<Result>>>;
      using Next = decltype(with_arrays_of<State>(std::declval<Returned>()));
      using Wider = typename Widest<State, Next, false>::type;
      if constexpr (Tries > 0 && !std::is_same_v<Wider, State>) {
        return settle_state<Step, HasOutputs, Tries - 1, Wider, In...>();
      } else {
        return Types<SeedDiagnostic<Step, Next, State>, State>{};
      }
    }
  }
}

template <class Step, bool HasOutputs, class... In> struct Settled {
  template <class O, class S> static auto parts(Types<O, S>) -> std::tuple<Diagnosed<O>, S>;
  using Both = decltype(parts(settle_state<Step, HasOutputs, 4, In...>()));
  using Diagnostic = typename std::tuple_element_t<0, Both>::type;
  using State = std::tuple_element_t<1, Both>;
};

/// How many steps lie between two checkpoints.
constexpr auto block_size(const auto& count) { return cast<Index>(constgrad::sqrt(count)) + 1; }

template <class Step, bool Backward, Memory M> struct Scanning : BuiltIn {
  template <class... A> using Hint = std::tuple<Natural, Natural>;
  template <class... Other> using Of = Scanning<Other..., Backward, M>;
  template <class First, class Xs, class... A, class X = typename MapTree<ToSlice, Xs>::type>
  static auto body_arguments(First, Xs, A...) -> Types<typename Settled<Step, true, First, X, A...>::State, X, A...>;

  template <class First, class Xs, class... A>
  constexpr auto operator()(const First& first, const Xs& xs, const A&... arguments) const {
    using Along = decltype(sequences_of(Leaves<Xs>{}));
    using X = typename MapTree<ToSlice, Xs>::type;
    if constexpr (!Along::valid) {
      return refuse<ShapeMisfit<ScanName, Xs>>();
    } else {
      using S = Settled<Step, true, First, X, A...>;
      if constexpr (!std::is_void_v<typename S::Diagnostic>) {
        return refuse<typename S::Diagnostic>();
      } else {
        using State = typename S::State;
        using P = ProgramOf<SameState<Step, true>, State, X, A...>;
        const State state = assigned_tree<State>(first);
        InsertionPoint point(state, xs, arguments...);
        const int count = common_length<ScanName>(point.trace(), leaf_nodes(point, xs));
        const List<int> operands = leaf_nodes(point, state, xs, arguments...);
        List<int> results;
        if constexpr (M == Memory::checkpoints && leaf_count<State> > 0) {
          const int size = node_at<Index>(point, block_size(Integer<Step>(point.ref(count))));
          results = CheckpointedScan<BodyOf<P>, leaf_count<State>, leaf_count<Xs>, Backward>::record(
              point.trace(), count, size, operands);
        } else {
          results = record_scan<BodyOf<P>, leaf_count<State>, leaf_count<Xs>, Backward>(point.trace(), count, operands);
        }
        using Stacks = typename MapTree<typename Along::Stack, std::tuple_element_t<1, typename P::Result>>::type;
        return converted_tree<std::tuple<State, Stacks>>(point, results);
      }
    }
  }
};

template <class Step, Memory M> struct Repeating;

/// Up to `size` of the steps that are left. Reverse mode keeps the states between blocks, and those of one block.
template <class Step> struct RepeatBlock : BuiltIn {
  constexpr auto operator()(const auto& both, const auto& size, const auto&... arguments) const {
    const auto& [left, state] = both;
    return std::tuple{left - size,
                      Repeating<Step, Memory::every_step>{}(constgrad::min(left, size), state, arguments...)};
  }
};

template <class Step, Memory M> struct Repeating : BuiltIn {
  template <class... Other> using Of = Repeating<Other..., M>;
  template <class N, class First, class... A>
  static auto body_arguments(N, First, A...) -> Types<typename Settled<Step, false, First, A...>::State, A...>;

  static constexpr std::string_view name = RepeatName::name;
  static constexpr Shape shape(const Shape& n) { return {nonnegative(n.value())}; }
  static constexpr auto checked(const auto& n) { return traced_extent<0>(derive_shape<Repeating>(n)); }

  template <class N, class First, class... A>
  constexpr auto operator()(const N& n, const First& first, const A&... arguments) const {
    using S = Settled<Step, false, First, A...>;
    if constexpr (!std::is_void_v<typename S::Diagnostic>) {
      return refuse<typename S::Diagnostic>();
    } else if constexpr (IsRefused<decltype(checked(n))>) {
      return checked(n);
    } else if constexpr (M == Memory::checkpoints) {
      const auto count = checked(n);
      const auto size = block_size(count);
      const auto start = std::tuple{count, assigned_tree<typename S::State>(first)};
      return std::get<1>(
          Repeating<RepeatBlock<Step>, Memory::every_step>{}((count + size - 1) / size, start, size, arguments...));
    } else {
      using State = typename S::State;
      const auto count = checked(n);
      const State state = assigned_tree<State>(first);
      InsertionPoint point(count, state, arguments...);
      const int steps = node_at<Index>(point, count);
      return converted_tree<State>(
          point, record_scan<BodyOf<ProgramOf<SameState<Step, false>, State, A...>>, leaf_count<State>, 0, false>(
                     point.trace(), steps, leaf_nodes(point, state, arguments...)));
    }
  }
};

}  // namespace detail

/// `{state, y} = step(state, x, args...)` for each x along axis 0 of `xs`. Returns `{state, ys}`.
template <Direction D = Direction::forward, Memory M = Memory::every_step, Transformable Step, class State, class Xs,
          class... Args>
[[nodiscard]] constexpr auto scan(const Step& step, const State& state, const Xs& xs, const Args&... args) {
  return detail::call_with_bodies<detail::Scanning<void, D == Direction::backward, M>>(std::tie(step), state, xs,
                                                                                       args...);
}
template <Memory M, Transformable Step, class State, class Xs, class... Args>
[[nodiscard]] constexpr auto scan(const Step& step, const State& state, const Xs& xs, const Args&... args) {
  return constgrad::scan<Direction::forward, M>(step, state, xs, args...);
}

/// `state = step(state, args...)`, n times.
template <Memory M = Memory::every_step, Value N, Transformable Step, class State, class... Args>
[[nodiscard]] constexpr auto repeat(const N& n, const Step& step, const State& state, const Args&... args) {
  return detail::call_with_bodies<detail::Repeating<void, M>>(std::tie(step), n, state, args...);
}

}  // namespace constgrad
