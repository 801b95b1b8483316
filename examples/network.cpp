// Trains a two-layer tanh network to fit sin(2 u) * v, by gradient descent with momentum.
#include <Eigen/Core>
#include <constgrad/constgrad.hpp>
#include <cstdio>
#include <tuple>

namespace cg = constgrad;
using Eigen::MatrixXd, Eigen::VectorXd;

// The mean squared error. Each column of X and of Y is one sample.
constexpr auto loss = [](auto W1, auto b1, auto W2, auto b2, auto X, auto Y) {
  const auto hidden = cg::tanh((W1 * X).colwise() + b1);
  const auto output = (W2 * hidden).colwise() + b2;
  return cg::mean(cg::square(output - Y));
};

template <class T> struct Parameter {
  T value;
  T gradient = T::Zero(value.rows(), value.cols());
  T velocity = gradient;

  void descend() {
    velocity = 0.9 * velocity - 0.05 * gradient;
    value += velocity;
  }
};

int main() {
  constexpr int samples = 256, width = 16;
  const MatrixXd X = MatrixXd::Random(2, samples);
  const MatrixXd Y = (2 * X.row(0).array()).sin() * X.row(1).array();
  Parameter<MatrixXd> W1{MatrixXd::Random(width, 2)}, W2{0.25 * MatrixXd::Random(1, width)};
  Parameter<VectorXd> b1{VectorXd::Random(width)}, b2{VectorXd::Zero(1)};

  constexpr auto loss_and_gradients = cg::value_and_grad<0, 1, 2, 3>(loss);
  cg::Workspace workspace;  // holds the temporaries, so only the first step allocates
  double error = 0;
  for (int step = 0; step <= 2000; ++step) {
    loss_and_gradients.into(workspace, std::tie(error, W1.gradient, b1.gradient, W2.gradient, b2.gradient),  //
                            W1.value, b1.value, W2.value, b2.value, X, Y);
    if (step % 200 == 0) std::printf("step %4d  loss %.6f\n", step, error);
    W1.descend();
    b1.descend();
    W2.descend();
    b2.descend();
  }
  return error < 0.005 ? 0 : 1;
}
