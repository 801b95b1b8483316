// Norms that are written as roots of sums of squares, under a second derivative.
#include "support/check.hpp"

using Eigen::Matrix2d, Eigen::Vector2d;

namespace test {
namespace {

const Vector2d origin(0, 0);

/// Smooth at the origin, where its Hessian is minus the identity. The mask guards the root's slope.
constexpr auto capped_cosine = [](auto r) { return cg::where(r < 1, cos(r), r); };
constexpr auto by_dot = [](auto x) { return capped_cosine(sqrt(x.dot(x))); };
constexpr auto by_entries = [](auto x) { return capped_cosine(pow(x[0] * x[0] + x[1] * x[1], 0.5)); };

template <class M> bool is_loud(const M& hessian) { return hessian.diagonal().array().isNaN().all(); }

TEST_CASE("roots of squares: no second derivative of a root of squares is finite and wrong at the origin") {
  CHECK(is_loud(cg::hessian(by_dot)(origin)));
  CHECK(is_loud(std::get<2>(cg::value_grad_hessian(by_entries)(origin))));
  CHECK(is_loud(cg::jacrev(cg::jacfwd(by_entries))(origin)));
  CHECK(is_loud(cg::jacfwd(cg::jacrev(by_dot))(origin)));
  const auto batched = [](auto x) { return cg::sum(cg::vmap<1>(by_dot)(x)); };
  const Eigen::Matrix2Xd points{{0, 0.3}, {0, 0.4}}, along = Eigen::Matrix2Xd::Ones(2, 2);
  const Eigen::Matrix2Xd product = cg::hvp(batched)(along, points);
  CHECK(product.col(0).array().isNaN().all());
  CHECK(product.col(1).allFinite());
}

TEST_CASE("roots of squares: away from the origin the Hessian is that of the formula") {
  // For f(r), it is f'' u u^T + f' / r (I - u u^T), with u = x / r.
  const Vector2d x(0.3, -0.4), u = x / 0.5;
  const Matrix2d right =
      -std::cos(0.5) * u * u.transpose() - std::sin(0.5) / 0.5 * (Matrix2d::Identity() - u * u.transpose());
  CHECK(near(cg::hessian(by_dot)(x), right));
  CHECK(near(cg::jacrev(cg::jacfwd(by_entries))(x), right));
}

TEST_CASE("roots of squares: an even power of a long running total is smooth") {
  const auto huber = [](auto x) {
    std::remove_cvref_t<decltype(x[0])> total = 0;
    for (int i = 0; i < 16; ++i) total += x[i] * x[i];
    const auto r = sqrt(total);
    return cg::where(r < 1, 0.5 * r * r, r - 0.5);
  };
  using Long = Eigen::Vector<double, 16>;
  const Long v = Long::LinSpaced(1, 2), x = Long::Unit(3) * 2;
  CHECK(near(cg::hvp(huber)(v, Long::Zero().eval()), v));
  CHECK(near(cg::hvp(huber)(v, x), Long((v - v[3] * Long::Unit(3)) / 2)));
}

}  // namespace
}  // namespace test
