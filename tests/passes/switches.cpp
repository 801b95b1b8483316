#include <constgrad/debug/explain.hpp>

#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using test::near;

namespace {
constexpr auto model = cg::value_and_grad<0, 1>([](auto m, auto v) {
  const auto h = cg::tanh(cg::identity(m * v) * 1 + 0.5 * (2 * v));
  return cg::sum(cg::pow(h, 3)) / 4 - -(h.tail(2) - h.head(2)).squaredNorm() * cg::sum(cg::exp(m));
});

template <cg::Passes P, class... X> void check_same(const X&... x) {
  CHECK(near(cg::with<P>(model)(x...), model(x...), 1e-13));
}
}  // namespace

TEST_CASE("passes: switching any off changes only rounding") {
  const MatrixXd m = MatrixXd::Random(7, 7);
  const VectorXd v = VectorXd::Random(7);
  check_same<cg::Passes{.identity_removal = false, .pruning = false}>(m, v);
  check_same<cg::Passes{.arithmetic = false}>(m, v);
  check_same<cg::Passes{.fusion = false}>(m, v);
  check_same<cg::Passes{.splitting = false}>(Eigen::Matrix3d::Random().eval(), Eigen::Vector3d(0.1, 0.2, -0.3));
}

TEST_CASE("passes: each does its work, and only when it is on") {
  constexpr auto g = cg::grad([](auto x) { return cg::sin(cg::identity(cg::pow(x, 2))); });
  using cg::op_count, cg::Passes, cg::with;
  STATIC_REQUIRE(op_count<cg::op::Identity, decltype(g), double> + op_count<cg::op::Pow, decltype(g), double> +
                     op_count<cg::op::Sin, decltype(g), double> ==
                 0);
  STATIC_REQUIRE(op_count<cg::op::Identity, decltype(with<Passes{.identity_removal = false}>(g)), double> == 1);
  STATIC_REQUIRE(op_count<cg::op::Pow, decltype(with<Passes{.arithmetic = false}>(g)), double> == 1);
  STATIC_REQUIRE(op_count<cg::op::Sin, decltype(with<Passes{.pruning = false}>(g)), double> == 1);
}

TEST_CASE("passes: fusion removes the temporaries") {
  constexpr auto g = cg::value_and_grad([](auto x) { return cg::sum(cg::sin(cg::exp(x)) * x); });
  std::tuple<double, Eigen::ArrayXd> out;
  const Eigen::ArrayXd x = Eigen::ArrayXd::Random(1000);
  cg::Workspace fused, apart;
  g.into(fused, out, x), cg::with<cg::Passes{.fusion = false}>(g).into(apart, out, x);
  CHECK((fused.bytes() == 0 && apart.bytes() >= 16000));
}

TEST_CASE("passes: no rewrite hides a NaN, an infinity or the sign of a zero") {
  const auto f = cg::compile([](auto x) { return std::tuple{x * 0, x / x, x - x, 1 / (x + 0), 1 / (x * -0.0)}; });
  CHECK(near(f(test::inf), std::tuple(test::nan, test::nan, test::nan, 0.0, test::nan), test::equal_nan));
  CHECK(near(f(-0.0), std::tuple(0.0, test::nan, 0.0, test::inf, test::inf), test::equal_nan));
}

TEST_CASE("explain and expression_t show the optimised program") {
  constexpr auto g = cg::value_and_grad([](auto x) { return cg::exp(3 * x); });
  CHECK(cg::explain(g, 1.0) ==
        "x0: float64\nt0: float64 = exp(x0 * 3)\nresult0: float64 = t0\nresult1: float64 = 3 * t0\n");
  namespace e = cg::expression;
  using Cosine = e::Apply<cg::op::Cos, cg::Attributes<>, e::Arg<0>>;
  constexpr auto slope = cg::grad([](auto x) { return cg::sin(x); });
  STATIC_REQUIRE(std::is_same_v<cg::expression_t<decltype(slope), double>, e::Function<e::Lets<>, Cosine>>);
}

TEST_CASE("passes: without pruning, a loop may touch no memory at all") {
  const auto f = [](auto x, auto s) {
    [[maybe_unused]] const auto unused = cg::exp(cg::broadcast_to(s, x.size(), 3));
    return x.sum();
  };
  constexpr cg::Passes off{.arithmetic = false, .pruning = false};
  CHECK(cg::with<off>(cg::compile(f))(Eigen::VectorXd{{1, 2}}, 5.0) == 3);
  CHECK(cg::with<off, cg::Threads{2}>(cg::compile(f))(Eigen::VectorXd{{1, 2}}, 5.0) == 3);
}

namespace {
constexpr auto cubed = [](auto s) { return cg::identity(cg::pow(s, 3)); };
constexpr auto nested = [](auto s) { return cg::repeat(2, cubed, s); };

/// Whether the program has a power or an identity left, anywhere inside its bodies.
template <cg::Passes P, class F, class X> std::pair<bool, bool> leftovers(F f, const X& x) {
  const std::string text = cg::explain(cg::with<P>(f), x);
  CHECK(near(cg::with<P>(f)(x), cg::compile(f)(x), 1e-14));
  return {test::contains(text, "^3"), test::contains(text, "identity")};
}

template <class F, class X> void check_inside(F f, const X& x) {
  CHECK(leftovers<cg::Passes{}>(f, x) == std::pair(false, false));
  CHECK(leftovers<cg::Passes{.arithmetic = false}>(f, x) == std::pair(true, false));
  CHECK(leftovers<cg::Passes{.identity_removal = false}>(f, x) == std::pair(false, true));
}
}  // namespace

TEST_CASE("passes: the switches reach the bodies of loops, branches and batches, at any depth") {
  check_inside([](auto x) { return cg::cond(x > 0, nested, cubed, x); }, 1.1);
  check_inside([](auto x) { return cg::vmap(cubed)(x); }, VectorXd::LinSpaced(5, -1, 2).eval());
  check_inside([](auto x) { return cg::vmap(nested)(x); }, VectorXd::LinSpaced(5, -1, 1).eval());
  // These two loops are merged.
  check_inside([](auto x) { return nested(x) + cg::repeat(2, [](auto s) { return cubed(s) + 1; }, x); }, 0.5);
}

TEST_CASE("passes: a body runs unfused if fusion is off") {
  constexpr auto step = [](auto s, auto x) { return s + cg::sum(cg::sin(cg::exp(x * s))); };
  constexpr auto f = cg::compile([](auto x) { return cg::repeat(2, decltype(step){}, 1.0, x); });
  const Eigen::ArrayXd x = Eigen::ArrayXd::LinSpaced(1000, -0.001, 0.001);
  double together = 0, apart = 0;
  cg::Workspace fused, unfused;
  f.into(fused, together, x);
  cg::with<cg::Passes{.fusion = false}>(f).into(unfused, apart, x);
  CHECK(near(apart, together, 1e-11));
  CHECK(fused.bytes() == 0);
  CHECK(unfused.bytes() >= 8000);
}
