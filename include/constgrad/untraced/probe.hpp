// Which zeros of a kernel's derivative are masked. Only a mask stops a NaN, so the same derivative is taken of the
// kernel times NaN: it is 0 at the masked entries, and NaN at the others.
#pragma once
#include <constgrad/untraced/kernel.hpp>
#include <limits>

namespace constgrad::detail::untraced {

/// Its last input counts the zeros that are in question. If there are none, its derivatives are not run.
template <class K> struct Probe {
  using Plain = typename K::Plain;
  using Inputs = typename Concatenated<typename K::Inputs, Types<Port<Plain, false>>>::type;
  using Outputs = typename K::Outputs;
  using Extends = void;
  static constexpr Carrier carrier = K::carrier;
  static constexpr int dual_levels = K::dual_levels;
  static constexpr int order(int output) { return K::order(output); }

  template <class T> static void run(const auto& in, const auto& out) {
    const auto announce = [&](auto output, const auto& extents) { out.announce(output, extents); };
    const auto set = [&]<int R>(Position<R> output, Index entry, const auto& y) {
      if constexpr (OutputOf<K, R>::varies) {
        out.set(output, entry, T(T(y) * std::numeric_limits<Plain>::quiet_NaN()));
      } else {
        out.set(output, entry, y);
      }
    };
    K::template run<T>(in, Writer{announce, set});
  }
};

/// Of a Probe or a derivative of one: the position of that count among its inputs. Otherwise `absent`.
template <class K> inline constexpr int zero_count_at = absent;
template <class K> inline constexpr int zero_count_at<Probe<K>> = K::Inputs::size;
template <template <class, class, class> class Derivative, class K, class Active, class Asked>
inline constexpr int zero_count_at<Derivative<K, Active, Asked>> = zero_count_at<K>;

}  // namespace constgrad::detail::untraced
