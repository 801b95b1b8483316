// Which calls allocate.
#include <constgrad/constgrad.hpp>
#include <constgrad/solvers/element_residuals.hpp>
#include <constgrad/solvers/element_sum.hpp>

#include "support/check.hpp"
#include "support/heap.hpp"

#ifdef HEAP_IS_WATCHED
using Eigen::MatrixXd, Eigen::VectorXd;

namespace {
long allocations(const auto& action) {
  const long before = test::heap::allocations;
  action();
  return test::heap::allocations - before;
}

constexpr auto layer = cg::value_and_grad<0, 1>(
    [](auto w, auto b, auto x) { return cg::sum(cg::pow(cg::tanh((w * x).colwise() + b), 4)); });
}  // namespace

TEST_CASE("memory: fixed shapes never touch the heap") {
  using Square = Eigen::Matrix<double, 20, 20>;
  const Square w = Square::Random();
  const Eigen::Vector<double, 20> b = w.col(0);
  const auto batch = test::randomised(cg::Tensor<double, 3, 12, 12>());
  double total = 0;
  CHECK(allocations([&] {
          total = std::get<0>(layer(w, b, w));
          total += cg::grad([](auto t) { return cg::sum(cg::square(cg::matmul(t, t))); })(batch)(0, 0, 0);
        }) == 0);
  CHECK(std::isfinite(total));
}

TEST_CASE("memory: a warm Workspace allocates nothing, even for an expression or an aliased output") {
  MatrixXd w = MatrixXd::Random(30, 20);
  const MatrixXd x = MatrixXd::Random(20, 40);
  const VectorXd b = VectorXd::Random(30);
  VectorXd db;
  double value = 0;
  cg::Workspace workspace;
  const auto step = [&] { layer.into(workspace, std::tie(value, w, db), w, b + b, x); };
  CHECK(allocations(step) > 0);
  CHECK(allocations(step) == 0);
}

TEST_CASE("memory: an assembly over elements allocates only in its first call") {
  static constexpr auto spring = [](auto a, auto b, auto stiffness) { return stiffness * cg::square(a[0] - b[0]); };
  const Eigen::MatrixXi edges = Eigen::MatrixXi{{0, 1}, {1, 2}, {2, 0}}.replicate(100, 1);
  const VectorXd x{{1, 2, 4}}, stiffness = VectorXd::Ones(300);
  cg::ElementSum energy({3, 1});
  cg::ElementResiduals graph({3, 1});
  energy.add<1, 1>(spring, edges, cg::per_element(stiffness));
  graph.add<1, 1>(spring, edges, cg::per_element(stiffness));
  VectorXd gradient, residuals;
  Eigen::SparseMatrix<double> hessian, jacobian;
  const auto step = [&] {
    energy.value(x), energy.value_grad_hessian(x, gradient, hessian, cg::PositiveDefinite{});
    graph.value_and_jacobian(x, residuals, jacobian);
  };
  CHECK(allocations(step) > 0);
  CHECK(allocations(step) == 0);
}
#endif

TEST_CASE("memory: a checkpointed loop keeps about the square root of its states") {
  static constexpr auto step = [](auto state, auto rate) { return state * (1 - rate); };
  const auto decay = [](auto rate, auto steps) { return cg::repeat<cg::Memory::checkpoints>(steps, step, 2.0, rate); };
  cg::Workspace workspace;
  double slope = 0;
  cg::grad(decay).into(workspace, slope, 1e-6, 1'000'000);
  CHECK(test::near(slope, -2e6 * std::pow(1 - 1e-6, 999'999), 1e-9));
  CHECK(workspace.bytes() < 4 * 1001 * sizeof(double));
}
