// A loop's next state goes over its last only where nothing reads that afterwards.
#include "support/check.hpp"

using Eigen::ArrayXd;
using test::near, test::randomised;

namespace {
/// `step` runs on handles in a loop, and on Eigen's own arrays.
template <class Step> void check_three_steps(Step step) {
  static constexpr auto loop = [](auto a, auto b) {
    return cg::repeat(3, [](auto state) { return Step{}(std::get<0>(state), std::get<1>(state)); }, std::tuple{a, b});
  };
  ArrayXd a = randomised(ArrayXd(37)), b = randomised(ArrayXd(37));
  const auto result = cg::compile(loop)(a, b);
  for (int k = 0; k < 3; ++k) std::tie(a, b) = std::tuple<ArrayXd, ArrayXd>(step(a, b));
  CHECK(near(result, std::tuple{a, b}));
}
}  // namespace

TEST_CASE("carries: exchanged, reversed, and read again after a sum") {
  check_three_steps([](const auto& a, const auto& b) { return std::tuple{b + 1, a * 2}; });
  check_three_steps([](const auto& a, const auto& b) { return std::tuple{a.reverse() + a, b * a}; });
  check_three_steps([](const auto& a, const auto& b) { return std::tuple{a + 1, a * b / b.abs().sum()}; });
}

TEST_CASE("carries: an elementwise step needs no second copy of its state") {
  static constexpr auto loop = [](auto x) { return cg::repeat(5, [](auto y) { return y * y + 0.1; }, x).sum(); };
  const ArrayXd x = ArrayXd::Zero(1000);
  cg::Workspace workspace;
  double total = 0;
  cg::compile(loop).into(workspace, total, x);
  CHECK(workspace.bytes() == 1000 * sizeof(double));
}
