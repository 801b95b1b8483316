// A norm as an elementwise op, which scalarisation makes.
#pragma once
#include <algorithm>
#include <constgrad/ops/norm.hpp>

namespace constgrad {
namespace detail {

/// Norm, on a sum of squares and the real entries that it is the sum for.
struct NormOfEntries : ElementwiseOp {
  static constexpr std::string_view name = "NormOfEntries";
  static constexpr bool steep = false;
  static constexpr bool packed = true;
  template <class T, class... X> CONSTGRAD_INLINE static constexpr T eval(T squares, X... x) {
    if constexpr (is_pack<T>) {
      using Limit = Limits<T>;
      T root = simd::sqrt(squares);
      if (simd::any(squares < Limit::min() / Limit::epsilon() || squares > Limit::max())) [[unlikely]]
        for (int lane = 0; lane < T::width; ++lane) root.set(lane, eval(squares[lane], x[lane]...));
      return root;
    } else {
      return op::Norm::is_reliable(squares) ? simd::sqrt(squares) : rescaled<T>(x...);
    }
  }

 private:
  template <class T, class... X> CONSTGRAD_COLD CONSTGRAD_DEVICE static constexpr T rescaled(X... x) {
    const T largest = std::max({simd::abs(x)...});
    return largest == 0 || !simd::isfinite(largest) ? largest
                                                    : largest * simd::sqrt((... + ((x / largest) * (x / largest))));
  }
};

}  // namespace detail

template <> struct Gradient<detail::NormOfEntries> {
  static constexpr auto partials(auto z, auto /*squares*/, auto... x) {
    return std::tuple{zero, detail::norm_slope(x, z)...};
  }
};

}  // namespace constgrad
