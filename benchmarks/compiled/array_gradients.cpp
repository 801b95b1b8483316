#include <tuple>

#include "../losses.hpp"
#include "gradients.hpp"

namespace cg = constgrad;
using Eigen::ArrayXd, Eigen::MatrixXd, Eigen::VectorXd;

namespace {
double gradient(auto f, cg::Workspace& workspace, auto out, const auto&... arguments) {
  double value = 0;
  cg::value_and_grad(f).into(workspace, std::tie(value, out), arguments...);
  return value;
}
}  // namespace

cg::Workspace* workspace_new() { return new cg::Workspace; }
void workspace_delete(cg::Workspace* workspace) { delete workspace; }

double rosenbrock_gradient(cg::Workspace* workspace, std::ptrdiff_t n, const double* x, double* dx) {
  return gradient(loss::rosenbrock, *workspace, ArrayXd::Map(dx, n), ArrayXd::Map(x, n));
}

double log_sum_exp_gradient(cg::Workspace* workspace, std::ptrdiff_t n, const double* x, double* dx) {
  return gradient(loss::log_sum_exp, *workspace, ArrayXd::Map(dx, n), ArrayXd::Map(x, n));
}

double logistic_gradient(cg::Workspace* workspace, std::ptrdiff_t rows, std::ptrdiff_t cols, const double* w,
                         const double* data, const double* labels, double* dw) {
  return gradient(loss::logistic, *workspace, VectorXd::Map(dw, cols), VectorXd::Map(w, cols),
                  MatrixXd::Map(data, rows, cols), ArrayXd::Map(labels, rows));
}
