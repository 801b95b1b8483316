// Untraced code on the user's tape, whose captured data changes before the gradient is taken.
#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

using Eigen::Vector2d, test::near;

TEST_CASE("untraced: a tape does not run a function again, after what it captured has changed") {
  cg::GradientTape tape;
  const auto x = tape.watch(2.0);
  cg::Var<double> total = 0.0;
  double weight = 0;
  const auto term = cg::untraced([&](auto v) { return weight * v * v; });
  for (const double each : {1.0, 2.0, 3.0}) {
    weight = each;
    total += term(x);
  }
  CHECK(tape.gradient(total, x) == 24);
}

TEST_CASE("untraced: nor does a nested tape, nor one that records a transform of it") {
  cg::GradientTape outer, inner;
  const auto x = outer.watch(2.0);
  const auto y = inner.watch(x);
  double weight = 5;
  const auto cube = cg::untraced([&](auto v) { return weight * v * v * v; });
  const auto z = cube(y);
  const auto points = outer.watch(Vector2d(1, 2));
  const auto cubes = cg::vmap(cube)(points);
  weight = 0;
  const auto slope = inner.gradient(z, y);
  const auto [curvature, slopes] = outer.gradient(slope + cubes[0] - cubes[1], x, points);
  CHECK((slope.value() == 60 && curvature == 60 && slopes == Vector2d(15, -60)));
}

TEST_CASE("untraced: a function that holds data runs once on a tape, however many entries it returns") {
  cg::GradientTape tape;
  const auto line = tape.watch(Vector2d(2, 1));
  std::vector<double> times{1, 2, 4};
  int runs = 0;
  const auto f = cg::untraced([&]<class T>(const std::pair<Eigen::Vector2<T>, T>& p, int power) {
    ++runs;
    std::vector<T> y;
    for (const double t : times) y.push_back(p.first[0] * std::pow(t, power) + p.first[1] * p.second);
    return std::tuple{y, power + 1};
  });
  const auto [y, next] = f(std::pair{line, 3.0}, 2);
  times.clear();
  CHECK((near(y.value(), std::array{5, 11, 35}) && next == 3));
  CHECK(tape.gradient(y, line) == Vector2d(21, 9));
  CHECK(runs == 1);
}
