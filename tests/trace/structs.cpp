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
