// The determinant of a matrix of order 3 at most, as an elementwise op on its entries, which scalarisation makes.
#pragma once
#include <constgrad/core/simd/math.hpp>
#include <constgrad/ops/linalg/kernels/determinant.hpp>
#include <constgrad/ops/select.hpp>

namespace constgrad::detail {

/// Attribute: whether it gives the logarithm. Operands: the entries, in row-major order.
/// It expands along the first row. Where the terms cancel, overflow or underflow, it factors the matrix instead.
struct SmallDeterminant : ElementwiseOp {
  static constexpr std::string_view name = "SmallDeterminant";
  static constexpr bool attributed = true, packed = true;

  template <Index Log, class T, class... X> CONSTGRAD_INLINE static T eval(Attributes<Log> /*log*/, T first, X... x) {
    const Expansion<T> expansion = expand(first, x...);
    const auto is_accurate = simd::abs(expansion.value) * T(most_cancellation) > expansion.size;
    T result = expansion.value;
    if constexpr (Log != 0) result = simd::log(result);
    if (simd::all(is_accurate)) [[likely]]
      return result;
    if constexpr (is_pack<T>) {
      for (int lane = 0; lane < T::width; ++lane)
        if (!is_accurate[lane]) result.set(lane, factored<Log>(first[lane], x[lane]...));
      return result;
    } else {
      return factored<Log>(first, x...);
    }
  }

 private:
  /// The expansion may lose five bits.
  static constexpr int most_cancellation = 32;

  /// The rounding error of `value` is a few epsilon times `size`.
  template <class T> struct Expansion {
    T value, size;
  };

  /// A product that underflows is off by epsilon times this.
  template <class T> CONSTGRAD_INLINE static T underflow() { return T(Limits<T>::min()); }

  template <class T> CONSTGRAD_INLINE static Expansion<T> expand(T a) { return {a, underflow<T>()}; }

  template <class T> CONSTGRAD_INLINE static Expansion<T> expand(T a, T b, T c, T d) {
    return {a * d - b * c, simd::abs(a * d) + simd::abs(b * c) + underflow<T>()};
  }

  template <class T> CONSTGRAD_INLINE static Expansion<T> expand(T a, T b, T c, T d, T e, T f, T g, T h, T i) {
    const Expansion<T> first = expand(e, f, h, i), second = expand(f, d, i, g), third = expand(d, e, g, h);
    return {a * first.value + b * second.value + c * third.value,
            simd::abs(a) * first.size + simd::abs(b) * second.size + simd::abs(c) * third.size + underflow<T>()};
  }

  template <Index Log, class T, class... X> CONSTGRAD_COLD CONSTGRAD_DEVICE static T factored(T first, X... x) {
    constexpr Index order = sizeof...(X) == 0 ? 1 : sizeof...(X) == 3 ? 2 : 3;
    T entries[] = {first, x...};
    int exchanges[order]{};
    const linalg::Panel<T, order, order> lu{entries, order, order, order, 1};
    const linalg::Panel<int, order, 1> swaps{exchanges, order, 1, 1, 0};
    linalg::lu_unblocked(lu, swaps);
    const auto product = linalg::determinant(lu, swaps);
    return Log != 0 ? product.log() : product.value();
  }
};

}  // namespace constgrad::detail
