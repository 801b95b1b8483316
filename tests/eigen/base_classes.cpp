// Members that are called through Eigen's base classes and maps, at the points where Eigen's own take a shortcut.
#include <constgrad/constgrad.hpp>

#include "eigen/differences.hpp"
#include "support/check.hpp"

namespace {

using namespace test;

template <class X> const Eigen::MatrixBase<X>& base_of(const Eigen::MatrixBase<X>& x) { return x; }

TEST_CASE("eigen: a zero vector has no direction, also through a MatrixBase") {
  const auto directions = []<class T>(const MatrixX<T>& a, int way) -> MatrixX<T> {
    VectorX<T> v = a;
    Eigen::MatrixBase<VectorX<T>>& base = v;
    if (way == 0) return base.normalized();
    if (way == 1) return base.stableNormalized();
    way == 2 ? base.normalize() : base.stableNormalize();
    return v;
  };
  const int way = GENERATE(0, 1, 2, 3);
  const auto direction = [&](const auto& a) { return directions(a, way); };
  CHECK(first_order(direction, MatrixXd::Zero(3, 1)) == "loud");
  CHECK(on_duals(direction, MatrixXd::Zero(3, 1)) == "loud");
  CHECK(on_duals(direction, MatrixXd{{0}, {2}, {-2}}) == "right");
}

TEST_CASE("eigen: every norm has the slope 0 at the origin, and no curvature") {
  const auto norms = []<class T>(const VectorX<T>& x) -> std::array<T, 7> {
    return {x.norm(),      base_of(x).norm(),     base_of(x).stableNorm(), base_of(x).blueNorm(),
            x.hypotNorm(), x.colwise().norm()(0), x.template lpNorm<2>()};
  };
  const std::size_t way = GENERATE(range(0U, 7U));
  CAPTURE(way);
  const auto spring = cg::untraced([&]<class T, int N>(const Eigen::Vector<T, N>& x) -> T {
    const T length = norms(VectorX<T>(x))[way];
    return length + 0.5 * length * length;
  });
  const auto check = [&](const auto& origin) {
    const auto [value, gradient, hessian] = cg::value_grad_hessian(spring)(origin);
    CHECK((value == 0 && gradient == origin && std::isnan(hessian(0, 0))));
  };
  check(Eigen::Vector2d(0, 0));
  check(Eigen::VectorXd{{0, 0}});
}

TEST_CASE("eigen: the root of a zero that is no norm keeps its infinite slope") {
  cg::GradientTape tape;
  const VectorX<Once> x = tape.watch(Eigen::VectorXd{{0, 0}}).entries();
  const Once length = base_of(x).norm();
  CHECK(tape.gradient(length + x.cwiseSqrt()(0), x) == Eigen::Vector2d(inf, 0));
}

TEST_CASE("eigen: a reflection through a MatrixBase sees a tail of zeros") {
  const Eigen::Vector2<Forward> x(Forward(2.0), Forward(0.0, 0));
  Eigen::Vector<Forward, 1> essential;
  Forward tau, beta;
  base_of(x).makeHouseholder(essential, tau, beta);
  CHECK((essential[0].v[0] == 0.25 && tau == 2 && beta == -2));
}

TEST_CASE("eigen: slerp has its curvature between equal rotations, from a map or a QuaternionBase") {
  using T = cg::Dual<Forward, 1>;
  using Turn = Eigen::Quaternion<T>;
  T identity[] = {0, 0, 0, 1};
  const Turn to = Turn(1, T(Forward(0.0, 0), 0), 0, 0).normalized();
  const Eigen::Map<const Turn> constant(identity);
  Eigen::Map<Turn> writable(identity);
  writable = constant * writable;
  const Eigen::QuaternionBase<Eigen::Map<Turn>>& base = writable;
  // w = cos(0.3 atan(p))
  for (const Turn& between : {constant.slerp(0.3, to), writable.slerp(0.3, to), base.slerp(0.3, to)})
    CHECK(near(between.w().v[0].v[0], -0.09));
}

}  // namespace
