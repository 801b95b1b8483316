// Value and gradient written by hand in idiomatic Eigen (3.4 or 5): the baselines of the speed targets.
// Each function returns the value. The caller sizes every output and scratch argument beforehand.
#pragma once
#include <Eigen/Core>
#include <cmath>

namespace baseline {

using Eigen::ArrayXd, Eigen::VectorXd;
template <class T> using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// sum(pow(x, y)) for x > 0, by the textbook formulas: two pows and a log.
inline double pow_sum(const ArrayXd& x, const ArrayXd& y, ArrayXd& dx, ArrayXd& dy) {
  dy = x.pow(y);
  const double value = dy.sum();
  dy *= x.log();
  dx = y * x.pow(y - 1);
  return value;
}

// The same with one pow. dx is wrong where pow(x, y) underflows or overflows and pow(x, y - 1) does not.
inline double pow_sum_shared(const ArrayXd& x, const ArrayXd& y, ArrayXd& dx, ArrayXd& dy) {
  dy = x.pow(y);
  const double value = dy.sum();
  dx = y * dy / x;
  dy *= x.log();
  return value;
}

// sum(pow(x, 3)).
inline double cube_sum(const ArrayXd& x, ArrayXd& dx) {
  dx = 3 * x.square();
  return x.cube().sum();
}

// The chained form: the sum over i < n - 1 of 100 (x[i+1] - x[i]^2)^2 + (1 - x[i])^2.
inline double rosenbrock(const ArrayXd& x, ArrayXd& dx) {
  const Eigen::Index m = x.size() - 1;
  const auto a = x.head(m);
  const auto r = x.tail(m) - a.square();
  dx.head(m) = -400 * a * r - 2 * (1 - a);
  dx(m) = 0;
  dx.tail(m) += 200 * r;
  return (100 * r.square() + (1 - a).square()).sum();
}

// log(sum(exp(x))).
inline double log_sum_exp(const ArrayXd& x, ArrayXd& dx) {
  const double top = x.maxCoeff();
  dx = (x - top).exp();
  const double total = dx.sum();
  dx *= 1 / total;
  return top + std::log(total);
}

// sum(log(1 + exp(-y * (X w)))) for labels y of +1 and -1, and its gradient in w. e is scratch of y's size.
// Written with log(1 + e) because Eigen 3.4's log1p is scalar for double. exp overflows at margins below -709.
template <class Matrix>
double logistic(const Matrix& X, const ArrayXd& y, const VectorXd& w, VectorXd& dw, ArrayXd& e) {
  e.matrix().noalias() = X * w;
  e = (-y * e).exp();
  const double value = (1 + e).log().sum();
  e = -y * e / (1 + e);
  dw.noalias() = X.transpose() * e.matrix();
  return value;
}

// squaredNorm(A B - C) and its gradients in A and B, for fixed or dynamic sizes. R is scratch of C's size.
template <class Matrix>
double matmul_residual(const Matrix& A, const Matrix& B, const Matrix& C, Matrix& dA, Matrix& dB, Matrix& R) {
  R.noalias() = A * B;
  R -= C;
  dA.noalias() = 2 * R * B.transpose();
  dB.noalias() = 2 * A.transpose() * R;
  return R.squaredNorm();
}

// The sum over i of squaredNorm(A[i] B - C[i]), and its gradients in A and B. The batches of A, C and dA are stacked
// from top to bottom. R is scratch of one batch's size.
template <class T>
T batched_residual(const RowMajor<T>& A, const RowMajor<T>& B, const RowMajor<T>& C, RowMajor<T>& dA, RowMajor<T>& dB,
                   RowMajor<T>& R) {
  const Eigen::Index n = R.rows();
  T value = 0;
  dB.setZero();
  for (Eigen::Index row = 0; row < A.rows(); row += n) {
    R.noalias() = A.middleRows(row, n) * B;
    R -= C.middleRows(row, n);
    value += R.squaredNorm();
    dA.middleRows(row, n).noalias() = 2 * R * B.transpose();
    dB.noalias() += 2 * A.middleRows(row, n).transpose() * R;
  }
  return value;
}

template <class T> struct Layers {
  Eigen::MatrixX<T> W1;
  Eigen::VectorX<T> b1;
  Eigen::MatrixX<T> W2;
  Eigen::VectorX<T> b2;
};

// The mean of (W2 tanh(W1 X + b1) + b2 - Y)^2, and its gradient d in the layers p. H and dH are scratch of the hidden
// layer's size, and R of Y's.
template <class T, class Matrix>
T network(const Layers<T>& p, const Matrix& X, const Matrix& Y, Layers<T>& d, Matrix& H, Matrix& dH, Matrix& R) {
  H.noalias() = p.W1 * X;
  H = (H.colwise() + p.b1).array().tanh();
  R.noalias() = p.W2 * H;
  R = (R.colwise() + p.b2) - Y;
  const T value = R.squaredNorm() / static_cast<T>(R.size());

  R *= 2 / static_cast<T>(R.size());
  d.W2.noalias() = R * H.transpose();
  d.b2 = R.rowwise().sum();
  dH.noalias() = p.W2.transpose() * R;
  dH.array() *= 1 - H.array().square();
  d.W1.noalias() = dH * X.transpose();
  d.b1 = dH.rowwise().sum();
  return value;
}

}  // namespace baseline
