// Sparse Jacobians and Hessians. The reference is the dense one.
#include <constgrad/constgrad.hpp>
#include <constgrad/solvers/sparse_derivatives.hpp>

#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd, Eigen::VectorXi;
using test::near, test::randomised;

TEST_CASE("sparse derivatives: an element of a batch depends on its own data, whatever its body") {
  static constexpr auto cubes = cg::untraced([](const auto& p) { return p[0] * p[1] * p[1]; });
  constexpr auto knots = [](auto x) {
    const auto each = [](auto p) {
      const auto inverse = cg::matrix<2, 2>(p[0] + 3, p[1], p[1], p[2] + 3).inverse();
      return cg::vector(inverse(0, 0), cubes(cg::vector(p[0], p[3])));
    };
    return cg::reshape<-1>(cg::vmap<0>(each)(cg::reshape<-1, 4>(x)));
  };
  const VectorXd x = randomised(VectorXd(400));
  auto jacobian = cg::sparse_jacobian(knots);
  CHECK(near(MatrixXd(jacobian(x)), cg::jacfwd(knots)(x)));
  CHECK(jacobian.pattern(x).nonZeros() == 100 * (3 + 2));
  CHECK(jacobian.products() == 3);
}

TEST_CASE("sparse derivatives: constant indices give the exact pattern, and new ones a new pattern") {
  constexpr auto energy = [](auto x, auto next) {
    const auto each = [](auto i, auto j, auto all) { return cg::cos(all[i] - all[j]); };
    return cg::vmap<0, 0, cg::shared>(each)(cg::arange(x.size()), next, x).sum() +
           cg::gather(x, next).array().cube().sum();
  };
  VectorXi next = VectorXi::NullaryExpr(90, [](cg::Index i) { return static_cast<int>((i + 1) % 90); });
  const VectorXd x = randomised(VectorXd(90));
  auto hessian = cg::sparse_hessian(energy, std::cref(next));
  Eigen::SparseMatrix<double> found;
  for (const int target : {1, 40}) {
    next[0] = target;
    hessian.into(found, x);
    CHECK(found.nonZeros() == 3 * 90);
    CHECK(near(MatrixXd(found), cg::hessian(energy)(x, next)));
  }

  next[0] = 90;
  CHECK_THROWS_AS(hessian.into(found, x), cg::IndexError);
  CHECK(found.nonZeros() == 3 * 90);
}

TEST_CASE("sparse derivatives: a batch of loops that runs in lanes has a block for each element") {
  constexpr auto shots = [](auto x) {
    const auto shoot = [](auto start) {
      return cg::repeat(5, [](auto s) { return cg::vector(s[0] + 0.1 * s[1], s[1] - 0.1 * sin(s[0])); }, start);
    };
    return cg::reshape<-1>(cg::vmap<0>(shoot)(cg::reshape<-1, 2>(x)));
  };
  const VectorXd x = randomised(VectorXd(200));
  auto jacobian = cg::sparse_jacobian(shots);
  CHECK(near(MatrixXd(jacobian(x)), cg::jacfwd(shots)(x)));
  CHECK(jacobian.pattern(x).nonZeros() == 100 * 4);
}

TEST_CASE("sparse derivatives: a loop is followed step by step") {
  constexpr auto pairs = [](auto x) {
    const auto step = [](auto y, auto i, auto all) {
      y[i] = all[i] * all[i + 1];
      return y;
    };
    return cg::for_loop(x.size() - 1, step, x, x);
  };
  const VectorXd x = randomised(VectorXd(80));
  auto jacobian = cg::sparse_jacobian(pairs);
  CHECK(jacobian.pattern(x).nonZeros() == 2 * 79 + 1);
  CHECK(near(jacobian(x) * x, cg::jvp(pairs)(x, x)));
}

TEST_CASE("sparse derivatives: a loop of any length keeps its pattern") {
  // Each step mixes two pairs of entries, and never one pair with the other.
  constexpr auto turned = [](auto x, auto steps) {
    const auto step = [](auto y, auto /*i*/) { return cg::vector(y[1], sin(y[0] + y[1]), y[3], sin(y[2] + y[3])); };
    return cg::for_loop(steps, step, x);
  };
  CHECK(cg::sparse_jacobian<4>(turned, 400'000'000).pattern(VectorXd::Ones(4)).nonZeros() == 8);

  // Its pattern still changes after the first test for a fixed point.
  constexpr auto late = [](auto x) {
    const auto step = [](auto sum, auto i, auto all) { return sum + all[i / 5000]; };
    return cg::for_loop(15000, step, 0.0, x);
  };
  CHECK(cg::sparse_jacobian(late).pattern(VectorXd::Ones(4)).nonZeros() == 3);
}

TEST_CASE("sparse derivatives: a constant Hessian, whose program reads only the size of x") {
  auto hessian = cg::sparse_hessian([](auto x) { return x.squaredNorm() * x.size(); });
  CHECK(MatrixXd(hessian(VectorXd::Ones(3))) == 6 * MatrixXd::Identity(3, 3));
  CHECK(hessian.products() == 1);
}
