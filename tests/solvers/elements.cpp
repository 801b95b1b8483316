#include <Eigen/Eigenvalues>
#include <constgrad/constgrad.hpp>
#include <constgrad/solvers/element_residuals.hpp>
#include <constgrad/solvers/element_sum.hpp>

#include "support.hpp"

using Eigen::Matrix2d, Eigen::MatrixXd, Eigen::MatrixXi, Eigen::Vector2d, Eigen::VectorXd;
using Sparse = Eigen::SparseMatrix<double>;
using test::near;

namespace {
// With a in R^2 and b in R: k a^T M a b, whose Hessian is indefinite.
constexpr auto coupling = [](auto a, auto b, auto m, auto k) { return k * a.dot(m * a) * b[0]; };
constexpr auto product = [](auto a, auto b) { return test::touchy(a[0]) * b[1]; };
const std::vector<cg::Variables> variables{{5, 2}, {3, 1}};  // 13 unknowns. Variable 4 is in no element

struct Mesh {
  Mesh() {
    for (int e = 0; e < indices.rows(); ++e)
      indices.row(e) << e % 4, 5 + e % 3, matrices.push_back(test::randomised(Matrix2d()));
    energy.add<2, 1>(coupling, indices, cg::per_element(std::cref(matrices)), 0.5);
  }

  /// The sum by hand. `adjust` is applied to each element's Hessian.
  auto by_hand(const VectorXd& x, const auto& adjust) const {
    std::tuple<double, VectorXd, MatrixXd> all{0, VectorXd::Zero(13), MatrixXd::Zero(13, 13)};
    for (int e = 0; e < indices.rows(); ++e) {
      const int i = 2 * indices(e, 0), j = 5 + indices(e, 1);
      const Matrix2d s = 0.5 * (matrices[std::size_t(e)] + matrices[std::size_t(e)].transpose());
      const Vector2d a = x.segment<2>(i), sa = s * a;
      Eigen::Matrix3d h;
      h << s * x[j], sa, sa.transpose(), 0;
      const std::array at{i, i + 1, j};
      std::get<0>(all) += 0.5 * a.dot(sa) * x[j];
      std::get<1>(all)(at) += Eigen::Vector3d(sa[0] * x[j], sa[1] * x[j], 0.5 * a.dot(sa));
      std::get<2>(all)(at, at) += adjust(h);
    }
    return all;
  }

  MatrixXi indices{259, 2};  // a whole chunk, and a few more
  std::vector<Matrix2d> matrices;
  cg::ElementSum energy{variables};
};
}  // namespace

TEST_CASE("elements: the sum, its gradient and its Hessian") {
  Mesh mesh;
  const VectorXd x = test::randomised(VectorXd(13));
  const auto [value, gradient, hessian] = mesh.by_hand(x, std::identity());
  VectorXd g;
  Sparse h;
  CHECK(near(mesh.energy.value(x), value));
  CHECK((near(mesh.energy.value_and_grad(x, g), value) && near(g, gradient)));
  for (int call = 0; call < 2; ++call) {
    CHECK(near(mesh.energy.value_grad_hessian(x, g.setZero(), h), value));
    CHECK((near(g, gradient) && near(MatrixXd(h), hessian)));
  }
  CHECK(h.nonZeros() == 5 * 4 + 3 + 2 * 8 * 3);

  // A later term changes the pattern. Its first element names one variable twice: x[8] * x[9].
  mesh.energy.add<2, 2>(product, std::vector<std::array<std::size_t, 2>>{{4, 4}, {4, 0}});
  const VectorXd y = x.cwiseAbs();
  auto [more, slope, curve] = mesh.by_hand(y, std::identity());
  slope[8] += y[9] + y[1], slope[9] += y[8], slope[1] += y[8];
  curve(8, 9) = curve(9, 8) = curve(8, 1) = curve(1, 8) = 1;
  CHECK(near(mesh.energy.value_grad_hessian(y, g, h), more + y[8] * (y[9] + y[1])));
  CHECK((near(g, slope) && near(MatrixXd(h), curve)));

  CHECK_THROWS_AS(mesh.energy.value_grad_hessian(-y, g, h), std::domain_error);
  CHECK((near(g, slope) && near(MatrixXd(h), curve)));
}

TEST_CASE("elements: each Hessian is projected as Eigen's eigenvalues say") {
  Mesh mesh;
  const VectorXd x = test::randomised(VectorXd(13));
  const auto right = mesh.by_hand(x, [](const Eigen::Matrix3d& h) -> Eigen::Matrix3d {
    const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> eigen(h);
    return eigen.eigenvectors() * eigen.eigenvalues().cwiseMax(0.1).asDiagonal() * eigen.eigenvectors().transpose();
  });
  VectorXd g;
  Sparse h;
  mesh.energy.value_grad_hessian(x, g, h, cg::PositiveDefinite{.least_eigenvalue = 0.1});
  CHECK(near(MatrixXd(h), std::get<2>(right)));
  CHECK_THROWS_AS(mesh.energy.value_grad_hessian(x, g, h, cg::PositiveDefinite{-1}), cg::Error);
}

