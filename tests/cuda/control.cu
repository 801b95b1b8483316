// A kernel for each op with a body, and host code beside them.
#include "kernel.cuh"

struct Step {
  constexpr auto operator()(auto s) const { return cg::sin(s) * s[0]; }
};
struct Flip {
  constexpr auto operator()(auto s) const { return -s; }
};

KERNEL(Batch, grad, Square, cg::vmap<1>(Step{})(x).sum())
KERNEL(Loop, jacfwd, Vector3d, cg::repeat(3, Step{}, x))
KERNEL(Branch, jacobian, Vector3d, cg::cond(x[0] > 0, Step{}, Flip{}, x))

// What only the host can do still compiles beside them.
double on_the_host(const Eigen::MatrixXcd& m, const Eigen::MatrixXd& a) {
  return cg::grad([](auto x) { return cg::real((x * x).sum()); })(m).norm() +
         cg::grad([](auto x) { return (x * x).inverse().sum(); })(a).sum();
}
