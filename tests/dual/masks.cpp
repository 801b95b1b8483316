// Which zeros beat an infinite slope on duals, and what nested duals do at a kink.
#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

using test::inf, test::near;

namespace {
using Two = cg::Dual<double, 2>;
using Second = cg::Dual<Two, 2>;

constexpr auto logistic_loss = [](const auto& z, double label) {
  using std::abs, std::exp, std::fmax, std::log1p;
  return fmax(z, 0.0) - z * label + log1p(exp(-abs(z)));
};
}  // namespace

TEMPLATE_TEST_CASE("dual: a zero that arithmetic made does not beat an infinite slope", "", Two,
                   (cg::Dual<float, 37>)) {
  constexpr int last = TestType::DIMENSION - 1;
  const TestType x(0, last);
  TestType cube = x * x * x;
  CHECK(cube.v[last] == 0);  // through a reference that could have written it
  const TestType side = cbrt(cube);
  CHECK((std::isnan(side.v[last]) && side.v[0] == 0));
  CHECK(std::isnan(sqrt(x - x).v[last]));
}

TEST_CASE("dual: a zero in a seed is a mask, however it was written") {
  using D = cg::Dual<double, 5>;
  D indexed(0.0, 0), pointed;
  indexed.v[0] = 0;
  indexed.v[1] = 1;
  std::fill_n(pointed.v.data(), 5, 0.0);
  pointed.v.data()[1] = 1;
  for (const D& x : {indexed, pointed, D(0.0, Eigen::Vector<double, 5>::Unit(1))}) {
    CHECK(near(Eigen::Vector<double, 5>(sqrt(2 * x).v), std::array{0.0, inf, 0.0, 0.0, 0.0}));
    CHECK(std::isnan(cbrt(x * x * x).v[1]));
  }
}

TEST_CASE("dual: a side that was not chosen is a mask") {
  const Two x(-1.0, 0), y(0.0, 1);
  for (const Two& z : {max(x, y), -min(-x, -y), cg::relu(x) + y, cg::where(x > 0, x, y)})
    CHECK(near(Eigen::Vector2d(sqrt(z).v), std::array{0.0, inf}));
}

TEST_CASE("dual: masks pass through a compiled function, and other zeros stay zeros") {
  const Two x(0.0, 0), y(-1.0, 1);
  const Eigen::Vector2<Two> roots = cg::cbrt(Eigen::Vector2<Two>(x * x * x, y));
  CHECK((std::isnan(roots[0].v[0]) && roots[0].v[1] == 0 && roots[1].v[0] == 0));

  const Eigen::Vector2<Two> parts =
      cg::compile([](auto v) { return cg::vector(cg::relu(v[1]), v[0] * v[0] * v[0]); })(Eigen::Vector2<Two>(x, y));
  CHECK(sqrt(parts[0]).v == Two().v);
  CHECK((std::isnan(cbrt(parts[1]).v[0]) && cbrt(parts[1]).v[1] == 0));
}

TEST_CASE("dual: a simple root times a steep function has a slope") {
  const Two x(0.0, 0);
  CHECK((x * (2 + sqrt(x))).v[0] == 2);
  CHECK((sqrt(x) * x).v[0] == 0);
  CHECK(std::isnan((sqrt(x) * sqrt(x)).v[0]));
  CHECK(cg::hessian(cg::untraced([](auto t) { return t * pow(t, 1.5); }))(0.0) == 0);
  CHECK(std::isnan(cg::grad(cg::untraced([](auto t) { return cbrt(t * t * t); }))(0.0)));
}

TEST_CASE("dual: nested duals take one side of every kink, and the same one") {
  const Second x(Two(0.0, 0), 0), y(Two(0.0, 1), 1), z = y - 2 * x;
  const auto hessian = [](const Second& f) { return std::array{f.v[0].v[0], f.v[0].v[1], f.v[1].v[1]}; };
  CHECK(near(hessian(logistic_loss(z, 1)), std::array{1.0, -0.5, 0.25}));
  for (const Second& square : {cg::square(cg::relu(z)) + cg::square(cg::relu(-z)), abs(z) * copysign(-z, 1.0),
                               cg::square(max(y, 2 * x) - min(y, 2 * x)), fdim(y, 2 * x) * z - fdim(2 * x, y) * z})
    CHECK(near(hessian(square), std::array{8, -4, 2}));
  CHECK(near(hessian(abs(x) + abs(y)), std::array{0, 0, 0}));
}

TEST_CASE("dual: a Hessian at a kink is true or finite, and its gradient keeps the conventions") {
  const auto f = cg::untraced([](const auto& w) {
    using std::abs;
    return logistic_loss(w[0] - 2 * w[1], 1) + abs(w[1]) + abs(w[2] * w[2]);
  });
  const auto [value, gradient, hessian] = cg::value_grad_hessian(f)(Eigen::Vector3d(0, 0, 0));
  CHECK(near(value, std::log(2.0)));
  CHECK(near(gradient, std::array{-0.5, 1.0, 0.0}));
  CHECK(near(hessian, Eigen::Matrix3d{{0.25, -0.5, 0}, {-0.5, 1, 0}, {0, 0, 2}}));
}

TEST_CASE("dual: it is aligned under Eigen::DontAlign too") {
  using D = cg::Dual<double, 9>;
  std::vector<Eigen::Matrix<D, Eigen::Dynamic, 1, Eigen::DontAlign>> copies(16);
  D total;
  for (auto& x : copies) {
    x.resize(9);
    for (int k = 0; k < 9; ++k) x[k] = D(k + 1.0, k);
    total += x.squaredNorm();
  }
  CHECK(total.v[1] == 64);
}

TEST_CASE("dual: a plain row times a column of duals converts to a dual") {
  const Eigen::Vector<double, 9> w = Eigen::Vector<double, 9>::LinSpaced(1, 9);
  const Eigen::Vector<Two, 9> x = Eigen::Vector<Two, 9>::Constant(Two(2.0, 1));
  const Two fixed = w.transpose() * x, sized = Eigen::VectorX<Two>(x).transpose() * Eigen::VectorXd(w);
  CHECK((fixed.v[1] == 45 && sized.v[1] == 45));
}
