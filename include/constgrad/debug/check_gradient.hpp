// Comparing a derivative with finite differences, for users' own rules.
#pragma once
#include <cmath>
#include <constgrad/transforms/grad.hpp>
#include <constgrad/transforms/trees.hpp>
#include <cstdio>
#include <numbers>
#include <string>

namespace constgrad {

/// The entry at which a gradient and finite differences disagree most.
struct GradientCheck {
  int argument = -1;  ///< its position
  Index entry = -1;   ///< within the argument, in the order of `flatten`
  std::complex<double> derived, estimated;
  double error = 0;      ///< their distance over 1 + |estimated|. Infinite if either is NaN
  double tolerance = 0;  ///< what the precision of the arguments and the rounding error of the value allow

  explicit operator bool() const { return error <= tolerance; }

  std::string text() const {
    const auto number = [](std::complex<double> z) {
      char digits[64];
      std::snprintf(digits, sizeof digits, "%.10g", z.real());
      const std::string first = digits;
      std::snprintf(digits, sizeof digits, "%+.10gi", z.imag());
      return z.imag() == 0 ? first : first + digits;
    };
    return std::string(*this ? "the gradient agrees" : "the gradient disagrees") + ": at entry " +
           std::to_string(entry) + " of argument " + std::to_string(argument) + " it is " + number(derived) +
           ", and differences give " + number(estimated);
  }

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                      const GradientCheck& check) {
    return out << check.text();
  }
};

