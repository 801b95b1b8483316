// What the optimiser does to inlined duals, seen by counting the runs. Clang inlines too little to promise either.
#include <constgrad/constgrad.hpp>

#include "support/check.hpp"
#include "support/plan.hpp"

#if defined(__OPTIMIZE__) && !defined(__clang__)
namespace {
using Point = Eigen::Vector<double, 8>;

/// The gradient of the root of the first entry, or of the first four, plus the last, at 0. And how often the function
/// ran.
template <bool FillsPack> std::pair<Point, int> slopes_at_origin() {
  int runs = 0;
  const auto f = cg::untraced([&runs](const auto& x) {
    using std::sqrt;
    ++runs;
    if constexpr (FillsPack) {
      return sqrt(x[0] + x[1] + x[2] + x[3]) + x[7];
    } else {
      return sqrt(x[0]) + x[7];
    }
  });
  const Point slopes = cg::grad(f)(Point::Zero().eval());
  return {slopes, runs};
}
}  // namespace

TEST_CASE("speculation: duals first run with no guards, and again once that has made a NaN") {
  const auto [slopes, runs] = slopes_at_origin<false>();
  CHECK(test::near(slopes, Point(test::inf, 0, 0, 0, 0, 0, 0, 1)));
  CHECK(runs == (cg::detail::duals::Tangents<double, 8>::width > 1 ? 2 : 1));
}

TEST_CASE("speculation: a pack of zeros is dropped, so no infinite slope multiplies it") {
  const auto [slopes, runs] = slopes_at_origin<true>();
  CHECK(test::near(slopes, Point(test::inf, test::inf, test::inf, test::inf, 0, 0, 0, 1)));
  CHECK(runs == 1);
}
#endif

TEST_CASE("speculation: a Hessian on nested duals is the kernel's own, and takes no sweep") {
  constexpr auto hessian = cg::hessian(cg::untraced([](const auto& x) { return x[0] * x[1] / x[2]; }));
  using Compiled = test::Compilation<decltype(hessian), Eigen::Vector3d>;
  STATIC_REQUIRE(Compiled::nodes("Untraced") == 1);
  STATIC_REQUIRE(Compiled::nodes("MulNoNan") + Compiled::nodes("Sum") + Compiled::nodes("Scan") == 0);
  CHECK(test::contains(cg::explain(hessian, Eigen::Vector3d()), "one run of the untraced code"));
  CHECK(hessian(Eigen::Vector3d(1, 2, 4))(0, 1) == 0.25);
}
