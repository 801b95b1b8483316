// Assignment to parts. The reference is the same code on Eigen's own objects, of duals.
#include <Eigen/Dense>
#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

using Eigen::Matrix3d, Eigen::MatrixXd, Eigen::Vector2d, Eigen::Vector3d, Eigen::VectorXd;
using test::near, test::randomised;

namespace {

/// The value and both modes of the traced f agree with Eigen's.
void check_like_eigen(auto f, const auto& x, const auto&... rest) {
  const auto [value, pulled] = cg::value_and_vjp(f)(x, x, rest...);
  const auto [right_value, right_pulled] = cg::value_and_vjp(cg::untraced(f))(x, x, rest...);
  CHECK(near(value, right_value));
  CHECK(near(pulled, right_pulled));
  const auto tangent = randomised(x);
  CHECK(near((cg::jvp(f)(tangent, x, rest...).array() * x.array()).sum(),
             (tangent.array() * right_pulled.array()).sum()));
}

constexpr auto on_matrix = [](auto m, auto i) {
  m(i, 0) *= m(1, 1);
  m.col(i) = m.row(0).eval();
  m.row(1) -= m.row(2) * m(0, 2);
  m.diagonal().array() += m(2, 0);
  m.block(i, 1, 2, 2) = m.topLeftCorner(2, 2).transpose().eval();
  m.col(0).tail(2).reverse()[i] = m(0, 1) * m(2, 2);
  m.transpose().template rightCols<1>() /= 2 + m(0, 0) * m(0, 0);
  m(4) = 7;
  m.colwise() += m.col(i).eval();
  m.row(i).head(1).setZero();
  return m;
};

}  // namespace

TEST_CASE("assignment: the parts of a matrix, at fixed and run-time sizes") {
  check_like_eigen(on_matrix, randomised(Matrix3d()), 1);
  check_like_eigen(on_matrix, randomised(MatrixXd(11, 11)), 0);
  check_like_eigen(on_matrix, randomised(MatrixXd(11, 11)), 1);
}

TEST_CASE("assignment: lists of indices, where the last of a repeated one wins") {
  constexpr auto listed = [](auto v, auto at) {
    v(at) = v.head(3).cwiseAbs2().eval();
    v(Eigen::seq(1, 7, 3)) *= v[2];
    return v;
  };
  const VectorXd x = randomised(VectorXd(9));
  check_like_eigen(listed, x, Eigen::Vector3i(5, 2, 5));

  constexpr auto energy = [listed](auto v, auto at) { return listed(v, at).squaredNorm(); };
  CHECK(near(cg::hvp(energy)(x, x, Eigen::Vector3i(5, 2, 5)),
             cg::hvp(cg::untraced(energy))(x, x, Eigen::Vector3i(5, 2, 5))));
}

TEST_CASE("assignment: the right side is read first, and earlier reads keep their values") {
  constexpr auto shifted = [](auto x) {
    auto v = cg::exp(x);
    const auto first = v.head(3).eval();
    const auto before = v;
    v.tail(v.size() - 1) = v.head(v.size() - 1);
    v[1] = before[3];
    return cg::vector(v, first);
  };
  const VectorXd x = randomised(VectorXd(70)), e = x.array().exp();
  VectorXd right(73);
  right << e[0], e[3], e.segment(1, 68), e.head(3);
  CHECK(near(cg::compile(shifted)(x), right));
}

TEST_CASE("assignment: a fixed index into a small value leaves no op") {
  static constexpr auto f = [](auto x) {
    decltype(x) y;
    for (int i = 0; i < 3; ++i) y[i] = x[2 - i] * i;
    y.z() += y.y();
    return y.sum();
  };
  STATIC_REQUIRE(cg::op_count<cg::op::Slice, decltype(cg::grad(f)), Vector3d> == 0);
  CHECK(cg::grad(f)(Vector3d(1, 2, 3)) == Vector3d(2, 2, 0));
}

TEST_CASE("assignment: zeros, complex parts, and a batch of matrices") {
  constexpr auto filled = [](auto x, auto n) {
    auto m = cg::zeros(n, 2);
    auto small = cg::zeros<2>();
    small[1] = x;
    m.row(n - 1) = small;
    return m;
  };
  CHECK(cg::jvp(filled)(1.0, 5.0, 2) == Eigen::Matrix2d{{0, 0}, {0, 1}});

  constexpr auto halves = [](auto z) {
    z.imag()[0] = z.real()[1];
    return z;
  };
  CHECK(near(cg::compile(halves)(Eigen::Vector2cd(1, 2)), Eigen::Vector2cd(test::Complex(1, 2), 2)));

  constexpr auto squared = [](auto frames) {
    frames[1] = frames[0] * frames[0];
    return frames[1](0, 1);
  };
  CHECK(cg::compile(squared)(std::vector<Eigen::Matrix2d>(2, Eigen::Matrix2d{{1, 2}, {3, 4}})) == 10);
}

TEST_CASE("assignment: a misfit at run time is an error, and changes nothing") {
  constexpr auto put = [](auto v, auto part, auto i) {
    v.segment(i, 2) = part;
    return v;
  };
  VectorXd v = VectorXd::Ones(4);
  CHECK_THROWS_AS(cg::compile(put).into(v, v, VectorXd::Zero(3), 0), cg::ShapeError);
  CHECK_THROWS_AS(cg::compile(put).into(v, v, VectorXd::Zero(2), 3), cg::IndexError);
  CHECK(v == VectorXd::Ones(4));
}
