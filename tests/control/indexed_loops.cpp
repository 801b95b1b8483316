// Loops that read and write parts of their state. The reference is the same loop in C++, on duals and on the tape.
#include <constgrad/constgrad.hpp>
#include <constgrad/debug/listing.hpp>

#include "support/check.hpp"
#include "support/plan.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using test::near, test::randomised;

namespace {

/// Whether a body, at any depth, has an op that touches all of a large value.
template <class P> constexpr bool has_dense_work(bool is_body = false);

template <class O> constexpr bool bodies_have_dense_work() {
  return []<class... Body>(cg::detail::Types<Body...>) {
    return (has_dense_work<cg::detail::OptimisedBody<Body>>(true) || ...);
  }(typename cg::detail::Inside<O>::Bodies{});
}

template <class P> constexpr bool has_dense_work(bool is_body) {
  using namespace cg::detail;  // NOLINT(google-build-using-namespace)
  for (int id = 0; is_body && id < P::program.size; ++id) {
    const Category category = P::program.nodes[id].op->category;
    if (category == Category::elementwise && is_large(P::program, id)) return true;
    if (is_zero_fill(P::program, id) && is_large(P::program, id)) return true;
  }
  return []<int... Id>(Ints<Id...>) {
    return (bodies_have_dense_work<typename CallAt<P::program.nodes[Id].op>::Op>() || ...);
  }(IntsOf<&opaque_in<P>>{});
}

/// Checks the value and the gradient, and that the latter takes at most this many columns like x. A copy of the state
/// within a step would be one more.
template <class F> void check_linear(F f, const auto& plain, double most_columns) {
  using Gradient = decltype(cg::value_and_grad<0, 1>(f));
  STATIC_REQUIRE(!has_dense_work<typename cg::detail::Invocation<typename Gradient::Fn, Gradient::options, VectorXd,
                                                                 double>::template Final<>>());

  cg::Workspace workspace;
  double value = 0, slope = 0;
  VectorXd slopes;
  const VectorXd x = randomised(VectorXd(100));
  Gradient{}.into(workspace, std::forward_as_tuple(value, std::tie(slopes, slope)), x, 0.7);
  CHECK(near(std::tuple{value, std::tuple{slopes, slope}}, cg::value_and_grad<0, 1>(cg::untraced(plain))(x, 0.7)));

  const VectorXd long_x = randomised(VectorXd(4000));
  Gradient{}.into(workspace, std::forward_as_tuple(value, std::tie(slopes, slope)), long_x, 0.7);
  CHECK(static_cast<double>(workspace.bytes()) / (8 * 4000) < most_columns + 0.5);
}

constexpr auto recur = [](auto y, auto i, auto k) {
  y[i + 1] += k * sin(y[i]);
  return y;
};
constexpr auto couple = [](auto y, auto i, auto k) {
  y[i] = k * y[i] * y[i - 1];
  y[0] += y[i] * y[i];
  return y;
};
constexpr auto recurrence = [](auto x, auto k) { return cg::for_loop(x.size() - 1, recur, x, k).squaredNorm(); };
constexpr auto plain_recurrence = [](auto x, auto k) {
  for (cg::Index i = 0; i + 1 < x.size(); ++i) x = recur(std::move(x), i, k);
  return x.squaredNorm();
};

}  // namespace

TEST_CASE("for_loop: a recurrence in place") {
  check_linear(recurrence, plain_recurrence, 5);  // a sine and a cosine are kept for each step
  CHECK(test::Compilation<decltype(cg::value_and_grad<0, 1>(recurrence)), VectorXd, double>::nodes("Scan") == 2);
  const VectorXd x = randomised(VectorXd(20)), v = randomised(x);
  CHECK(near(cg::hvp(recurrence)(v, x, 0.7), cg::hvp(cg::untraced(plain_recurrence))(v, x, 0.7)));
}

TEST_CASE("for_loop: a branch that writes, and a batch that reads a table") {
  constexpr auto traced = [](auto x, auto k) {
    const auto step = [](auto y, auto i, auto gain) {
      return cg::cond(y[i + 1] > 0, couple, [](auto same, auto, auto) { return same; }, y, i + 1, gain);
    };
    const auto table = cg::for_loop(x.size() - 1, step, x, k);
    return cg::vmap<0, cg::shared>([](auto i, auto t) { return t[i] * t[i / 2]; })(cg::arange(x.size()), table).sum();
  };
  constexpr auto plain = [](auto y, auto k) {
    for (cg::Index i = 1; i < y.size(); ++i)
      if (y[i] > 0) y = couple(std::move(y), i, k);
    decltype(k) sum = 0;
    for (cg::Index i = 0; i < y.size(); ++i) sum += y[i] * y[i / 2];
    return sum;
  };
  check_linear(traced, plain, 11);
}

