// A loop with an index, and a loop that runs until a test fails.
#pragma once
#include <constgrad/control/while_op.hpp>
#include <constgrad/transforms/scan.hpp>

namespace constgrad {
namespace detail {

/// Step, with its index as part of the state.
template <class Step> struct Counting : BuiltIn {
  constexpr auto operator()(const auto& both, const auto&... arguments) const {
    const auto& [index, state] = both;
    return std::make_tuple(index + 1, SameState<Step, false>{}(state, index, arguments...));
  }
};

template <class Step, Memory M> struct Indexed : BuiltIn {
  template <class... Other> using Of = Indexed<Other..., M>;
  template <class N, class First, class... A, class I = Integer<First>>
  static auto body_arguments(N, First, A...) -> Types<typename Settled<Step, false, First, I, A...>::State, I, A...>;

  template <class First, class... A>
  constexpr auto operator()(const auto& n, const First& first, const A&... arguments) const {
    using S = Settled<Step, false, First, Integer<Step>, A...>;
    if constexpr (!std::is_void_v<typename S::Diagnostic>) {
      return refuse<typename S::Diagnostic>();
    } else {
      const auto last = Repeating<Counting<Step>, M>{}(
          n, std::make_tuple(Integer<Step>(0), assigned_tree<typename S::State>(first)), arguments...);
      if constexpr (IsRefused<decltype(last)>) {
        return last;
      } else {
        return std::get<1>(last);
      }
    }
  }
};

struct WhileName {
  static constexpr std::string_view name = "while_loop";
};

/// As in C++, a number holds unless it is zero.
template <class Test> struct AsCondition : BuiltIn {
  constexpr auto operator()(const auto&... in) const { return cast<bool>(call_traced<Test>(in...)); }
};

template <class Test, class Step> struct Iterating : BuiltIn {
  template <class... Other> using Of = Iterating<Other...>;
  template <class First, class... A>
  static auto body_arguments(First, A...) -> Types<typename Settled<Step, false, First, A...>::State, A...>;

  template <class First, class... A> constexpr auto operator()(const First& first, const A&... arguments) const {
    using S = Settled<Step, false, First, A...>;
    using State = typename S::State;
    using Diagnostic = typename decltype(diagnose<typename S::Diagnostic, State, A...>())::type;
    if constexpr (!std::is_void_v<Diagnostic>) {
      return refuse<Diagnostic>();
    } else {
      using Condition = BodyOf<ProgramOf<AsCondition<Test>, State, A...>>;
      using Body = BodyOf<ProgramOf<SameState<Step, false>, State, A...>>;
      const State state = assigned_tree<State>(first);
      InsertionPoint point(state, arguments...);
      return converted_tree<State>(
          point, record_while<Condition, Body>(point.trace(), leaf_nodes(point, state, arguments...)));
    }
  }

 private:
  template <class OfStep, class... In> static constexpr auto diagnose() {
    if constexpr (!std::is_void_v<OfStep>) {
      return Diagnosed<OfStep>{};
    } else if constexpr (!std::is_void_v<TraceDiagnostic<Test, In...>>) {
      return diagnose_trace<Test, In...>();
    } else {
      using Result = typename Traced<Test, In...>::Result;
      if constexpr (Handle<Result>) {
        return Diagnosed<
            std::conditional_t<rank_of<Result> == 0, void, ShapeMisfit<WhileName, StaticShapeOf<Result>>>>{};
      } else {
        return Diagnosed<StructureMisfit<WhileName, Result>>{};
      }
    }
  }
};

}  // namespace detail

/// `state = step(state, i, args...)` for i from 0 to n - 1.
template <Memory M = Memory::every_step, Value N, Transformable Step, class State, class... Args>
[[nodiscard]] constexpr auto for_loop(const N& n, const Step& step, const State& state, const Args&... args) {
  return detail::call_with_bodies<detail::Indexed<void, M>>(std::tie(step), n, state, args...);
}

/// `state = step(state, args...)` for as long as `test(state, args...)` holds.
template <Transformable Test, Transformable Step, class State, class... Args>
[[nodiscard]] constexpr auto while_loop(const Test& test, const Step& step, const State& state, const Args&... args) {
  return detail::call_with_bodies<detail::Iterating<void, void>>(std::tie(test, step), state, args...);
}

}  // namespace constgrad
