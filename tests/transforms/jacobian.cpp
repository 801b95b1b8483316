#include "support/check.hpp"

using Eigen::Matrix2d, Eigen::MatrixXd, Eigen::Vector2d, Eigen::Vector3d, Eigen::VectorXd;
using test::near;

namespace {
constexpr auto layer = [](auto x, auto m) { return cg::sin(m * x); };

template <class V, class M> void check_modes(const V& x, const M& m) {
  const MatrixXd right = (m * x).array().cos().matrix().asDiagonal() * m;
  const auto [forward, reverse] =
      cg::compile([](auto v, auto a) { return std::tuple{cg::jacfwd(layer)(v, a), cg::jacrev(layer)(v, a)}; })(x, m);
  CHECK((forward.rows() == m.rows() && reverse.cols() == m.cols()));
  CHECK(near(std::tuple(forward, reverse), std::tuple(right, right)));
}
}  // namespace

TEST_CASE("jacobian: both modes agree with the formula, at fixed, run-time and empty sizes") {
  check_modes(Vector3d(1, 2, 3), Eigen::Matrix<double, 2, 3>::Random().eval());
  for (const auto& [rows, cols] : {std::pair{7, 5}, {0, 3}, {3, 0}})
    check_modes(VectorXd::Random(cols).eval(), MatrixXd::Random(rows, cols).eval());
}

TEST_CASE("jacobian: the result's axes come before the argument's") {
  const MatrixXd m = MatrixXd::Random(2, 3);
  const VectorXd x = VectorXd::Random(3);
  const auto j = cg::jacfwd<1>(layer)(x, m);
  CHECK((j.extent(0) == 2 && j.extent(1) == 2 && j.extent(2) == 3));
  CHECK(near(std::tuple(j(1, 1, 2), j(0, 1, 2)), std::tuple(std::cos(m.row(1).dot(x)) * x[2], 0.0)));
}

TEST_CASE("hessian: several positions give blocks") {
  const auto [value, gradient, blocks] =
      cg::value_grad_hessian<0, 1>([](auto v, auto s) { return v.squaredNorm() * s * s; })(Vector2d(1, 2), 3.0);
  CHECK(near(std::tuple(value, gradient), std::tuple(45.0, 18.0, 36.0, 30.0)));
  CHECK(near(blocks, std::tuple(Matrix2d(18 * Matrix2d::Identity()), Vector2d(12, 24), Vector2d(12, 24), 10.0)));
}

TEST_CASE("hessian: of pow at a zero exponent, and at run-time sizes") {
  CHECK(near(cg::hessian([](auto v) { return cg::pow(v[0], v[1]); })(VectorXd{{23, 0}}),
             Matrix2d{{0, 1.0 / 23}, {1.0 / 23, 9.831323978125154}}));
}

TEST_CASE("jacobian: an array of scalars is a column, and aux rides along") {
  const auto f = [](auto v) { return std::tuple{std::array{v[0] * v[1], v[1]}, cg::aux(v.size() + 1)}; };
  const auto [value, jacobian] = cg::value_and_jacobian(f)(Vector2d(2, 3));
  CHECK((std::get<0>(value) == Vector2d(6, 3) && std::get<1>(value) == 3 && jacobian == Matrix2d{{3, 2}, {0, 1}}));
}

TEST_CASE("grad: it nests to any order, and never confuses its variables") {
  constexpr auto quartic = [](auto x) { return x * x * x * x; };
  STATIC_REQUIRE(cg::grad(cg::grad(cg::grad(cg::grad(quartic))))(1.5) == 24);
  STATIC_REQUIRE(cg::grad([](auto x) { return x * cg::grad<1>([](auto a, auto b) { return a + b; })(x, 1.0); })(1.0) ==
                 1);
  STATIC_REQUIRE(cg::grad<1>([](auto x, auto /*ignored*/) { return x; })(1.0, 2.0) == 0);
}

TEST_CASE("jvp: a constant matrix of run-time size") {
  CHECK(cg::jvp([](auto x, auto a) { return a * x; })(VectorXd{{1, 0}}, VectorXd{{1, 1}}, MatrixXd{{2, 0}, {0, 2}}) ==
        Vector2d(2, 0));
}

TEST_CASE("hessian: one half is computed, unless a custom derivative makes the halves differ") {
  constexpr auto f = [](auto v) { return cg::exp(v[0] * v[1]) / v[2]; };
  STATIC_REQUIRE(cg::op_count<cg::op::Add, decltype(cg::hessian(f)), Vector3d> +
                     cg::op_count<cg::op::MulNoNan, decltype(cg::hessian(f)), Vector3d> <
                 cg::op_count<cg::op::Add, decltype(cg::jacobian(cg::grad(f))), Vector3d> +
                     cg::op_count<cg::op::MulNoNan, decltype(cg::jacobian(cg::grad(f))), Vector3d>);
  CHECK(near(cg::hessian(f)(Vector3d(2, 0, 1)), Eigen::Matrix3d{{0, 1, 0}, {1, 4, -2}, {0, -2, 2}}));
  const auto twisted = cg::custom_gradient([](auto v) { return v[0]; },
                                           [](auto g, auto /*z*/, auto v) { return g * cg::vector(v[1], 0); });
  CHECK(cg::hessian(twisted)(Vector2d(2, 3)) == Matrix2d{{0, 1}, {0, 0}});
}

TEST_CASE("jacobian: with as many rows as columns, it takes the mode with fewer nodes") {
  // A long chain lies behind every result but ahead of one argument, or the other way round.
  static constexpr auto chain = [](auto x) { return cg::exp(cg::exp(cg::exp(cg::exp(x) * x) * x) * x); };
  const auto fan_out = [](auto x) { return x * chain(x[0]); };
  const auto fan_in = [](auto x) { return cg::vector(chain(x[0] * x[1] * x[2]), x[1], x[2]); };
  const auto products = []<class G>(G /*g*/) {
    return cg::op_count<cg::op::Mul, G, Eigen::Vector3d> + cg::op_count<cg::op::MulNoNan, G, Eigen::Vector3d>;
  };
  CHECK(products(cg::jacobian(fan_out)) < products(cg::jacrev(fan_out)));
  CHECK(products(cg::jacobian(fan_in)) < products(cg::jacfwd(fan_in)));
  const Eigen::Vector3d x(0.1, -0.2, 0.3);
  CHECK(test::near(cg::jacobian(fan_out)(x), cg::jacrev(fan_out)(x)));
}
