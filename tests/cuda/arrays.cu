// A kernel for each family of ops on whole arrays.
#include "kernel.cuh"

KERNEL(LongArray, grad, Long, cg::logsumexp(x) + (cg::head<199>(x) * cg::tail<199>(x)).sum())
KERNEL(Product, grad, Square, (x * x.transpose()).squaredNorm())
KERNEL(Extremes, grad, Square,
       cg::softmax<1>(x).maxCoeff() + cg::cumprod<0>(x).minCoeff() * x.norm() + cg::argmax(x) * x.trace())
KERNEL(Indexed, grad, Long, cg::gather(cg::cumsum(x), cg::arange<5>() * 2).prod())
KERNEL(Assigned, grad, Vector3d, (x[cg::argmax(x)] *= x[0], x.squaredNorm()))
KERNEL(Tables, grad, Square,
       cg::bicubic(x, 5 + x(0, 1), 4 + x(1, 0)) + cg::interp(x(2, 3), cg::sort(x.col(0)), cg::roll(x.col(1), 1)))
KERNEL(Tridiagonal, grad, Square, cg::tridiagonal_solve(x.col(0), x.diagonal(), x.col(1), x.col(2)).sum())
