// A value with its derivative runs each loop forward once. An op that counts its calls shows it.
#include "support/check.hpp"

using Eigen::ArrayXd, Eigen::VectorXd;
using test::near;

namespace {
int calls = 0;

struct Halve : cg::ElementwiseOp {
  static constexpr std::string_view name = "Halve";
  static double eval(double x) {
    ++calls;
    return x / 2;
  }
};
constexpr cg::Op<Halve> halve;

/// The result of g, once it has called the op so many times.
auto in_calls(int expected, auto g, const auto&... arguments) {
  calls = 0;
  const auto result = g(arguments...);
  CHECK(calls == expected);
  return result;
}

constexpr auto step = [](auto x) { return halve(x * x); };
constexpr auto is_large = [](auto x) { return x > 0.01; };
}  // namespace

template <> struct cg::Gradient<Halve> {
  static constexpr auto partials(auto /*result*/, auto /*x*/) { return 0.5; }
};

TEST_CASE("forward once: a loop, with and without stacked outputs") {
  CHECK(near(in_calls(3, cg::value_and_grad([](auto x) { return cg::repeat(3, step, x); }), 2.0), std::tuple(2, 8)));

  constexpr auto total = [](auto x, auto weights) {
    return std::get<1>(cg::scan([](auto y, auto w) { return std::tuple{step(y), w * y}; }, x, weights)).sum();
  };
  CHECK(near(in_calls(3, cg::value_and_grad(total), 2.0, ArrayXd::Ones(3).eval()), std::tuple(6, 7)));
}

TEST_CASE("forward once: a while_loop, in both modes") {
  constexpr auto f = [](auto x) { return cg::while_loop(is_large, step, x); };
  CHECK(near(in_calls(3, cg::value_and_grad(f), 1.0), std::tuple(1.0 / 128, 1.0 / 16)));
  CHECK(near(in_calls(3, cg::value_and_jvp(f), 1.0, 1.0), std::tuple(1.0 / 128, 1.0 / 16)));
  CHECK(near(in_calls(0, cg::value_and_grad(f), 0.0), std::tuple(0, 1)));
}

TEST_CASE("forward once: a while_loop keeps arrays for any number of steps, also inside another") {
  static constexpr auto turn = [](auto state, auto /*limit*/) {
    const auto [x, i] = state;
    return std::tuple{x + 0.01 * cg::sin(x.reverse()), i + 1};
  };
  static constexpr auto counted = [](auto x, auto n) {
    const auto goes_on = [](auto state, auto limit) { return std::get<1>(state) < limit; };
    return std::get<0>(cg::while_loop(goes_on, turn, std::tuple{x, 0 * n}, n));
  };
  constexpr auto by_while = [](auto x, auto n) { return cg::repeat(2, counted, counted(x, n), n).squaredNorm(); };
  constexpr auto by_count = [](auto x, auto n) {
    return std::get<0>(cg::repeat(3 * n, turn, std::tuple{x, 0 * n}, n)).squaredNorm();
  };
  cg::Workspace workspace;
  std::tuple<double, VectorXd> both;
  for (const int size : {0, 5, 100}) {
    for (const int steps : {0, 1, 13, 14, 39, 40, 500}) {
      const VectorXd x = test::randomised(VectorXd(size));
      cg::value_and_grad(by_while).into(workspace, both, x, steps);
      CHECK(near(both, cg::value_and_grad(by_count)(x, steps)));
    }
  }
}

TEST_CASE("forward once: the loops of a batch under a sum") {
  constexpr auto f = [](auto xs) { return cg::vmap([](auto x) { return cg::repeat(3, step, x); })(xs).mean(); };
  const ArrayXd xs = ArrayXd::Constant(64, 2);
  CHECK(near(in_calls(3 * 64, cg::value_and_grad(f), xs), std::tuple(2, ArrayXd::Constant(64, 0.125).eval())));
}
