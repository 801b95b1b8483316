// Jacobians that are one sweep in SIMD lanes, against a sweep for each direction.
#include <Eigen/Geometry>

#include "support/check.hpp"
#include "support/plan.hpp"

using Eigen::Matrix3d, Eigen::Vector3d;
using test::near, test::randomised;

namespace {
template <class G, class... A> constexpr bool in_lanes = test::Compilation<G, A...>::nodes("LaneJacobian") == 1;

/// A chain of frames. It is long enough for several segments, and its first values are read again by its last.
constexpr auto chain = [](auto angles, auto start, auto frame) {
  auto point = start;
  auto spin = cg::zeros_like(start);
  for (int i = 0; i < 9; ++i) {
    const auto c = cos(angles[i]), s = sin(angles[i]);
    const auto turn = frame * cg::matrix<3, 3>(c, -s, 0, s, c, 0, 0, 0, 1);
    spin = turn.transpose() * spin + start.cross(point) / (2 + angles[i] * angles[i]);
    point = turn * point + 0.1 * spin;
  }
  return std::tuple{cg::concat(point, spin), point.norm() * angles[0], angles[8]};
};

using Angles = Eigen::Vector<double, 9>;
}  // namespace

TEST_CASE("lanes: both modes give the columns that jvp does") {
  const Angles angles = randomised(Angles());
  const Vector3d start = randomised(Vector3d());
  const Matrix3d frame = Eigen::AngleAxisd(0.7, Vector3d(2, 3, 6) / 7).toRotationMatrix();
  constexpr auto reverse = cg::value_and_jacobian<0, 1>(chain);
  constexpr auto forward = cg::jacfwd<0, 1>(chain);
  STATIC_REQUIRE(in_lanes<decltype(reverse), Angles, Vector3d, Matrix3d>);
  STATIC_REQUIRE(in_lanes<decltype(forward), Angles, Vector3d, Matrix3d>);

  const auto [value, blocks] = reverse(angles, start, frame);
  CHECK(near(forward(angles, start, frame), blocks));
  const Angles along = randomised(Angles());
  const Vector3d moved = randomised(Vector3d());
  const auto [right, slopes] = cg::value_and_jvp<0, 1>(chain)(along, moved, angles, start, frame);
  CHECK(near(value, right));
  const auto& [stacked, length, last] = blocks;
  CHECK(near(std::get<0>(stacked) * along + std::get<1>(stacked) * moved, std::get<0>(slopes)));
  CHECK(near(std::get<0>(length).dot(along) + std::get<1>(length).dot(moved), std::get<1>(slopes)));
  CHECK(std::get<0>(last) == Angles::Unit(8));
  CHECK(std::get<1>(last) == Vector3d::Zero());
}

TEST_CASE("lanes: an infinite slope and a masked NaN stay in their own entries") {
  static constexpr auto roots = [](auto x) { return cg::where(x > -1, x.sqrt(), 3 * x) * x.size(); };
  using Many = Eigen::Array<float, 21, 1>;
  STATIC_REQUIRE(in_lanes<decltype(cg::jacfwd(roots)), Many>);
  Many x = Many::Constant(4), slopes = Many::Constant(21 * 0.25F);
  x[2] = 0;
  slopes[2] = std::numeric_limits<float>::infinity();
  x[20] = -2;
  slopes[20] = 21 * 3;
  const Eigen::MatrixXf right = slopes.matrix().asDiagonal();
  CHECK(near(cg::jacfwd(roots)(x), right));
  CHECK(near(cg::jacrev(roots)(x), right));
}

TEST_CASE("lanes: the Jacobian can be differentiated again") {
  static constexpr auto cubes = [](auto x) { return x * x * x * x.sum(); };
  using Many = Eigen::Array<double, 27, 1>;
  STATIC_REQUIRE(in_lanes<decltype(cg::jacobian(cubes)), Many>);
  const Many x = randomised(Many());
  // The trace is 3 sum(x^2) sum(x) + sum(x^3).
  const Many right = 6 * x * x.sum() + 3 * x.square().sum() + 3 * x.square();
  CHECK(near(cg::grad([](auto y) { return cg::jacobian(cubes)(y).trace(); })(x), right));
}

TEST_CASE("lanes: the Hessian of det is right at a singular matrix") {
  static constexpr auto volume = [](auto x) { return cg::det(cg::reshape<3, 3>(cg::tail<9>(x))) * (1 + x[0] * x[0]); };
  using Entries = Eigen::Vector<double, 12>;
  constexpr auto hessian = cg::hessian(volume);
  STATIC_REQUIRE(in_lanes<decltype(hessian), Entries>);
  const Entries x{{0.5, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9}};
  CHECK(near(hessian(x), cg::with<cg::Passes{.splitting = false}>(hessian)(x)));
  CHECK(near(hessian(x)(3, 7), 9 * 1.25));
}
