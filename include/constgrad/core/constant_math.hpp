#pragma once
// Elementary functions for constant expressions. A compiler refuses to fold arithmetic that overflows or makes a NaN,
// so those results come from numeric_limits.
#include <concepts>
#include <cstdint>
#include <limits>

namespace constgrad::detail::constant {

using Limits = std::numeric_limits<long double>;
inline constexpr long double infinity = Limits::infinity();
inline constexpr long double not_a_number = Limits::quiet_NaN();

constexpr long double abs(long double x) { return __builtin_fabsl(x); }
constexpr long double copysign(long double x, long double sign) { return __builtin_copysignl(x, sign); }
constexpr bool isfinite(long double x) { return __builtin_isfinite(x); }

/// x as a T, and infinite where that overflows.
template <std::floating_point T> constexpr T narrow(long double x) {
  using Target = std::numeric_limits<T>;
  if (!isfinite(x) || abs(x) <= Target::max()) return static_cast<T>(x);
  const long double half_ulp = Target::max() / (2 - Target::epsilon()) * Target::epsilon() / 2;
  const T magnitude = abs(x) - Target::max() < half_ulp ? Target::max() : Target::infinity();
  return x < 0 ? -magnitude : magnitude;
}

constexpr long double floor(long double x) {
  constexpr long double whole = 1 / Limits::epsilon();
  if (!isfinite(x) || abs(x) >= whole) return x;
  const long double nearest = copysign((abs(x) + whole) - whole, x);
  return nearest > x ? nearest - 1 : nearest;
}

constexpr long double round(long double x) {
  if (!isfinite(x)) return x;
  const long double below = floor(abs(x));
  return copysign(abs(x) - below < 0.5L ? below : below + 1, x);
}

/// x 2^n, for a result that does not overflow. Only the last product can round.
constexpr long double scale(long double x, int n) {
  const auto power = [](int exponent) {
    long double result = 1, base = exponent < 0 ? 0.5L : 2;
    for (int rest = exponent < 0 ? -exponent : exponent; rest != 0; rest /= 2) {
      if (rest % 2 != 0) result *= base;
      if (rest > 1) base *= base;
    }
    return result;
  };
  return x * power(n / 2) * power(n - n / 2);
}

/// floor(log2(x)), for finite x > 0.
constexpr int exponent_of(long double x) {
  int exponent = 0;
  for (; x >= 0x1p256L; x *= 0x1p-256L) exponent += 256;
  for (; x < 1; x *= 0x1p256L) exponent -= 256;
  for (; x >= 0x1p16L; x *= 0x1p-16L) exponent += 16;
  for (; x >= 2; x /= 2) ++exponent;
  return exponent;
}

/// The unevaluated sum high + low. Its spare digits make exact cases exact, also where long double is only a double.
struct Wide {
  long double high, low = 0;

  static constexpr Wide sum(long double a, long double b) {
    const long double total = a + b, b_taken = total - a;
    return {total, (a - (total - b_taken)) + (b - b_taken)};
  }

  // Dekker's product: halves of a significand multiply exactly.
  static constexpr Wide product(long double a, long double b) {
    constexpr auto splitter = static_cast<long double>((1ULL << (Limits::digits + 1) / 2) + 1);
    const long double a_big = a * splitter, a1 = a_big - (a_big - a), a2 = a - a1;
    const long double b_big = b * splitter, b1 = b_big - (b_big - b), b2 = b - b1;
    const long double total = a * b;
    return {total, (a1 * b1 - total) + a1 * b2 + a2 * b1 + a2 * b2};
  }

