// The statements of Eigen's quick reference for dense matrices, run by plain Eigen and by cg::compile.
// tests/refusals/members.cpp has those that are refused, and the other files here have the expressions.
#include <Eigen/Dense>

#include "support/check.hpp"

using Eigen::Lower, Eigen::Upper;
using test::near;

namespace {

template <class Body> struct Statements {
  const char* text;
  Body body;
};
template <class Body> Statements(const char*, Body) -> Statements<Body>;

/// They change the 3 x 3 matrix `m` of the type M, or the vector `v` of the type V. `a` and `u` are constant ones.
#define STATEMENTS(...)                                                                                      \
  Statements {                                                                                               \
    #__VA_ARGS__, []<class M, class V>(M m, V v, [[maybe_unused]] const M& a, [[maybe_unused]] const V& u) { \
      __VA_ARGS__;                                                                                           \
      return std::tuple{m, v};                                                                               \
    }                                                                                                        \
  }

template <class M, class V> void check_on(const auto& statements) {
  CAPTURE(statements.text);
  const M m{{4, 1, -2}, {0.5, 5, 1.5}, {-1, 2, 6}}, a{{7, -1, 2}, {1, 8, 0.25}, {3, -2, 9}};
  const V v{{1, -2, 3}}, u{{0.5, 4, -1}};
  const auto [got_m, got_v] = cg::compile(statements.body)(m, v, a, u);
  const auto [right_m, right_v] = statements.body(m, v, a, u);
  CHECK(got_m.rows() == right_m.rows());
  CHECK(near(std::tuple(got_m, got_v), std::tuple(right_m, right_v)));
}

void check_fixed(const auto&... statements) { (check_on<Eigen::Matrix3d, Eigen::Vector3d>(statements), ...); }
void check_sized(const auto&... statements) { (check_on<Eigen::MatrixXd, Eigen::VectorXd>(statements), ...); }
void check(const auto&... statements) {
  check_fixed(statements...);
  check_sized(statements...);
}

}  // namespace

TEST_CASE("quick reference: the comma initialiser") {
  check(STATEMENTS(m << 1, u[0], 3, 4, 5, a(2, 1), 7, 8, 9; v << u.tail(2), 5),
        STATEMENTS(m << a.topLeftCorner(2, 2), u.head(2), u.transpose(); v << v[1], v[0], v[2]),
        STATEMENTS(m.row(1) << u[2], m(1, 0), 3; m.rightCols(2) << u, v; v.head(2) << 8, 9));
  check_fixed(STATEMENTS(v = (V() << 1, u[1], 3).finished() + u));
  check_sized(STATEMENTS(m << u.head(2), a.topRows(0).transpose().topRows(2), a.topLeftCorner(2, 2), v.transpose()));
}

TEST_CASE("quick reference: a wrong count in the comma initialiser is an error") {
  constexpr auto filled = cg::compile([](auto m, auto block) {
    m << block, 1, 2;
    return m;
  });
  CHECK(near(filled(Eigen::MatrixXd(2, 2), Eigen::MatrixXd::Zero(1, 2).eval()), Eigen::Matrix2d{{0, 0}, {1, 2}}));
  CHECK_THROWS_AS(filled(Eigen::MatrixXd(3, 2), Eigen::MatrixXd::Zero(1, 2).eval()), cg::ShapeError);
  CHECK_THROWS_AS(filled(Eigen::MatrixXd(1, 2), Eigen::MatrixXd::Zero(1, 2).eval()), cg::IndexError);
  CHECK_THROWS_AS(filled(Eigen::MatrixXd(2, 3), Eigen::MatrixXd::Zero(2, 1).eval()), cg::ShapeError);
}

