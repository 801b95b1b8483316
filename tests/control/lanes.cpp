// Batches of loops, branches and indices run in SIMD lanes.
#include <constgrad/debug/explain.hpp>

#include "support/lanes.hpp"

using Eigen::ArrayXd, Eigen::ArrayXi, Eigen::MatrixXd, Eigen::Matrix2Xd, Eigen::VectorXd;
using test::check_lanes, test::near, test::randomised;

namespace {

constexpr auto swing = [](auto start, auto k) {
  const auto kick = [](auto s, auto i, auto gain) {
    return cg::vector(s[0] + 0.1 * s[1], s[1] - gain * sin(s[0] + i));
  };
  const auto step = [kick](auto s, auto gain) { return cg::for_loop(2, kick, s, gain); };
  return cg::repeat(5, step, start, k).squaredNorm();
};

constexpr auto root = [](auto a) {
  const auto is_far = [](auto x, auto square) { return cg::abs(x * x - square) > 1e-3 * square; };
  return cg::while_loop(is_far, [](auto x, auto square) { return (x + square / x) / 2; }, a, a);
};

constexpr auto shuffled = [](auto x, auto count, auto table) {
  const auto step = [](auto y, auto i) {
    y[i % 2] += y[0] * y[1] / 4;
    return y;
  };
  return cg::for_loop(count, step, x).dot(table(cg::vector(count, count / 2)));
};

constexpr auto run = [](auto start, auto weights, auto inputs) {
  const auto step = [](auto h, auto u, auto w) { return std::tuple{cg::tanh(w * h * u), h.sum()}; };
  const auto [last, sums] = cg::scan(step, start, inputs, weights);
  return last.sum() + sums.square().sum();
};

}  // namespace

TEST_CASE("lanes: a loop within a loop, with a state of two entries") {
  check_lanes(
      cg::value_and_grad<0, 1>([](auto starts, auto k) { return cg::vmap<1, cg::shared>(swing)(starts, k).sum(); }),
      [](int n) { return std::tuple{randomised(Matrix2Xd(2, n)), 0.3}; });
}

TEST_CASE("lanes: each stops its while_loop at a step of its own") {
  check_lanes(cg::value_and_grad([](auto a) { return cg::vmap(root)(a).square().sum(); }),
              [](int n) { return std::tuple{ArrayXd((6 * randomised(ArrayXd(n))).exp())}; });
}

TEST_CASE("lanes: one that is switched off reads no index, and spreads no NaN") {
  static constexpr auto look_up = [](auto x, auto i, auto table) {
    const auto inside = [](auto y, auto k, auto t) { return sqrt(y) * t[k] * t.segment(k, 2).sum(); };
    return cg::cond(x > 0, inside, [](auto y, auto, auto) { return log(1 - y); }, x, i, table);
  };
  constexpr auto total = [](auto x, auto i, auto table) {
    return cg::vmap<0, 0, cg::shared>(look_up)(x, i, table).sum();
  };
  const auto make = [](int n) {
    const ArrayXd x = randomised(ArrayXd(n)) + ArrayXd::LinSpaced(n, -2, 2);
    const ArrayXi i = (x > 0).select(ArrayXi::NullaryExpr(n, [](cg::Index k) { return int(k % 4); }), -99);
    return std::tuple{x, i, randomised(VectorXd(5))};
  };
  check_lanes(cg::value_and_grad(total), make);

  auto [x, i, table] = make(500);
  i[499] = 4;
  ArrayXd slopes = ArrayXd::Ones(500);
  CHECK_THROWS_AS(cg::grad(total).into(slopes, x, i, table), cg::IndexError);
  CHECK((slopes == 1).all());
}

TEST_CASE("lanes: they share the gradient of a table that each reads at its own place") {
  static constexpr auto path = [](auto noise, auto knots, auto heights) {
    const auto step = [](auto x, auto i, auto z, auto k, auto h) { return x + cg::interp(x, k, h) * z[i]; };
    return cg::for_loop(noise.size(), step, noise[0], noise, knots, heights);
  };
  constexpr auto slopes = cg::grad<0, 2>([](auto noise, auto knots, auto heights) {
    return cg::vmap<0, cg::shared, cg::shared>(path)(noise, knots, heights).squaredNorm();
  });
  check_lanes(slopes, [](int n) {
    return std::tuple{randomised(MatrixXd(n, 6)), VectorXd::LinSpaced(9, -2, 2).eval(), randomised(VectorXd(9))};
  });

  const auto bytes = [&](int n) {
    cg::Workspace workspace;
    VectorXd in_heights;
    constexpr auto of_table = cg::grad([](auto heights, auto knots, auto noise) {
      return cg::vmap<0, cg::shared, cg::shared>(path)(noise, knots, heights).sum();
    });
    of_table.into(workspace, in_heights, randomised(VectorXd(1000)), VectorXd::LinSpaced(1000, -2, 2).eval(),
                  randomised(MatrixXd(n, 100)));
    return workspace.bytes();
  };
  CHECK(bytes(2000) < bytes(1000) + 3 * 1000 * sizeof(double));
}