TEST_CASE("for_loop: a loop within a loop, and a gathered set") {
  constexpr auto traced = [](auto x, auto k) {
    const auto step = [](auto y, auto i, auto gain) {
      y = cg::for_loop(2, [](auto z, auto j, auto at, auto g) { return recur(z, at + j, g); }, y, i, gain);
      const auto pair = cg::vector(i, i / 3);
      y(pair) = cg::tanh(y(pair));
      return y;
    };
    return cg::for_loop(x.size() - 2, step, x, k).sum();
  };
  constexpr auto plain = [](auto y, auto k) {
    for (cg::Index i = 0; i + 2 < y.size(); ++i) {
      for (int j = 0; j < 2; ++j) y = recur(std::move(y), i + j, k);
      const auto first = tanh(y[i]), second = tanh(y[i / 3]);
      y[i] = first;
      y[i / 3] = second;
    }
    return y.sum();
  };
  check_linear(traced, plain, 12);
}

TEST_CASE("for_loop: states that change places keep their memory") {
  static constexpr auto turn = [](auto all, auto i, auto k) {
    auto [a, b, c] = std::move(all);
    a[i] *= k * sin(b[i]);
    return std::tuple{std::move(b), std::move(c), std::move(a)};
  };
  static constexpr auto score = [](const auto& all) {
    return std::get<0>(all).dot(std::get<1>(all)) + std::get<2>(all)[0];
  };
  constexpr auto traced = [](auto x, auto k) { return score(cg::for_loop(x.size(), turn, std::tuple{x, x, x}, k)); };
  constexpr auto plain = [](auto x, auto k) {
    std::tuple all{x, x, x};
    for (cg::Index i = 0; i < x.size(); ++i) all = turn(std::move(all), i, k);
    return score(all);
  };
  check_linear(traced, plain, 9);

  // Each remainder of the count by the length of the cycle.
  constexpr auto until = [](auto x) {
    const auto step = [](auto both) {
      return std::tuple{std::get<0>(both) + 1, turn(std::get<1>(both), std::get<0>(both), 0.7)};
    };
    const auto goes_on = [](auto both) { return std::get<0>(both) < std::get<0>(std::get<1>(both)).size(); };
    return score(std::get<1>(cg::while_loop(goes_on, step, std::tuple{0, std::tuple{x, x, x}})));
  };
  for (const int n : {3, 4, 5}) {
    const VectorXd x = randomised(VectorXd(n));
    CHECK(
        near(std::tuple{cg::compile(traced)(x, 0.7), cg::compile(until)(x)}, std::array{plain(x, 0.7), plain(x, 0.7)}));
  }

  constexpr auto exchanged = [](auto a, auto b) {
    return cg::repeat(1, [](auto both) { return std::tuple{std::get<1>(both), std::get<0>(both)}; }, std::tuple{a, b});
  };
  CHECK_THROWS_AS(cg::compile(exchanged)(VectorXd::Ones(3).eval(), VectorXd::Ones(4).eval()), cg::ShapeError);
}

TEST_CASE("for_loop: a Hessian-vector product through a loop and a branch within a loop") {
  static constexpr auto write = [](auto y, auto i, auto x) {
    y[i + 1] += sin(y[i]) * x[i];
    return y;
  };
  constexpr auto traced = [](auto x) {
    const auto row = [](auto y, auto i, auto all) {
      const auto cell = [](auto z, auto j, auto first, auto table) {
        return cg::cond(table[first] > 0, write, [](auto same, auto, auto) { return same; }, z, first + j, table);
      };
      return cg::for_loop(2, cell, y, i, all);
    };
    return cg::for_loop(x.size() - 2, row, x, x).squaredNorm();
  };
  constexpr auto plain = [](const auto& x) {
    auto y = x;
    for (cg::Index i = 0; i + 2 < x.size(); ++i)
      for (int j = 0; j < 2 && x[i] > 0; ++j) y = write(std::move(y), i + j, x);
    return y.squaredNorm();
  };
  using Product = decltype(cg::hvp(traced));
  STATIC_REQUIRE(!has_dense_work<typename cg::detail::Invocation<typename Product::Fn, Product::options, VectorXd,
                                                                 VectorXd>::template Final<>>());

  const VectorXd x = VectorXd::LinSpaced(12, 0, 30).array().sin(), v = randomised(x);
  CHECK(near(Product{}(v, x), cg::hvp(cg::untraced(plain))(v, x)));
  cg::Workspace workspace;
  VectorXd product;
  Product{}.into(workspace, product, VectorXd::Ones(4000).eval(), VectorXd::Ones(4000).eval());
  CHECK(static_cast<double>(workspace.bytes()) / (8 * 4000) < 19.5);  // a copy of the state would be one more
}

