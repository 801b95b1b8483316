// Duals as numbers. The reference is differences of <cmath> on long doubles, or a formula.
#include <constgrad/constgrad.hpp>
#include <sstream>

#include "support/check.hpp"

using test::inf, test::near;

namespace {

using Two = cg::Dual<double, 2>;
using Second = cg::Dual<Two, 2>;

/// A central difference of fourth order.
long double slope(const auto& f) {
  constexpr long double h = 1e-4L;
  return (8 * (f(h) - f(-h)) - (f(2 * h) - f(-2 * h))) / (12 * h);
}

/// The value, the gradient, and the second derivatives in xx, xy and yy.
using Derivatives = std::array<double, 6>;

Derivatives by_differences(long double (*f)(long double, long double), long double x, long double y) {
  const auto in_x = [&](long double s, long double t) {
    return slope([&](long double h) { return f(x + s + h, y + t); });
  };
  const auto in_y = [&](long double s, long double t) {
    return slope([&](long double h) { return f(x + s, y + t + h); });
  };
  const std::array<long double, 6> all{f(x, y),
                                       in_x(0, 0),
                                       in_y(0, 0),
                                       slope([&](long double h) { return in_x(h, 0); }),
                                       slope([&](long double h) { return in_x(0, h); }),
                                       slope([&](long double h) { return in_y(0, h); })};
  Derivatives rounded{};
  std::transform(all.begin(), all.end(), rounded.begin(), [](long double z) { return static_cast<double>(z); });
  return rounded;
}

Derivatives by_duals(Second (*f)(Second, Second), double x, double y) {
  const Second z = f(Second(Two(x, 0), 0), Second(Two(y, 1), 1));
  CHECK(near(std::array{z.v[0].a, z.v[1].a, z.v[1].v[0]}, std::array{z.a.v[0], z.a.v[1], z.v[0].v[1]}));
  return {z.a.a, z.a.v[0], z.a.v[1], z.v[0].v[0], z.v[0].v[1], z.v[1].v[1]};
}

struct Gompertz : cg::ElementwiseOp {
  static constexpr std::string_view name = "Gompertz";
  static double eval(double x) { return std::exp(-std::exp(-x)); }
};

/// Its rule is a vjp, and no partial.
struct Cube : cg::ElementwiseOp {
  static constexpr std::string_view name = "Cube";
  static double eval(double x) { return x * x * x; }
};

/// Out of the optimiser's sight.
template <class D> [[gnu::noinline]] D hidden(const D& x) {
  __asm__ volatile("" : : "r"(&x) : "memory");
  return x;
}

}  // namespace

