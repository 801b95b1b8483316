// Two threads against none, by the clock on the wall. It needs two idle cores.
#include <chrono>

#include "compare.hpp"
#include "ensembles.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;

namespace {

double seconds_each(const auto& work) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  int calls = 0;
  std::chrono::duration<double> elapsed{};
  for (; elapsed.count() < 0.08; elapsed = Clock::now() - start) {
    work();
    ++calls;
  }
  return elapsed.count() / calls;
}

void compare_threads(const char* name, auto g, const auto&... arguments) {
  constexpr auto threaded = cg::with<cg::Threads{2}>(decltype(g){});
  auto ours = threaded(arguments...), alone = g(arguments...);
  if (!bench::agree(ours, alone)) {
    std::fprintf(stderr, "%s: two threads give another result\n", name);
    std::exit(EXIT_FAILURE);
  }
  cg::Workspace one, other;
  std::string with_two, with_none;
  for (int round = 0; round < bench::rounds; ++round) {
    const auto note = [&](std::string& list, const auto& work) {
      if (round > 0) list += ", ";
      list += std::to_string(seconds_each(work) * 1e9);
      list += "e-9";
    };
    note(with_two, [&] { threaded.into(one, ours, arguments...); });
    note(with_none, [&] { g.into(other, alone, arguments...); });
  }
  std::printf(R"({"name": "%s", "against": "ours on one thread", "target": 0.6, "ours": [%s], "baseline": [%s]})", name,
              with_two.c_str(), with_none.c_str());
}

constexpr auto nearest_centres = [](auto centres, auto points) {
  return cg::sum(cg::reduce_min<1>(cg::sum<2>(cg::square(cg::expand_dims<1>(points.tensor()) - centres.tensor()))));
};
constexpr auto network = [](auto w, auto x, auto y) { return (cg::tanh(x * w).rowwise().sum() - y).squaredNorm(); };

}  // namespace

int main() {
  using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  compare_threads("two threads: k-means, 10,000 x 16, 100 centres", cg::grad(nearest_centres),
                  Rows::Random(100, 16).eval(), Rows::Random(10'000, 16).eval());
  compare_threads("two threads: a tanh layer, 50,000 x 20 x 32", cg::grad(network), MatrixXd::Random(20, 32).eval(),
                  MatrixXd::Random(50'000, 20).eval(), VectorXd::Random(50'000).eval());
  compare_threads("two threads: 32,768 Monte Carlo paths", cg::grad(ensemble::price), Eigen::Vector3d(1, 0.001, 0.02),
                  Eigen::ArrayXXd::Random(32'768, 64).eval());
}
