// The tape on tensors, structures and Variables.
#include <Eigen/Cholesky>
#include <boost/hana/define_struct.hpp>
#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

namespace {

using Eigen::Matrix2d, Eigen::MatrixXd, Eigen::Vector2d, Eigen::Vector3d, Eigen::VectorXd;
using test::contains, test::near;

template <class W, class B> struct Layer {
  BOOST_HANA_DEFINE_STRUCT(Layer, (W, weight), (B, bias));
};
struct Decay {
  BOOST_HANA_DEFINE_STRUCT(Decay, (double, rate), (cg::Frozen<int>, steps));
};

TEST_CASE("tape: data that changes after it was recorded does not change the gradient") {
  MatrixXd X{{1, 2}, {3, 4}, {5, 6}};
  VectorXd start{{1, -1}};
  cg::GradientTape tape{cg::persistent};
  const auto w = tape.watch(start);
  const auto y = X * w;
  const auto loss = y.squaredNorm();
  X.setZero(), start.setZero();
  CHECK((loss.value() == 3 && tape.size() == 2 && y.rows() == 3 && y.cols() == 1));
  CHECK(tape.gradient(loss, w) == Vector2d(-18, -24));
  CHECK(tape.gradient(y, w) == Vector2d(9, 12));
  CHECK(tape.vjp(VectorXd{{1, 0, -1}}, y, w) == Vector2d(-4, -4));
  CHECK(tape.jacobian(y, w) == MatrixXd{{1, 2}, {3, 4}, {5, 6}});
  CHECK(contains(test::thrown<cg::ShapeError>([&] { tape.vjp(start, y, w); }), "(2) and (3)"));

  // A failed operation records nothing.
  CHECK(contains(test::thrown<cg::ShapeError>([&] { (void)(X * y); }), "MatMul"));
  CHECK(contains(test::thrown<cg::IndexError>([&] { (void)w[2]; }), "index 2"));
  CHECK(tape.size() == 2);
}

TEST_CASE("tape: Vars have the members and operators of handles") {
  constexpr auto f = [](auto m, auto v) {
    const auto spd = (m * m.transpose() + v.asDiagonal()).eval();
    return spd.llt().solve(v)[0] + (m.colwise() - v).rowwise().norm().dot(m.row(1).transpose().template head<2>());
  };
  const Eigen::Matrix<double, 2, 3, Eigen::RowMajor> m{{1, 2, -1}, {0.5, 3, 2}};
  const Vector2d v(2, 1);
  const auto [dm, dv] = cg::gradients_function(f)(m, v);
  STATIC_REQUIRE(std::is_same_v<decltype(dm), decltype(m)>);

  const auto along = test::randomised(std::tuple{m, v});
  const auto at = [&](double h) {
    const auto [a, b] = test::moved(std::tuple{m, v}, along, h);
    const Matrix2d spd = a * a.transpose() + Matrix2d(b.asDiagonal());
    return spd.llt().solve(b)[0] + (a.colwise() - b).rowwise().norm().dot(a.row(1).head(2));
  };
  CHECK(
      near(test::inner(test::entries(std::tuple{dm, dv}), test::entries(along)), (at(1e-5) - at(-1e-5)) / 2e-5, 1e-8));
}

TEST_CASE("tape: tensors broadcast, and a Jacobian has the target's axes first") {
  cg::TensorX<double, 2> a(2, 1);
  a(0, 0) = 2, a(1, 0) = 3;
  cg::GradientTape tape{cg::persistent};
  const auto [x, y] = tape.watch(std::pair{a, std::vector<double>{1, 10, 100}});
  const auto product = x * y.tensor();
  CHECK(tape.gradient(product, x)(1, 0) == 111);
  CHECK(tape.gradient(product, y) == std::vector<double>{5, 5, 5});
  const auto [in_x, in_y] = tape.jacobian(product, x, y);
  CHECK(in_x.extents() == std::array<cg::Index, 4>{2, 3, 2, 1});
  CHECK((in_x(1, 2, 1, 0) == 100 && in_x(1, 2, 0, 0) == 0 && in_y(1, 2, 2) == 3 && in_y(1, 2, 0) == 0));
}

TEST_CASE("tape: structures go in and come out, through one entry") {
  constexpr auto apply = cg::compile([](auto layer, auto x) {
    return std::tuple{std::pair{layer.weight.dot(x) * layer.bias, layer.weight * 2}, cg::aux(layer.bias + 1)};
  });
  cg::GradientTape tape{cg::persistent};
  const auto layer = tape.watch(Layer<Vector2d, double>{{1, 2}, 3});
  const auto [outputs, extra] = apply(layer, Vector2d(4, 5));
  STATIC_REQUIRE(std::is_same_v<decltype(extra), const double>);
  CHECK((tape.size() == 1 && extra == 4));
  const Layer<Vector2d, double> d = tape.gradient(outputs.first, layer);
  CHECK((d.weight == Vector2d(12, 15) && d.bias == 14));
  CHECK(tape.gradient(outputs, layer.weight) == Vector2d(14, 17));

  const auto left = [](auto p) { return pow(1 - cg::member<"rate">(p), cg::member<"steps">(p).value); };
  const auto [decay] = cg::gradients_function(left)(Decay{0.5, 3});
  CHECK((decay.rate == -0.75 && decay.steps.value == 0));
}

TEST_CASE("tape: a Jacobian on an inner tape is recorded on the outer one") {
  cg::GradientTape outer, inner;
  const auto x = outer.watch(Vector2d(1, 2));
  const auto y = inner.watch(x);
  const auto gradient = inner.jacobian(y[0] * y.squaredNorm(), y);
  CHECK(gradient.value() == Vector2d(7, 4));
  CHECK(outer.jacobian(gradient, x) == Matrix2d{{6, 4}, {4, 2}});
}

TEST_CASE("tape: a Variable is watched by itself, and assigning to it corrupts nothing") {
  cg::Variable w(VectorXd{{1, 2, 3}});
  cg::Variable b(2.0), unused(1.0);
  CHECK(w.squaredNorm().value() == 14);

  cg::GradientTape tape{cg::persistent};
  auto loss = w.squaredNorm() * b;
  w -= VectorXd{{1, 1, 1}}, b += 1;
  loss += w.squaredNorm();
  w.assign(Vector2d(0, 0));
  CHECK((w.value() == Vector2d(0, 0) && b.value() == 3));
  const auto [dw, db] = tape.gradient(loss, std::tuple{w, b});
  CHECK((dw == Vector3d(4, 10, 16) && db == 14));
  CHECK(contains(test::thrown<cg::TapeError>([&] { w.squaredNorm(); }), "shape"));
  CHECK(contains(test::thrown<cg::TapeError>([&] { tape.gradient(loss, unused); }), "does not depend"));
  CHECK(tape.gradient(loss, unused, cg::unconnected_zero) == 0);

  const auto listed = tape.watched_variables();
  REQUIRE(listed.size() == 2);
  CHECK((listed[0] == w && listed[1] == b && listed[1] != unused && listed[1].as<double>().value() == 3));
  CHECK(contains(test::thrown<cg::Error>([&] { listed[0].as<double>(); }), "another type"));
  CHECK(tape.gradient(loss, tape.watched_variables<double>()) == std::vector{14.0});

  CHECK(contains(test::thrown<cg::ShapeError>([&] { w -= VectorXd{{1, 1, 1}}; }), "(2) and (3)"));
  CHECK(w.value() == Vector2d(0, 0));
}

TEST_CASE("tape: transforms and loops are entries too") {
  constexpr auto power = [](auto x, auto n) { return cg::repeat(n, [](auto p, auto k) { return p * k; }, 1.0, x); };
  cg::GradientTape tape{cg::persistent};
  const auto x = tape.watch(2.0);
  const auto [value, back] = cg::pullback(power)(x, 3);
  const auto slope = back(1.0);
  CHECK((value.value() == 8 && slope.value() == 12 && tape.size() == 2));
  CHECK(tape.gradient(slope, x) == 12);
}

}  // namespace
