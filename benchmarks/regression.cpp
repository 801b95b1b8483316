// Fits: a polynomial by Horner's rule, a Gaussian process, and a Jacobian in two parameters whose number is not in
// the type.
#include <Eigen/Cholesky>

#include "compare.hpp"

using Eigen::ArrayXd, Eigen::ArrayXXd, Eigen::MatrixXd, Eigen::VectorXd;

constexpr auto polynomial = [](auto coefficients, auto t, auto y) {
  const auto horner = [](auto sum, auto c, auto t) { return std::tuple{sum * t + c, 0.0}; };
  return (std::get<0>(cg::scan<cg::Direction::backward>(horner, cg::zeros_like(t), coefficients, t)) - y)
      .square()
      .sum();
};

constexpr auto evidence = [](auto p, auto x, auto y) {
  const auto n = x.size();
  const auto r2 = (x.replicate(1, n) - x.transpose().replicate(n, 1)).array().square();
  const auto llt = ((p[0] * (-p[1] * r2).exp()).matrix() + p[2] * cg::eye(n)).llt();
  return 0.5 * y.dot(llt.solve(y)) + llt.matrixL().diagonal().array().log().sum();
};

constexpr auto decay = [](auto p, auto t) { return p[0] * (p[1] * t).exp(); };

void compare_polynomial() {
  const ArrayXd t = ArrayXd::LinSpaced(8192, -1, 1), y = t.sign(), c = ArrayXd::Random(128);
  ArrayXd gradient, hand(128), carry(t.size());
  const auto by_hand = [&] {
    carry.setZero();
    for (int j = 128; j-- > 0;) carry = carry * t + c[j];
    carry = 2 * (carry - y);
    for (int j = 0; j < 128; ++j, carry *= t) hand[j] = carry.sum();
  };
  cg::Workspace workspace;
  bench::compare(
      "polynomial by Horner's rule, 128 x 8,192", 1.1, [&] { cg::grad(polynomial).into(workspace, gradient, c, t, y); },
      by_hand, [&] { return bench::agree(gradient, hand); });
}

void compare_gaussian_process() {
  constexpr int n = 500;
  const VectorXd x = 5 * VectorXd::Random(n), y = x.array().sin();
  const Eigen::Vector3d p(1, 0.7, 0.1);
  Eigen::Vector3d gradient, hand;
  ArrayXXd r2, shape;
  MatrixXd weights;
  Eigen::LLT<MatrixXd> llt(n);
  const auto by_hand = [&] {
    r2 = (x.replicate(1, n) - x.transpose().replicate(n, 1)).array().square();
    shape = (-p[1] * r2).exp();
    llt.compute(p[0] * shape.matrix() + p[2] * MatrixXd::Identity(n, n));
    const VectorXd alpha = llt.solve(y);
    llt.solveInPlace(weights.setIdentity(n, n));
    weights.noalias() -= alpha * alpha.transpose();
    hand << (weights.array() * shape).sum() / 2, -p[0] * (weights.array() * shape * r2).sum() / 2, weights.trace() / 2;
  };
  cg::Workspace workspace;
  bench::compare(
      "Gaussian process, n 500", 1.1, [&] { cg::grad(evidence).into(workspace, gradient, p, x, y); }, by_hand,
      [&] { return bench::agree(gradient, hand); });
}

void compare_modes() {
  const VectorXd p{{2, -0.5}};
  const ArrayXd t = ArrayXd::LinSpaced(10'000, 0, 1);
  ArrayXXd chosen, forward;
  cg::Workspace workspace;
  bench::compare(
      {"jacobian in a VectorXd of 2", "our jacfwd", 1.1}, [&] { cg::jacobian(decay).into(workspace, chosen, p, t); },
      [&] { cg::jacfwd(decay).into(workspace, forward, p, t); }, [&] { return bench::agree(chosen, forward); });
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  compare_polynomial();
  compare_gaussian_process();
  compare_modes();
}
