// A file of a Ceres program, after the change of one word. Its twin is functor_jets.cpp.
#include <constgrad/solvers/ceres.hpp>
//
#include <ceres/ceres.h>

#include "../functors.hpp"

ceres::CostFunction* make_cost() {
#ifdef RELATIVE_POSE
  return new constgrad::AutoDiffCostFunction<RelativePose, 6, 3, 4, 3, 4>(new RelativePose);
#else
  return new constgrad::AutoDiffCostFunction<Reprojection, 2, 9, 3>(new Reprojection);
#endif
}
