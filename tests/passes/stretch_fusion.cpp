// Tensors of run-time extents, any of which may turn out to be 1 and so be stretched.
#include "support/check.hpp"
#include "support/plan.hpp"

using test::Compilation, test::near;

namespace {
using Grid = cg::TensorX<double, 2>;

constexpr auto residual = [](auto a, auto b, auto c, auto d) { return -(a * b + c) - d; };
constexpr auto loss = [](auto a, auto b, auto c, auto d) { return cg::sum(cg::square(residual(a, b, c, d))); };

/// The two bits of `form` say which axes are whole.
Grid grid(unsigned form) {
  Grid x((form & 1U) != 0 ? 3 : 1, (form & 2U) != 0 ? 10 : 1);
  x.matrix().setRandom();
  return x;
}
}  // namespace

TEST_CASE("stretch fusion: a chain of ops on tensors is one loop, and so is its gradient") {
  STATIC_REQUIRE(Compilation<decltype(cg::compile(residual)), Grid, Grid, Grid, Grid>::fused_loops() == 1);
  STATIC_REQUIRE(Compilation<decltype(cg::grad(loss)), Grid, Grid, Grid, Grid>::fused_loops() == 1);
}

TEST_CASE("stretch fusion: the results are those of the separate ops, whichever axes are stretched") {
  constexpr auto first = cg::value_and_grad(loss);
  constexpr auto all = cg::grad<0, 1, 2, 3>(loss);
  constexpr cg::Passes apart{.fusion = false};
  for (unsigned forms = 0; forms < 256; ++forms) {
    CAPTURE(forms);
    const Grid a = grid(forms), b = grid(forms >> 2U), c = grid(forms >> 4U), d = grid(forms >> 6U);
    CHECK(near(cg::compile(residual)(a, b, c, d), cg::with<apart>(cg::compile(residual))(a, b, c, d)));
    CHECK(near(first(a, b, c, d), cg::with<apart>(first)(a, b, c, d)));
    CHECK(near(all(a, b, c, d), cg::with<apart>(all)(a, b, c, d)));
  }
}

TEST_CASE("stretch fusion: extents that do not fit are still an error") {
  CHECK_THROWS_AS(cg::compile(residual)(grid(3), Grid(2, 10), grid(0), grid(0)), cg::ShapeError);
}
