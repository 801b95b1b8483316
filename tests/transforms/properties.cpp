// Programs that the compiler composes from a seed, checked on seeded inputs.
#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using test::near, test::randomised;

namespace {
/// Each step combines two earlier values, so that they are shared in no fixed pattern.
template <unsigned Seed> struct Composed {
  template <class V, class M> constexpr auto operator()(V x, M m) const {
    std::array<V, 4> pool{x, m * x, cg::cos(x), x / 3};
    for (unsigned state = Seed, step = 0; step < 7; ++step) {
      state = state * 1664525U + 1013904223U;
      const V a = pool[state >> 8U & 3U], b = pool[state >> 12U & 3U];
      V& z = pool[step % 4];
      switch (state >> 29U) {
        case 0: z = cg::mul(a, b); break;
        case 1: z = cg::tanh(m.transpose() * a) - b; break;
        case 2: z = cg::pow(cg::square(a) + 1, cg::sin(b)); break;
        case 3: z = a / (1 + b.squaredNorm()); break;
        case 4: z = cg::where(a > 0, cg::log(cg::abs(a) + 1), b); break;
        case 5: z = cg::vector(b[2], a.head(a.size() - 1)); break;
        case 6: z = cg::softmax(a) * b.mean(); break;
        default: z = cg::reverse(cg::cumsum(a)) + cg::sigmoid(b);
      }
    }
    return pool[0] + pool[1] - cg::mul(pool[2], pool[3]);
  }
};

template <unsigned Seed, class V, class M> void check_properties(V x, M m) {
  using F = Composed<Seed>;
  const auto weighted = [](auto point, auto matrix, auto u) { return u.dot(F{}(point, matrix)); };
  const auto curvature = cg::compile([weighted](auto v, auto... rest) { return cg::hvp(weighted)(v, rest...); });
  constexpr cg::Passes off{.identity_removal = false, .arithmetic = false, .fusion = false};
  for (int trial = 0; trial < 20; ++trial) {
    x = randomised(x), m = randomised(m);
    const V u = randomised(x), v = randomised(x), w = randomised(x);
    const V pulled = cg::vjp(F{})(u, x, m);
    // The identities would hold for derivatives that are all zero, so differences pin each order down.
    const auto slope_of = [&](const auto& g) {
      constexpr double h = 1e-6;
      return V((g(V(x + h * v)) - g(V(x - h * v))) / (2 * h));
    };
    CHECK(near(cg::jvp(F{})(v, x, m), slope_of([&](const V& at) { return cg::compile(F{})(at, m); }), 1e-7));
    CHECK(near(curvature(v, x, m, u), slope_of([&](const V& at) { return cg::vjp(F{})(u, at, m); }), 1e-7));
    CHECK(near(u.dot(cg::jvp(F{})(v, x, m)), pulled.dot(v), 1e-11));
    CHECK(near(w.dot(curvature(v, x, m, u)), v.dot(curvature(w, x, m, u)), 1e-11));
    CHECK(near(cg::with<off>(cg::vjp(F{}))(u, x, m), pulled, 1e-11));
  }
}
}  // namespace

TEST_CASE(
    "properties: derivatives meet differences, the modes are transposes, Hessians are symmetric, and passes only "
    "round") {
  check_properties<1>(VectorXd(9), MatrixXd(9, 9));
  check_properties<12345>(Eigen::Vector3d(), Eigen::Matrix3d());
}