namespace detail {

template <class T> double epsilon_of() {
  return std::ldexp(1.0, 1 - std::min(std::numeric_limits<RealOf<T>>::digits, 53));
}

inline double disagreement(std::complex<double> derived, std::complex<double> estimated) {
  const double distance = std::abs(derived - estimated) / (1 + std::abs(estimated));
  return std::isnan(distance) ? std::numeric_limits<double>::infinity() : distance;
}

/// The standard deviation of the rounding error in `f(t)`, for t from `spacing` to 20 times that, from a difference
/// table. Fourth differences remove what is smooth, and have 70 times the variance of independent errors.
inline double noise_of(const auto& f, double spacing) {
  constexpr int points = 20, order = 4;
  double table[points], norm = 0;
  for (int i = 0; i < points; ++i) table[i] = f((i + 1) * spacing);
  for (int k = 1; k <= order; ++k)
    for (int i = 0; i < points - k; ++i) table[i] = table[i + 1] - table[i];
  for (int i = 0; i < points - order; ++i) norm = std::hypot(norm, table[i]);
  return norm / std::sqrt(70.0 * (points - order));
}

/// A slope from differences, and the `disagreement` that it leaves room for.
struct Estimate {
  std::complex<double> slope;
  double tolerance;
};

/// Finite differences in one entry, of size `scale` and precision `epsilon`. `Loss` takes the entry's displacement.
template <class Loss> struct Differences {
  /// `rounding` is the least error that a value can have.
  Estimate to_compare_with(std::complex<double> derived, double tolerance, double rounding) const {
    // A power of two lands exactly.
    const double step = std::exp2(std::round(std::log2(std::pow(epsilon, 0.25) * scale)));
    const Estimate first{slope(step), tolerance};
    if (disagreement(derived, first.slope) <= tolerance) return first;
    // The step may have crossed a kink. Shorter ones may clear the entry, as long as rounding cannot.
    for (double shorter = step / 8; shorter >= step / 4096; shorter /= 8) {
      if (rounding > tolerance * shorter * (1 + std::abs(derived))) break;
      const auto closer = slope(shorter);
      if (disagreement(derived, closer) <= tolerance) return {closer, tolerance};
    }
    return allowing_for(std::max(measured_noise(step), rounding / 4), first, step);
  }

  /// Central differences of fourth order, in the real part and in any imaginary one.
  std::complex<double> slope(double step) const {
    const auto along = [&](std::complex<double> h) {
      return (8 * (loss(h) - loss(-h)) - (loss(2.0 * h) - loss(-2.0 * h))) / (12 * step);
    };
    return {along({step, 0}), is_complex ? along({0, step}) : 0.0};
  }

  /// A kink or a jump looks like noise, but lies on one side only. The irregular spacing varies the rounding.
  double measured_noise(double step) const {
    const double spacing = step * (std::numbers::phi / 128);
    const double noise = std::fmin(noise_of(loss, spacing), noise_of(loss, -spacing));
    return std::isfinite(noise) ? noise : 0;
  }

  /// Noise in the value puts about noise / step into a slope. So this takes the longest step that a still longer one
  /// confirms, and adds what is left of that error to the tolerance.
  Estimate allowing_for(double noise, Estimate estimate, double step) const {
    constexpr double deviations = 8, growth = 4;
    constexpr double most_allowance = 1.0 / 16;  // past it, any gradient would pass
    const auto uncertainty = [&](double h) { return deviations * noise / h; };
    const double size = 1 + std::abs(estimate.slope);

    std::complex<double> candidate = estimate.slope;
    for (double h = step; h * growth <= scale / 4 && uncertainty(step) > estimate.tolerance * size / 2; h *= growth) {
      const std::complex<double> longer = slope(h * growth);
      if (!(std::abs(longer - candidate) <= 2 * uncertainty(h))) break;
      estimate.slope = candidate;
      step = h;
      candidate = longer;
    }
    estimate.tolerance += std::fmin(uncertainty(step) / (1 + std::abs(estimate.slope)), most_allowance);
    return estimate;
  }

  Loss loss;
  double scale, epsilon;
  bool is_complex;
};

template <int I, class G, class Cotangent, class... A>
void check_argument(GradientCheck& worst, double tolerance, const G& f, const Cotangent& cotangent,
                    std::tuple<A...> point) {
  using Wide = std::complex<double>;
  const auto weights = flatten(cotangent).unaryExpr([](auto w) { return entry_cast<Wide>(w); }).eval();
  const auto loss = [&] {
    return weights.dot(flatten(std::apply(f, point)).unaryExpr([](auto y) { return entry_cast<Wide>(y); })).real();
  };
  const auto gradient = flatten(std::apply([&](const A&... x) { return vjp<I>(f)(cotangent, x...); }, point));
  const double height = std::abs(loss());

  Index index = 0;
  for_each_entry(std::get<I>(point), [&]<class T>(T& entry) {
    const T centre = entry;
    const auto displaced = [&](Wide by) {
      entry = entry_cast<T>(entry_cast<Wide>(centre) + by);
      const double value = loss();
      entry = centre;
      return value;
    };
    const double epsilon = epsilon_of<T>(), scale = std::max(std::abs(entry_cast<Wide>(centre)), 0.125);
    const Differences<decltype(displaced)> differences{displaced, scale, epsilon, is_complex_v<T>};
    const Wide derived = entry_cast<Wide>(gradient[index]);
    const Estimate estimate = differences.to_compare_with(derived, tolerance, epsilon * height);
    const double error = disagreement(derived, estimate.slope);
    if (worst.entry < 0 || error / estimate.tolerance > worst.error / worst.tolerance)
      worst = {I, index, derived, estimate.slope, error, estimate.tolerance};
    ++index;
  });
}

template <int... I, class G, class Result, class... Args>
GradientCheck check_arguments(const G& f, Result cotangent, const Args&... args) {
  double weight = 1;
  for_each_entry(cotangent, [&]<class T>(T& entry) {
    entry = entry_cast<T>(std::complex<double>(weight, 1 - weight / 2));
    weight = 0.5 + std::fmod(weight + 0.118034, 1.0);
  });

  const auto for_each_checked = [](const auto& visit) {
    const auto if_checked = [&]<int At>(Ints<At> position) {
      if constexpr (sizeof...(I) == 0 ? std::is_void_v<FirstInteger<HandlesOf<Nth<At, Args...>>, void>>
                                      : ((I == At) || ...))
        visit(position);
    };
    [&]<int... At>(Ints<At...>) { (if_checked(Ints<At>{}), ...); }(Count<sizeof...(Args)>{});
  };
  const std::tuple<OwningOf<Args>...> point{owning_copy(args)...};

  double tolerance = 0;
  for_each_checked([&]<int At>(Ints<At>) {
    for_each_entry(std::get<At>(point), [&]<class T>(const T& /*entry*/) {
      tolerance = std::max(tolerance, 16 * std::sqrt(epsilon_of<T>()));
    });
  });
  GradientCheck worst;
  for_each_checked([&]<int At>(Ints<At>) { check_argument<At>(worst, tolerance, f, cotangent, point); });
  return worst;
}

}  // namespace detail

/// Checks the gradient of f in the arguments at the positions I, or in every one that can be differentiated.
/// A result that is not a scalar is summed under fixed, unequal weights.
template <int... I, Transformable F, class... Args> GradientCheck check_gradient(const F& f, const Args&... args) {
  const auto compiled = compile(f);
  if constexpr (detail::any_refused(detail::Leaves<decltype(compiled(args...))>{})) {
    return {};
  } else if constexpr (((I < 0 || I >= int{sizeof...(Args)}) || ...)) {
    static_cast<void>(grad<I...>(f)(args...));  // which refuses the position
    return GradientCheck{};
  } else {
    return detail::check_arguments<I...>(compiled, compiled(args...), args...);
  }
}

}  // namespace constgrad
