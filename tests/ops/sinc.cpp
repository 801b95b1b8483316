// The sinc of an array runs on packs. Its reference is that of long doubles, which does not.
#include "support/check.hpp"

namespace {
template <int Order> struct Derivative {
  constexpr auto operator()(auto x) const {
    if constexpr (Order == 0) {
      return cg::sinc(x);
    } else {
      return cg::grad([](auto y) { return cg::sum(Derivative<Order - 1>{}(y)); })(x);
    }
  }
};
template <int Order> constexpr auto derivative = cg::compile(Derivative<Order>{});

template <class T, int Order> void check_derivative(const Eigen::ArrayX<T>& x) {
  CAPTURE(Order);
  const Eigen::ArrayX<long double> wide = x.template cast<long double>(), exact = derivative<Order>(wide);
  const Eigen::ArrayX<T> found = derivative<Order>(x);
  const Eigen::ArrayX<long double> error = (found.template cast<long double>() - exact).abs();
  CHECK((error <= 4 * std::numeric_limits<T>::epsilon() / wide.abs().max(1)).all());
}
}  // namespace

TEMPLATE_TEST_CASE("sinc: its value and three derivatives, on both sides of where the series ends", "", float, double) {
  Eigen::ArrayX<TestType> x = Eigen::ArrayX<TestType>::LinSpaced(401, -5, 5);
  constexpr TestType infinity = std::numeric_limits<TestType>::infinity();
  x.head(6) << 0, TestType(1e-30), TestType(-1e-4), TestType(1e9), infinity, -infinity;
  check_derivative<TestType, 0>(x);
  check_derivative<TestType, 1>(x);
  check_derivative<TestType, 2>(x);
  check_derivative<TestType, 3>(x);
  x[0] = std::numeric_limits<TestType>::quiet_NaN();
  CHECK(std::isnan(derivative<1>(x)[0]));
}
