// examples/network.cpp with its gradient written by hand: the baseline of the compile-time ratio.
#include <Eigen/Core>
#include <cstdio>

using Eigen::MatrixXd, Eigen::VectorXd;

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

  MatrixXd hidden(width, samples), dhidden(width, samples), doutput(1, samples);
  double error = 0;
  for (int step = 0; step <= 2000; ++step) {
    hidden.noalias() = W1.value * X;
    hidden = (hidden.colwise() + b1.value).array().tanh();
    doutput.noalias() = W2.value * hidden;
    doutput = (doutput.colwise() + b2.value) - Y;
    error = doutput.squaredNorm() / samples;

    doutput *= 2.0 / samples;
    W2.gradient.noalias() = doutput * hidden.transpose();
    b2.gradient = doutput.rowwise().sum();
    dhidden.noalias() = W2.value.transpose() * doutput;
    dhidden.array() *= 1 - hidden.array().square();
    W1.gradient.noalias() = dhidden * X.transpose();
    b1.gradient = dhidden.rowwise().sum();

    if (step % 200 == 0) std::printf("step %4d  loss %.6f\n", step, error);
    W1.descend();
    b1.descend();
    W2.descend();
    b2.descend();
  }
  return error < 0.005 ? 0 : 1;
}
