#include <Eigen/Geometry>
#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

using Eigen::Isometry3d, Eigen::Matrix3d, Eigen::Quaterniond, Eigen::Vector3d;
using test::near;

namespace {
Quaterniond turn(double angle) { return Quaterniond(Eigen::AngleAxisd(angle, Vector3d(2, -3, 6) / 7)); }
Isometry3d pose(double angle) { return Eigen::Translation3d(1, angle, 3) * turn(angle); }

constexpr auto moved = [](auto element, auto p) { return element * p; };
constexpr auto height = [](auto element, auto p) { return (element * p)[2]; };
constexpr auto total_height = [](auto all, auto p) {
  constexpr auto step = [](auto sum, auto i, auto elements, auto point) {
    return sum + decltype(height){}(elements[i], point);
  };
  return cg::for_loop(all.size(), step, 0.0 * p[0], all, p);
};
}  // namespace

TEST_CASE("the gradient in a vector of quaternions or of poses is such a vector") {
  const Vector3d p(1, 2, 3);
  const std::vector<Quaterniond> turns = cg::grad(total_height)(std::vector{turn(1), turn(2)}, p);
  REQUIRE(turns.size() == 2);
  CHECK(near(turns[1].coeffs(), cg::grad(height)(turn(2), p).coeffs()));
  const std::vector<Isometry3d> poses = cg::grad(total_height)(std::vector{pose(1), pose(2)}, p);
  CHECK(near(poses.at(1).matrix(), Eigen::Matrix4d{{0, 0, 0, 0}, {0, 0, 0, 0}, {1, 2, 3, 1}, {0, 0, 0, 0}}));
  CHECK(cg::grad(total_height)(std::vector<Isometry3d>(), p).empty());
}

TEST_CASE("vmap takes one element at a time") {
  const std::vector points{Vector3d(1, 2, 3), Vector3d(0, -1, 1)};
  CHECK(near(cg::vmap(moved)(std::vector{turn(1), turn(2)}, points),
             std::tuple(turn(1) * points[0], turn(2) * points[1])));
  CHECK(near(cg::vmap(moved)(std::vector{pose(1), pose(2)}, points),
             std::tuple(pose(1) * points[0], pose(2) * points[1])));
}

TEST_CASE("tangent_jacobian has a row of perturbations for each element") {
  const Vector3d p(1, 2, 3);
  const auto one = cg::tangent_jacobian(height);
  CHECK(near(cg::tangent_jacobian(total_height)(std::vector{turn(1), turn(2)}, p),
             std::tuple(one(turn(1), p), one(turn(2), p))));
  CHECK(near(cg::tangent_jacobian(total_height)(std::vector{pose(1), pose(2)}, p),
             std::tuple(one(pose(1), p), one(pose(2), p))));
}

TEST_CASE("a vector of quaternions of duals") {
  using Dual = cg::Dual<double, 1>;
  std::vector turns{turn(1).cast<Dual>(), turn(2).cast<Dual>()};
  turns[1].x().v[0] = 1;
  const Vector3d p(1, 2, 3);
  CHECK(near(cg::compile(total_height)(turns, p).v[0], cg::grad(height)(turn(2), p).x()));
}
