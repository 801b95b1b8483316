// The scaled complementary error function, erfcx(x) = exp(x^2) erfc(x).
//
// Its derivative 2 x erfcx(x) - 2 / sqrt(pi) cancels for large x. So the op is a family: E_n is exp(x^2) times the n-th
// repeated integral of erfc (DLMF 7.18), and E_n' = -2 (n + 1) E_(n + 1).
#pragma once
#include <constgrad/stats/entrywise.hpp>

namespace constgrad {
namespace detail {

template <Real T> using Entry = typename EntryOf<T>::type;

/// c0 + c1 x + c2 x^2 + ..., of a pack or a scalar.
template <Real T, class... Rest> CONSTGRAD_INLINE T horner(T x, double c0, Rest... rest) {
  if constexpr (is_pack<T>) {
    return simd::polynomial(x, c0, rest...);
  } else if constexpr (sizeof...(rest) == 0) {
    return static_cast<T>(c0);
  } else {
    return static_cast<T>(c0) + x * horner(x, rest...);
  }
}

/// exp(scale x^2), for a scale that is a power of two. Rounding x^2 would cost x^2 ulp, so its error is put back.
template <Real T> CONSTGRAD_INLINE T exp_of_square(T x, Entry<T> scale) {
  constexpr Entry<T> saturated = 256;
  x = simd::min(simd::abs(x), T(saturated));
  T high = x * x, low = 0;
  if constexpr (is_pack<T>) {
    const auto square = simd::exact_product(x, x);
    high = square.high;
    low = square.low;
  } else {
    low = std::fma(x, x, -high);
  }
  return simd::exp(T(scale * high)) * (1 + scale * low);
}

/// E_0 or E_1 for x >= 0. With its decay divided out, each is a polynomial in (x - 4) / (x + 4), which maps the half
/// line onto [-1, 1] (Shepherd and Laframboise, 1981).
template <int N, Real T> CONSTGRAD_INLINE T erfcx_right(T x) {
  const T q = 1 - 8 / (x + 4);
  if constexpr (N == 0 && sizeof(Entry<T>) == 4) {
    return horner(q, 0.616497559, -0.0698105422, 0.00768984183, 0.034048066, -0.0505199754, 0.0468702219, -0.0331616298,
                  0.0185699584, -0.00811113728, 0.00254140458, -0.000358169736, -0.000124316149, 5.83039983e-05) /
           (x + Entry<T>(0.5));
  } else if constexpr (N == 0) {
    return horner(q, 0.6164975593127763, -0.06981055842028114, 0.007689826051309987, 0.034048527127334194,
                  -0.050519533018159056, 0.04686641749955632, -0.03316518290593029, 0.018583757763169003,
                  -0.008098867031467385, 0.002515985034551128, -0.0003788866217971288, -9.96285762363259e-05,
                  7.531071304325973e-05, -1.2198865571511646e-05, -5.610567832982953e-06, 2.85328914962037e-06,
                  1.4586712786544866e-07, -4.1053239666486683e-07, 3.885971620543456e-08, 5.3159087969090743e-08,
                  -1.0362901244090981e-08, -6.169365701899222e-09, 1.6161986722541016e-09, 4.6488126318548296e-10,
                  -1.382060116867289e-10) /
           (x + Entry<T>(0.5));
  } else if constexpr (sizeof(Entry<T>) == 4) {
    return horner(q, 0.404793823, -0.197746406, 0.095485842, -0.003129197, -0.0470145305, 0.0530386653, -0.0341088277,
                  0.012196952, 0.000805505007, -0.00446786675, 0.00325481834, -0.00105217381, -7.443933e-05,
                  0.000112631181) /
           (x + 1) / (x + 1);
  } else {
    return horner(q, 0.40479382618776816, -0.19774640519425596, 0.09548549725274263, -0.0031292786038435183,
                  -0.047008955129795915, 0.05303996761246213, -0.034142994626877504, 0.012189180607925013,
                  0.0009068039072723798, -0.004445894382342391, 0.0030960887955720734, -0.001083693042177622,
                  5.745847024382035e-05, 0.0001342323091938777, -5.378659815428572e-05, -4.587352486714604e-06,
                  9.391797388261733e-06, -1.2354532090872614e-06, -1.2905979830047613e-06, 3.8291420782709447e-07,
                  1.6606897410042503e-07, -7.55921093485419e-08, -1.9321529606739935e-08, 1.1244462317920545e-08,
                  1.45519608139265e-09, -9.547655995299942e-10) /
           (x + 1) / (x + 1);
  }
}

}  // namespace detail

namespace op {

/// Attribute: n.
struct Erfcx : detail::RealOp {
  static constexpr std::string_view name = "Erfcx";
  static constexpr bool attributed = true;

  template <Index N, detail::Real T> CONSTGRAD_INLINE static T eval(Attributes<N> order, T x) {
    namespace simd = detail::simd;
    if constexpr (N < 2) {
      const T right = detail::erfcx_right<N>(simd::abs(x));
      if (!simd::any(x < T(0))) return right;
      const T growth = 2 * detail::exp_of_square(x, 1);
      return simd::select(x < T(0), T(N == 0 ? growth - right : right - x * growth), right);
    } else if constexpr (std::floating_point<T>) {
      return higher(N, x);
    } else {
      for (int lane = 0; lane < T::width; ++lane) x.set(lane, eval(order, x[lane]));
      return x;
    }
  }

 private:
  /// 2 n E_n = E_(n - 2) - 2 x E_(n - 1). That cancels for large x, where it runs backward on the ratios instead.
  template <std::floating_point T> CONSTGRAD_DEVICE static T higher(Index order, T x) {
    T value = eval(Attributes<1>{}, x);
    if (x < 1) {
      T before = eval(Attributes<0>{}, x);
      for (Index n = 2; n <= order; ++n)
        before = std::exchange(value, (before - 2 * x * value) / static_cast<T>(2 * n));
      return value;
    }
    T ratio = 0;
    for (Index n = order + (x < 3 ? 300 : 60); n >= 2; --n) {
      ratio = 1 / (2 * x + static_cast<T>(2 * n + 2) * ratio);
      if (n <= order) value *= ratio;
    }
    return value;
  }
};

}  // namespace op

/// exp(x^2) erfc(x).
inline constexpr Op<op::Erfcx, 0> erfcx;

template <> struct Gradient<op::Erfcx> {
  template <Index N> static constexpr auto partials(Attributes<N> /*order*/, auto /*z*/, auto x) {
    return -2 * (N + 1) * detail::traced<op::Erfcx, N + 1>(x);
  }
};

}  // namespace constgrad
