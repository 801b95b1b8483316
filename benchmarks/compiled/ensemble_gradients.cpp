#include <tuple>

#include "../ensembles.hpp"
#include "gradients.hpp"

namespace cg = constgrad;

double oscillators_gradient(cg::Workspace* workspace, std::ptrdiff_t n, const double* stiffness, const double* starts,
                            double* slope) {
  double value = 0;
  cg::value_and_grad(ensemble::total_energy)
      .into(*workspace, std::tie(value, *slope), *stiffness, Eigen::Matrix2Xd::Map(starts, 2, n));
  return value;
}

double price_gradient(cg::Workspace* workspace, std::ptrdiff_t paths, std::ptrdiff_t steps, const double* p,
                      const double* noise, double* dp) {
  double value = 0;
  auto slopes = Eigen::Vector3d::Map(dp);
  cg::value_and_grad(ensemble::price)
      .into(*workspace, std::tie(value, slopes), Eigen::Vector3d::Map(p), Eigen::ArrayXXd::Map(noise, paths, steps));
  return value;
}
