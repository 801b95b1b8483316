// check_numerics: which op is blamed, and what the message shows.
#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

namespace {

using Eigen::ArrayXd, Eigen::MatrixXd, Eigen::VectorXd;
using test::contains;

std::string blamed(const auto& g, const auto&... arguments) {
  return test::thrown<cg::NumericError>([&] { (void)cg::check_numerics(g)(arguments...); });
}

TEST_CASE("check_numerics: it tells the function from its gradient, and shows the operands") {
  constexpr auto both = cg::value_and_grad([](auto x) { return cg::sqrt(x - 1); });
  CHECK(cg::check_numerics(both)(5.0) == std::tuple(2.0, 0.25));
  CHECK_THAT(blamed(both, -1.5), ContainsSubstring("Sqrt made nan in the function, from (-2.5). So result0 is nan"));
  CHECK_THAT(blamed(both, 1.0), ContainsSubstring("made inf in the gradient of Sqrt"));
  CHECK_THAT(blamed(both, test::inf), ContainsSubstring("the argument x0 is inf"));
}

TEST_CASE("check_numerics: what a where or a slice discards is not blamed") {
  constexpr auto f = [](auto x) { return cg::where(x > 0, cg::log(x), 1 / (x + 3)).tail(3).sum(); };
  CHECK(blamed(f, ArrayXd{{-3, -1, 0, 2}}).empty());
  CHECK_THAT(blamed(f, ArrayXd{{-3, -1, -3, 2}}),
             ContainsSubstring("Div made inf in the function, at [2] of float64[4], from (1, 0)"));
}

TEST_CASE("check_numerics: a product is followed by its rows, and into() keeps the output") {
  constexpr auto f = cg::check_numerics([](auto m, auto v) { return (m * v).tail(1); });
  VectorXd out{{7}};
  const auto into = [&](const MatrixXd& m) {
    return test::thrown<cg::NumericError>([&] { f.into(out, m, VectorXd{{1, 1e300}}); });
  };
  CHECK_THAT(into(MatrixXd{{test::nan, 0}, {1, 1e300}}), ContainsSubstring("MatMul made inf in the function"));
  CHECK_THAT(into(MatrixXd{{test::nan, 0}, {test::nan, 0}}), ContainsSubstring("x0[1, 0] is nan"));
  CHECK(out[0] == 7);
  CHECK((into(MatrixXd{{test::nan, 0}, {2, 0}}).empty() && out[0] == 2));
}

TEST_CASE("check_numerics: it looks inside loops, batches and branches") {
  constexpr auto logs =
      cg::grad([](auto x, auto n) { return cg::repeat(n, [](auto s) { return cg::sqrt(s) - 1; }, x); });
  CHECK(blamed(logs, 4.0, 2).empty());
  CHECK_THAT(blamed(logs, 4.0, 3), ContainsSubstring("in the gradient of Sqrt, from (1, 0), at index 2"));
  CHECK_THAT(blamed(logs, test::nan, 2), ContainsSubstring("x0 is nan"));

  constexpr auto each =
      cg::vmap([](auto x) { return cg::cond(x < 0, [](auto v) { return cg::asin(v); }, [](auto v) { return v; }, x); });
  CHECK_THAT(blamed(each, ArrayXd{{5, -0.5, -2}}),
             ContainsSubstring("Asin made nan in the function, from (-2), at index 2"));
}

TEST_CASE("check_numerics: a checked block on the tape raises in the gradient, and reports a watch once") {
  constexpr auto root = cg::check_numerics([](auto x) { return cg::sqrt(cg::watch_gradient<"x">(x)); });
  int reports = 0;
  const cg::GradientWatcher watcher([&](const cg::WatchedGradient& /*cotangent*/) { ++reports; });
  cg::GradientTape tape;
  const auto x = tape.watch(0.0), y = root(x);
  CHECK(contains(test::thrown<cg::NumericError>([&] { tape.gradient(y, x); }), "gradient of Sqrt"));
  CHECK(reports == 1);
}

}  // namespace
