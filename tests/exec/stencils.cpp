#include "support/check.hpp"
#include "support/plan.hpp"

using Eigen::ArrayXd;

TEST_CASE("stencils: windows that overlap add up, within a tile and across tiles") {
  const auto f = [](auto x) {
    const auto n = x.size() - 2;
    return cg::sum(x.head(n) * cg::square(x.segment(1, n)) * x.tail(n));
  };
  for (const int size : {2, 3, 9, 258, 259, 1001}) {
    CAPTURE(size);
    const ArrayXd x = ArrayXd::Random(size), a = x.head(size - 2), b = x.segment(1, size - 2), c = x.tail(size - 2);
    ArrayXd right = ArrayXd::Zero(size), gradient;
    right.head(size - 2) += b.square() * c, right.segment(1, size - 2) += 2 * a * b * c,
        right.tail(size - 2) += a * b.square();
    cg::Workspace workspace;
    double value = 0;
    cg::value_and_grad(f).into(workspace, std::tie(value, gradient), x);
    CHECK(test::near(gradient, right));
    CHECK(workspace.bytes() == 0);
  }
}

namespace {
constexpr auto bend = [](const auto& u) {
  const auto n = u.size() - 2;
  return u.head(n) - 2 * u.segment(1, n) + u.tail(n);
};

constexpr auto wave = [](auto speed, auto start) {
  const auto step = [](auto state, auto c) {
    const auto [now, before] = state;
    return std::tuple{2 * now - before + cg::pad<1, 1>(c.segment(1, now.size() - 2) * bend(now)), now};
  };
  return std::get<0>(cg::repeat(5, step, std::tuple{start, 0.5 * start}, speed)).square().sum();
};

template <class G> constexpr auto unfused(G g) { return cg::with<cg::Passes{.fusion = false}>(g); }
}  // namespace

TEST_CASE("stencils: shifted parts are gathered in one loop, whatever the length and the strides") {
  constexpr auto smoothed = cg::compile([](auto u) { return u + 0.25 * cg::pad<1, 1>(bend(u)); });
  constexpr auto slopes = cg::grad([](auto u) { return bend(u).square().sum(); });
  STATIC_REQUIRE(test::Compilation<decltype(smoothed), ArrayXd>::fused_loops() == 1);
  STATIC_REQUIRE(test::Compilation<decltype(smoothed), ArrayXd>::segmented_loops() == 1);
  STATIC_REQUIRE(test::Compilation<decltype(slopes), ArrayXd>::fused_loops() == 1);
  STATIC_REQUIRE(test::Compilation<decltype(slopes), ArrayXd>::segmented_loops() == 1);

  for (const int size : {2, 3, 4, 9, 18, 259, 1001}) {
    CAPTURE(size);
    const ArrayXd store = ArrayXd::Random(3 * size);
    const Eigen::Map<const ArrayXd, 0, Eigen::InnerStride<>> spaced(store.data(), size, Eigen::InnerStride<>(3));
    const ArrayXd u = spaced, inner = bend(u);
    ArrayXd value = u, gradient = ArrayXd::Zero(size);
    value.segment(1, size - 2) += 0.25 * inner;
    gradient.head(size - 2) += 2 * inner;
    gradient.segment(1, size - 2) -= 4 * inner;
    gradient.tail(size - 2) += 2 * inner;
    CHECK(test::near(std::tuple(smoothed(u), smoothed(spaced)), std::tuple(value, value)));
    CHECK(test::near(std::tuple(slopes(u), slopes(spaced)), std::tuple(gradient, gradient)));

    ArrayXd in_place = u;
    smoothed.into(in_place, in_place);
    CHECK(test::near(in_place, value));
  }
  CHECK_THROWS_AS(smoothed(ArrayXd{{1.0}}), std::exception);
}

TEST_CASE("stencils: what is computed past the ends reaches no result") {
  constexpr auto ratios = cg::compile([](auto u) {
    const auto n = u.size() - 1;
    return u + cg::pad<0, 1>(u.tail(n) / u.head(n));
  });
  STATIC_REQUIRE(test::Compilation<decltype(ratios), ArrayXd>::segmented_loops() == 1);
  CHECK(test::near(ratios(ArrayXd{{1, 2, 8}}), ArrayXd{{3, 6, 8}}));
}

TEST_CASE("stencils: a part may be far shorter than the vector that it goes into") {
  constexpr auto slopes = cg::grad([](auto x, auto y) {
    const auto n = y.size() - 1;
    return (x.segment(1, n) * y.head(n)).sum();
  });
  STATIC_REQUIRE(test::Compilation<decltype(slopes), ArrayXd, ArrayXd>::segmented_loops() == 1);
  ArrayXd expected = ArrayXd::Zero(100);
  expected.segment(1, 2) << 4, 5;
  CHECK(test::near(slopes(ArrayXd::Ones(100).eval(), ArrayXd{{4, 5, 6}}), expected));
}

TEST_CASE("stencils: two states that change places, forward and backward") {
  for (const int size : {2, 3, 11, 300}) {
    CAPTURE(size);
    const ArrayXd speed = 0.3 + 0.1 * ArrayXd::Random(size), start = ArrayXd::Random(size);
    ArrayXd now = start, before = 0.5 * start;
    for (int step = 0; step < 5; ++step) {
      before = 2 * now - before;
      before.segment(1, size - 2) += speed.segment(1, size - 2) * bend(now);
      now.swap(before);
    }
    CHECK(test::near(cg::compile(wave)(speed, start), now.square().sum()));
    constexpr auto both = cg::value_and_grad<0, 1>(wave);
    CHECK(test::near(both(speed, start), unfused(both)(speed, start)));
  }
}

TEST_CASE("stencils: threads share the segments") {
  constexpr auto f = cg::compile([](auto u) {
    const auto v = u + cg::pad<1, 1>(bend(u));
    return std::tuple{v, v.square().sum()};
  });
  const ArrayXd u = ArrayXd::Random(100'003);
  CHECK(test::near(cg::with<cg::Threads{2}>(f)(u), unfused(f)(u)));
}
