// Each way to run a Jacobian is chosen where it pays, and `explain` names it.
#include <constgrad/debug/explain.hpp>

#include "support/check.hpp"

using Eigen::ArrayXd, Eigen::ArrayXi, Eigen::MatrixXd, Eigen::Matrix2Xd, Eigen::Vector3d, Eigen::VectorXd;
using test::near, test::randomised;

namespace {

std::string strategy(auto g, const auto&... arguments) {
  const std::string text = cg::explain(g, arguments...);
  return text.substr(0, text.find('\n'));
}

/// Forward mode sweeps a column at a time, over all the samples.
template <int... I> void check_by_sample(auto f, const auto&... arguments) {
  constexpr auto both = cg::value_and_jacobian<I...>(f);
  CHECK(strategy(both, arguments...) == "# Jacobian in reverse mode: a batch of the samples, each swept by itself");
  CHECK(near(both(arguments...), std::tuple(cg::compile(f)(arguments...), cg::jacfwd<I...>(f)(arguments...))));
}

constexpr auto peak = [](auto p, auto t) {
  const auto k = p.size() / 2;
  return p.tensor().head(k) / p.head(k).sum() * cg::exp(-cg::square(t - p.tensor().tail(k)));
};

}  // namespace

TEST_CASE("jacobian: explain names the strategy, also within a larger function") {
  constexpr auto squares = [](auto x) { return x.array().square(); };
  CHECK(strategy(cg::jacfwd(squares), Vector3d()) == "# Jacobian in forward mode: a few sweeps, unrolled");
  CHECK(strategy(cg::jacrev(squares), VectorXd()) == "# Jacobian in reverse mode: a loop of sweeps");
  CHECK(strategy(cg::jacfwd([](auto x, auto a) { return cg::tanh(a * cg::sin(a * x)); }), VectorXd(), MatrixXd()) ==
        "# Jacobian in forward mode: a batch of sweeps over blocks of seeds");
  CHECK(strategy(cg::vmap<1>(cg::jacfwd(squares)), Matrix2Xd()) ==
        "# Jacobian in forward mode: a few sweeps, unrolled");
}

TEST_CASE("jacobian: a curve fit is a batch of the gradients of its samples") {
  for (const int n : {0, 1, 19}) {
    const ArrayXd t = randomised(ArrayXd(n)), seen = randomised(ArrayXd(n));
    const VectorXd p = randomised(VectorXd(6), 1, 2);
    check_by_sample([](auto q, auto at, auto y) { return cg::sum<1>(peak(q, cg::expand_dims<1>(at))) - y / y.size(); },
                    p, t, seen);
    check_by_sample(
        [](auto q, auto at) { return cg::vmap<cg::shared, 0>([](auto r, auto s) { return peak(r, s).sum(); })(q, at); },
        p, t);
  }
}

TEST_CASE("jacobian: samples in columns, several results and parameters, products and gathers") {
  const ArrayXi knot{{0, 3, 3, 1, 2}};
  const MatrixXd data = randomised(MatrixXd(4, 5));
  const VectorXd heights = randomised(VectorXd(4));
  const Eigen::Matrix<double, 2, Eigen::Dynamic> weights = randomised(Matrix2Xd(2, 4));
  check_by_sample<0, 1>([](auto w, auto h, auto x,
                           auto at) { return std::tuple{cg::tanh(w * x), h(at).cwiseProduct(x.transpose() * h)}; },
                        weights, heights, data, knot);
}

TEST_CASE("jacobian: a sample's infinite slope stays in its own row") {
  constexpr auto f = [](auto p, auto t) { return cg::sqrt(t * p[0]) + p[1]; };
  const MatrixXd slopes = cg::jacobian(f)(VectorXd{{0, 1, 2}}, ArrayXd{{1, 4}});
  CHECK(near(slopes, MatrixXd{{test::inf, 1, 0}, {test::inf, 1, 0}}));
  CHECK_THROWS_AS(cg::jacobian(f)(VectorXd{{1}}, ArrayXd{{1, 4}}), cg::IndexError);
}

TEST_CASE("jacobian: samples that meet, or that share costly work, are not swept one by one") {
  const VectorXd p = randomised(VectorXd(2));
  const ArrayXd t = randomised(ArrayXd(3));
  constexpr auto centred = cg::jacobian([](auto q, auto at) { return at * q[0] - (at * q[1]).mean(); });
  CHECK_FALSE(test::contains(cg::explain(centred, p, t), "samples"));
  CHECK(near(centred(p, t).col(1).eval(), VectorXd::Constant(3, -t.mean()).eval()));

  constexpr auto normalised = cg::jacobian([](auto q, auto at, auto grid) { return at / cg::exp(q[0] * grid).sum(); });
  CHECK_FALSE(test::contains(cg::explain(normalised, p, t, t), "samples"));
}
