// Kernels for the special functions and the densities, and one that needs the host.
#include <constgrad/stats.hpp>

#include "kernel.cuh"

KERNEL(Tails, hessian, double,
       cg::log_ndtr(-40 * x) * cg::erfcx(x) + cg::ndtr(x) * cg::log1mexp(-x) + cg::betaln(x, 20 * x))
KERNEL(Densities, grad, double,
       cg::stats::neg_binomial_2_log_lpmf(3, x, 2 * x) + cg::stats::student_t_lpdf(x, 5 * x, 1, x) +
           cg::stats::gamma_lpdf(x, 4 * x, 2))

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
const auto last_check = checks.emplace_back(work_for_the_host_stops_the_kernel);
