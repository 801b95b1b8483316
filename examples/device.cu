// The forces on a million particles, from their potential, with one CUDA thread for each.
#include <constgrad/constgrad.hpp>
#include <cstdio>
#include <cstdlib>

namespace cg = constgrad;
using Eigen::Vector3d;

// A Morse well around the origin, with a ripple along x.
struct Potential {
  constexpr auto operator()(auto p, auto depth) const {
    return depth * cg::square(1 - cg::exp(1 - p.norm())) + 0.1 * cg::sin(p.x());
  }
};

__global__ void forces(int count, const Vector3d* positions, double depth, Vector3d* out) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < count) out[i] = -cg::grad(Potential{})(positions[i], depth);
}

void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::exit(EXIT_FAILURE);
}

int main() {
  if (int devices = 0; cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    std::puts("There is no CUDA device, so the kernel was compiled but not run.");
    return EXIT_SUCCESS;
  }
  constexpr int count = 1'000'000, block = 256;
  constexpr double depth = 2;
  Vector3d *positions = nullptr, *result = nullptr;
  require(cudaMallocManaged(&positions, count * sizeof(Vector3d)));
  require(cudaMallocManaged(&result, count * sizeof(Vector3d)));
  for (int i = 0; i < count; ++i) positions[i] = Vector3d::Random();

  cudaEvent_t start = nullptr, stop = nullptr;
  require(cudaEventCreate(&start)), require(cudaEventCreate(&stop));
  // The first launch moves the memory to the device, so the second is timed.
  for (int launch = 0; launch < 2; ++launch) {
    require(cudaEventRecord(start));
    forces<<<(count + block - 1) / block, block>>>(count, positions, depth, result);
    require(cudaGetLastError()), require(cudaEventRecord(stop)), require(cudaEventSynchronize(stop));
  }
  float milliseconds = 0;
  require(cudaEventElapsedTime(&milliseconds, start, stop));

  int wrong = 0;
  for (int i = 0; i < count; ++i)
    wrong += (result[i] + cg::grad(Potential{})(positions[i], depth)).norm() < 1e-12 ? 0 : 1;
  std::printf("%d forces in %.3f ms, of which %d differ from the host's\n", count, milliseconds, wrong);
  require(cudaFree(positions)), require(cudaFree(result));
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
