// Programs with many guarded products first run without the guards. These points need them.
#include "support/check.hpp"
#include "support/plan.hpp"

using Eigen::Matrix3d, Eigen::Vector3d;
using test::near;

namespace {

constexpr auto f = [](auto x) {
  const auto root = cg::where(x[0] > 0, cg::cbrt(x[0] * cg::sqrt(x[0])), 0), mixed = root * x[1] * x[2];
  return cg::vector(mixed * x[1], cg::sin(mixed) * x[2], root * cg::cos(mixed) + x[1] * x[2]);
};

Matrix3d by_hand(const Vector3d& x) {
  const double root = x[0] > 0 ? std::sqrt(x[0]) : 0, slope = x[0] > 0 ? 0.5 / root : 0, mixed = root * x[1] * x[2];
  const Vector3d d(slope * x[1] * x[2], root * x[2], root * x[1]);
  Matrix3d jacobian;
  jacobian.row(0) = d * x[1] + Vector3d(0, mixed, 0);
  jacobian.row(1) = d * std::cos(mixed) * x[2] + Vector3d(0, 0, std::sin(mixed));
  jacobian.row(2) = Vector3d(slope * std::cos(mixed), x[2], x[1]) - root * std::sin(mixed) * d;
  return jacobian;
}

}  // namespace

TEST_CASE("guards: a masked infinity gives zero, also into an argument's own memory") {
  STATIC_REQUIRE(test::Compilation<decltype(cg::jacrev(f)), Vector3d>::speculates());
  STATIC_REQUIRE(test::Compilation<decltype(cg::vjp(f)), Vector3d, Vector3d>::speculates());
  for (const double first : {2.0, 0.0, -1.0}) {
    Vector3d x(first, 3, 4);
    const Matrix3d right = by_hand(x);
    CHECK(near(cg::jacrev(f)(x), right));
    const Vector3d seed(1, 2, 3);
    cg::vjp(f).into(x, seed, x);
    CHECK(near(x, Vector3d(right.transpose() * seed)));
  }
}

TEST_CASE("guards: a NaN that a comparison would hide is still mended") {
  const auto positive = [](auto x) { return cg::where(cg::jacrev(f)(x).array() >= 0, 1.0, -1.0).sum(); };
  STATIC_REQUIRE(test::Compilation<decltype(cg::compile(positive)), Vector3d>::speculates());
  CHECK(cg::compile(positive)(Vector3d(-1, 3, 4)) == 9);
}

TEST_CASE("guards: each lane and the tail are mended alone, and a sum counts each once") {
  const auto both = [](auto points) {
    const auto jacobians = cg::vmap(cg::jacrev(f))(points);
    return std::tuple{jacobians, cg::sum(cg::vmap([](auto x) { return cg::jacrev(f)(x).sum(); })(points))};
  };
  STATIC_REQUIRE(test::Compilation<decltype(cg::compile(both)), std::vector<Vector3d>>::speculating_loops() > 0);
  for (int masked = 0; masked < 19; ++masked) {
    std::vector<Vector3d> points(19);
    for (Vector3d& x : points) x = Vector3d::Random().array() + 1.5;
    points[static_cast<std::size_t>(masked)][0] = masked % 2 == 0 ? 0 : -1;
    const auto [jacobians, total] = cg::compile(both)(points);
    double right = 0;
    for (int i = 0; const Vector3d& x : points) {
      CHECK(near(Matrix3d(jacobians.matrix(i++)), by_hand(x)));
      right += by_hand(x).sum();
    }
    CHECK(near(total, right));
  }
}
