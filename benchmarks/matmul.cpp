// squaredNorm(A B - C), and its gradients in A and B.
#include "compare.hpp"

constexpr auto f = [](auto A, auto B, auto C) { return (A * B - C).squaredNorm(); };

template <class Matrix> void compare(const std::string& size, Eigen::Index n) {
  Matrix A = Matrix::Random(n, n), B = Matrix::Random(n, n), C = Matrix::Random(n, n);
  Matrix dA = Matrix::Zero(n, n), dB = dA, base_dA = dA, base_dB = dA, scratch = dA;
  double value = 0, base_value = 0;
  cg::Workspace workspace;

  const auto ours = [&] { cg::value_and_grad<0, 1>(f).into(workspace, std::tie(value, dA, dB), A, B, C); };
  const auto by_hand = [&] { base_value = baseline::matmul_residual(A, B, C, base_dA, base_dB, scratch); };
  const auto same = [&] {
    return bench::agree(value, base_value) && bench::agree(dA, base_dA) && bench::agree(dB, base_dB);
  };
  bench::compare("squaredNorm(A * B - C), " + size, 1.1, ours, by_hand, same);
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  compare<Eigen::Matrix4d>("4x4 fixed", 4);
  compare<Eigen::MatrixXd>("64", 64);
  compare<Eigen::MatrixXd>("512", 512);
}
