// A kernel for rotations, one for poses, and one for the matrix functions.
#include <constgrad/constgrad.hpp>

#include "kernel.cuh"

KERNEL(Rotation, jacobian, Vector3d, cg::angle_axis_rotate(x, cg::vector(1.0, 2.0, 3.0)))
KERNEL(Pose, jacobian, Vector3d,
       cg::se3_log(cg::se3_exp(cg::vector(x, x.reverse())).inverse() * cg::se3_exp(cg::vector(2 * x, x))))
KERNEL(MatrixFunctions, grad, Matrix3d,
       cg::nearest_rotation(x).sum() + std::get<1>(cg::polar(x)).trace() +
           cg::sqrtm(x + x.transpose()).sum() * cg::logm(x + x.transpose()).sum())