  friend constexpr Wide operator-(Wide a) { return {-a.high, -a.low}; }
  friend constexpr Wide operator+(Wide a, Wide b) {
    const Wide head = sum(a.high, b.high);
    return sum(head.high, head.low + a.low + b.low);
  }
  friend constexpr Wide operator*(Wide a, Wide b) {
    const Wide head = product(a.high, b.high);
    return sum(head.high, head.low + a.high * b.low + a.low * b.high);
  }
  friend constexpr Wide operator/(Wide a, Wide b) {
    const long double quotient = a.high / b.high;
    return sum(quotient, (a + b * Wide{-quotient}).high / b.high);
  }
};

inline constexpr Wide ln2 = Wide{0x1.62e42fefa39efp-1} + Wide{0x1.abc9e3b39803fp-56} + Wide{0x1.7b57a079a1934p-111};
inline constexpr Wide half_pi =
    Wide{0x1.921fb54442d18p+0} + Wide{0x1.1a62633145c07p-54} + Wide{-0x1.f1976b7ed8fbcp-110};

/// log x = k log 2 + 2 atanh(s), with x = 2^k m and s = (m - 1) / (m + 1). For finite x > 0.
constexpr Wide wide_log(long double x) {
  int k = exponent_of(x);
  long double m = scale(x, -k);
  if (m > 1.4142L) {
    m /= 2;
    ++k;
  }
  const Wide s = Wide{m - 1} / Wide::sum(m, 1), square = s * s;
  Wide series{0};
  for (int n = Limits::digits / 5 * 2 + 7; n > 5; n -= 2) series.high = series.high * square.high + 2.0L / n;
  for (long double n = 5; n > 0; n -= 2) series = series * square + Wide{2} / Wide{n};
  return ln2 * Wide{static_cast<long double>(k)} + s * series;
}

/// exp x = 2^k exp r, by Taylor's series in r = x - k log 2.
constexpr long double wide_exp(Wide x) {
  if (abs(x.high) > Limits::max_exponent) return x.high > 0 ? infinity : 0;
  const long double k = round(x.high / ln2.high);
  const Wide r = x + ln2 * Wide{-k};
  Wide series{1};
  for (int n = Limits::digits / 4 + 3; n > 2; --n) series.high = 1 + series.high * r.high / n;
  series = Wide{1} + r * (Wide{1} + r * series * Wide{0.5L});
  if (k - (series.high < 1 ? 1 : 0) >= Limits::max_exponent) return infinity;
  return scale(series.high, static_cast<int>(k));
}

constexpr long double sqrt(long double x) {
  if (x != x || x == 0 || x == infinity) return x;
  if (x < 0) return not_a_number;
  const int half = exponent_of(x) / 2;
  const long double m = scale(x, -2 * half);
  long double root = (1 + m) / 2;
  for (int step = 0; step < 5; ++step) root = (root + m / root) / 2;
  return scale(root + (Wide{m} + Wide::product(root, -root)).high / (2 * root), half);
}

constexpr long double hypot(long double x, long double y) {
  if (abs(x) == infinity || abs(y) == infinity) return infinity;
  if (x != x || y != y) return not_a_number;
  if (x == 0 || y == 0) return abs(x + y);
  const int k = exponent_of(abs(x) > abs(y) ? abs(x) : abs(y));
  const long double a = scale(x, -k), b = scale(y, -k), root = sqrt(a * a + b * b);
  return k + exponent_of(root) >= Limits::max_exponent ? infinity : scale(root, k);
}

constexpr long double exp(long double x) { return x != x ? x : wide_exp({x}); }

constexpr long double log(long double x) {
  if (x != x || x == infinity) return x;
  if (x <= 0) return x == 0 ? -infinity : not_a_number;
  return wide_log(x).high;
}

constexpr long double pow(long double x, long double y) {
  if (y == 0 || x == 1) return 1;
  if (x != x || y != y) return not_a_number;
  // From here up, y is even and every result but 1 is out of range.
  constexpr long double huge = 0x1p130L;
  if (abs(y) > huge) y = copysign(huge, y);
  const bool whole = floor(y) == y;
  const long double sign = whole && floor(y / 2) != y / 2 ? x : 1;
  if (x == 0 || !isfinite(x)) return copysign((x == 0) == (y < 0) ? infinity : 0, sign);
  if (x < 0 && !whole) return not_a_number;
  return copysign(wide_exp(wide_log(abs(x)) * Wide{y}), sign);
}

/// 2 / pi in base 2^24, far enough to reduce any double.
inline constexpr std::int32_t two_over_pi[] = {
    0xa2f983, 0x6e4e44, 0x1529fc, 0x2757d1, 0xf534dd, 0xc0db62, 0x95993c, 0x439041, 0xfe5163, 0xabdebb, 0xc561b7,
    0x246e3a, 0x424dd2, 0xe00649, 0x2eea09, 0xd1921c, 0xfe1deb, 0x1cb129, 0xa73ee8, 0x8235f5, 0x2ebb44, 0x84e99c,
    0x7026b4, 0x5f7e41, 0x3991d6, 0x398353, 0x39f49c, 0x845f8b, 0xbdf928, 0x3b1ff8, 0x97ffde, 0x05980f, 0xef2f11,
    0x8b5a0a, 0x6d1f6d, 0x367ecf, 0x27cb09, 0xb74f46, 0x3f669e, 0x5fea2d, 0x7527ba, 0xc7ebe5, 0xf17b3d, 0x0739f7,
    0x8a5292, 0xea6bfb, 0x5fb11f, 0x8d5d08, 0x560330, 0x46fc7b, 0x6babf0, 0xcfbc20};

/// sin(x + quarters pi / 2), for x >= 0 in the range of double.
constexpr long double shifted_sin(long double x, int quarters) {
  Wide r{x};
  if (x > 0.785L) {
    // Payne and Hanek: multiply by 2 / pi in base 2^24, and skip the columns that are whole turns.
    constexpr int columns = 10;
    std::int64_t column[columns] = {};
    int place = exponent_of(x) / 24;
    for (long double rest = scale(x, -24 * place); rest != 0; --place) {
      const auto digit = static_cast<std::int64_t>(rest);
      rest = (rest - static_cast<long double>(digit)) * 0x1p24L;
      for (int c = place < 1 ? 1 - place : 0; c < columns; ++c) column[c] += digit * two_over_pi[c + place - 1];
    }
    // Digits of either sign leave a fraction in [-1/2, 1/2] with nothing to cancel.
    r = {0};
    for (int c = columns - 1; c > 0; --c) {
      const std::int64_t carry = (column[c] + 0x800000) >> 24;
      column[c - 1] += carry;
      r = r + Wide{static_cast<long double>(column[c] - (carry << 24))};
      r = {r.high * 0x1p-24L, r.low * 0x1p-24L};
    }
    r = r * half_pi;
    quarters += static_cast<int>(column[0] & 3);
  }
  const bool cosine = quarters % 2 != 0;
  const long double square = r.high * r.high;
  long double tail = 0;
  for (int n = Limits::digits / 8 * 2 + (cosine ? 6 : 7); n > 1; n -= 2) tail = -(1 + tail) * square / (n * (n - 1));
  const long double value = cosine ? 1 + (tail - r.high * r.low) : r.high + (r.high * tail + r.low);
  return quarters % 4 < 2 ? value : -value;
}

// Beyond the range of double the table ends, and it is up to the compiler to fold the call or refuse.
constexpr long double sin(long double x) {
  if (!isfinite(x)) return not_a_number;
  if (abs(x) > std::numeric_limits<double>::max()) return __builtin_sinl(x);
  return x == 0 ? x : shifted_sin(abs(x), x < 0 ? 2 : 0);
}

constexpr long double cos(long double x) {
  if (!isfinite(x)) return not_a_number;
  if (abs(x) > std::numeric_limits<double>::max()) return __builtin_cosl(x);
  return shifted_sin(abs(x), 1);
}

}  // namespace constgrad::detail::constant
