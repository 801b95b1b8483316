#include "support/check.hpp"

using Eigen::ArrayXd, Eigen::ArrayXi;
using test::inf;

namespace {

template <int Quarters> constexpr auto power = [](auto x) { return cg::pow(x, Quarters / 4.0); };
template <int Quarters> constexpr auto total = [](auto x) { return cg::sum(power<Quarters>(x)); };

/// Ordinary bases, singular ones, and ones whose powers nearly leave the range. They fill no whole number of packs.
ArrayXd bases() {
  ArrayXd x(75);
  x << test::randomised(ArrayXd(40), 0.01, 30), test::randomised(ArrayXd(20), -3, 0), 0.0, -0.0, inf, -inf, test::nan,
      1, -1, 1e-300, 1e300, 1e-150, 1e150, 1e-25, 1e25, 6e4, 2e-5;
  return x;
}

/// Within the bound of docs/kernels.md, or with a subnormal result within as many of the least numbers.
bool is_power(double got, double factor, double x, double y) {
  const auto right = factor == 0 ? 0 : static_cast<double>(factor * std::pow(static_cast<long double>(x), y));
  if (std::isnan(right)) return std::isnan(got);
  if (std::isinf(right) || x == 0) return got == right && (factor != 1 || std::signbit(got) == std::signbit(right));
  const double unit = std::max(std::abs(right) * 0x1p-52, std::max(1.0, std::abs(factor)) * 0x1p-1074);
  return std::abs(got - right) <= (std::abs(y) + 3) * unit;
}

void check_powers(const ArrayXd& x, const ArrayXd& y, const ArrayXd& value, const ArrayXd& slope) {
  for (cg::Index i = 0; i < x.size(); ++i) {
    CAPTURE(x[i], y[i], value[i], slope[i]);
    CHECK(is_power(value[i], 1, x[i], y[i]));
    CHECK(is_power(slope[i], y[i], x[i], y[i] - 1));
  }
}

template <int... Quarters> void check_literals() {
  const ArrayXd x = bases();
  (check_powers(x, ArrayXd::Constant(x.size(), Quarters / 4.0), cg::compile(power<Quarters>)(x),
                cg::grad(total<Quarters>)(x)),
   ...);
  STATIC_REQUIRE(((cg::op_count<cg::op::Pow, decltype(cg::value_and_grad(total<Quarters>)), ArrayXd> == 0) && ...));
}

}  // namespace

TEST_CASE("pow: whole, half and quarter literals take no pow, and have its values and slopes") {
  check_literals<-256, -48, -7, -6, -3, -2, -1, 1, 2, 3, 6, 9, 52, 255>();
}

TEST_CASE("pow: an integer that only the run knows takes products, alone and in an array") {
  static constexpr auto f = [](auto x, auto n) { return cg::pow(x, n); };
  static constexpr auto sum = [](auto x, auto n) { return cg::sum(f(x, n)); };
  STATIC_REQUIRE(cg::op_count<cg::op::Pow, decltype(cg::value_and_grad(sum)), ArrayXd, int> == 0);
  STATIC_REQUIRE(cg::op_count<cg::op::Pow, decltype(cg::value_and_grad(sum)), ArrayXd, ArrayXi> == 0);

  const ArrayXd x = bases();
  const int exponents[] = {-1000, -65, -64, -12, -1, 0, 1, 2, 7, 64, 65, 301, std::numeric_limits<int>::min()};
  for (std::size_t first = 0; first < std::size(exponents); ++first) {
    const int n = exponents[first];
    check_powers(x, ArrayXd::Constant(x.size(), n), cg::compile(f)(x, n), cg::grad(sum)(x, n));

    ArrayXi mixed(x.size());
    for (cg::Index i = 0; i < x.size(); ++i)
      mixed[i] = exponents[(first + static_cast<std::size_t>(i)) % std::size(exponents)];
    check_powers(x, mixed.cast<double>(), cg::compile(f)(x, mixed), cg::grad(sum)(x, mixed));
  }
}

TEST_CASE("pow: powers by products have their second derivatives") {
  static constexpr auto whole = [](auto x, auto n) { return cg::pow(x, n); };
  for (const int n : {0, 1, 2}) CHECK(cg::grad(cg::grad(whole))(0.0, n) == n * (n - 1));
  CHECK(cg::grad(cg::grad(whole))(-2.0, -3) == -0.375);
  CHECK(cg::grad(cg::grad(power<10>))(4.0) == 7.5);
  CHECK(cg::grad(cg::grad(power<10>))(0.0) == 0);
}
