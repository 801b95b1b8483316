// Bodies that capture. Each is compared with paper, or with its twin that takes the same values as arguments.
#include <constgrad/debug/explain.hpp>

#include "support/check.hpp"

using Eigen::Matrix2d, Eigen::Matrix2Xd, Eigen::MatrixXd, Eigen::Vector2d, Eigen::Vector3d, Eigen::VectorXd;
using test::near;

TEST_CASE("closures: a loop has the plan, and every derivative, of its twin with arguments") {
  constexpr auto capturing = [](auto x, auto k) {
    return cg::for_loop(x.size(), [&](auto y, auto i) { return cg::sin(y) + x[i] * k; }, k);
  };
  constexpr auto passing = [](auto x, auto k) {
    return cg::for_loop(x.size(), [](auto y, auto i, auto v, auto c) { return cg::sin(y) + v[i] * c; }, k, x, k);
  };
  const VectorXd x{{1, -2, 0.5}};
  CHECK(cg::explain(cg::compile(capturing), x, 0.3) == cg::explain(cg::compile(passing), x, 0.3));
  CHECK(cg::explain(cg::grad<0, 1>(capturing), x, 0.3) == cg::explain(cg::grad<0, 1>(passing), x, 0.3));
  CHECK(near(cg::jvp<1>(capturing)(1.0, x, 0.3), cg::grad<1>(passing)(x, 0.3)));
  CHECK(near(cg::hessian(capturing)(x, 0.3), cg::hessian(passing)(x, 0.3)));
}

TEST_CASE("closures: an inner body reads from each of the bodies around it") {
  constexpr auto pairs = [](auto v) {
    const auto row = [&](auto total, auto i) {
      const auto own = v[i];
      return cg::for_loop(i, [&](auto sum, auto j) { return sum + own * v[j]; }, total);
    };
    return cg::for_loop(v.size(), row, 0.0);
  };
  const VectorXd x{{1, 2, 3}};
  CHECK(cg::grad(pairs)(x) == Vector3d(5, 4, 3));
  CHECK(cg::hessian(pairs)(x) == MatrixXd::Ones(3, 3) - MatrixXd::Identity(3, 3));
}

TEST_CASE("closures: loops whose operands are all constants find their function") {
  constexpr auto weighted = [](auto m) {
    const auto row = [&](auto total, auto i) {
      return total + cg::for_loop(3, [&](auto sum, auto j) { return sum + m(i, j) * (i + 2 * j); }, 0.0);
    };
    return cg::for_loop(2, row, 0.0);
  };
  CHECK(cg::grad(weighted)(MatrixXd::Ones(2, 3).eval()) == (MatrixXd{{0, 2, 4}, {1, 3, 5}}));

  constexpr auto copied = [](auto x) {
    const auto step = [&](auto y, auto i) {
      y[i] = x[2 - i];
      return y;
    };
    return cg::for_loop(3, step, cg::zeros<3>());
  };
  CHECK(cg::compile(copied)(VectorXd{{1, 2, 3}}) == Vector3d(3, 2, 1));

  constexpr auto never = [](auto x) { return cg::for_loop(0, [&](auto y, auto i) { return y + x[i]; }, 7.0); };
  CHECK(cg::compile(never)(VectorXd()) == 7);
}

TEST_CASE("closures: what a body does with its captures alone stays in the body") {
  constexpr auto lookup = [](auto v, auto i) {
    return cg::cond(i < v.size(), [&] { return 2 * v[i]; }, [=] { return v[0]; });
  };
  const VectorXd x{{1, 2, 3}};
  CHECK(cg::grad(lookup)(x, 1) == Vector3d(0, 2, 0));
  CHECK(cg::grad(lookup)(x, 9) == Vector3d(1, 0, 0));

  constexpr auto added = [](auto v, auto i, auto n) { return cg::repeat(n, [&](auto y) { return y + v[i]; }, 0.0); };
  CHECK(cg::compile(added)(x, 9, 0) == 0);
  CHECK_THROWS_AS(cg::compile(added)(x, 9, 1), cg::IndexError);
}