TEST_CASE("lanes: counts, writes and gathers that differ by element") {
  check_lanes(cg::value_and_grad<0, 2>([](auto x, auto counts, auto table) {
                return cg::vmap<1, 0, cg::shared>(shuffled)(x, counts, table).sum();
              }),
              [](int n) {
                const ArrayXi counts = ArrayXi::NullaryExpr(n, [](cg::Index k) { return int(k * k % 5); });
                return std::tuple{randomised(Matrix2Xd(2, n)), counts, randomised(VectorXd(5))};
              });
}

TEST_CASE("lanes: a sum of values that each was written at a place of its own") {
  constexpr auto marked = [](auto x, auto at, auto table) {
    const auto mark = [](auto value, auto i, auto t) {
      t[i] = value * t[i];
      return t.square().sum();
    };
    return cg::vmap<0, 0, cg::shared>(mark)(x, at, table).sum();
  };
  check_lanes(cg::grad<0, 2>(marked), [](int n) {
    const ArrayXi at = ArrayXi::NullaryExpr(n, [](cg::Index k) { return int(k % 7); });
    return std::tuple{randomised(ArrayXd(n)), at, randomised(ArrayXd(7))};
  });
}

TEST_CASE("lanes: a scan with shared weights, and its stacked outputs") {
  check_lanes(cg::grad<0, 1>([](auto starts, auto weights, auto inputs) {
                return cg::vmap<1, cg::shared, cg::shared>(run)(starts, weights, inputs).sum();
              }),
              [](int n) {
                return std::tuple{randomised(MatrixXd(3, n)), randomised(MatrixXd(3, 3)), randomised(VectorXd(4))};
              });
}

TEST_CASE("lanes: the sweeps of a Jacobian are a batch, through a loop and through products") {
  constexpr auto network = [](auto x, auto w, auto steps) {
    return cg::repeat(steps, [](auto h, auto weights) { return cg::tanh(weights * h); }, w * x, w);
  };
  STATIC_REQUIRE(test::Compilation<decltype(cg::jacrev(network)), VectorXd, MatrixXd, int>::nodes("BlockLoop") == 1);
  for (const int n : {1, 5, 70}) {
    const MatrixXd w = randomised(MatrixXd(n, n)) / std::sqrt(n);
    const VectorXd x = randomised(VectorXd(n)), once = (w * w * x).array().tanh();
    const MatrixXd right = (1 - once.array().square()).matrix().asDiagonal() * w * w;
    CHECK(near(cg::jacrev(network)(x, w, 1), right));
    CHECK(near(cg::jacfwd(network)(x, w, 1), right));
  }

  constexpr auto turned = [](auto x, auto steps) {
    return cg::repeat(steps, [](auto y) { return (2 * y.reverse()).eval(); }, x);
  };
  using Twelve = Eigen::Vector<double, 12>;
  CHECK(test::contains(cg::explain(cg::jacfwd(turned), Twelve(), 3), "a batch of sweeps"));
  CHECK(
      near(cg::jacfwd(turned)(Twelve::Ones().eval(), 3), MatrixXd(8 * MatrixXd::Identity(12, 12).rowwise().reverse())));
}

TEST_CASE("loops: the way back keeps a costly value, and adds up its outer products in one product") {
  constexpr auto slopes = cg::grad([](auto w, auto start, auto steps) {
    return cg::repeat(steps, [](auto h, auto weights) { return cg::tanh(weights * h); }, start, w).sum();
  });
  using Compiled = test::Compilation<decltype(slopes), MatrixXd, VectorXd, int>;
  STATIC_REQUIRE(Compiled::nodes("MatMul") == 1);
  // Forward: the state, and stacks of it, the product and the tanh. Backward: two cotangents, and two stacks.
  STATIC_REQUIRE(Compiled::results_of("Scan") == 8);

  const MatrixXd w = randomised(MatrixXd(9, 9));
  const VectorXd start = randomised(VectorXd(9)), first = (w * start).array().tanh(), last = (w * first).array().tanh();
  const VectorXd outer = 1 - last.array().square(),
                 inner = (w.transpose() * outer).array() * (1 - first.array().square());
  CHECK(near(slopes(w, start, 2), MatrixXd(outer * first.transpose() + inner * start.transpose())));
  CHECK(slopes(w, start, 0).isZero(0));
}
