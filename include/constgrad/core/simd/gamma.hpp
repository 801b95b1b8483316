#pragma once
// lgamma, digamma and trigamma of packs, for x >= 0.
#include <constgrad/core/simd/log.hpp>
#include <utility>

namespace constgrad::detail::simd {

inline constexpr double half_log_two_pi = 0.91893853320467274178;

/// From here up, Stirling's series and its first derivative are good to the last place of a double.
inline constexpr int stirling_start = 8;

/// Of 1 / x^(2 k + 1 + order) in that derivative of Stirling's series, whose own terms are B_n / (n (n - 1) x^(n - 1)).
constexpr long double stirling_coefficient(int order, int k) {
  constexpr long double bernoulli[] = {1.0L / 6,  -1.0L / 30,     1.0L / 42, -1.0L / 30,
                                       5.0L / 66, -691.0L / 2730, 7.0L / 6,  -3617.0L / 510};
  long double coefficient = bernoulli[k] / ((2 * k + 2) * (2 * k + 1));
  for (int i = 0; i < order; ++i) coefficient *= -(2 * k + 1 + i);
  return coefficient;
}
template <class T> inline constexpr int stirling_terms = sizeof(T) == 4 ? 4 : 8;

template <int Order, class T, class X, int... K>
CONSTGRAD_INLINE X stirling_series(X inverse, std::integer_sequence<int, K...> /*terms*/) {
  constexpr T falling[] = {static_cast<T>(stirling_coefficient(Order, int{sizeof...(K)} - 1 - K))...};
  const X squared = inverse * inverse;
  X sum = 0;
  ((sum = K == 0 ? X(falling[0]) : sum * squared + falling[K]), ...);
  for (int i = 0; i <= Order; ++i) sum = sum * inverse;
  return sum;
}

/// That derivative of lgamma(x) - (x - 1/2) log x + x - log(2 pi) / 2, for large x. X is T, or a pack of them.
template <int Order, class T, class X> CONSTGRAD_INLINE X stirling_series(X inverse) {
  return stirling_series<Order, T>(inverse, std::make_integer_sequence<int, stirling_terms<T>>{});
}

/// lgamma(2 + t), for |t| <= 1/2.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> lgamma_near_two(Pack<T, W> t) {
  if constexpr (sizeof(T) == 4) {
    return t * polynomial(t, 0.422784335, 0.322467018, -0.0673522941, 0.0205816254, -0.00738592088, 0.00287886868,
                          -0.00118748481, 0.00057025125, -0.000250562021);
  } else {
    return t * polynomial(t, 0.42278433509846713, 0.3224670334241132, -0.06735230105319563, 0.02058080842778338,
                          -0.007385551028935545, 0.002890510330865901, -0.0011927539009983087, 0.0005096695196526673,
                          -0.00022315497746292723, 9.945761692157133e-05, -4.4923727564247656e-05,
                          2.050601970174762e-05, -9.45628851510172e-06, 4.3828545383846665e-06, -1.9743106888421067e-06,
                          9.242852225162277e-07, -5.811277768921246e-07, 2.7475390051909663e-07);
  }
}

/// Stirling's series for large x. The rest go by the recurrence to 2 + t, which keeps the roots at 1 and 2 exact.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> lgamma(Pack<T, W> x) {
  using P = Pack<T, W>;
  const Mask<T, W> small = x < stirling_start;
  const P nearest = floor(x + 0.5);
  P product = select(nearest < 1, mul_add(x, x, x), select(nearest < 2, x, P(1)));
  for (int k = 1; k <= stirling_start - 2; ++k) product = select(nearest >= k + 2, product * (x - k), product);
  const P logarithm = log(select(small, product, x));
  const P near = lgamma_near_two(rounded(x - nearest)) + select(nearest < 2, -logarithm, logarithm);
  if (all(small)) return near;
  const P far = mul_add(x - 0.5, logarithm - 1, stirling_series<0, T>(1 / x) + (half_log_two_pi - 0.5));
  return select(small, near, far);
}

/// y digamma(y) at y = 3/2 + t, for |t| <= 1/2. Its root is a factor, so it is accurate there too.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> scaled_digamma(Pack<T, W> t) {
  constexpr T root = by_type<T>(1.4616321325302124 - 1.5, 1.4616321449683622 - 1.5);
  const Pack<T, W> distance = rounded(t - root) - by_type<T>(1.2438149938918909e-08, 9.549995429965697e-17);
  if constexpr (sizeof(T) == 4) {
    return distance * polynomial(t, 1.42658382, 0.315614743, -0.0628141798, 0.0179352894, -0.00591220262, 0.00210175543,
                                 -0.000841531899, 0.00032086272);
  } else {
    return distance * polynomial(t, 1.4265838140477494, 0.31561474410964213, -0.06281369492029978, 0.017935099659918786,
                                 -0.005921836372897031, 0.0021055245446859176, -0.0007808824168024009,
                                 0.0002971386992203237, -0.00011492336176934886, 4.4925108689132856e-05,
                                 -1.7694365857968033e-05, 7.000115165772718e-06, -2.745020735209861e-06,
                                 1.092012498099367e-06, -5.1758163215571e-07, 2.0651639995273118e-07);
  }
}

/// Stirling's series for large x. The rest go by the recurrence to [1, 2), with its fractions over one denominator.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> digamma(Pack<T, W> x) {
  using P = Pack<T, W>;
  const Mask<T, W> small = x < stirling_start;
  P far = 0;
  if (!all(small)) {
    const P inverse = 1 / x;
    far = log(x) + mul_add(inverse, -0.5, stirling_series<1, T>(inverse));
  }
  if (!any(small)) return far;
  const P fraction = rounded(x - floor(x));
  P numerator = select(x < 1, P(-1), P(0)), denominator = select(x < 1, abs(x), P(1));
  for (int k = 1; k <= stirling_start - 2; ++k) {
    numerator = select(x >= k + 1, mul_add(numerator, x - k, denominator), numerator);
    denominator = select(x >= k + 1, denominator * (x - k), denominator);
  }
  return select(small, scaled_digamma(rounded(fraction - 0.5)) / (1 + fraction) + numerator / denominator, far);
}

/// The recurrence up into the range of Stirling's series. Every term is positive.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> trigamma(Pack<T, W> x) {
  Pack<T, W> inverse = 1 / (x + stirling_start);
  Pack<T, W> sum = inverse + mul_add(inverse * inverse, 0.5, stirling_series<2, T>(inverse));
  for (int k = stirling_start - 1; k >= 0; --k) {
    inverse = 1 / (x + k);
    sum = mul_add(inverse, inverse, sum);
  }
  return sum;
}

}  // namespace constgrad::detail::simd
