// A sum of ones stalls at 2,048 in half, and at 256 in bfloat16. Both types hold 5,120 exactly.
#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

namespace {

constexpr int readings = 5120;

TEMPLATE_TEST_CASE("tape: the cotangents of a 16-bit array add up in a wider type", "",
                   (Eigen::Array<Eigen::half, 2, 1>), std::vector<Eigen::bfloat16>) {
  using Entry = std::remove_cvref_t<decltype(TestType{}[0])>;
  cg::GradientTape tape;
  const auto x = tape.watch(TestType{Entry(1), Entry(1)});
  const auto twice = x + x;
  cg::Var<float> total = 0.0F;
  for (int k = 0; k < readings; ++k) total += cg::cast<float>(x[0]) + cg::cast<float>(twice[1]);
  const TestType slopes = tape.gradient(total, x);
  CHECK(test::near(slopes, std::array{readings, 2 * readings}, 0));
}

TEST_CASE("tape: so do those of a half on a nested tape") {
  cg::GradientTape outer, inner;
  const auto x = outer.watch(Eigen::half(1));
  const auto y = inner.watch(x);
  auto total = cg::cast<float>(y * y);
  for (int k = 1; k < readings; ++k) total += cg::cast<float>(y * y);
  const auto slope = inner.gradient(total, y);
  CHECK(static_cast<float>(slope.value()) == 2 * readings);
  CHECK(static_cast<float>(outer.gradient(slope, x)) == 2 * readings);
}

}  // namespace
