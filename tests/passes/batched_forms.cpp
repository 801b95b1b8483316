// The batched form of each sort of op, against the plain loop.
#include "support/check.hpp"
#include "support/plan.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using test::near, test::randomised;

namespace {
/// How many vmaps are left as plain loops in this call.
template <class G, class... A> int plain_loops(const G& /*g*/, const A&... /*arguments*/) {
  return test::Compilation<G, A...>::nodes("Batch");
}
}  // namespace

TEST_CASE("vmap: views, reductions, updates and products agree with a loop") {
  const auto each = cg::value_and_grad<0, 1>([](auto m, auto v, auto shared) {
    const auto part = cg::matmul(cg::transpose(m), cg::matmul(shared, m)) + cg::reverse(v);
    return cg::logsumexp(cg::norm<0>(part)) + cg::dot(v.tail(2), cg::matmul(m, v).head(2)) * cg::matmul(v, v);
  });
  constexpr auto batched = cg::vmap<0, -1, cg::shared>(each);
  const auto ms = randomised(cg::Tensor<double, cg::dyn, cg::dyn, cg::dyn>(5, 4, 3));
  const auto vs = randomised(cg::Tensor<double, cg::dyn, cg::dyn>(3, 5));
  const MatrixXd shared = MatrixXd::Random(4, 4);
  constexpr auto looped = cg::with<cg::Passes{.batching = false}>(batched);
  CHECK(plain_loops(batched, ms, vs, shared) == 0);
  CHECK(plain_loops(looped, ms, vs, shared) == 1);
  CHECK(near(batched(ms, vs, shared), looped(ms, vs, shared)));
}

TEST_CASE("vmap: it nests") {
  const auto table = [](auto xs, auto ys) {
    const auto row = [](auto x, auto all) {
      return cg::vmap<cg::shared, 0>([](auto a, auto b) { return a * cg::sin(b); })(x, all);
    };
    return cg::vmap<0, cg::shared>(row)(xs, ys);
  };
  const VectorXd xs = VectorXd::Random(3), ys = VectorXd::Random(6);
  test::check_derivatives(table, MatrixXd(xs * ys.array().sin().matrix().transpose()), xs, ys);
}

TEST_CASE("vmap: an index that varies over the batch runs in lanes, in both directions") {
  const auto f = [](auto table, auto at) {
    return cg::vmap<cg::shared, 0>([](auto t, auto i) { return t[i] * t[i]; })(table, at).sum();
  };
  CHECK(plain_loops(cg::value_and_grad(f), VectorXd(), Eigen::VectorXi()) == 0);
  CHECK(test::Compilation<decltype(cg::value_and_grad(f)), VectorXd, Eigen::VectorXi>::nodes("BlockLoop") == 2);
  CHECK(near(cg::value_and_grad(f)(VectorXd{{1, 2, 3}}, Eigen::VectorXi{{2, 0, 2}}), std::tuple(19.0, 2.0, 0.0, 12.0)));
}