TEST_CASE("closures: a plain number is read when the loop is recorded") {
  constexpr auto f = [](auto x) {
    for (int k = 2; k <= 4; ++k) x = cg::repeat(2, [&](auto y) { return k * y; }, x);
    return x;
  };
  CHECK(cg::grad(f)(1.0) == 4 * 9 * 16);
}

TEST_CASE("closures: a copy of a captured value is the body's own") {
  constexpr auto f = [](auto x) {
    const auto step = [&](auto total, auto i) {
      auto others = x;
      others[i] = 1;
      auto scale = total;
      scale = 2;
      return total + scale * others.prod();
    };
    return cg::for_loop(x.size(), step, 0.0) + x.sum();
  };
  CHECK(near(cg::value_and_grad(f)(VectorXd{{1, 2, 3}}), std::tuple(28.0, VectorXd{{11, 9, 7}})));
}

TEST_CASE("closures: scans, checkpoints and a test that captures") {
  constexpr auto filtered = [](auto xs, auto k) {
    const auto step = [&](auto s, auto x) { return std::tuple{k * s + x, s}; };
    const auto [last, before] = cg::scan<cg::Memory::checkpoints>(step, 0.0, xs);
    return last + (before.array() * xs.array()).sum();
  };
  // It is k^2 + 2 k + 3 + 2 + 3 (k + 2).
  CHECK(near(cg::value_and_grad<1>(filtered)(VectorXd{{1, 2, 3}}, 2.0), std::tuple(25.0, 9.0)));

  constexpr auto root = [](auto a) {
    const auto is_far = [&](auto r) { return cg::abs(r * r - a) > 1e-15 * a; };
    return cg::while_loop(is_far, [&](auto r) { return (r + a / r) / 2; }, 1.0);
  };
  CHECK(near(cg::grad(root)(9.0), 1.0 / 6));
  CHECK(near(cg::hessian(root)(9.0), -1.0 / 108));
}

TEST_CASE("closures: batches capture, nest, and run loops that capture") {
  constexpr auto distances = [](auto a, auto b) {
    const auto to_all = [&](auto p) { return cg::vmap<1>([&](auto q) { return (p - q).squaredNorm(); })(b); };
    return cg::vmap<1>(to_all)(a);
  };
  CHECK(cg::compile(distances)(Matrix2Xd{{0, 1}, {0, 1}}, Matrix2Xd{{1, 3, 0}, {2, 4, 0}}) ==
        (MatrixXd{{5, 1}, {25, 13}, {0, 2}}));

  constexpr auto powers = [](auto xs, auto n) {
    return cg::vmap([&](auto x) { return cg::repeat(n, [&](auto y) { return y * x; }, 1.0); })(xs).sum();
  };
  CHECK(cg::grad(powers)(VectorXd{{1, 2, 3}}, 3) == Vector3d(3, 12, 27));
}

TEST_CASE("closures: branches whose results differ in size, and functions captured by reference") {
  constexpr auto f = [](auto x, auto is_short) {
    const auto doubled = [](auto v) { return 2 * v; };
    const auto y = cg::cond(is_short, [&] { return doubled(x.head(1)); }, [&] { return doubled(x); });
    return y.sum() * y.size();
  };
  CHECK(cg::grad(f)(VectorXd{{1, 2, 3}}, true) == Vector3d(2, 0, 0));
  CHECK(cg::grad(f)(VectorXd{{1, 2, 3}}, false) == Vector3d(6, 6, 6));
}

TEST_CASE("closures: a captured constant, structure and part") {
  constexpr auto f = [](auto m, auto pair) {
    const auto turn = cg::eye<2>() * 2;
    const auto column = m.col(1);
    return cg::repeat(2, [&](auto y) { return turn * y + pair.second * column; }, pair.first);
  };
  CHECK(cg::compile(f)(Matrix2d{{0, 1}, {0, 2}}, std::pair{Vector2d(1, 1), 3.0}) == Vector2d(13, 22));
}