TEST_CASE("quick reference: constructors and predefined matrices") {
  check_fixed(STATEMENTS(m = M::Identity() + 2 * M::Ones() + M::Constant(u[0]) + M::Zero(); v = V(u[2], 1, u[0])),
              STATEMENTS(v = V::UnitX() + 2 * V::UnitY() + 3 * V::UnitZ() + V::Unit(1) + V::LinSpaced(u[0], 2)));
  check_sized(STATEMENTS(M wide(2, u.size()); V none; V some(a.rows()); m = wide.setOnes(); v = some.setZero();
                         m(0, 0) = static_cast<int>(V::RowsAtCompileTime) + 1.0 * none.size()),
              STATEMENTS(m.setIdentity(2, 4); v.setLinSpaced(5, u[0], 3)),
              STATEMENTS(m.setConstant(4, 1, u[1]); v.setUnit(4, 2)), STATEMENTS(m.setZero(1, 2); v.setOnes(2)),
              STATEMENTS(v = V::LinSpaced(1, 2, 3)));
  check(STATEMENTS(m = M::Identity(3, a.cols()) + M::Constant(a.rows(), 3, 2); v = V::Unit(3, 2) + V::Ones(u.size())),
        STATEMENTS(m.setIdentity(); v.setLinSpaced(-1, u[1]); m.col(1).fill(u[0]); m.row(2).setUnit(0)));
}

TEST_CASE("quick reference: resizing") {
  check_sized(STATEMENTS(m.conservativeResize(2, 4); m.col(3).setOnes(); v.conservativeResize(2)),
              STATEMENTS(m.resize(1, 9); v.resizeLike(u)),
              STATEMENTS(m.conservativeResize(Eigen::NoChange, 2); v.resize(4); v.setOnes()),
              STATEMENTS(m.resize(2, Eigen::NoChange); m.setOnes(); v = a.row(1).head(2)));
}

TEST_CASE("quick reference: writes in place") {
  check(STATEMENTS(v.normalize(); m.col(0).normalize(); m.transposeInPlace()),
        STATEMENTS(v.reverseInPlace(); m.adjointInPlace(); m.colwise().reverseInPlace()),
        STATEMENTS(m.col(0).swap(m.col(2)); m.col(1).swap(v); std::swap(v[0], v[2]); m.rowwise().normalize()),
        STATEMENTS(v.noalias() = a * u; m.noalias() += a * a; m.col(1).noalias() -= a * u),
        STATEMENTS(v[0] = v[1] = 5; m(0, 1) = m.coeffRef(1, 0) = u.coeff(2) + a.coeff(0, 1); m *= a),
        STATEMENTS(m.diagonal(1) = a.diagonal(-1); m.template diagonal<-2>().setZero(); m.row(0) += u.transpose()));
}

TEST_CASE("quick reference: functions of each entry") {
  check(STATEMENTS(m = a.unaryExpr([](auto x) { return x * x - 1; });
                   v = v.binaryExpr(u, [&](auto x, auto y) { return x * y + a(0, 1); })),
        STATEMENTS(m = (square(a.array()) + cube(m.array()) + abs2(a.array()) * inverse(m.array())).matrix()));
}

TEST_CASE("quick reference: triangular views") {
  check(STATEMENTS(m.template triangularView<Lower>() = a + a; m.template triangularView<Eigen::StrictlyUpper>() *= 3),
        STATEMENTS(m = a.template triangularView<Eigen::UnitUpper>(); v = a.template triangularView<Lower>() * u),
        STATEMENTS(a.template triangularView<Eigen::UnitLower>().solveInPlace(v);
                   a.adjoint().template triangularView<Upper>().template solveInPlace<Eigen::OnTheRight>(m)),
        STATEMENTS(m.template triangularView<Upper>().setZero();
                   v = a.template triangularView<Upper>().transpose().solve(u)));
}

TEST_CASE("quick reference: self-adjoint views") {
  check(STATEMENTS(m = a.template selfadjointView<Lower>(); v = a.template selfadjointView<Upper>() * u),
        STATEMENTS(m.template selfadjointView<Upper>().rankUpdate(a, u[0]);
                   m.template selfadjointView<Lower>().rankUpdate(u, v, 2)),
        STATEMENTS(a.template selfadjointView<Upper>().llt().solveInPlace(v);
                   m = a.template selfadjointView<Lower>().ldlt().solve(m)));
}
