// Smooth functions that are spelled with kinks, under a second derivative.
#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

using Eigen::ArrayXd;
using test::near;

namespace {

constexpr auto softplus = [](auto z) { return cg::max(z, 0) + cg::log1p(cg::exp(-cg::abs(z))); };

/// The second derivative at 0, in each pair of modes.
template <class F> Eigen::Array4d curvatures(F f) {
  return {cg::grad(cg::grad(f))(0.0), cg::hvp(f)(1.0, 0.0), cg::jacrev(cg::jacfwd(f))(0.0),
          cg::jacfwd(cg::jacfwd(f))(0.0)};
}

}  // namespace

TEST_CASE("kinks: the stable logistic loss has its curvature at 0, and the conventional slope") {
  CHECK(near(curvatures(softplus), Eigen::Array4d::Constant(0.25)));
  CHECK(near(cg::value_grad_hessian(softplus)(0.0), std::tuple(std::log(2.0), 0.5, 0.25)));
}

TEST_CASE("kinks: those of one quantity take one side, however each is spelled") {
  // With s = softplus(z), exp(s) is 1 + exp(z). Sides that disagreed would give s another slope.
  const auto tail = [](auto z) { return cg::log1p(cg::exp(-cg::abs(z))); };
  using Tail = decltype(tail);
  CHECK(near(cg::hessian([](auto z) { return cg::exp(cg::max(0, z) + Tail{}(z)); })(0.0), 1.0));
  CHECK(near(cg::hessian([](auto z) { return cg::exp(cg::max(-z, 0) + Tail{}(z)); })(0.0), 1.0));
  CHECK(near(cg::hessian([](auto z) { return cg::exp(z - cg::min(z, 0) + Tail{}(-2 * z / 2)); })(0.0), 1.0));
  CHECK(near(cg::hessian([](auto z) { return cg::square(cg::relu(z)) + cg::square(cg::relu(-z)); })(0.0), 2.0));
  const auto both = [](auto x) { return cg::exp(cg::max(x[1], x[0]) + Tail{}(x[0] - x[1])); };
  CHECK(near(cg::hessian(both)(Eigen::Vector2d(0, 0)), Eigen::Matrix2d::Identity()));
}

TEST_CASE("kinks: so do those of copysign and of the reductions") {
  CHECK(near(curvatures([](auto z) { return cg::cos(cg::copysign(z, -1.0)); }), Eigen::Array4d::Constant(-1)));

  constexpr auto range = [](auto x) { return cg::square(x.maxCoeff() - x.minCoeff()); };
  const Eigen::Vector2d tie(3, 3);
  const Eigen::Matrix2d right{{2, -2}, {-2, 2}};
  CHECK(near(cg::hessian(range)(tie), right));
  CHECK(near(cg::jacfwd(cg::jacfwd(range))(tie), right));
  CHECK(near(cg::jacrev(cg::jacfwd(range))(Eigen::VectorXd(tie)), right));
  CHECK(near(cg::jacrev(cg::grad(range))(Eigen::VectorXd(tie)), right));
  CHECK(near(cg::grad([](auto x) { return x.maxCoeff(); })(tie), Eigen::Vector2d(0.5, 0.5)));
}

TEST_CASE("kinks: in a batch, in a loop, and on nested tapes") {
  const auto batch = [](auto w, auto x) { return cg::sum(cg::vmap(softplus)(w * x)); };
  const auto loop = [](auto w, auto x) {
    const auto step = [](auto total, auto xi, auto weight) { return std::tuple{total + softplus(weight * xi), xi}; };
    return std::get<0>(cg::scan(step, 0 * w, x, w));
  };
  const ArrayXd x{{1, -2}};
  CHECK(near(cg::hessian(batch)(0.0, x), 1.25));
  CHECK(near(cg::hessian(loop)(0.0, x), 1.25));

  cg::GradientTape outer;
  const auto w = outer.watch(0.0);
  cg::GradientTape inner;
  const auto z = inner.watch(w);
  const auto slope = inner.gradient(cg::exp(softplus(z)), z);
  CHECK(near(slope.value(), 1.0));
  CHECK(near(outer.gradient(slope, w), 1.0));
}

TEST_CASE("kinks: a Hessian that is finite by convention stays so") {
  CHECK(near(curvatures([](auto w) { return 3 * cg::abs(w) + w * w; }), Eigen::Array4d::Constant(2)));
}
