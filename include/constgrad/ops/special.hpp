// The error and gamma functions.
#pragma once
#include <constgrad/ops/scalar_op.hpp>
#include <numbers>

namespace constgrad {

CONSTGRAD_STD_FUNCTION(Erfc, erfc, Real);
CONSTGRAD_STD_FUNCTION(Tgamma, tgamma, Real);

namespace detail {

template <class O, class T, int W, class... X>
[[gnu::noinline]] simd::Pack<T, W> by_lanes(simd::Pack<T, W> z, simd::Mask<T, W> chosen, X... x) {
  for (int lane = 0; lane < W; ++lane)
    if (chosen[lane]) z.set(lane, O::eval(x[lane]...));
  return z;
}

/// The pack z, with the scalar kernel of the op O in the lanes that the vector code does not serve.
template <class O, class T, int W, class... X>
CONSTGRAD_INLINE simd::Pack<T, W> mended(simd::Pack<T, W> z, simd::Mask<T, W> unserved, X... x) {
  if (simd::any(unserved)) [[unlikely]] {
    CONSTGRAD_ON_HOST(return by_lanes<O>(z, unserved, x...));
  }
  return z;
}

}  // namespace detail

namespace op {

struct Erf : detail::AnalyticOp {
  static constexpr std::string_view name = "Erf";
  static constexpr bool steep = false;
  static constexpr bool floating = true;
  template <detail::Real T> CONSTGRAD_INLINE static T eval(T x) { return detail::simd::erf(x); }
};

struct Lgamma : ElementwiseOp {
  static constexpr std::string_view name = "Lgamma";
  static constexpr bool floating = true, packed = true;

  template <class T, int W> CONSTGRAD_INLINE static detail::simd::Pack<T, W> eval(detail::simd::Pack<T, W> x) {
    return detail::mended<Lgamma>(detail::simd::lgamma(x), x < 0, x);
  }

  template <std::floating_point T> CONSTGRAD_DEVICE static T eval(T x) {
#if defined(__GLIBC__) && !defined(__CUDA_ARCH__)  // std::lgamma writes the global signgam, on which threads would race
    int sign = 0;
    if constexpr (std::is_same_v<T, long double>) {
      return ::lgammal_r(x, &sign);
    } else {
      return static_cast<T>(::lgamma_r(x, &sign));
    }
#else
    return std::lgamma(x);
#endif
  }
};

/// psi(n, x), the n-th derivative of digamma. NaN unless n is a whole number from 0 to 170.
struct Polygamma : ElementwiseOp {
  static constexpr std::string_view name = "Polygamma";
  static constexpr bool floating = true, packed = true;

  template <class T, int W>
  CONSTGRAD_INLINE static detail::simd::Pack<T, W> eval(detail::simd::Pack<T, W> order, detail::simd::Pack<T, W> x) {
    namespace simd = detail::simd;
    simd::Pack<T, W> z = 0;
    if (simd::any(order == 0)) z = simd::digamma(x);
    if (simd::any(order == 1)) z = simd::select(order == 1, simd::trigamma(x), z);
    return detail::mended<Polygamma>(z, x < 0 || (order != 0 && order != 1), order, x);
  }

  // A wider type absorbs the cancellation near the roots.
  template <std::floating_point T> CONSTGRAD_DEVICE static T eval(T order, T x) {
    if (!(order >= 0 && order <= 170) || order != std::floor(order)) return std::numeric_limits<T>::quiet_NaN();
    const int n = static_cast<int>(order);
    constexpr int digits = std::numeric_limits<T>::digits;  // a long double has 113 on 64-bit Arm
    const int large = digits > 64 ? 100 + 10 * n : (digits > 53 ? 20 : 10) + 2 * n;
    const auto psi = [&](Wide at) { return positive(n, at, large); };
    const Wide wide = x;
    if (!(x < 0)) return static_cast<T>(psi(wide));
    // Reflection, with psi(r) and psi(1 - r) for the cotangent's derivative, where r is the fractional part of x.
    const Wide mirrored = psi(std::ceil(wide) - wide) - psi(1 - wide);
    return static_cast<T>(psi(wide - std::floor(wide)) + (n % 2 == 0 ? -mirrored : mirrored));
  }

 private:
#ifdef __CUDA_ARCH__
  using Wide = double;
#else
  using Wide = long double;
#endif

  /// The recurrence up to `large`, and then the asymptotic series.
  CONSTGRAD_DEVICE static Wide positive(int n, Wide x, int large) {
    constexpr Wide bernoulli[] = {Wide{1} / 6,  -Wide{1} / 30,     Wide{1} / 42, -Wide{1} / 30,
                                  Wide{5} / 66, -Wide{691} / 2730, Wide{7} / 6,  -Wide{3617} / 510};
    const auto scaled_power = [n](Wide inverse) {  // n! / x^n
      Wide power = 1;
      for (int k = 1; k <= n; ++k) power *= k * inverse;
      return power;
    };
    Wide sum = 0;
    for (; x < large; x += 1) sum += scaled_power(1 / x) * (1 / x);
    const Wide inverse = 1 / x;
    Wide series = (n == 0 ? -std::log(x) : Wide{1} / n) + inverse / 2, factor = (n + 1) * inverse * inverse / 2;
    for (int k = 2; const Wide number : bernoulli) {
      series += number * factor;
      factor *= inverse * inverse * ((k + n) * (k + n + 1)) / ((k + 1) * (k + 2));
      k += 2;
    }
    sum += scaled_power(inverse) * series;
    return n % 2 == 0 ? -sum : sum;
  }
};

}  // namespace op

namespace detail {

/// 2 exp(-x^2) / sqrt(pi). It is an op so that its own derivative is 0, not NaN, at infinity.
struct ErfSlope : AnalyticOp {
  static constexpr std::string_view name = "ErfSlope";
  template <Real T> CONSTGRAD_INLINE static T eval(T x) {
    return 2 * std::numbers::inv_sqrtpi_v<typename EntryOf<T>::type> * simd::exp(T(-x * x));
  }
};

}  // namespace detail

inline constexpr Op<op::Erf> erf;
inline constexpr Op<op::Lgamma> lgamma;

namespace detail {
template <Index N> struct FixedPolygamma {
  constexpr auto operator()(const auto& x) const { return traced<op::Polygamma>(N, x); }
};
}  // namespace detail

inline constexpr detail::Function<detail::FixedPolygamma<0>> digamma;

template <Index N, Value X>
  requires(N >= 0)
constexpr auto polygamma(const X& x) {
  return detail::dispatch<detail::FixedPolygamma<N>>(x);
}
template <Value N, Value X> constexpr auto polygamma(const N& n, const X& x) { return Op<op::Polygamma>{}(n, x); }

CONSTGRAD_DERIVATIVE(op::Erf, detail::traced<detail::ErfSlope>(x));
CONSTGRAD_DERIVATIVE(op::Erfc, -detail::traced<detail::ErfSlope>(x));
CONSTGRAD_DERIVATIVE(detail::ErfSlope, -2 * mul_no_nan(x, z));
CONSTGRAD_DERIVATIVE(op::Lgamma, digamma(x));
CONSTGRAD_DERIVATIVE(op::Tgamma, digamma(x) * z);

template <> struct Gradient<op::Polygamma> {
  static constexpr auto partials(auto /*z*/, auto n, auto x) { return std::tuple{unregistered, polygamma(n + 1, x)}; }
};

}  // namespace constgrad
