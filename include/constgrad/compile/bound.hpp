// A function with data attached, and how a transform or an option passes over that data.
#pragma once
#include <constgrad/compile/callable.hpp>
#include <functional>

namespace constgrad::detail {

template <class T> constexpr const T& bound_value(const T& data) { return data; }
template <class T> constexpr const T& bound_value(const std::reference_wrapper<T>& data) { return data.get(); }

/// G, with its last arguments given.
template <class G, class... Data> struct Bound {
  template <class... A> constexpr auto operator()(const A&... arguments) const {
    return TupleLike::unpack(data, [&](const auto&... last) { return G{}(arguments..., bound_value(last)...); });
  }

  template <class Out, class... A> constexpr auto into(Workspace& workspace, Out&& out, const A&... arguments) const {
    TupleLike::unpack(data, [&](const auto&... last) { G{}.into(workspace, out, arguments..., bound_value(last)...); });
  }

  template <NotWorkspace Out, class... A> constexpr auto into(Out&& out, const A&... arguments) const {
    Workspace workspace;
    into(workspace, out, arguments...);
  }

  std::tuple<Data...> data;
};

/// The function whose Fn is `Make<F's Fn>`. Data that is bound to F stays bound.
template <template <class> class Make, class F> constexpr auto transform(const F& /*f*/) {
  return Transformed<Make<typename Compiled<F>::Fn>, Compiled<F>::options>{};
}
template <template <class> class Make, class G, class... Data> constexpr auto transform(const Bound<G, Data...>& f) {
  return Bound<decltype(transform<Make>(G{})), Data...>{f.data};
}

template <auto... Given, class F> constexpr auto with_options(const F& /*f*/) {
  return Transformed<typename Compiled<F>::Fn, (Compiled<F>::options | ... | Given)>{};
}
template <auto... Given, class G, class... Data> constexpr auto with_options(const Bound<G, Data...>& f) {
  return Bound<decltype(with_options<Given...>(G{})), Data...>{f.data};
}

}  // namespace constgrad::detail
