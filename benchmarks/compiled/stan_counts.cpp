// The regression of counts.hpp in Stan Math's fastest form: its fused density for linear models, with the constants
// dropped, on vectors that are one node of the tape each.
#ifdef CONSTGRAD_HAS_STAN
#include <stan/math.hpp>
#include <vector>

#include "../counts.hpp"

namespace counts {
namespace {

Eigen::MatrixXd design;
std::vector<int> groups_of_rows, observed;

}  // namespace

void stan_set_data(const double* x, const int* group, const int* y) {
  design = Eigen::Map<const Eigen::MatrixXd>(x, rows, predictors);
  groups_of_rows.assign(group, group + rows);
  observed.assign(y, y + rows);
}

double stan_gradient(const double* theta, double* dtheta) {
  namespace math = stan::math;
  using Vector = math::var_value<Eigen::VectorXd>;
  const Vector all(Eigen::Map<const Eigen::VectorXd>(theta, parameters));
  const Vector slopes = all.head(predictors), offsets = all.segment(predictors, groups);
  const Vector intercepts = math::add(all.coeff(mean_at), math::multiply(exp(all.coeff(log_scale_at)), offsets));
  const Vector of_rows = math::make_callback_var(intercepts.val()(groups_of_rows), [intercepts](const auto& result) {
    for (int i = 0; i < rows; ++i) intercepts.adj()[groups_of_rows[i]] += result.adj()[i];
  });
  math::var target =
      math::neg_binomial_2_log_glm_lpmf<true>(observed, design, of_rows, slopes, exp(all.coeff(log_dispersion_at)));
  target += math::std_normal_lpdf<true>(all);
  target.grad();
  Eigen::Map<Eigen::VectorXd>(dtheta, parameters) = all.adj();
  const double value = target.val();
  math::recover_memory();
  return value;
}

}  // namespace counts
#endif
