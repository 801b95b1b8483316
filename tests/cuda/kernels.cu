// One kernel for each family of ops and transforms. Where there is a device, each is compared with the host.
#include <constgrad/stats.hpp>
#include <cstdio>
#include <vector>

namespace cg = constgrad;

struct Softsign : cg::ElementwiseOp {
  static constexpr std::string_view name = "Softsign";
  CONSTGRAD_DEVICE static double eval(double x) { return x / (1 + std::abs(x)); }
};
template <> struct cg::Gradient<Softsign> {
  static constexpr auto partials(auto /*z*/, auto x) { return 1 / cg::square(1 + cg::abs(x)); }
};

template <class G, class In> using Out = decltype(G{}(In{}));

template <class G, class In> __global__ void kernel(const In* in, Out<G, In>* out) { G{}.into(*out, *in); }

template <class T> Eigen::ArrayXd entries(const T& x) {
  if constexpr (std::is_arithmetic_v<T>) {
    return Eigen::ArrayXd::Constant(1, x);
  } else {
    return x.reshaped().template cast<double>();
  }
}

template <class In> In sample() {
  if constexpr (std::is_arithmetic_v<In>) {
    return In(0.625);
  } else {
    In x = In::Random();
    if constexpr (In::RowsAtCompileTime == In::ColsAtCompileTime) x.diagonal().array() += 3;
    return x;
  }
}

template <class G, class In> bool agrees_with_the_host(const char* name) {
  struct Both {
    In in;
    Out<G, In> out;
  }* both = nullptr;
  if (cudaMallocManaged(&both, sizeof(Both)) != cudaSuccess) return false;
  both->in = sample<In>();
  kernel<G><<<1, 1>>>(&both->in, &both->out);
  const bool agrees =
      cudaDeviceSynchronize() == cudaSuccess &&
      entries(both->out).isApprox(entries(G{}(both->in)),
                                  std::is_same_v<typename cg::detail::Storage<In>::Element, float> ? 1e-4 : 1e-10);
  std::printf("%s: %s\n", name, agrees ? "agrees" : "DIFFERS");
  return cudaFree(both) == cudaSuccess && agrees;
}

std::vector<bool (*)()> checks;

// Checks `transform(formula)` of an argument `x` of the type In.
#define KERNEL(name, transform, In, ...)                            \
  struct name {                                                     \
    constexpr auto operator()(auto x) const { return __VA_ARGS__; } \
  };                                                                \
  const auto name##_check =                                         \
      checks.emplace_back([] { return agrees_with_the_host<decltype(cg::transform(name{})), In>(#name); });

using Eigen::Matrix3d, Eigen::Vector3d, Eigen::Vector3f;
using Long = Eigen::Array<double, 200, 1>;
using Square = Eigen::Matrix<double, 12, 12>;

struct Step {
  constexpr auto operator()(auto s) const { return cg::sin(s) * s[0]; }
};
struct Flip {
  constexpr auto operator()(auto s) const { return -s; }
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
KERNEL(LongArray, grad, Long, cg::logsumexp(x) + (cg::head<199>(x) * cg::tail<199>(x)).sum())
KERNEL(Product, grad, Square, (x * x.transpose()).squaredNorm())
KERNEL(Inverse, grad, Matrix3d, x.inverse().sum() * x.determinant())
KERNEL(Determinant, hessian, Vector3d,
       cg::det(cg::outer(x, x) + x.asDiagonal() * 3) + cg::logdet(cg::outer(x, x) + cg::eye<3>()))
KERNEL(Cofactors, hessian, Eigen::Vector4d, cg::det(cg::outer(x, x.reverse()) + cg::eye<4>()))
KERNEL(Extremes, grad, Square,
       cg::softmax<1>(x).maxCoeff() + cg::cumprod<0>(x).minCoeff() * x.norm() + cg::argmax(x) * x.trace())
KERNEL(Rotation, jacobian, Vector3d, cg::angle_axis_rotate(x, cg::vector(1.0, 2.0, 3.0)))
KERNEL(Factorised, grad, Matrix3d,
       cg::cholesky(x).sum() + std::get<0>(cg::eigh(x)).sum() + std::get<1>(cg::svd(x)).sum() +
           std::get<1>(cg::qr(x)).sum())
KERNEL(Indexed, grad, Long, cg::gather(cg::cumsum(x), cg::arange<5>() * 2).prod())
KERNEL(Batch, grad, Square, cg::vmap<1>(Step{})(x).sum())
KERNEL(Loop, jacfwd, Vector3d, cg::repeat(3, Step{}, x))
KERNEL(Assigned, grad, Vector3d, (x[cg::argmax(x)] *= x[0], x.squaredNorm()))
KERNEL(Branch, jacobian, Vector3d, cg::cond(x[0] > 0, Step{}, Flip{}, x))
KERNEL(MatrixFunctions, grad, Matrix3d,
       cg::nearest_rotation(x).sum() + std::get<1>(cg::polar(x)).trace() + cg::sqrtm(x).sum() * cg::logm(x).sum())
KERNEL(Pose, jacobian, Vector3d,
       cg::se3_log(cg::se3_exp(cg::vector(x, x.reverse())).inverse() * cg::se3_exp(cg::vector(2 * x, x))))
KERNEL(Tables, grad, Square,
       cg::bicubic(x, 5 + x(0, 1), 4 + x(1, 0)) + cg::interp(x(2, 3), cg::sort(x.col(0)), cg::roll(x.col(1), 1)))
KERNEL(Tridiagonal, grad, Square, cg::tridiagonal_solve(x.col(0), x.diagonal(), x.col(1), x.col(2)).sum())
KERNEL(Tails, hessian, double,
       cg::log_ndtr(-40 * x) * cg::erfcx(x) + cg::ndtr(x) * cg::log1mexp(-x) + cg::betaln(x, 20 * x))
KERNEL(Densities, grad, double,
       cg::stats::neg_binomial_2_log_lpmf(3, x, 2 * x) + cg::stats::student_t_lpdf(x, 5 * x, 1, x) +
           cg::stats::gamma_lpdf(x, 4 * x, 2))

// What only the host can do still compiles beside them.
double on_the_host(const Eigen::MatrixXcd& m, const Eigen::MatrixXd& a) {
  return cg::grad([](auto x) { return cg::real((x * x).sum()); })(m).norm() +
         cg::grad([](auto x) { return (x * x).inverse().sum(); })(a).sum();
}

struct ThroughBoost {
  constexpr auto operator()(auto x) const { return cg::gammainc(x, 2) + cg::bessel_k(1, x) + cg::ndtri(x); }
};

// A kernel that stops ends the CUDA context, so this check comes last.
bool work_for_the_host_stops_the_kernel() {
  double* both = nullptr;
  if (cudaMallocManaged(&both, 2 * sizeof(double)) != cudaSuccess) return false;
  both[0] = 0.5;
  kernel<decltype(cg::grad(ThroughBoost{}))><<<1, 1>>>(both, both + 1);
  const bool stopped = cudaDeviceSynchronize() != cudaSuccess;
  const bool context_ended = cudaMallocManaged(&both, sizeof(double)) != cudaSuccess;
  std::printf("ThroughBoost: %s\n", stopped && context_ended ? "stops, and ends the context" : "DOES NOT STOP");
  return stopped && context_ended;
}

int main() {
  if (int devices = 0; cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    std::puts("There is no CUDA device, so the kernels were compiled but not run.");
    return 0;
  }
  int failures = 0;
  for (const auto check : checks) failures += check() ? 0 : 1;
  return failures + (work_for_the_host_stops_the_kernel() ? 0 : 1);
}
