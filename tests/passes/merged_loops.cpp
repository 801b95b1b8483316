#include <constgrad/debug/explain.hpp>

#include "support/check.hpp"
#include "support/plan.hpp"

using Eigen::Matrix3d, Eigen::Vector3d;
using test::near;

namespace {

constexpr auto step = [](auto s, auto gain) {
  return std::array{cg::sin(s[1]) * gain, s[0] * s[2], s[0] - cg::cos(s[1])};
};
constexpr auto flow = [](auto x, auto n) {
  const auto last = cg::repeat(n, step, cg::unpack(x), 0.9);
  return cg::vector(last[0], last[1], last[2]);
};

template <class G> constexpr int loop_count() { return test::Compilation<G, Vector3d, int>::nodes("Scan"); }

}  // namespace

TEST_CASE("merged loops: a Jacobian runs each direction of a loop once") {
  const Vector3d start(0.3, -0.8, 1.1);
  Vector3d s = start;
  Matrix3d right = Matrix3d::Identity();
  for (int n = 0; n < 6; ++n) {
    CHECK(near(cg::jacfwd(flow)(start, n), right));
    CHECK(near(cg::value_and_jacobian(flow)(start, n), std::tuple(s, right)));
    right = Matrix3d{{0, 0.9 * std::cos(s[1]), 0}, {s[2], 0, s[0]}, {1, std::sin(s[1]), 0}} * right;
    s = Vector3d(0.9 * std::sin(s[1]), s[0] * s[2], s[0] - std::cos(s[1]));
  }
  STATIC_REQUIRE(loop_count<decltype(cg::jacfwd(flow))>() == 1);
  STATIC_REQUIRE(loop_count<decltype(cg::value_and_jacobian(flow))>() == 2);
}

TEST_CASE("merged loops: the directions of a Jacobian run in lanes") {
  constexpr auto turn = [](auto state) {
    const auto [a, b, c, d] = state;
    return std::tuple{b * c, cg::sin(c), d * a, a + b};
  };
  constexpr auto turned = [turn](auto x, auto n) {
    const auto [a, b, c, d] = cg::repeat(n, turn, std::tuple{x[0], x[1], x[2], x[3]});
    return cg::vector(a, b, c, d);
  };
  using Lanes = test::Compilation<decltype(cg::jacfwd(turned)), Eigen::Vector4d, int>;
  // Four states, and a vector of tangents for each. Without lanes there would be sixteen scalar tangents.
  STATIC_REQUIRE(Lanes::results_of("Scan") == (cg::detail::simd::lanes<double> > 1 ? 8 : 20));
}

TEST_CASE("merged loops: states that start equal may part, and a loop may need another's result") {
  const auto f = [](auto a, auto b, auto n) {
    const auto mix = [](auto s, auto p, auto q) {
      return std::tuple{std::get<0>(s) + p * q, std::get<1>(s) * p + std::get<0>(s)};
    };
    const auto first = cg::repeat(n, mix, std::tuple{a, a}, a, b), second = cg::repeat(n, mix, std::tuple{a, a}, b, a);
    const auto third = cg::repeat(n, mix, std::tuple{a, b}, a, b);
    return std::tuple{first, second, third, cg::repeat(n, mix, first, a, b)};
  };
  CHECK(near(cg::compile(f)(2.0, 3.0, 2), std::tuple(14.0, 20.0, 14.0, 32.0, 14.0, 24.0, 26.0, 128.0), 0));
}

TEST_CASE("dead arguments: the gradient of a sum over nested loops does not compute the sum") {
  constexpr auto energy = [](auto x) {
    const auto row = [](auto total, auto i, auto v) {
      return cg::for_loop(i, [](auto sum, auto j, auto k, auto u) { return sum + cg::sin(u[k] - u[j]); }, total, i, v);
    };
    return cg::for_loop(x.size(), row, x[0], x);
  };
  const Eigen::VectorXd x{{1, 2, 4}};
  const double a = std::cos(1.0), b = std::cos(3.0), c = std::cos(2.0);
  CHECK(near(cg::grad(energy)(x), Eigen::VectorXd{{1 - a - b, a - c, b + c}}));
  CHECK_FALSE(test::contains(cg::explain(cg::grad(energy), x), "sin("));
  CHECK(test::contains(cg::explain(cg::value_and_grad(energy), x), "sin("));
}
