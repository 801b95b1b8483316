// The squared error of 64 products of 32 x 32 matrices that share their right side, and its gradients in both sides.
#include "compare.hpp"

constexpr auto f = [](auto A, auto B, auto C) { return cg::sum(cg::square(cg::matmul(A, B) - C)); };

template <class T> void compare(const std::string& dtype) {
  using Matrix = baseline::RowMajor<T>;
  constexpr Eigen::Index batches = 64, n = 32;
  const auto stacked = [](auto& tensor) { return Eigen::Map<Matrix>(tensor.data(), tensor.size() / n, n); };

  cg::TensorX<T, 3> A(batches, n, n), C(batches, n, n), dA(batches, n, n);
  cg::TensorX<T, 2> B(n, n), dB(n, n);
  const Matrix base_A = stacked(A).setRandom(), base_B = stacked(B).setRandom(), base_C = stacked(C).setRandom();
  Matrix base_dA(batches * n, n), base_dB(n, n), scratch(n, n);
  T value = 0, base_value = 0;
  cg::Workspace workspace;

  const auto ours = [&] { cg::value_and_grad<0, 1>(f).into(workspace, std::tie(value, dA, dB), A, B, C); };
  const auto by_hand = [&] {
    base_value = baseline::batched_residual(base_A, base_B, base_C, base_dA, base_dB, scratch);
  };
  const auto same = [&] {
    return bench::agree(value, base_value) && bench::agree(stacked(dA), base_dA) && bench::agree(stacked(dB), base_dB);
  };
  bench::compare("batched matmul, 64 of 32x32, " + dtype, 1.1, ours, by_hand, same);

  scratch.resize(batches * n, n);  // the baseline now takes all the batches as one tall matrix
  bench::compare("batched matmul, " + dtype + ", against one tall product", bench::no_target, ours, by_hand, same);
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  compare<double>("double");
  compare<float>("float");
}
