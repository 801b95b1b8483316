#include "support/check.hpp"

using test::near;

TEST_CASE("dtypes: floating ones are trainable, and integers and bool are not") {
  STATIC_REQUIRE(cg::Trainable<Eigen::half> && cg::Trainable<Eigen::bfloat16> && cg::Trainable<long double>);
  STATIC_REQUIRE(cg::Trainable<std::complex<float>> && cg::Trainable<std::complex<double>>);
  STATIC_REQUIRE_FALSE(cg::Trainable<int> || cg::Trainable<bool> || cg::Trainable<std::size_t> || cg::Trainable<void*>);
  STATIC_REQUIRE(cg::dtype_traits<float>::name == "float32" && cg::dtype_traits<std::int64_t>::name == "int64");
}

TEST_CASE("dtypes: a plain number takes the precision that it meets, and is never truncated") {
  constexpr auto f = cg::compile([](auto x, auto n) { return std::tuple{0.5 * n * x, 0.5 * n, n / 2}; });
  STATIC_REQUIRE(std::is_same_v<decltype(f(1.0F, 3)), std::tuple<float, double, int>>);
  STATIC_REQUIRE(f(2.0F, 3) == std::tuple(3.0F, 1.5, 1));
}

TEST_CASE("dtypes: a real that was widened to complex gets the real part of its cotangent") {
  const auto f = [](auto x, auto z) { return cg::real(x * z * std::complex<double>(0, 1)); };
  CHECK(near(cg::grad<0, 1>(f)(2.0F, std::complex<float>(3, 5)), std::tuple(-5.0, test::Complex(0, -2))));
}

TEMPLATE_TEST_CASE("dtypes: sums, means and products of halves accumulate in float", "", Eigen::half, Eigen::bfloat16) {
  using Vector = Eigen::Matrix<TestType, Eigen::Dynamic, 1>;
  const auto f = [](auto x, auto s) {
    return std::tuple{cg::sum(x), cg::mean(x), x.transpose() * x,
                      cg::grad<1>([](auto v, auto t) { return cg::sum(v * t); })(x, s)};
  };
  CHECK(near(cg::compile(f)(Vector::Ones(49152), TestType(1)), std::tuple(49152.0, 1.0, 49152.0, 49152.0), 0));
  CHECK(near(cg::mean(Vector::Ones(100000)), 1.0, 0));
}

TEST_CASE("dtypes: a cast to half rounds, and a half equals the number that it was made from") {
  CHECK(cg::compile([](auto x) { return cg::cast<double>(cg::cast<Eigen::half>(x)); })(2049.0) == 2048);
  CHECK(cg::compile([](auto x) { return x == 0.1; })(Eigen::half(0.1F)));
}
