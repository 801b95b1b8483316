// Logistic regression on a data set that is sharded over MPI ranks. The loss is a sum over samples, so its gradient is
// the sum of the shards' gradients. Any number of ranks gives the same result, up to rounding.
#include <mpi.h>

#include <constgrad/ops/all.hpp>
#include <constgrad/transforms/grad.hpp>
#include <cstdio>
#include <random>

namespace cg = constgrad;

constexpr int samples = 20'001, features = 4;
constexpr auto loss = [](auto w, auto X, auto labels) {
  return cg::sum(cg::softplus(-labels * (X * w).array())) / samples;
};

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  // A rank makes only its own rows. Each is seeded by its number, so the data set does not depend on the sharding.
  const Eigen::Vector4d truth(1, -2, 0.5, 3);
  const long first = long{samples} * rank / ranks, rows = long{samples} * (rank + 1) / ranks - first;
  Eigen::MatrixXd X(rows, features);
  Eigen::ArrayXd labels(rows);
  for (long row = 0; row < rows; ++row) {
    std::mt19937_64 engine(first + row);
    std::uniform_real_distribution<double> uniform(-1, 1);
    for (double& x : X.row(row)) x = uniform(engine);
    labels[row] = uniform(engine) < std::tanh(X.row(row).dot(truth) / 2) ? 1 : -1;
  }

  // The value and the gradient share a buffer, so that one message carries both.
  Eigen::Vector<double, 1 + features> total;
  auto gradient = total.tail<features>();
  Eigen::Vector4d w = Eigen::Vector4d::Zero();
  cg::Workspace workspace;
  for (int step = 0; step <= 100; ++step) {
    cg::value_and_grad(loss).into(workspace, std::tie(total[0], gradient), w, X, labels);
    MPI_Allreduce(MPI_IN_PLACE, total.data(), 1 + features, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0 && step % 20 == 0)
      std::printf("step %3d  loss %.12f  w %.12f %.12f %.12f %.12f\n", step, total[0], w[0], w[1], w[2], w[3]);
    w -= 10 * gradient;
  }

  if (rank == 0) std::printf("ranks: %d\n", ranks);
  MPI_Finalize();
  return (w - truth).norm() < 0.2 ? 0 : 1;
}
