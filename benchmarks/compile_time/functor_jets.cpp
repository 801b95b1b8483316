// A file of a Ceres program, as it stands. Its twin is functor.cpp.
#include <ceres/ceres.h>

#include "../functors.hpp"

ceres::CostFunction* make_cost() {
#ifdef RELATIVE_POSE
  return new ceres::AutoDiffCostFunction<RelativePose, 6, 3, 4, 3, 4>(new RelativePose);
#else
  return new ceres::AutoDiffCostFunction<Reprojection, 2, 9, 3>(new Reprojection);
#endif
}
