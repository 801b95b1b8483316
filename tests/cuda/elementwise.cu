// A kernel for each family of elementwise ops.
#include "kernel.cuh"

struct Softsign : cg::ElementwiseOp {
  static constexpr std::string_view name = "Softsign";
  CONSTGRAD_DEVICE static double eval(double x) { return x / (1 + std::abs(x)); }
};
template <> struct cg::Gradient<Softsign> {
  static constexpr auto partials(auto /*z*/, auto x) { return 1 / cg::square(1 + cg::abs(x)); }
};

KERNEL(Elementary, grad, double,
       cg::exp(x) * cg::log(x) + cg::sqrt(x) * cg::tanh(x) + cg::pow(x, x) + cg::log1p(x) * cg::expm1(x))
KERNEL(Trigonometric, hessian, double,
       cg::tan(x) * cg::asin(x) + cg::acos(x) * cg::atan2(x, 2 * x + 1) + cg::sinh(x) * cg::asinh(x) +
           cg::acosh(x + 1) * cg::atanh(x) + cg::sinc(x) * cg::atan(x))
KERNEL(Special, grad, double,
       cg::erf(x) * cg::erfc(x) + cg::lgamma(x) * cg::tgamma(x) + cg::hypot(x, 2) * cg::cbrt(x) +
           cg::log2(x) * cg::log10(x) * cg::exp2(x))
KERNEL(Activations, grad, float,
       cg::sigmoid(x) * cg::softplus(x) + cg::relu(x) * cg::abs(x) + cg::clip(x, 0, 1) * cg::floor(x) +
           cg::where(x > 0, cg::rsqrt(x), cg::round(x)) * cg::fmod(x, 2))
KERNEL(OwnOp, grad, double, x* cg::Op<Softsign>{}(x))
KERNEL(Jacobian, jacobian, Vector3d, x.normalized().cross(x.array().sin().matrix()))
KERNEL(Hessian, hessian, Vector3f, x.norm() * x[0] / x.sum())
