// The twin of reprojection.cpp, with ceres::Jet.
#if __has_include(<ceres/jet.h>)
#include <ceres/jet.h>

#include <algorithm>

#include "../reprojection.hpp"

void evaluate(const Vector12d& x, double* value, double* jacobian) {
  std::array<ceres::Jet<double, 12>, 12> jets;
  for (int i = 0; i < 12; ++i) jets[i] = {x[i], i};
  for (const auto& residual : reproject(jets))
    *value++ = residual.a, jacobian = std::copy_n(residual.v.data(), 12, jacobian);
}
#endif
