// Writes that reach what Eigen's do, and sequences of Eigen objects that mean what they do in C++.
#include <Eigen/Geometry>

#include "support/check.hpp"

using Eigen::VectorXd, Eigen::VectorXi, Eigen::Vector3d;
using test::near;

TEST_CASE("writes: a node that repeats gets each of its loads") {
  constexpr auto assembled = [](auto loads, auto total, auto nodes) {
    total(nodes) += loads;
    total.tail(2)(nodes).head(2) -= 2 * loads.tail(2);
    return total;
  };
  const VectorXd loads{{1, 2, 3}}, total{{10, 20, 30}};
  const VectorXi nodes{{0, 0, 1}};
  CHECK(near(cg::compile(assembled)(loads, total, nodes), assembled(loads, total, nodes)));
  CHECK(near(cg::vjp(assembled)(Vector3d(1, 10, 100), loads, total, nodes), Vector3d(1, -19, -10)));
}

TEST_CASE("writes: a factor for a node that repeats is an error") {
  constexpr auto scaled = cg::compile([](auto x, auto nodes) {
    x(nodes) *= 2;
    return x;
  });
  CHECK(near(scaled(Vector3d(1, 2, 3), VectorXi{{2, 0}}), Vector3d(2, 2, 6)));
  CHECK_THROWS_AS(scaled(Vector3d(1, 2, 3), VectorXi{{2, 0, 2}}), cg::IndexError);
}

TEST_CASE("writes: an element of a std::vector is a reference") {
  constexpr auto chained = [](auto poses, auto points) {
    for (int i = 1; i < 3; ++i) poses[i] = poses[i - 1] * poses[i];
    auto copy = poses[0];
    copy.translation() *= 5;
    auto& last = poses[2];
    last.translation().y() += copy.translation().x();
    [](auto&& point) { point *= 2; }(points[1]);
    return (poses[2] * points[1]).sum() / points.size() + poses[0].translation().x();
  };
  const std::vector<Eigen::Isometry3d> steps(3, Eigen::Isometry3d(Eigen::Translation3d(1, 0, 0)));
  const std::vector<Vector3d> points(2, Vector3d(1, 2, 3));
  const auto [value, slopes] = cg::value_and_grad(chained)(steps, points);
  CHECK(value == 11);
  CHECK(slopes[0](0, 3) == 4);
}

TEST_CASE("writes: a reference into a constant outlasts the constant") {
  constexpr auto f = [](auto x) {
    auto z = cg::vector(1.0, 2.0);
    auto&& last = z[1];
    last *= x;
    last += 1;
    z[0] += 2;
    return z.squaredNorm() + last;
  };
  CHECK(cg::value_and_grad(f)(3.0) == std::tuple{65.0, 30.0});
}

TEST_CASE("writes: the parts of a quaternion") {
  constexpr auto changed = [](auto q) {
    q.vec() *= -1;
    q.w() += q.x();
    return q.coeffs().sum();
  };
  const Eigen::Quaterniond q(1, 2, 3, 4);
  CHECK(cg::compile(changed)(q) == changed(q));
}

TEST_CASE("stacks: the matrices that come out of a batch or a scan are multiplied as matrices") {
  static constexpr auto about_z = [](auto t) { return cg::matrix<2, 2>(cos(t), -sin(t), sin(t), cos(t)); };
  static constexpr auto relative = [](auto a, auto b) { return (a.transpose() * b).trace(); };
  constexpr auto traces = [](auto s, auto t) {
    const auto mapped = cg::vmap(about_z)(s);
    const auto [last, scanned] =
        cg::scan([](auto sum, auto x) { return std::tuple{sum + x, about_z(sum + x)}; }, 0.0, t);
    return std::tuple{cg::vmap(relative)(mapped, scanned), relative(mapped[1], scanned[0])};
  };
  const VectorXd s{{0.3, 0.1}}, t{{1.0, 0.5}};
  CHECK(near(cg::compile(traces)(s, t), std::array{2 * std::cos(0.7), 2 * std::cos(1.4), 2 * std::cos(0.9)}));
  CHECK(near(cg::vmap(relative)(cg::vmap(about_z)(s), cg::vmap(about_z)(t))(0), 2 * std::cos(0.7)));
}
