// Time and Workspace bytes at ten times the size. The other benchmarks check these gradients.
#include "compare.hpp"
#include "compiled/gradients.hpp"
#include "oscillators.hpp"

using Eigen::Index, Eigen::VectorXd;

std::string grouped(Index n) {
  return n < 1000 ? std::to_string(n) : grouped(n / 1000) + "," + std::to_string(1000 + n % 1000).substr(1);
}

// `evaluate(workspace, n)` returns the value at size n, and computes the gradient.
void grow(const std::string& name, Index n, auto evaluate) {
  cg::Workspace large, small;
  double large_value = 0, small_value = 0;
  const std::string row = name + " " + grouped(10 * n), against = "ours at " + grouped(n);
  bench::compare(
      {row, against, 12}, [&] { large_value = evaluate(&large, 10 * n); }, [&] { small_value = evaluate(&small, n); },
      [&] { return std::isfinite(large_value) && std::isfinite(small_value); });
  bench::compare_bytes({"Workspace of " + row, against, 12}, large.bytes(), small.bytes());
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const VectorXd data = VectorXd::Random(10'000'000), labels = data.head(100'000).cwiseSign();
  const VectorXd parameters = VectorXd::Random(mixture::parameters);
  VectorXd gradient(data.size());
  const double *x = data.data(), *theta = parameters.data();
  double* dx = gradient.data();

  // A control with no derivative in it: what the caches alone do to one pass over this much memory.
  for (const Index n : {1'000, 1'000'000}) {
    const auto pass = [&](Index size) { return (gradient.head(size) = 2 * data.head(size))[0]; };
    const auto read = [&](Index size) { return data.head(size).sum(); };
    double large = 0, small = 0;
    const auto finite = [&] { return std::isfinite(large) && std::isfinite(small); };
    bench::compare(
        {"control: Eigen scales n " + grouped(10 * n), "the same at " + grouped(n), bench::no_target},
        [&] { large = pass(10 * n); }, [&] { small = pass(n); }, finite);
    bench::compare(
        {"control: Eigen sums n " + grouped(10 * n), "the same at " + grouped(n), bench::no_target},
        [&] { large = read(10 * n); }, [&] { small = read(n); }, finite);
  }

  // The first pair of sizes stays in the cache, and the second leaves it.
  for (const Index n : {1'000, 1'000'000}) {
    grow("chained Rosenbrock, n", n, [&](cg::Workspace* w, Index size) { return rosenbrock_gradient(w, size, x, dx); });
    grow("log-sum-exp, n", n, [&](cg::Workspace* w, Index size) { return log_sum_exp_gradient(w, size, x, dx); });
  }
  grow("logistic regression, rows", 10'000,
       [&](cg::Workspace* w, Index rows) { return logistic_gradient(w, rows, 100, theta, x, labels.data(), dx); });
  grow("Gaussian mixture, n", 1'000, [&](cg::Workspace* w, Index n) { return mixture_gradient(w, n, theta, x, dx); });
  grow("RK4 gradient, steps", 1'000, [&](cg::Workspace* w, Index steps) {
    double value = 0;
    Eigen::Map<Eigen::Vector4d> out(dx);
    cg::value_and_grad(oscillators::loss).into(*w, std::tie(value, out), Eigen::Vector4d(x), steps);
    return value;
  });
}
