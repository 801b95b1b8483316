// The 9 x 9 Hessian of the as-rigid-as-possible energy, against its closed form (Smith, de Goes and Kim, 2019).
#include <Eigen/LU>
#include <Eigen/SVD>
#include <array>

#include "compare.hpp"

using Eigen::Matrix3d, Eigen::Vector3d;
using Hessian = Eigen::Matrix<double, 9, 9>;

// Of the entries of a deformation gradient, by rows.
constexpr auto energy = [](auto entries) {
  const auto f = cg::reshape<3, 3>(entries).matrix();
  return (f - cg::nearest_rotation(f)).squaredNorm();
};

// 2 I, less 2 t t^T / (s_i + s_j) for each pair of singular values, where t is u_i v_j^T - u_j v_i^T read by rows.
void closed_form(const Matrix3d& f, Hessian& hessian) {
  const Eigen::JacobiSVD<Matrix3d> svd(f, Eigen::ComputeFullU | Eigen::ComputeFullV);
  Matrix3d u = svd.matrixU();
  const Matrix3d& v = svd.matrixV();
  Vector3d s = svd.singularValues();
  if (u.determinant() * v.determinant() < 0) {
    u.col(2) = -u.col(2);
    s[2] = -s[2];
  }
  hessian = 2 * Hessian::Identity();
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    const Matrix3d twist = v.col(j) * u.col(i).transpose() - v.col(i) * u.col(j).transpose();
    const Eigen::Map<const Eigen::Vector<double, 9>> t(twist.data());
    hessian.noalias() -= (2 / (s[i] + s[j]) * t) * t.transpose();
  }
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  constexpr int count = 64;  // the iterations of an SVD depend on the matrix
  std::array<Matrix3d, count> elements;
  for (Matrix3d& f : elements) f = Eigen::Quaterniond::UnitRandom() * (Matrix3d::Identity() + 0.4 * Matrix3d::Random());
  std::array<Hessian, count> ours, closed;
  bench::compare(
      {"as-rigid-as-possible Hessian, 64 calls", "the closed form, on Eigen's SVD", 2},
      [&] {
        for (int k = 0; k < count; ++k)
          cg::hessian(energy).into(ours[k], elements[k].reshaped<Eigen::RowMajor>().eval());
      },
      [&] {
        for (int k = 0; k < count; ++k) closed_form(elements[k], closed[k]);
      },
      [&] { return std::ranges::equal(ours, closed, bench::agree<Hessian, Hessian>); });
}
