#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using test::near;

TEST_CASE("scan: backward over rows, with outputs in the order of the entries") {
  const auto f = [](auto xs, auto start, auto gain) {
    const auto step = [](auto s, auto x, auto k) { return std::tuple{cg::sin(s * k + x.sum()), s * x}; };
    return cg::scan<cg::Direction::backward>(step, start, xs, gain);
  };
  for (const int rows : {4, 0}) {
    const MatrixXd xs = MatrixXd::Random(rows, 3);
    MatrixXd ys(rows, 3);
    double state = 0.3;
    for (int i = rows; i-- > 0;) ys.row(i) = state * xs.row(i), state = std::sin(state * 0.8 + xs.row(i).sum());
    test::check_derivatives(f, std::tuple(state, ys), xs, 0.3, 0.8);
  }
}

TEST_CASE("scan: over arange it is a loop with an index, and an error inside leaves the output alone") {
  const auto f = cg::grad([](auto x, auto n) {
    return std::get<0>(
        cg::scan([](auto s, auto i, auto v) { return std::tuple{s + i * v[i], i}; }, 0.0, cg::arange(n), x));
  });
  VectorXd out;
  f.into(out, VectorXd::Ones(4).eval(), 3);
  CHECK(test::contains(test::thrown<cg::IndexError>([&] { f.into(out, VectorXd::Ones(4).eval(), 5); }), "index 4"));
  CHECK(out == Eigen::Vector4d(0, 1, 2, 0));
}

TEST_CASE("cond: only the chosen branch runs, in both modes and to second order") {
  const auto f = [](auto s, auto v) {
    return cg::cond(
        s > 0, [](auto t, auto u) { return cg::log(t) * u; }, [](auto t, auto u) { return t * cg::square(u.head(2)); },
        s, v);
  };
  const VectorXd v{{1, 2, 3}};
  test::check_derivatives(f, VectorXd(std::log(2) * v), 2.0, v);
  test::check_derivatives(f, VectorXd{{-2, -8}}, -2.0, v);
  test::check_derivatives(f, VectorXd{{0}}, 1.0, VectorXd{{5}});
}
