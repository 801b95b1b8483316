// A kernel for each family of factorisations.
#include <constgrad/constgrad.hpp>

#include "kernel.cuh"

KERNEL(Inverse, grad, Matrix3d, x.inverse().sum() * x.determinant())
KERNEL(Determinant, hessian, Vector3d,
       cg::det(cg::outer(x, x) + x.asDiagonal() * 3) + cg::logdet(cg::outer(x, x) + cg::eye<3>()))
KERNEL(Cofactors, hessian, Eigen::Vector4d, cg::det(cg::outer(x, x.reverse()) + cg::eye<4>()))
KERNEL(Factorised, grad, Matrix3d,
       cg::cholesky(x).sum() + std::get<0>(cg::eigh(x)).sum() + std::get<1>(cg::svd(x)).sum() +
           std::get<1>(cg::qr(x)).sum())
