// Our factorisations' values at order 300, beside Eigen's own.
#include <Eigen/Dense>

#include "compare.hpp"

using Eigen::MatrixXd;

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const MatrixXd a = MatrixXd::Random(300, 300), s = a * a.transpose() + MatrixXd::Identity(300, 300);
  MatrixXd left, right, theirs;
  Eigen::VectorXd values;
  cg::Workspace workspace;

  Eigen::BDCSVD<MatrixXd> svd;
  bench::compare(
      {"svd, order 300", "BDCSVD", 1.1},
      [&] { cg::compile([](auto m) { return cg::svd(m); }).into(workspace, std::tie(left, values, right), a); },
      [&] { svd.compute(a, Eigen::ComputeThinU | Eigen::ComputeThinV); },
      [&] { return bench::agree(values, svd.singularValues()); });

  Eigen::SelfAdjointEigenSolver<MatrixXd> eigh;
  bench::compare(
      {"eigh, order 300", "SelfAdjointEigenSolver", 1.1},
      [&] { cg::compile([](auto m) { return cg::eigh(m); }).into(workspace, std::tie(values, left), s); },
      [&] { eigh.compute(s); }, [&] { return bench::agree(values, eigh.eigenvalues()); });

  Eigen::HouseholderQR<MatrixXd> qr;
  bench::compare(
      {"qr, order 300", "HouseholderQR", 1.1},
      [&] { cg::compile([](auto m) { return cg::qr(m); }).into(workspace, std::tie(left, right), a); },
      [&] { theirs = qr.compute(a).householderQ(); }, [&] { return bench::agree(left.cwiseAbs(), theirs.cwiseAbs()); });

  Eigen::PartialPivLU<MatrixXd> lu;
  bench::compare(
      {"inverse, order 300", "PartialPivLU", 1.1},
      [&] { cg::compile([](auto m) { return cg::inverse(m); }).into(workspace, left, s); },
      [&] { theirs = lu.compute(s).inverse(); }, [&] { return bench::agree(left, theirs); });
}
