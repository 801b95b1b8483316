// CMake builds this file with OpenMP where there is one.
#define EIGEN_DONT_PARALLELIZE
#include <thread>

#include "support/check.hpp"

using Eigen::ArrayXd, Eigen::MatrixXd;
using test::entries, test::near;

namespace {
template <class G, class... X> void check_threads(const G& g, const X&... x) {
  const auto one = cg::with<cg::Threads{1}>(g)(x...);
  CHECK(near(one, g(x...), 1e-10));
  CHECK((entries(cg::with<cg::Passes{}, cg::Threads{3}>(g)(x...)) == entries(one)));
}
}  // namespace

TEST_CASE("threads: loops, totals and row sums do not depend on the number of threads") {
  const auto f = [](auto m, auto x) {
    return cg::sum(cg::sin(x) * x) + cg::reduce_max(m) + m.colwise().squaredNorm().norm() + m.rowwise().sum().norm();
  };
  check_threads(cg::value_and_grad<0, 1>(f), MatrixXd::Random(301, 703).eval(), ArrayXd::Random(200'003).eval());
}

TEST_CASE("threads: nor do vmap and batched products") {
  const auto slope = cg::grad([](auto p) { return cg::exp(p.norm()) * p[0]; });
  check_threads(cg::vmap<1>(slope), Eigen::Matrix3Xd::Random(3, 50'001).eval());
  const auto a = test::randomised(cg::TensorX<double, 3>(9, 40, 30)),
             b = test::randomised(cg::TensorX<double, 3>(1, 30, 50));
  check_threads(cg::compile([](auto x, auto y) { return cg::matmul(x, y); }), a, b);
}

TEST_CASE("threads: nor do the blocks of a sum over samples, or of a batch of loops") {
  const auto fit = [](auto w, auto x, auto at) { return cg::gather<1>((x * w).array().tanh(), at).square().sum(); };
  check_threads(cg::value_and_grad(fit), MatrixXd::Random(7, 5).eval(), MatrixXd::Random(5001, 7).eval(),
                std::vector{4, 1});

  static constexpr auto path = [](auto x, auto i, auto table) {
    return cg::repeat(3, [](auto y, auto k, auto t) { return sin(y * t[k]); }, x, i, table);
  };
  constexpr auto slopes = cg::value_and_grad<0, 2>(
      [](auto x, auto at, auto table) { return cg::vmap<0, 0, cg::shared>(path)(x, at, table).square().sum(); });
  const ArrayXd x = ArrayXd::Random(5001), table = ArrayXd::Random(100);
  std::vector<int> at = test::randomised(std::vector<int>(5001), 0, 100);
  check_threads(slopes, x, at, table);
  at[4000] = 100;
  CHECK_THROWS_AS(cg::with<cg::Threads{2}>(slopes)(x, at, table), cg::IndexError);
}

TEST_CASE("threads: the caller's own threads may share a function, each with its workspace") {
  const auto g = cg::grad([](auto a, auto x) { return (a * x).squaredNorm(); });
  const MatrixXd x = MatrixXd::Identity(40, 40);
  std::array<MatrixXd, 4> slopes;
  {
    std::array<std::jthread, 4> threads;
    for (std::size_t k = 0; k < threads.size(); ++k)
      threads[k] = std::jthread([&, k] {
        cg::Workspace workspace;
        for (int call = 0; call < 20; ++call) g.into(workspace, slopes[k], x * static_cast<double>(k), x);
      });
  }
  for (std::size_t k = 0; k < slopes.size(); ++k) CHECK(slopes[k] == 2 * static_cast<double>(k) * x);
}

namespace {
struct Hungry : cg::ElementwiseOp {
  static constexpr std::string_view name = "Hungry";
  static double eval(double x) { return x < 0 ? throw std::bad_alloc() : x; }
};
}  // namespace

TEST_CASE("threads: an allocation that fails in another thread reaches the caller") {
  const auto total = cg::with<cg::Threads{3}>([](auto x) { return cg::sum(cg::Op<Hungry>{}(x)); });
  ArrayXd x = ArrayXd::Ones(500'000);
  x.tail(200'000) = -1;
  CHECK_THROWS_AS(total(x), std::bad_alloc);
  CHECK(total(x.abs().eval()) == 500'000);
}
