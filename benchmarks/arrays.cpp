// Three losses over long arrays, and their gradients.
#include "compare.hpp"
#include "losses.hpp"

using Eigen::ArrayXd, Eigen::MatrixXd, Eigen::VectorXd;

void compare_on_array(const std::string& name, double target, auto f, auto baseline) {
  const ArrayXd x = ArrayXd::Random(1'000'000);
  ArrayXd dx(x.size()), base_dx(x.size());
  double value = 0, base_value = 0;
  cg::Workspace workspace;

  const auto ours = [&] { cg::value_and_grad(f).into(workspace, std::tie(value, dx), x); };
  const auto by_hand = [&] { base_value = baseline(x, base_dx); };
  bench::compare(name, target, ours, by_hand,
                 [&] { return bench::agree(value, base_value) && bench::agree(dx, base_dx); });
}

void compare_logistic() {
  const MatrixXd X = MatrixXd::Random(10'000, 100);
  const ArrayXd y = ArrayXd::Random(X.rows()).sign();
  const VectorXd w = VectorXd::Random(X.cols());
  VectorXd dw(w.size()), base_dw(w.size());
  ArrayXd scratch(y.size());
  double value = 0, base_value = 0;
  cg::Workspace workspace;

  const auto ours = [&] { cg::value_and_grad(loss::logistic).into(workspace, std::tie(value, dw), w, X, y); };
  const auto by_hand = [&] { base_value = baseline::logistic(X, y, w, base_dw, scratch); };
  bench::compare("logistic regression, 10,000 x 100", 1.05, ours, by_hand,
                 [&] { return bench::agree(value, base_value) && bench::agree(dw, base_dw); });
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  compare_on_array("chained Rosenbrock, 1e6", 0.65, loss::rosenbrock, baseline::rosenbrock);
  compare_on_array("log-sum-exp, 1e6", 1.05, loss::log_sum_exp, baseline::log_sum_exp);
  compare_logistic();
}
