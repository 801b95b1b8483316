// Code that is generic in its scalar, as a function that every transform takes.
#pragma once
#include <constgrad/transforms/bind.hpp>
#include <constgrad/untraced/on_vars.hpp>
#include <constgrad/untraced/rules.hpp>

namespace constgrad {
namespace detail {
namespace untraced {

template <class... P> constexpr bool all_fixed(Types<P...> /*ports*/) { return ((P::size >= 0) && ...); }

/// An extent that the type of a result does not tell costs a run on plain numbers.
template <class K> constexpr List<List<int>> output_extents(Builder& builder, const List<int>& operands) {
  List<int> measured;
  if constexpr (!all_fixed(typename K::Outputs{}))
    measured = record<OutputExtents<K>>(builder, operands, List<List<int>>(OutputExtents<K>::Outputs::size));

  List<List<int>> all;
  int next = 0;
  for_each_of(Count<K::Outputs::size>{}, [&]<int R>(Position<R>) {
    List<int> extents;
    for (const Index fixed : OutputOf<K, R>::fixed_extents) {
      extents.push(fixed >= 0 ? builder.index(fixed) : measured[next]);
      ++next;
    }
    all.push(extents);
  });
  return all;
}

/// F on handles. If F holds data, the last of them is its address.
template <class F> struct Calling : BuiltIn {
  template <class... In> constexpr auto operator()(const In&... in) const {
    constexpr int count = int{sizeof...(In)} - (Stateless<F> ? 0 : 1);
    return [&]<int... K>(Ints<K...>) { return call<Nth<K, In...>...>(in...); }(Count<count>{});
  }

 private:
  template <class... Arguments> static constexpr auto call(const auto&... in) {
    using Diagnostic = typename decltype(Signature<F, Arguments...>::diagnose())::type;
    if constexpr (!std::is_void_v<Diagnostic>) {
      return refuse<Diagnostic>();
    } else {
      using K = UserCall<F, Arguments...>;
      InsertionPoint point(in...);
      List<int> operands = leaf_nodes(point, in...);
      Trace& trace = point.trace();
      for_each_of(Count<K::Inputs::size>{}, [&]<int I>(Position<I>) {
        operands[I] = trace.convert(operands[I], dtype_of<typename InputOf<K, I>::Element>);
      });
      return tree_of<typename K::Result>(point, record<K>(trace, operands, output_extents<K>(trace, operands)));
    }
  }
};

}  // namespace untraced

template <class F> inline constexpr bool ends_untraced<untraced::Calling<F>> = true;
template <class F> inline constexpr bool is_closure<untraced::Closure<F>> = true;

namespace untraced {
template <class F, class... In, int... K>
auto call_without_address(Types<In...>, Ints<K...>) -> UserCall<F, Nth<K, In...>...>;
}  // namespace untraced

template <class F, class... In>
  requires(!Stateless<F>)
struct OnScalarVars<untraced::Calling<F>, In...>
    : untraced::OnVars<decltype(untraced::call_without_address<F>(Types<In...>{}, Count<sizeof...(In) - 1>{}))> {};
template <class F, class... Trees, class... In>
struct OnScalarVars<OnLeaves<untraced::Calling<F>, Trees...>, In...> : OnScalarVars<untraced::Calling<F>, Trees...> {};

}  // namespace detail

/// f as a function that every transform and adapter takes. f is not traced but run, on numbers, duals or Vars, so it
/// may branch, loop, capture data and call any code that is generic in its scalar. It must give the same result for the
/// same arguments.
template <Transformable F> constexpr auto untraced(F f) {
  using Function = detail::Transformed<detail::untraced::Calling<F>>;
  if constexpr (detail::Stateless<F>) {
    return Function{};
  } else {
    return detail::Bound<Function, detail::untraced::Closure<F>>{{{std::move(f)}}};
  }
}

}  // namespace constgrad
