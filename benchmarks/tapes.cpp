// The losses over long arrays, against ADOL-C and CppAD.
#include "tapes.hpp"

#include "compare.hpp"
#include "compiled/gradients.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;

template <class Tape> void compare(const std::string& name, const VectorXd& x, auto ours, auto scalar_form) {
  Tape tape(scalar_form, x);
  VectorXd dx(x.size()), base_dx(x.size());
  double value = 0, base_value = 0;
  cg::Workspace workspace;
  bench::compare(
      {name, Tape::name, 1.0 / 20}, [&] { value = ours(&workspace, x.size(), x.data(), dx.data()); },
      [&] { base_value = tape(x, base_dx); },
      [&] { return bench::agree(value, base_value) && bench::agree(dx, base_dx); });
}

template <class Tape> void compare_all() {
  const VectorXd x = VectorXd::Random(1'000'000);
  compare<Tape>("chained Rosenbrock, 1e6", x, rosenbrock_gradient, []<class T>(const std::vector<T>& v) {
    T total = 0;
    for (std::size_t i = 0; i + 1 < v.size(); ++i) {
      const T valley = v[i + 1] - v[i] * v[i], offset = 1 - v[i];
      total += 100 * (valley * valley) + offset * offset;
    }
    return total;
  });

  // The tape holds the shift as a constant, which spares it the search for the largest entry.
  compare<Tape>("log-sum-exp, 1e6", x, log_sum_exp_gradient, [top = x.maxCoeff()]<class T>(const std::vector<T>& v) {
    T total = 0;
    for (const T& entry : v) total += exp(entry - top);
    return T(top + log(total));
  });

  const MatrixXd X = MatrixXd::Random(10'000, 100);
  const Eigen::ArrayXd y = Eigen::ArrayXd::Random(X.rows()).sign();
  const auto ours = [&](cg::Workspace* workspace, Eigen::Index n, const double* w, double* dw) {
    return logistic_gradient(workspace, X.rows(), n, w, X.data(), y.data(), dw);
  };
  compare<Tape>("logistic regression, 10,000 x 100", VectorXd::Random(X.cols()), ours,
                [&]<class T>(const std::vector<T>& w) {
                  T total = 0;
                  for (Eigen::Index i = 0; i < X.rows(); ++i) {
                    T margin = 0;
                    for (Eigen::Index j = 0; j < X.cols(); ++j) margin += X(i, j) * w[j];
                    total += log(1 + exp(-y[i] * margin));
                  }
                  return total;
                });
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
#ifdef CONSTGRAD_HAS_ADOLC
  compare_all<AdolcTape>();
#else
  bench::skip("ADOL-C");
#endif
#ifdef CONSTGRAD_HAS_CPPAD
  compare_all<CppadTape>();
#else
  bench::skip("CppAD");
#endif
}
