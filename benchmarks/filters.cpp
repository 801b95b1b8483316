// Likelihoods over 10,000 steps: a hidden Markov model of run-time size, and a Kalman filter of fixed size.
#include <Eigen/LU>
#include <vector>

#include "compare.hpp"

using Eigen::Matrix2d, Eigen::Matrix4d, Eigen::MatrixXd, Eigen::VectorXd;

constexpr auto markov = [](auto moves, auto means, auto seen) {
  const auto step = [](auto belief, auto y, auto moves, auto means) {
    const auto joint = ((moves.transpose() * belief).array() * (-0.5 * (y - means.array()).square()).exp()).matrix();
    return std::tuple{joint / joint.sum(), log(joint.sum())};
  };
  return std::get<1>(cg::scan(step, cg::ones_like(means) / means.size(), seen, moves, means)).sum();
};

constexpr auto kalman = [](auto F, auto H, auto seen) {
  const auto step = [](auto state, auto y, auto F, auto H) {
    const auto [mean, spread] = state;
    const auto m = F * mean;
    const auto P = F * spread * F.transpose() + cg::eye<4>();
    const auto miss = y - H * m;
    const auto S = H * P * H.transpose() + cg::eye<2>();
    const auto K = P * H.transpose() * S.inverse();
    return std::tuple{std::tuple{m + K * miss, P - K * H * P}, miss.dot(S.llt().solve(miss)) + log(S.determinant())};
  };
  return std::get<1>(cg::scan(step, std::tuple{cg::zeros_like(F.col(0)), cg::eye<4>()}, seen, F, H)).sum();
};

// Whether the gradient agrees with a central difference of f, along a random direction.
template <class X> bool agrees_with_difference(const auto& f, const X& x, const X& gradient) {
  constexpr double step = 1e-6;
  const X direction = X::Random(x.rows(), x.cols());
  const double estimate = (f(X(x + step * direction)) - f(X(x - step * direction))) / (2 * step);
  return std::abs(direction.cwiseProduct(gradient).sum() / estimate - 1) < 1e-5;
}

void compare_markov() {
  const MatrixXd moves = 0.25 + 0.1 * Eigen::ArrayXXd::Random(4, 4);
  const VectorXd means = VectorXd::Random(4), seen = VectorXd::Random(10'000);
  const auto plain = [&](const MatrixXd& G) {
    const int n = static_cast<int>(means.size());
    std::vector<double> belief(n, 1.0 / n), joint(n);
    double total = 0;
    for (const double y : seen) {
      double sum = 0;
      for (int j = 0; j < n; ++j) {
        double p = 0;
        for (int i = 0; i < n; ++i) p += G(i, j) * belief[i];
        joint[j] = p * std::exp(-0.5 * (y - means[j]) * (y - means[j]));
        sum += joint[j];
      }
      for (int j = 0; j < n; ++j) belief[j] = joint[j] / sum;
      total += std::log(sum);
    }
    return total;
  };
  MatrixXd dG;
  VectorXd dm;
  cg::Workspace workspace;
  bench::compare(
      {"hidden Markov model, 4 states at run time", "the plain value", 4},
      [&] { cg::grad<0, 1>(markov).into(workspace, std::tie(dG, dm), moves, means, seen); },
      [&] { benchmark::DoNotOptimize(plain(moves)); }, [&] { return agrees_with_difference(plain, moves, dG); });
}

void compare_kalman() {
  const Matrix4d F = 0.8 * Matrix4d::Identity() + 0.05 * Matrix4d::Random();
  const Eigen::Matrix<double, 2, 4> H = Eigen::Matrix<double, 2, 4>::Random();
  const Eigen::MatrixX2d seen = Eigen::MatrixX2d::Random(10'000, 2);
  const auto plain = [&](const Matrix4d& A) {
    Matrix4d P = Matrix4d::Identity();
    Eigen::Vector4d m = Eigen::Vector4d::Zero();
    double total = 0;
    for (int t = 0; t < seen.rows(); ++t) {
      m = A * m;
      P = A * P * A.transpose() + Matrix4d::Identity();
      const Eigen::Vector2d miss = seen.row(t).transpose() - H * m;
      const Matrix2d S = H * P * H.transpose() + Matrix2d::Identity(), inverse = S.inverse();
      const Eigen::Matrix<double, 4, 2> K = P * H.transpose() * inverse;
      m += K * miss;
      P -= K * H * P;
      total += miss.dot(inverse * miss) + std::log(S.determinant());
    }
    return total;
  };
  Matrix4d dF;
  cg::Workspace workspace;
  bench::compare(
      {"Kalman filter, 4 x 2", "the plain value", 4}, [&] { cg::grad(kalman).into(workspace, dF, F, H, seen); },
      [&] { benchmark::DoNotOptimize(plain(F)); }, [&] { return agrees_with_difference(plain, F, dF); });
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  compare_markov();
  compare_kalman();
}
