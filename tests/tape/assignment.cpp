// Assignment to the parts of a whole Var.
#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

using Eigen::Matrix2d, Eigen::Vector2d, Eigen::VectorXd;
using test::near;

TEST_CASE("tape: parts of a Var are assigned, and copies keep their values") {
  cg::GradientTape tape{cg::persistent};
  const auto given = tape.watch(Matrix2d{{1, 2}, {3, 4}});
  auto m = given;
  auto entry = m(1, 1);
  entry = 100 * entry;
  m.col(0)[1] *= m(0, 1);
  m.row(0) = m.col(0);
  CHECK(m.value() == Matrix2d{{1, 6}, {6, 4}});
  CHECK(given.value() == Matrix2d{{1, 2}, {3, 4}});
  CHECK(tape.gradient(m, given) == Matrix2d{{1, 6}, {4, 1}});
}

TEST_CASE("tape: a long constant Var is filled, to second order") {
  cg::GradientTape outer, inner;
  const auto x = outer.watch(3.0);
  const auto nested = inner.watch(x);
  cg::Var<cg::Var<VectorXd>> v = VectorXd::Zero(300).eval();
  v[299] = nested * nested;
  CHECK(v.value().value()[299] == 9);
  CHECK(outer.gradient(inner.gradient(v[299] * nested, nested), x) == 18);
}

TEST_CASE("tape: a write that could not take effect is an error") {
  cg::GradientTape tape;
  const auto fixed = tape.watch(Vector2d(1, 2));
  auto v = fixed;
  CHECK_THROWS_AS(fixed[0] = 1, cg::TapeError);
  CHECK_THROWS_AS(tape.watch(Vector2d(1, 2))[0] = 1, cg::TapeError);
  CHECK_THROWS_AS(v[2] = 1, cg::IndexError);
  CHECK(v.value() == Vector2d(1, 2));
}
