#include <Eigen/Geometry>
#include <boost/hana/define_struct.hpp>

#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::Vector2d, Eigen::VectorXd;
using test::near;

namespace {
template <class W, class B> struct Layer {
  BOOST_HANA_DEFINE_STRUCT(Layer, (W, weight), (B, bias));
};
struct Spring {
  BOOST_HANA_DEFINE_STRUCT(Spring, (double, stiffness), (Vector2d, anchor), (cg::Frozen<int>, power));
};

constexpr auto energy = [](auto spring, auto at) {
  return cg::member<"stiffness">(spring) *
         cg::sum(cg::pow(at - cg::member<"anchor">(spring), cg::member<"power">(spring)));
};
}  // namespace

TEST_CASE("structs: a gradient has the structure of its argument, however nested") {
  using Small = Layer<Vector2d, double>;
  const auto f = [](auto model) {
    const auto& [layers, gain] = model;
    return gain * (layers[0].weight.dot(layers[1].weight) + layers[1].bias);
  };
  const auto [layers, gain] = cg::grad(f)(std::pair{std::array{Small{{1, 2}, 0}, Small{{3, 4}, 5}}, 2.0});
  CHECK(near(std::tuple(layers[0].weight, layers[0].bias, layers[1].weight, layers[1].bias, gain),
             std::array{6.0, 8.0, 0.0, 2.0, 4.0, 2.0, 16.0}));
}

TEST_CASE("structs: members are read by name, and a Frozen one is data") {
  const Spring d = cg::grad(energy)(Spring{3, {1, 1}, 2}, Vector2d(2, 3));
  CHECK(near(std::tuple(d.stiffness, d.anchor, d.power.value), std::tuple(5.0, -6.0, -12.0, 0)));

  const auto scaled = cg::grad([](auto l) { return l.weight * l.bias; })(Layer<double, cg::Frozen<double>>{2, 3});
  CHECK((scaled.weight == 3 && scaled.bias.value == 0));
}

TEST_CASE("structs: they are results, tangents and cotangents too") {
  using Pair = Layer<double, double>;
  const auto f = [](auto l) { return Layer<decltype(l.bias), decltype(l.bias)>{l.weight * l.bias, l.bias}; };
  const Pair forward = cg::jvp(f)(Pair{1, 10}, Pair{2, 3}), reverse = cg::vjp(f)(Pair{1, 10}, Pair{2, 3});
  CHECK(
      near(std::tuple(forward.weight, forward.bias, reverse.weight, reverse.bias), std::array{23.0, 10.0, 3.0, 12.0}));
}

TEST_CASE("trees: tree_map, flatten and unflatten skip what is Frozen") {
  const Spring spring{3, {1, 2}, 4};
  const Spring sum = cg::tree_map([](const auto& a, const auto& b) { return a + 2 * b; }, spring, spring);
  CHECK((cg::flatten(sum) == Eigen::Vector3d(9, 3, 6) && sum.power.value == 4));

  const Layer<MatrixXd, std::vector<double>> like{MatrixXd(2, 2), {0}};
  const auto filled = cg::unflatten(like, VectorXd::LinSpaced(5, 1, 5));
  CHECK((filled.weight == MatrixXd{{1, 3}, {2, 4}} && filled.bias[0] == 5));
  CHECK(test::contains(test::thrown<cg::ShapeError>([&] { cg::unflatten(like, VectorXd::Zero(4)); }), "5 is not 4"));
}

TEST_CASE("pullback: back owns what it needs, and can be called again or inside a function") {
  static constexpr auto cube = [](auto v) { return cg::pow(v, 3); };
  VectorXd x{{1, 2}};
  const auto [value, back] = cg::pullback(cube)(x.head(2));
  x.setZero();
  CHECK(near(std::tuple(value, back(VectorXd{{1, 0}}), back(VectorXd{{1, 1}})),
             std::array{1.0, 8.0, 3.0, 0.0, 3.0, 12.0}));
  CHECK(cg::grad([](auto s) { return std::get<1>(cg::pullback(cube)(s))(s); })(2.0) == 36);
}

