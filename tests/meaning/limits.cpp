// The limits of a handle are those of its dtype.
#include "support/check.hpp"

using test::near_relative;

namespace {
constexpr auto limits = []<class T>(const T& /*x*/) {
  using Limit = std::numeric_limits<const T>;
  using Traits = Eigen::NumTraits<T>;
  return std::tuple{Limit::min(),      Limit::max(),        Limit::lowest(),      Limit::epsilon(),
                    Limit::infinity(), Limit::denorm_min(), Limit::round_error(), int{Limit::digits},
                    +Limit::is_signed, Traits::epsilon(),   Traits::lowest(),     Traits::dummy_precision(),
                    +Traits::IsInteger};
};

template <class T> constexpr T smallest_square(T x) {
  using std::min;
  T best = std::numeric_limits<T>::max();
  for (int i = 0; i < 2; ++i) best = min(best, (x + i) * (x + i));
  return best;
}
}  // namespace

TEMPLATE_TEST_CASE("limits: a handle has its dtype's", "", float, double, int, std::uint8_t) {
  CHECK(near_relative(cg::compile(limits)(TestType(1)), limits(TestType(1)), 0));
}

TEST_CASE("limits: those of half and bfloat16 follow from their formats") {
  const auto f = []<class T>(T /*x*/) {
    using Limit = std::numeric_limits<T>;
    return std::tuple{Limit::max(), Limit::min(), Limit::epsilon(), Eigen::NumTraits<T>::lowest()};
  };
  CHECK(near_relative(cg::compile(f)(Eigen::half(1)), std::array{65504.0, 0x1p-14, 0x1p-10, -65504.0}, 0));
  CHECK(near_relative(cg::compile(f)(Eigen::bfloat16(1)), std::array{0x1.FEp127, 0x1p-126, 0x1p-7, -0x1.FEp127}, 0));
}

TEST_CASE("limits: an entry's, an array's and a complex number's are found too") {
  const auto f = [](auto v, auto z) {
    return std::tuple{std::numeric_limits<std::remove_cvref_t<decltype(v[0])>>::epsilon(),
                      Eigen::NumTraits<decltype(v)>::epsilon(), Eigen::NumTraits<decltype(z)>::epsilon(),
                      isnan(std::numeric_limits<std::remove_cvref_t<decltype(v[0])>>::quiet_NaN())};
  };
  CHECK(near_relative(cg::compile(f)(Eigen::Array2f(1, 2), test::Complex(1)),
                      std::array{0x1p-23, 0x1p-23, 0x1p-52, 1.0}, 0));
}

TEST_CASE("limits: a running minimum may start at the largest number") {
  CHECK(cg::grad([](auto x) { return smallest_square(x); })(3.0) == 6);
}
