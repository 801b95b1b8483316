#include "support/check.hpp"

using Eigen::VectorXd;
using test::near;

namespace {
struct Scale : cg::ElementwiseOp {
  static constexpr std::string_view name = "Scale";
  template <class T> static T eval(T x, T factor, T /*ignored*/) { return x * factor; }
};
struct Step : cg::ElementwiseOp {
  static constexpr std::string_view name = "Step";
  static double eval(double x) { return x > 0 ? 1 : 0; }
};
struct Mystery : cg::ElementwiseOp {
  static constexpr std::string_view name = "Mystery";
  static double eval(double x) { return x + 1; }
};
/// The differences of a vector, and its last entry.
struct Differences : cg::OpaqueOp {
  static constexpr std::string_view name = "Differences";
  static constexpr int results = 2;
  static constexpr std::array<cg::Shape, 2> shape(const cg::Shape& x) {
    x.require(x.rank() == 1);
    return {cg::Shape{nonnegative(x[0] - 1)}, cg::Shape{}};
  }
  static void eval(auto& steps, auto& last, const auto& x) {
    steps = x.tail(steps.size()) - x.head(steps.size()), last = x[steps.size()];
  }
};
constexpr cg::Op<Scale> scale;
constexpr cg::Op<Step> step;
constexpr cg::Op<Mystery> mystery;
constexpr cg::Op<Differences> differences;
}  // namespace

template <> struct cg::Gradient<Scale> {
  static constexpr auto partials(auto /*z*/, auto /*x*/, auto factor, auto /*ignored*/) {
    return std::tuple{factor, cg::unregistered, cg::zero};
  }
};
template <> struct cg::Gradient<Step> : cg::NotDifferentiable {};
template <> struct cg::Gradient<Differences> {
  static constexpr auto vjp(auto g, auto /*z*/, auto /*x*/) {
    const auto [steps, last] = g;
    return cg::vector(0, steps) - cg::vector(steps, -last);
  }
};

TEST_CASE("registry: each input of an op is registered, zero or unregistered") {
  STATIC_REQUIRE(cg::has_gradient<Scale> && !cg::has_gradient<Step> && !cg::has_gradient<Mystery>);
  constexpr auto first = [](auto x, auto c) { return cg::sum(scale(x, c, mystery(x)) * step(x)); };
  constexpr auto second = [](auto x, auto c) { return scale(c, x, c); };
  CHECK(near(cg::grad(first)(Eigen::ArrayXf{{1, -1, 2}}, 3.0F), std::array{3.0, 0.0, 3.0}));
  STATIC_REQUIRE_FALSE(cg::Differentiable<decltype(second), double, double>);
}

TEST_CASE("registry: partials serve complex dtypes only for a holomorphic op") {
  constexpr auto f = [](auto z) { return cg::real(scale(z, 2, 0)); };
  STATIC_REQUIRE(cg::Differentiable<decltype(f), double> && !cg::Differentiable<decltype(f), test::Complex>);
}

TEST_CASE("registry: the verdict covers integers, casts, bodies and results") {
  constexpr auto cast = [](auto x) { return 1.5 * cg::cast<int>(x); };
  constexpr auto meant = [](auto x) { return x * cg::cast<int>(cg::stop_gradient(x)); };
  constexpr auto loop = [](auto x) { return cg::repeat(3, [](auto s) { return mystery(s); }, x); };
  constexpr auto beside = [](auto x) {
    return std::get<0>(cg::repeat(
        3, [](auto s) { return std::tuple{std::get<0>(s) * std::get<1>(s), mystery(std::get<1>(s))}; },
        std::tuple{x, 1.0}));
  };
  STATIC_REQUIRE_FALSE(cg::Differentiable<decltype(cast), double>);
  STATIC_REQUIRE_FALSE(cg::Differentiable<decltype(loop), double>);
  STATIC_REQUIRE(!cg::Differentiable<decltype(meant), int> && !cg::Differentiable<decltype(meant), Eigen::Array2d>);
  CHECK(cg::grad(meant)(2.5) == 2);
  CHECK(cg::grad(beside)(1.0) == 6);
}

TEST_CASE("registry: a user's op on whole values has both modes and higher orders from one vjp") {
  const auto f = [](auto x) {
    const auto [steps, last] = differences(cg::square(x));
    return steps * last;
  };
  test::check_derivatives(f, VectorXd{{48, 192}}, VectorXd{{1, 2, 4}});
  CHECK(test::thrown<cg::ShapeError>([] { differences(VectorXd()); }) ==
        "constgrad: Differences: the extent -1 is negative");
}
