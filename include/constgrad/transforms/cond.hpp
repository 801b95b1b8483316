// A branch that runs only one of its two functions.
#pragma once
#include <constgrad/autodiff/differentiation.hpp>
#include <constgrad/control/cond_rules.hpp>
#include <constgrad/transforms/bind.hpp>
#include <constgrad/transforms/closures.hpp>

namespace constgrad {
namespace detail {

template <class F, class Result> struct ResultAs : BuiltIn {
  constexpr auto operator()(const auto&... in) const { return assigned_tree<Result>(call_traced<F>(in...)); }
};

struct CondName {
  static constexpr std::string_view name = "cond";
};

template <class F, class G> struct Branching : BuiltIn {
  template <class... Other> using Of = Branching<Other...>;
  template <class P, class... A> static auto body_arguments(P, A...) -> Types<A...>;

  template <class P, class... A> constexpr auto operator()(const P& predicate, const A&... arguments) const {
    using Diagnostic = typename FirstOf<TraceDiagnostic<F, A...>, TraceDiagnostic<G, A...>>::type;
    if constexpr (!std::is_void_v<Diagnostic>) {
      return refuse<Diagnostic>();
    } else if constexpr (rank_of<P> != 0) {
      return refuse<ShapeMisfit<CondName, StaticShapeOf<P>>>();
    } else if constexpr (!std::is_same_v<ElementOf<P>, bool>) {
      return (*this)(predicate != 0, arguments...);
    } else {
      using Other = typename Traced<G, A...>::Result;
      using Result = typename Widest<typename Traced<F, A...>::Result, Other, true>::type;
      if constexpr (!std::is_void_v<SeedDiagnostic<CondName, Other, Result>>) {
        return refuse<SeedDiagnostic<CondName, Other, Result>>();
      } else {
        InsertionPoint point(predicate, arguments...);
        const int chosen = node_at<bool>(point, predicate);
        return converted_tree<Result>(
            point,
            record_cond<BodyOf<ProgramOf<ResultAs<F, Result>, A...>>, BodyOf<ProgramOf<ResultAs<G, Result>, A...>>>(
                point.trace(), chosen, leaf_nodes(point, arguments...)));
      }
    }
  }
};

}  // namespace detail

/// `f(args...)` if `predicate` holds, and otherwise `g(args...)`. The other one does not run.
template <Value P, Transformable F, Transformable G, class... Args>
[[nodiscard]] constexpr auto cond(const P& predicate, const F& f, const G& g, const Args&... args) {
  return detail::call_with_bodies<detail::Branching<void, void>>(std::tie(f, g), predicate, args...);
}

}  // namespace constgrad