TEST_CASE("for_loop: columns of a table at repeated indices, as entries and as packs") {
  constexpr auto loss = [](auto table, auto words) {
    const auto step = [](auto sum, auto i, auto vectors, auto text) {
      return sum + vectors.col(text[i]).dot(vectors.col(text[i + 1]));
    };
    return cg::for_loop(words.size() - 1, step, 0.0, table, words);
  };
  const Eigen::VectorXi words{{1, 1, 0, 2}};
  const Eigen::Matrix3d neighbours{{0, 1, 1}, {1, 2, 0}, {1, 0, 0}};
  const auto narrow = randomised(Eigen::Matrix3Xd(3, 3));
  const auto wide = randomised(Eigen::Matrix<double, 8, Eigen::Dynamic>(8, 3));
  CHECK(near(cg::grad(loss)(narrow, words), narrow * neighbours));
  CHECK(near(cg::grad(loss)(wide, words), wide * neighbours));
  CHECK_THROWS_AS(cg::grad(loss)(narrow, Eigen::VectorXi{{0, 3}}), cg::IndexError);
}

TEST_CASE("for_loop: an index out of range at a late step changes nothing") {
  constexpr auto too_far = [](auto x) { return cg::for_loop(x.size(), recur, x, 1.0); };
  VectorXd x = VectorXd::Ones(100);
  CHECK(test::contains(test::thrown<cg::IndexError>([&] { cg::compile(too_far).into(x, x); }), "100"));
  CHECK(x == VectorXd::Ones(100));
}

TEST_CASE("while_loop: a state of several parts, no steps, and a loop inside") {
  constexpr auto halved = [](auto x) {
    const auto step = [](auto both) {
      const auto& [count, y] = both;
      return std::tuple{count + 1, cg::for_loop(2, recur, 0.5 * y, 0.1)};
    };
    return std::get<1>(cg::while_loop([](auto both) { return std::get<1>(both).norm() > 1; }, step, std::tuple{0, x}))
        .sum();
  };
  constexpr auto plain = [](auto y) {
    while (y.norm() > 1) y = recur(recur((0.5 * y).eval(), 0, 0.1), 1, 0.1);
    return y.sum();
  };
  const VectorXd x = GENERATE(0.01, 30.0) * randomised(VectorXd(70)), v = randomised(x);
  CHECK(near(cg::value_and_grad(halved)(x), cg::value_and_grad(cg::untraced(plain))(x)));
  CHECK(near(cg::jvp(halved)(v, x), cg::grad(cg::untraced(plain))(x).dot(v)));
}

TEST_CASE("scan: checkpoints give the same, in less memory") {
  static constexpr auto step = [](auto state, auto x) {
    return std::tuple{cg::sin(state.array() + x).matrix(), x * state[0]};
  };
  constexpr auto loss = []<cg::Memory M>(auto xs, auto first) {
    const auto [last, ys] = cg::scan<cg::Direction::backward, M>(step, first, xs);
    return last.sum() + (ys.array() * xs.array()).sum();
  };
  constexpr auto every =
      cg::grad([loss](auto xs, auto first) { return loss.template operator()<cg::Memory::every_step>(xs, first); });
  constexpr auto few =
      cg::grad([loss](auto xs, auto first) { return loss.template operator()<cg::Memory::checkpoints>(xs, first); });

  const VectorXd xs = randomised(VectorXd(GENERATE(0, 1, 12, 2000))), first = randomised(VectorXd(200));
  cg::Workspace large, small;
  VectorXd right, got;
  every.into(large, right, xs, first);
  few.into(small, got, xs, first);
  CHECK(near(got, right));
  if (xs.size() == 2000) CHECK(small.bytes() < large.bytes() / 8);
}

TEST_CASE("vmap: a sum over the batch stores no matrix for each element") {
  constexpr auto loss = [](auto w, auto xs) {
    const auto each = [](auto x, auto shared) {
      return (cg::exp(shared.array()).matrix().transpose() * x - shared * x).squaredNorm();
    };
    return cg::vmap<1, cg::shared>(each)(xs, w).sum();
  };
  const MatrixXd w = randomised(MatrixXd(40, 40)), xs = randomised(MatrixXd(40, 100)), e = w.array().exp();
  const MatrixXd miss = 2 * (e.transpose() - w) * xs;
  cg::Workspace workspace;
  MatrixXd gradient;
  cg::grad(loss).into(workspace, gradient, w, xs);
  CHECK(near(gradient, e.cwiseProduct(xs * miss.transpose()) - miss * xs.transpose(), 1e-10));
  CHECK(workspace.bytes() < sizeof(double) * 10 * 40 * 100);
}