template <> struct cg::Gradient<Gompertz> {
  static constexpr auto partials(auto z, auto x) { return z * cg::exp(-x); }
};
template <> struct cg::Gradient<Cube> {
  static constexpr auto vjp(auto g, auto /*z*/, auto x) { return 3 * g * x * x; }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are expressions of x and y
#define CHECK_AGAINST(on_duals, on_numbers)                                                                          \
  CHECK(near(by_duals([](Second x, [[maybe_unused]] Second y) -> Second { return on_duals; }, 0.7, 0.3),             \
             by_differences([](long double x, [[maybe_unused]] long double y) -> long double { return on_numbers; }, \
                            0.7, 0.3),                                                                               \
             1e-8))
#define CHECK_NAME(call) CHECK_AGAINST(call, std::call)
// NOLINTEND(bugprone-macro-parentheses)

TEST_CASE("dual: arithmetic, with numbers on either side") {
  CHECK_AGAINST((x - 2) * y / (1.5F - x) - 3 / y + -x, (x - 2) * y / (1.5F - x) - 3 / y + -x);
  CHECK_AGAINST(((x *= x) /= y) -= x, 0 * x);
  CHECK_AGAINST(x * Two(2.0) + 1, 2 * x + 1);
}

TEST_CASE("dual: the smooth names of <cmath>") {
  CHECK_NAME(acos(x));
  CHECK_NAME(acosh(x + 1));
  CHECK_NAME(asin(x));
  CHECK_NAME(asinh(x));
  CHECK_NAME(atan(x));
  CHECK_NAME(atan2(x, y));
  CHECK_NAME(atanh(x));
  CHECK_NAME(cbrt(x));
  CHECK_NAME(cos(x));
  CHECK_NAME(cosh(x));
  CHECK_NAME(erf(x));
  CHECK_NAME(erfc(x));
  CHECK_NAME(exp(x));
  CHECK_NAME(exp2(x));
  CHECK_NAME(expm1(x));
  CHECK_NAME(fma(x, y, x));
  CHECK_NAME(hypot(x, y));
  CHECK_NAME(hypot(x, y, x));
  CHECK_NAME(lgamma(x));
  CHECK_NAME(log(x));
  CHECK_NAME(log10(x));
  CHECK_NAME(log1p(x));
  CHECK_NAME(log2(x));
  CHECK_NAME(pow(x, y));
  CHECK_NAME(pow(-x, 3));
  CHECK_NAME(pow(2.5, x));
  CHECK_NAME(sin(x));
  CHECK_NAME(sinh(x));
  CHECK_NAME(sqrt(x));
  CHECK_NAME(tan(x));
  CHECK_NAME(tanh(x));
  CHECK_NAME(tgamma(x));
}

TEST_CASE("dual: the piecewise names of <cmath>") {
  CHECK_NAME(fabs(y - x));
  CHECK_NAME(copysign(x, -y));
  CHECK_NAME(fmod(x, y));
  CHECK_NAME(remainder(x, y));
  CHECK_NAME(fdim(x, y));
  CHECK_NAME(fmax(x * x, y));
  CHECK_NAME(min(x, y * y));
  CHECK_NAME(lerp(x, y, x));
  CHECK_NAME(ldexp(x, 3));
  CHECK_NAME(floor(x));
  CHECK_NAME(round(x));
}

TEST_CASE("dual: named functions, compiled functions and users' ops") {
  CHECK_AGAINST(cg::softplus(x) * cg::sigmoid(y), std::log1p(std::exp(x)) / (1 + std::exp(-y)));
  CHECK_AGAINST(cg::logaddexp(x, y) + cg::xlogy(x, y), std::log(std::exp(x) + std::exp(y)) + x * std::log(y));
  CHECK_AGAINST(cg::sinc(x) + cg::clip(y * y, 0, 1), std::sin(x) / x + y * y);
  CHECK_AGAINST(cg::where(x > y, x * y, y), x * y);
  CHECK_AGAINST(cg::stop_gradient(y) * x, 0.3 * x);
  CHECK_AGAINST(cg::Op<Gompertz>{}(x * y), std::exp(-std::exp(-x * y)));
  CHECK_AGAINST(cg::Op<Cube>{}(x + y), std::pow(x + y, 3));
  CHECK_AGAINST(cg::grad([](auto a, auto b) { return cg::sin(a * b); })(x, y), y * std::cos(x * y));
}

TEMPLATE_TEST_CASE("dual: a zero tangent stays zero through an infinite partial", "", (cg::Dual<double, 2>),
                   (cg::Dual<float, 5>), (cg::Dual<double, 19>)) {
  constexpr int last = TestType::DIMENSION - 1;
  const auto check = [](const TestType& x, const TestType& y) {
    for (const TestType& z : {sqrt(x) + y, pow(x, 0.25F) + y, y - 1 / x, log(x) + y, acos(1 - x) + y}) {
      CHECK(std::isinf(z.v[0]));
      CHECK(z.v[last] == 1);
      for (int k = 1; k < last; ++k) CHECK(z.v[k] == 0);
    }
    CHECK((sqrt(TestType(0)) * y).v == TestType().v);
  };
  check(TestType(0, 0), TestType(3, last));
  check(hidden(TestType(0, 0)), hidden(TestType(3, last)));
}

TEST_CASE("dual: kinks follow the conventions of the ops") {
  const Two x(0.0, 0), y(0.0, 1);
  CHECK(abs(x).v[0] == 0);
  CHECK(hypot(x, y).v == Two().v);
  CHECK(near(Eigen::Vector2d(max(x, y).v), Eigen::Vector2d(0.5, 0.5)));
  CHECK(cg::relu(-1 - sqrt(x)).v[0] == 0);
  CHECK(std::isnan(atan2(x, y).v[0]));
}

TEST_CASE("dual: tangents that are written by hand are not dropped") {
  cg::Dual<double, 12> x(2.0), y(3.0);
  x.v[9] = 5;
  y.v.data()[2] = 7;
  const auto z = x * y;
  CHECK((z.v[9] == 15 && z.v[2] == 14 && z.v.sum() == 29));
  CHECK(test::contains(test::thrown<cg::Error>([] { (void)Two(1.0, 2); }), "Dual"));
}

TEST_CASE("dual: comparisons, classification, limits and streams read the value") {
  const Two x(1.5, 0);
  CHECK((x == Two(1.5, 1) && x < 2 && 1 <= x && x != 1.0F && static_cast<int>(x) == 1));
  CHECK((isfinite(x) && isinf(x / 0) && isnan(log(-x)) && signbit(-x) && fpclassify(x) == FP_NORMAL));
  CHECK(std::numeric_limits<Second>::epsilon() == std::numeric_limits<double>::epsilon());
  CHECK(std::numeric_limits<Two>::infinity() == inf);
  std::ostringstream text;
  text << x * x;
  CHECK(text.str() == "[2.25 ; 3, 0]");
  static_assert(!std::is_convertible_v<Two, double> && !std::is_constructible_v<double, Two>);
}

TEST_CASE("dual: std::complex of duals") {
  const std::complex<double> at(0.6, -0.8), i(0, 1);
  const std::complex<Two> z(Two(at.real(), 0), Two(at.imag(), 1));
  const auto check = [&](const std::complex<Two>& w, std::complex<double> derivative) {
    CHECK(near(std::complex(w.real().v[0], w.imag().v[0]), derivative));
    CHECK(near(std::complex(w.real().v[1], w.imag().v[1]), i * derivative));
  };
  check(z * z / (z + Two(1)), at * (at + 2.0) / ((at + 1.0) * (at + 1.0)));
  check(exp(z), std::exp(at));
  check(sqrt(z), 0.5 / std::sqrt(at));
  check(log(z), 1.0 / at);
  CHECK(near(Eigen::Vector2d(abs(z).v), Eigen::Vector2d(0.6, -0.8)));
}
