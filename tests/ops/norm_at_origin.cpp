// A smooth function of a norm has a Hessian at the origin, which the chain rule cannot find. It must not be finite and
// wrong, in any pair of modes, unless a mask has put a formula with the right one in its place.
#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

using Eigen::Matrix2d, Eigen::Vector2d;
using test::near;

namespace {
const Vector2d origin(0, 0), across(1, 2);

/// 1 - r^2 / 2 + O(r^3), as a Matern kernel is.
constexpr auto kernel = [](auto r) { return (1 + r) * cg::exp(-r); };

constexpr auto length = [](auto x) { return x.norm(); };
constexpr auto next = [](auto r, auto x) { return r + x.norm(); };

/// v^T H v in the four pairs of modes. The seeds are marked, so their zeros would hide a NaN if they could.
template <class F> struct Curvatures {
  constexpr auto operator()(auto x, auto v) const {
    constexpr auto reverse = [](auto at, auto along) { return cg::vjp(F{})(1.0, at).dot(along); };
    constexpr auto forward = [](auto at, auto along) { return cg::jvp(F{})(along, at); };
    return cg::vector(cg::vjp(reverse)(1.0, x, v).dot(v), cg::jvp(reverse)(v, x, v), cg::vjp(forward)(1.0, x, v).dot(v),
                      cg::jvp(forward)(v, x, v));
  }
};
template <class F> Eigen::Array4d curvatures(F /*f*/, const Vector2d& x = origin) {
  return cg::compile(Curvatures<F>{})(x, across);
}
}  // namespace

TEST_CASE("norm at the origin: no pair of modes gives a finite wrong curvature") {
  CHECK(curvatures([](auto x) { return kernel(x.norm()); }).isNaN().all());
  CHECK(curvatures([](auto x) { return cos(hypot(x[0], x[1])); }).isNaN().all());
  CHECK(curvatures([](auto x) { return cosh(hypot(x[0], x[1], x[0])); }).isNaN().all());
  CHECK(curvatures([](auto x) { return cg::sinc(abs(cg::complex(x[0], x[1]))); }).isNaN().all());
  CHECK(std::isnan(cg::hessian([](auto x) { return cos(cg::norm(x)); })(0.0)));
}

TEST_CASE("norm at the origin: nor across the edge of a batch, a loop or a branch") {
  CHECK(curvatures([](auto x) { return cg::sum(cos(cg::vmap<1>(length)(x.replicate(1, 2)))); }).isNaN().all());
  CHECK(curvatures([](auto x) { return cos(cg::repeat(2, next, 0.0, x)); }).isNaN().all());
  CHECK(curvatures([](auto x) { return cos(cg::cond(x[0] < 1, length, length, x)); }).isNaN().all());
}

TEST_CASE("norm at the origin: nor on nested tapes") {
  cg::GradientTape outer, inner;
  const auto x = outer.watch(origin);
  const auto y = inner.watch(x);
  const auto slope = inner.gradient(kernel(y.norm()), y);
  CHECK(slope.value() == origin);
  CHECK(outer.gradient(slope.sum(), x).array().isNaN().all());
}

TEST_CASE("norm at the origin: a series in its place has the right curvature") {
  const auto guarded = [](auto x) { return cg::where(x.norm() > 1e-4, kernel(x.norm()), 1 - x.squaredNorm() / 2); };
  CHECK(near(curvatures(guarded), Eigen::Array4d::Constant(-5)));
  // Along the ray through x it is kernel''(r) |v|^2 = (r - 1) exp(-r) |v|^2.
  CHECK(near(curvatures(guarded, across), Eigen::Array4d::Constant(5 * (std::sqrt(5) - 1) * std::exp(-std::sqrt(5)))));
}

TEST_CASE("norm at the origin: the value, the gradient and the other blocks stay finite") {
  const auto f = [](auto x) { return kernel(x.template head<2>().norm()) + x[2] * x[2]; };
  const auto [value, gradient, hessian] = cg::value_grad_hessian(f)(Eigen::Vector3d(0, 0, 3));
  CHECK(near(std::tuple(value, gradient, hessian(2, 2)), std::tuple(10.0, 0.0, 0.0, 6.0, 2.0)));
  CHECK(hessian.topLeftCorner<2, 2>().array().isNaN().all());
}

TEST_CASE("norm at the origin: a distance that is 0 whatever the argument adds nothing") {
  // With r = |d| / s, the second derivative in s is r^2 (r - 3) exp(-r) / s^2.
  const auto f = [](auto s, auto d) { return cg::sum(kernel((d / s).colwise().norm().array())); };
  CHECK(near(cg::hessian(f)(1.0, Matrix2d{{0, 3}, {0, 4}}), 50 * std::exp(-5.0)));
  // For exp(-r) it is r (r - 2) exp(-r) / s^2.
  const auto g = [](auto s, auto d) { return cg::sum(exp(-hypot(d.row(0) / s, d.row(1) / s))); };
  CHECK(near(cg::hessian(g)(1.0, Matrix2d{{0, 3}, {0, 4}}), 15 * std::exp(-5.0)));
  CHECK(near(cg::hvp(g)(1.0, 1.0, Matrix2d{{0, 3}, {0, 4}}), 15 * std::exp(-5.0)));
}
