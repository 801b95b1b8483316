// A dual as an active scalar, which is what the replacements for Eigen's algorithms work on.
#pragma once
#include <constgrad/dual/operators.hpp>
#include <constgrad/eigen/active.hpp>
#include <numeric>

namespace constgrad::detail {

template <class T, int N>
  requires std::floating_point<PlainUnder<T>>
struct active::Traits<Dual<T, N>> {
  using S = Dual<T, N>;
  using Plain = PlainUnder<T>;
  static constexpr int depth = dual_depth<S>;

  CONSTGRAD_HOST_INLINE static Plain value(const S& x) { return duals::plain_value(x); }
  CONSTGRAD_HOST_INLINE static Plain peek(const S& x) { return value(x); }

  CONSTGRAD_HOST_INLINE static bool is_speculating() { return duals::is_speculating(); }
  static bool is_same(const S& x, const S& y) { return duals::vanishes(x - y); }
  static S apex(std::span<const S> sources) {
    return std::accumulate(sources.begin(), sources.end(), S(0), [](const S& x, const S& y) { return hypot(x, y); });
  }
  static S relu(const S& x) { return constgrad::relu(x); }

  static bool is_constant(const S& x) {
    if constexpr (nested)
      if (!Traits<T>::is_constant(x.a)) return false;
    return std::all_of(x.v.begin(), x.v.end(), [](const T& tangent) { return duals::vanishes(tangent); });
  }

  /// Only the directions in which a source moves are NaN.
  CONSTGRAD_COLD static S undefined(std::span<const S> sources) {
    S zero(undefined_in(sources, [](const S& x) { return x.a; }));
    for (int k = 0; k < N; ++k) {
      if (std::all_of(sources.begin(), sources.end(), [k](const S& x) { return x.v.is_masked(k); })) continue;
      const T inner = undefined_in(sources, [k](const S& x) { return x.v[k]; });
      zero.v.set_unmasked(k, inner + zero.a + std::numeric_limits<Plain>::quiet_NaN());
    }
    return zero;
  }

  static DynamicVector<S> varied(const std::shared_ptr<const LinearMap<Plain>>& map, const DynamicVector<S>& x) {
    DynamicVector<S> result(x.size());
    if constexpr (nested)
      result = Traits<T>::varied(map, x.unaryExpr([](const S& entry) { return entry.a; })).template cast<S>();
    for (int k = 0; k < N; ++k) {
      if (std::all_of(x.begin(), x.end(), [k](const S& entry) { return entry.v.is_masked(k); })) continue;
      const DynamicVector<T> image = mapped(map, x.unaryExpr([k](const S& entry) { return entry.v[k]; }));
      for (Index i = 0; i < x.size(); ++i) result(i).v.set_unmasked(k, image(i));
    }
    return result;
  }

 private:
  static constexpr bool nested = IsDual<T>;

  /// The same one level down, for one part of each source.
  template <class Part> static T undefined_in(std::span<const S> sources, const Part& part) {
    if constexpr (nested) {
      DynamicVector<T> parts(std::ssize(sources));
      std::transform(sources.begin(), sources.end(), parts.begin(), part);
      return Traits<T>::undefined({parts.data(), sources.size()});
    } else {
      return 0;
    }
  }

  static DynamicVector<T> mapped(const std::shared_ptr<const LinearMap<Plain>>& map, const DynamicVector<T>& x) {
    if constexpr (nested) {
      return active::constants<T>((*map)(active::values_of(x), false)) + Traits<T>::varied(map, x);
    } else {
      return (*map)(x, false);
    }
  }
};

}  // namespace constgrad::detail
