// The elementwise functions under our names, on plain numbers and Eigen arrays. Each is Eigen's own where Eigen has it,
// and otherwise the standard library's at each entry, or the usual formula.
#pragma once
#include <Eigen/Dense>
#include <cmath>
#include <type_traits>

namespace plain {

template <class X>
concept Number = std::is_arithmetic_v<X>;

#define CONSTGRAD_PLAIN_OF_EIGEN(name)              \
  auto name(Number auto x) { return std::name(x); } \
  template <class X> auto name(const Eigen::ArrayBase<X>& x) { return x.name(); }
#define CONSTGRAD_PLAIN_OF_STD(name)                                       \
  auto name(Number auto x) { return std::name(x); }                        \
  template <class X> auto name(const Eigen::ArrayBase<X>& x) {             \
    return x.unaryExpr([](typename X::Scalar a) { return std::name(a); }); \
  }
#define CONSTGRAD_PLAIN_OF_TWO(name)                                          \
  auto name(Number auto x, Number auto y) { return std::name(x, y); }         \
  template <class X> auto name(const Eigen::ArrayBase<X>& x, const auto& y) { \
    using T = typename X::Scalar;                                             \
    return x.binaryExpr(y, [](T a, T b) { return std::name(a, b); });         \
  }

CONSTGRAD_PLAIN_OF_EIGEN(abs)
CONSTGRAD_PLAIN_OF_EIGEN(acos)
CONSTGRAD_PLAIN_OF_EIGEN(acosh)
CONSTGRAD_PLAIN_OF_EIGEN(asin)
CONSTGRAD_PLAIN_OF_EIGEN(asinh)
CONSTGRAD_PLAIN_OF_EIGEN(atan)
CONSTGRAD_PLAIN_OF_EIGEN(atanh)
CONSTGRAD_PLAIN_OF_EIGEN(cos)
CONSTGRAD_PLAIN_OF_EIGEN(cosh)
CONSTGRAD_PLAIN_OF_EIGEN(exp)
CONSTGRAD_PLAIN_OF_EIGEN(expm1)
CONSTGRAD_PLAIN_OF_EIGEN(floor)
CONSTGRAD_PLAIN_OF_EIGEN(log)
CONSTGRAD_PLAIN_OF_EIGEN(log10)
CONSTGRAD_PLAIN_OF_EIGEN(log1p)
CONSTGRAD_PLAIN_OF_EIGEN(log2)
CONSTGRAD_PLAIN_OF_EIGEN(sin)
CONSTGRAD_PLAIN_OF_EIGEN(sinh)
CONSTGRAD_PLAIN_OF_EIGEN(sqrt)
CONSTGRAD_PLAIN_OF_EIGEN(tan)
CONSTGRAD_PLAIN_OF_EIGEN(tanh)
CONSTGRAD_PLAIN_OF_STD(cbrt)
CONSTGRAD_PLAIN_OF_STD(erf)
CONSTGRAD_PLAIN_OF_STD(erfc)
CONSTGRAD_PLAIN_OF_STD(exp2)
CONSTGRAD_PLAIN_OF_STD(lgamma)
CONSTGRAD_PLAIN_OF_STD(tgamma)
CONSTGRAD_PLAIN_OF_TWO(atan2)
CONSTGRAD_PLAIN_OF_TWO(copysign)
CONSTGRAD_PLAIN_OF_TWO(hypot)

template <class X, class Y> auto pow(const X& x, const Y& y) {
  if constexpr (Number<X>) {
    return std::pow(x, static_cast<X>(y));
  } else if constexpr (Number<Y>) {
    return x.pow(static_cast<typename X::Scalar>(y));
  } else {
    return x.pow(y);
  }
}

template <class X> auto max(const X& x, const auto& y) {
  if constexpr (Number<X>) {
    return std::max<X>(x, y);
  } else {
    return x.max(y);
  }
}

template <class X> auto min(const X& x, const auto& y) {
  if constexpr (Number<X>) {
    return std::min<X>(x, y);
  } else {
    return x.min(y);
  }
}

template <class C> auto where(const C& condition, const auto& a, const auto& b) {
  if constexpr (Number<C>) {
    return condition ? a : b;
  } else {
    return condition.select(a, b);
  }
}

auto square(const auto& x) { return x * x; }
auto rsqrt(const auto& x) { return 1 / plain::sqrt(x); }
auto sinc(const auto& x) { return plain::sin(x) / x; }
auto relu(const auto& x) { return plain::max(x, 0); }
auto clip(const auto& x, auto low, auto high) { return plain::min(plain::max(x, low), high); }
auto sigmoid(const auto& x) { return 1 / (1 + plain::exp(-x)); }
auto softplus(const auto& x) { return relu(x) + plain::log1p(plain::exp(-plain::abs(x))); }
auto logaddexp(const auto& x, const auto& y) { return plain::max(x, y) + plain::log1p(plain::exp(-plain::abs(x - y))); }
auto xlogy(const auto& x, const auto& y) { return x * plain::log(y); }
auto mul_no_nan(const auto& x, const auto& y) { return x * y; }

/// Running totals of a vector, or of each column.
template <class X> X scan_down(X z, auto combine) {
  for (Eigen::Index i = 1; i < z.rows(); ++i) z.row(i) = combine(z.row(i - 1), z.row(i));
  return z;
}

/// Running totals of each row.
template <class X> X scan_across(X z, auto combine) {
  for (Eigen::Index i = 0; i < z.rows(); ++i)
    for (Eigen::Index j = 1; j < z.cols(); ++j) z(i, j) = combine(z(i, j - 1), z(i, j));
  return z;
}

template <class X> X scatter_add(X z, const auto& at, const X& terms) {
  for (Eigen::Index k = 0; k < at.size(); ++k) z[at[k]] += terms[k];
  return z;
}

}  // namespace plain
