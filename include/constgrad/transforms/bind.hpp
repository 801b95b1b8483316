// Attaching data to a function, and the transforms that change no mathematics.
#pragma once
#include <constgrad/compile/bound.hpp>
#include <constgrad/compile/eager.hpp>
#include <constgrad/compile/kept.hpp>

namespace constgrad {
namespace detail {

struct Bind {
  template <Transformable F, class... Data> constexpr auto operator()(const F& /*f*/, const Data&... data) const {
    return Bound<Compiled<F>, decltype(kept_copy(data))...>{{kept_copy(data)...}};
  }
  template <class G, class... Last, class... Data>
  constexpr auto operator()(const Bound<G, Last...>& f, const Data&... data) const {
    return TupleLike::unpack(f.data, [&](const Last&... last) { return (*this)(G{}, data..., last...); });
  }
};

/// What `with` takes.
template <class T>
concept Option = std::same_as<std::remove_const_t<T>, Passes> || std::same_as<std::remove_const_t<T>, Threads>;

}  // namespace detail

/// f itself, compiled.
template <Transformable F> constexpr auto compile(const F& f) { return detail::transform<std::type_identity_t>(f); }

/// g with options. Transforms of the result keep them.
template <detail::Option auto... Options, Transformable G> constexpr auto with(const G& g) {
  constexpr int threads = (detail::Options{{}, 0} | ... | Options).threads;
  if constexpr (threads < 0 || threads > detail::most_threads)
    detail::refuse<detail::BadThreadCount<detail::Ints<threads>>>();
  return detail::with_options<Options...>(g);
}

/// `bind(g, data...)(args...)` is `g(args..., data...)`. The data is copied, unless it is wrapped in std::cref.
/// It is an object, so that std::bind cannot take the call.
inline constexpr detail::Bind bind;

}  // namespace constgrad