TEST_CASE("elements: projection at any scale, with repeated eigenvalues, and beside a NaN") {
  using Matrix6d = Eigen::Matrix<double, 6, 6>;
  const Eigen::Vector<double, 6> u = test::randomised(Eigen::Vector<double, 6>()).normalized();
  const Matrix6d turn = Matrix6d::Identity() - 2 * u * u.transpose();
  const auto with = [&](auto... l) -> Matrix6d { return turn * Eigen::Vector<double, 6>(l...).asDiagonal() * turn; };
  const Matrix6d mixed = with(-2, -2, 0, 0, 3, 3), clamped = with(0, 0, 0, 0, 3, 3);
  const Matrix6d sound = with(1, 2, 3, 4, 5, 6).selfadjointView<Eigen::Lower>();
  std::array<Matrix6d, 6> all{mixed, 1e200 * mixed, 1e-200 * mixed, Matrix6d::Zero(), sound, test::nan * mixed};
  cg::detail::LaneProjection<6>().project(all[0].data(), 6, 0);
  CHECK(
      (near(all[0], clamped, 1e-14) && near(1e-200 * all[1], clamped, 1e-14) && near(1e200 * all[2], clamped, 1e-14)));
  CHECK((all[3].isZero(0) && all[4] == sound && all[5].hasNaN()));
}

TEST_CASE("elements: bad indices and sizes are named, and add nothing") {
  Mesh mesh;
  const VectorXd x = VectorXd::Ones(13);
  const double before = mesh.energy.value(x);
  const auto add = [&](const MatrixXi& indices) { mesh.energy.add<2, 2>(product, indices); };
  CHECK_THROWS_AS(add(MatrixXi{{0, -1}}), cg::IndexError);
  CHECK_THROWS_WITH(add(MatrixXi{{0, 1}, {8, 0}}), ContainsSubstring("element 1 names variable 8, and there are 8"));
  CHECK_THROWS_WITH(add(MatrixXi{{0, 5}}), ContainsSubstring("which has 1 entries, not 2"));
  CHECK_THROWS_WITH(add(MatrixXi{{0, 1, 2}}), ContainsSubstring("a row of indices has 3 entries, not 2"));
  add(MatrixXi(0, 2));
  CHECK(mesh.energy.value(x) == before);
  CHECK_THROWS_WITH(mesh.energy.value(x.head(12)), ContainsSubstring("x has 12 entries, not 13"));
  mesh.matrices.pop_back();
  CHECK_THROWS_WITH(mesh.energy.value(x), ContainsSubstring("per_element has 258 entries, not 259"));
  CHECK_THROWS_AS(cg::ElementSum({-1, 2}), cg::ShapeError);
  CHECK_THROWS_AS(cg::ElementSum({1LL << 32, 1}), cg::ShapeError);
  CHECK_THROWS_AS(cg::ElementSum({{2'000'000'000, 1}, {1 << 16, 1 << 16}}), cg::ShapeError);
  Eigen::VectorXd wide = Eigen::VectorXd::Zero(50'000);
  Eigen::SparseMatrix<double> dense;
  CHECK_THROWS_WITH(cg::ElementSum({1, 50'000}).value_grad_hessian(wide, wide, dense), ContainsSubstring("nonzeros"));
}

TEST_CASE("elements: residuals of two sorts, and their Jacobian") {
  cg::ElementResiduals graph({3, 2});
  graph.add<2>([](auto a, auto weight) { return weight * a[0] * a[1]; }, std::vector{2},
               cg::per_element(VectorXd{{10}}));
  graph.add<2, 2>([](auto a, auto b, auto seen) { return b - 3 * cg::square(a) - seen; }, MatrixXi{{1, 0}, {2, 2}},
                  cg::per_element(MatrixXd{{1, 2}, {3, 4}}));
  const VectorXd x{{1, 2, 3, 4, 5, 6}}, right{{300, -27, -48, -73, -106}};
  VectorXd r;
  Sparse j;
  graph.value(x, r);
  CHECK((graph.rows() == 5 && r == right));
  for (int call = 0; call < 2; ++call) graph.value_and_jacobian(x, r.setZero(), j);
  CHECK((r == right && j.nonZeros() == 2 + 8 + 4));
  CHECK(MatrixXd(j) == MatrixXd{{0, 0, 0, 0, 60, 50},
                                {1, 0, -18, 0, 0, 0},
                                {0, 1, 0, -24, 0, 0},
                                {0, 0, 0, 0, -29, 0},
                                {0, 0, 0, 0, 0, -35}});
}

TEST_CASE("elements: data is copied, whatever view it comes in") {
  std::vector<double> weights{1, 2};
  bool active[] = {true, false};
  const auto term = [](auto a, auto own, auto ranged, auto on, auto all) {
    return a[0] * (own + ranged + on + all.sum());
  };
  cg::ElementSum energy({.count = 2, .size = 1});
  energy.add<1>(term, std::vector{0, 1}, cg::per_element(std::span(weights)), cg::per_element(std::views::all(weights)),
                cg::per_element(std::span<const bool>(active)), std::span(weights));
  weights[0] = 100;
  active[1] = true;
  CHECK(energy.value(VectorXd{{1, 10}}) == 6 + 70);
}
