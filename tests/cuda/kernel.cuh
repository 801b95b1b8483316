// What the files of kernels share. Each is a program. Where there is a device, it compares its kernels with the host.
#pragma once
#include <constgrad/traced.hpp>
#include <cstdio>
#include <vector>

namespace cg = constgrad;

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

inline std::vector<bool (*)()> checks;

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

int main() {
  if (int devices = 0; cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    std::puts("There is no CUDA device, so the kernels were compiled but not run.");
    return 0;
  }
  int failures = 0;
  for (const auto check : checks) failures += check() ? 0 : 1;
  return failures;
}
