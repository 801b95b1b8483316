// At run-time sizes, Jacobians and second derivatives come from one recording, in packs of directions.
#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

namespace {

using Eigen::Index, Eigen::MatrixXd, Eigen::VectorX, Eigen::VectorXd;
using test::near;

int runs = 0;

/// Each kind of scalar operation, with constants, masks and kinks among them.
template <class T> T term(const T& a, const T& b, const T& c) {
  const T two = 2;
  const T smooth =
      a * a / b + pow(b, c) * sin(a - c) + hypot(a, c) - atan2(two * b, a) + pow(-b, two) + cg::softplus(c) * two;
  return smooth + fmax(a * c, b) * abs(c - a) + floor(4 * a) * b + cg::relu(c - b) * a +
         fma(a, b, c) * cg::min(sqrt(-b + 9), a);
}

template <class X> auto chain(const X& x) {
  typename X::Scalar total = 0;
  for (Index i = 0; i + 2 < x.size(); ++i) total += term(x[i], x[i + 1], x[i + 2]);
  return total;
}

constexpr auto counted = cg::untraced([](const auto& x) {
  runs += !std::is_floating_point_v<std::remove_cvref_t<decltype(x[0])>>;
  return chain(x);
});

VectorXd point(Index size) { return 1.3 + 0.5 * VectorXd::LinSpaced(size, 0, 40).array().sin(); }

/// From nested duals, term by term.
MatrixXd chain_hessian(const VectorXd& x) {
  using Once = cg::Dual<double, 3>;
  using Twice = cg::Dual<Once, 3>;
  MatrixXd h = MatrixXd::Zero(x.size(), x.size());
  for (Index i = 0; i + 2 < x.size(); ++i) {
    const Twice y = term(Twice(Once(x[i], 0), 0), Twice(Once(x[i + 1], 1), 1), Twice(Once(x[i + 2], 2), 2));
    for (Index row = 0; row < 3; ++row)
      for (Index col = 0; col < 3; ++col) h(i + row, i + col) += y.v[row].v[col];
  }
  return h;
}

TEST_CASE("untraced: a Hessian and its products take one run, and no nested tapes") {
  const VectorXd x = point(37), v = VectorXd::LinSpaced(37, -1, 2);
  const MatrixXd wanted = chain_hessian(x);
  runs = 0;
  CHECK(near(cg::hessian(counted)(x), wanted, 1e-12));
  CHECK(near(cg::hvp(counted)(v, x), VectorXd(wanted * v), 1e-12));
  CHECK(runs == 2);

  // The seed of the inner gradient varies too.
  const VectorXd slope = cg::grad(counted)(x);
  const auto squared = [](auto at) { return cg::square(counted(at)); };
  CHECK(near(cg::hvp(squared)(v, x), VectorXd(2 * slope * slope.dot(v) + 2 * chain(x) * wanted * v), 1e-12));
}

TEST_CASE("untraced: where one recording cannot give a Hessian, nested tapes do") {
  constexpr auto loss = cg::untraced([]<class T>(const VectorX<T>& w) -> T {
    return fmax(w[0], 0.0) + log1p(exp(-fabs(w[0]))) + sqrt(w[1]) + w[2] * w[2];
  });
  CHECK(cg::hessian(loss)(VectorXd{{0, 4, 1}}).diagonal() == VectorXd{{0.25, -1.0 / 32, 2}});
  const MatrixXd steep = cg::hessian(loss)(VectorXd{{1, 0, 1}});
  CHECK((std::isinf(steep(1, 1)) && steep(2, 2) == 2 && steep(2, 1) == 0));

  constexpr auto whole = cg::untraced([]<class T>(const VectorX<T>& w) -> T { return cg::logsumexp(w); });
  CHECK(near(cg::hvp(whole)(VectorXd{{1, 0}}, VectorXd{{0, 0}}), VectorXd{{0.25, -0.25}}, 1e-15));
}

TEST_CASE("untraced: at zeros and ties, a Hessian is that of nested tapes") {
  const auto code = []<class T>(const T& a, const T& b, int which) -> T {
    const auto inner = [&]() -> T {
      switch (which) {
        case 0: return hypot(a, b);
        case 1: return pow(a, b);
        case 2: return pow(a, 2) + pow(b, 1.5);
        case 3: return abs(a - b);
        case 4: return fmin(a, b) - cg::relu(b);
        case 5: return copysign(a, b);
        case 6: return atan2(a, b);
        case 7: return cbrt(a * b);
        case 8: return cg::clip(a, b, 1.0);
        case 9: return fmod(a, b) + cg::sign(a);
        case 10: return cg::where(a > b, sqrt(a), b * b);
        case 11: return cg::compile([](auto u, auto v) { return cg::sqrt(u * u + v * v); })(a, b);
        default: return cg::max(sqrt(a), b);
      }
    }();
    return inner * inner + a * b;
  };
  const int which = GENERATE(range(0, 13));
  const VectorXd x{{GENERATE(-1.0, 0.0, 1.0, 2.0), GENERATE(-1.0, 0.0, 1.0, 2.0)}};
  CAPTURE(which, x[0], x[1]);

  cg::GradientTape outer{cg::persistent}, inner;
  const auto a = outer.watch(x[0]), b = outer.watch(x[1]);
  const auto twice_a = inner.watch(a), twice_b = inner.watch(b);
  const auto [by_a, by_b] = inner.gradient(code(twice_a, twice_b, which), twice_a, twice_b);
  const auto got = cg::hessian(cg::untraced([&](const auto& at) { return code(at[0], at[1], which); }))(x);
  for (const Index row : {0, 1}) {
    const auto [first, second] = outer.gradient(row == 0 ? by_a : by_b, a, b, cg::unconnected_zero);
    for (const auto& [found, wanted] : {std::pair(got(row, 0), first), std::pair(got(row, 1), second)}) {
      CAPTURE(row, found, wanted);
      CHECK((std::isfinite(wanted) ? std::abs(found - wanted) <= 1e-13 : !std::isfinite(found)));
    }
  }
}

TEST_CASE("untraced: rows of a Jacobian in packs, of which one meets an infinite slope") {
  constexpr auto f = cg::untraced([]<class T>(const VectorX<T>& x) {
    VectorX<T> y = VectorX<T>::Constant(x.size() + 2, 7);
    for (Index i = 0; i < x.size(); ++i) y[i] = sqrt(x[i]) + 3 * x[(i + 9) % x.size()];
    y[x.size()] = x[2];
    return y;
  });
  VectorXd x = VectorXd::Constant(19, 4);
  x[10] = 0;
  MatrixXd wanted = MatrixXd::Zero(21, 19);
  for (Index i = 0; i < 19; ++i) {
    wanted(i, i) = 0.5 / std::sqrt(x[i]);
    wanted(i, (i + 9) % 19) = 3;
  }
  wanted(19, 2) = 1;
  CHECK(cg::jacrev(f)(x) == wanted);
}

TEST_CASE("tape: a Jacobian of scalar Vars takes packs, unless a source is an intermediate result") {
  using Real = cg::Var<double>;
  cg::GradientTape tape{cg::persistent};
  const std::vector<Real> x{tape.watch(2.0), tape.watch(3.0)};
  const Real product = x[0] * x[1];
  const std::vector<Real> y{product * x[0], x[1], product + product, 7};
  const std::size_t before = tape.bytes();
  const auto [by_product, by_first] = tape.jacobian(y, product, x[0]);
  CHECK((near(by_product, VectorXd{{2, 0, 2, 0}}) && near(by_first, VectorXd{{12, 0, 6, 0}})));
  CHECK(near(tape.jacobian(y, x), MatrixXd{{12, 4}, {0, 1}, {6, 4}, {0, 0}}));
  CHECK(tape.bytes() >= before + 5 * cg::detail::cost::tape_lanes * sizeof(double));
}

}  // namespace