namespace {
template <class T> struct Gains {
  T proportional, damping = 2;
};
template <class T> struct Drone {
  T mass;
  Eigen::Vector3<T> inertia;
  std::array<T, 2> arms;
  T offsets[2];
  Gains<T> gains;
  Eigen::Quaternion<T> mount;
};
template <class T> struct Particle {
  Eigen::Vector2<T> position, velocity;
};
template <class A, class B> struct Shared {
  A first, second;
  B third;
};
template <class T> struct Adapted {
  BOOST_HANA_DEFINE_STRUCT(Adapted, (T, mass), (T, arm));
};

template <class T> constexpr Eigen::Matrix2<T> turn_by(const T& angle) {
  Eigen::Matrix2<T> turn;
  turn << cos(angle), -sin(angle), sin(angle), cos(angle);
  return turn;
}
}  // namespace

TEST_CASE("aggregates: a template of its scalar holds numbers, arrays, Eigen objects and other such structs") {
  constexpr auto f = [](auto d) {
    return d.mass * d.inertia.sum() + d.arms[1] * d.offsets[0] + d.gains.proportional / d.gains.damping +
           3 * d.mount.w();
  };
  const Drone<double> drone{2, {1, 2, 3}, {4, 5}, {6, 7}, {8}, Eigen::Quaterniond::Identity()};
  const auto [value, d] = cg::value_and_grad(f)(drone);
  STATIC_REQUIRE(std::is_same_v<decltype(d), const Drone<double>>);
  CHECK(value == f(drone));
  CHECK(near(cg::flatten(d), std::array{6.0, 2.0, 2.0, 2.0, 0.0, 6.0, 5.0, 0.0, 0.5, -2.0, 0.0, 0.0, 0.0, 3.0}));
  CHECK(cg::grad<1>([f](auto data, auto x) { return f(data) * x; })(cg::Frozen<Drone<double>>(drone), 1.0) == value);
}

TEST_CASE("aggregates: members may share a parameter, with or without Hana") {
  const auto d =
      cg::grad([](auto s) { return s.first.dot(s.second) * s.third; })(Shared<Vector2d, double>{{1, 2}, {3, 4}, 2});
  CHECK(near(std::tuple(d.first, d.second, d.third), std::array{6.0, 8.0, 2.0, 4.0, 11.0}));
  const Adapted<double> slopes = cg::grad([](auto p) { return p.mass * p.arm; })(Adapted<double>{2, 3});
  CHECK((slopes.mass == 3 && slopes.arm == 2));
}

TEST_CASE("aggregates: they are the states of loops, results, and batches") {
  constexpr auto flown = [](auto start, auto n) {
    const auto step = [](auto p) {
      p.position += p.velocity;
      p.velocity *= 2;
      return p;
    };
    return cg::repeat(n, step, start);
  };
  const Particle<double> end = cg::compile(flown)(Particle<double>{{0, 1}, {1, 2}}, 3);
  CHECK(near(std::tuple(end.position, end.velocity), std::array{7.0, 15.0, 8.0, 16.0}));

  const auto ratios = cg::vmap([](auto p) { return decltype(p){p.mass / p.arm, p.arm}; });
  const Adapted<VectorXd> all = ratios(Adapted<VectorXd>{VectorXd{{2, 9}}, VectorXd{{2, 3}}});
  CHECK(all.mass == Vector2d(1, 3));
}

TEST_CASE("Eigen's types of scalar handles are handles") {
  constexpr auto f = []<class T>(T angle) {
    const Eigen::Vector2<T> v(1, angle);
    const Eigen::Matrix2<T> stretch{{2, 0}, {0, angle}};
    Eigen::Quaternion<T> q(1, 0, 0, angle);
    q.normalize();
    const Eigen::Vector3<T> turned = q * Eigen::Vector3<T>::UnitX();
    return (turn_by(angle) * stretch * v).sum() + turned.y();
  };
  // It is 2 (cos + sin) + a^2 (cos - sin) + 2 a / (1 + a^2).
  CHECK(near(cg::compile(f)(0.3), f(0.3)));
  CHECK(near(cg::grad(f)(0.0), 4.0));
}
