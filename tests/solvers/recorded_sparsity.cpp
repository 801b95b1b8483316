// The sparse derivatives of untraced code, whose patterns come from its recordings.
#include <Eigen/Dense>
#include <constgrad/constgrad.hpp>
#include <constgrad/solvers/sparse_derivatives.hpp>

#include "support/catch.hpp"

namespace cg = constgrad;
using Eigen::Index, Eigen::MatrixXd, Eigen::VectorX, Eigen::VectorXd;
using Sparse = Eigen::SparseMatrix<double>;

namespace {

MatrixXd dense(const Sparse& matrix) { return matrix; }

}  // namespace

TEST_CASE("sparse_jacobian of untraced code: a band, a long row and data") {
  const auto f = cg::untraced([rate = 3.0]<class T>(const VectorX<T>& x, const VectorXd& weights, int shift) {
    VectorX<T> y(x.size() + 1);
    for (Index i = 0; i < x.size(); ++i) y[i] = rate * x[i] * exp(x[(i + shift) % x.size()]);
    y[x.size()] = (x.array() * weights.array()).sum();
    return y;
  });
  constexpr Index n = 50;
  const VectorXd x = VectorXd::LinSpaced(n, -1, 1), weights = VectorXd::LinSpaced(n, 2, 3);
  MatrixXd wanted = MatrixXd::Zero(n + 1, n);
  for (Index i = 0; i < n; ++i) {
    wanted(i, i) = 3 * std::exp(x[(i + 5) % n]);
    wanted(i, (i + 5) % n) = x[i] * wanted(i, i);
  }
  wanted.row(n) = weights;

  auto jacobian = cg::sparse_jacobian(f, cg::Frozen<VectorXd>{weights}, 5);
  CHECK(jacobian.pattern(VectorXd::Zero(n)).nonZeros() == 3 * n);
  CHECK(dense(jacobian(x)).isApprox(wanted, 1e-15));
  CHECK(jacobian.products() <= 4);
}

TEST_CASE("sparse_jacobian of untraced code: it keeps every entry that a branch has shown") {
  auto upwind = cg::sparse_jacobian(cg::untraced([](const auto& u) {
    auto change = u.eval();
    for (Index i = 1; i + 1 < u.size(); ++i) change[i] = u[i] > 0 ? u[i] - 2 * u[i - 1] : 3 * u[i + 1] - u[i];
    return change;
  }));
  const Sparse right = upwind(VectorXd::Ones(20)), left = upwind(-VectorXd::Ones(20)),
               again = upwind(VectorXd::Ones(20));
  CHECK((right.nonZeros() == 38 && right.coeff(5, 4) == -2));
  CHECK((left.nonZeros() == 56 && left.coeff(5, 4) == 0 && left.coeff(5, 5) == -1 && left.coeff(5, 6) == 3));
  CHECK((again.nonZeros() == 56 && dense(again) == dense(right)));
  CHECK(upwind(VectorXd::Ones(5)).nonZeros() == 8);
}

TEST_CASE("sparse_jacobian of untraced code: masks, infinite slopes, and matrix algorithms") {
  auto roots = cg::sparse_jacobian(cg::untraced([]<class T>(const VectorX<T>& x) {
    return std::vector<T>{sqrt(x[0]) + x[1], fmax(sqrt(x[2]), x[3]), x.template tail<2>().norm()};
  }));
  const Sparse found = roots(VectorXd{{0, 5, 0, 1, 0, 0}});
  constexpr double inf = std::numeric_limits<double>::infinity();
  CHECK(found.nonZeros() == 6);
  CHECK(dense(found) == MatrixXd{{inf, 1, 0, 0, 0, 0}, {0, 0, 0, 1, 0, 0}, {0, 0, 0, 0, 0, 0}});

  // As one node, the product would make every row depend on every column.
  Sparse a(400, 400);
  a.setIdentity();
  a.coeffRef(7, 300) = 4;
  auto image =
      cg::sparse_jacobian(cg::untraced([&a]<class T>(const VectorX<T>& x) -> VectorX<T> { return a.cast<T>() * x; }));
  const Sparse slopes = image(VectorXd::Ones(400));
  CHECK((slopes.nonZeros() == 401 && dense(slopes) == dense(a)));
}

TEST_CASE("sparse_hessian of untraced code") {
  // The last unknown meets every other, and the sum is linear.
  const auto energy = cg::untraced([]<class T>(const VectorX<T>& x) {
    const Index last = x.size() - 1;
    T total = x.sum();
    for (Index i = 0; i < last; ++i) total += x[last] * x[i] + pow(x[i] - x[(i + 1) % last], 3) + abs(x[i]);
    return total;
  });
  constexpr Index n = 41;
  const auto wanted = [](const VectorXd& x) {
    MatrixXd h = MatrixXd::Zero(n, n);
    for (Index i = 0; i < n - 1; ++i) {
      const std::array<Index, 2> pair{i, (i + 1) % (n - 1)};
      h(pair, pair) += 6 * (x[pair[0]] - x[pair[1]]) * Eigen::Matrix2d{{1, -1}, {-1, 1}};
      h(i, n - 1) = h(n - 1, i) = 1;
    }
    return h;
  };
  auto hessian = cg::sparse_hessian(energy);
  VectorXd x = VectorXd::LinSpaced(n, 1, 3).array().sin() + 2;
  CHECK(dense(hessian(x)).isApprox(wanted(x), 1e-14));
  x[3] = 0;  // a kink
  CHECK(dense(hessian(x)).isApprox(wanted(x), 1e-14));
  CHECK((hessian(x).nonZeros() == 5 * (n - 1) && hessian.products() <= 7));
}

TEST_CASE("sparse_hessian of untraced code: a branch, and a kink") {
  auto hessian = cg::sparse_hessian<4>(
      cg::untraced([](const auto& x) { return abs(x[3]) + (x[0] > 0 ? x[0] * x[1] : 2 * x[1] * x[2]); }));
  const Sparse first = hessian(VectorXd{{1, 1, 1, 1}}), second = hessian(VectorXd{{-1, 1, 1, 0}});
  CHECK((first.nonZeros() == 2 && first.coeff(1, 0) == 1));
  CHECK((second.nonZeros() == 4 && second.sum() == 4 && second.coeff(2, 1) == 2));
}
