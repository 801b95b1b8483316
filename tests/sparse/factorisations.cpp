#include <Eigen/Dense>
#include <constgrad/constgrad.hpp>
#include <constgrad/sparse.hpp>

#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using Sparse = Eigen::SparseMatrix<double>;
using test::near;

namespace {

/// The Laplacian of a grid, with unequal weights on its diagonal.
Sparse grid(int side) {
  const int n = side * side;
  std::vector<Eigen::Triplet<double>> entries;
  for (int i = 0; i < n; ++i) {
    entries.emplace_back(i, i, 4.1 + 0.1 * (i % 7));
    for (const int j : {i % side == 0 ? -1 : i - 1, i - side})
      if (j >= 0) entries.insert(entries.end(), {{i, j, -1.0}, {j, i, -1.0}});
  }
  Sparse matrix(n, n);
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

VectorXd sampled(const MatrixXd& dense, const Sparse& pattern) {
  VectorXd stored(pattern.nonZeros());
  for (cg::Index j = 0, k = 0; j < pattern.cols(); ++j)
    for (Sparse::InnerIterator entry(pattern, j); entry; ++entry) stored[k++] = dense(entry.row(), j);
  return stored;
}

constexpr auto volume = [](auto values, auto pattern) {
  return cg::sparse_cholesky(cg::with_values(pattern, values)).logdet();
};
constexpr auto first_of_solution = [](auto values, auto pattern, auto b) {
  return cg::sparse_lu(cg::with_values(pattern, values)).solve(b)[0];
};

}  // namespace

TEST_CASE("the gradient of the log determinant is the inverse, on a grid with fill") {
  for (const int side : {1, 2, 12}) {
    const Sparse a = grid(side);
    CHECK(near(cg::grad(volume)(VectorXd(a.coeffs()), a), sampled(MatrixXd(a).inverse(), a)));
  }
  CHECK(cg::sparse_cholesky(Sparse(0, 0)).logdet() == 0);
}

TEST_CASE("a matrix that cannot be factored gives NaN, and the Workspace recovers") {
  const Sparse a = grid(3);
  const VectorXd values = a.coeffs(), b = VectorXd::Ones(9);
  cg::Workspace workspace;
  std::tuple<double, VectorXd> out;
  for (const double scale : {1.0, -1.0, 0.0, test::nan, test::inf, 2.0}) {
    CAPTURE(scale);
    cg::value_and_grad(volume).into(workspace, out, VectorXd(scale * values), a);
    if (scale == 1 || scale == 2) {
      CHECK(near(std::get<0>(out), std::log((scale * MatrixXd(a)).determinant())));
    } else {
      CHECK((std::isnan(std::get<0>(out)) && std::get<1>(out).array().isNaN().all()));
    }
  }
  CHECK(cg::grad(first_of_solution)(VectorXd(0 * values), a, b).array().isNaN().all());
  CHECK(cg::sparse_lu(Sparse(900, 900)).solve(VectorXd::Ones(900).eval()).array().isNaN().all());
}

TEST_CASE("a matrix that is singular but for rounding gives NaN, and a badly scaled one does not") {
  for (const int side : {2, 3, 7, 30}) {
    for (const double spread : {0.1, 0.37, 9.0}) {
      CAPTURE(side, spread);
      // With no boundary condition, each row adds up to 0.
      Sparse a = grid(side);
      for (cg::Index j = 0; j < a.cols(); ++j)
        for (Sparse::InnerIterator entry(a, j); entry; ++entry)
          entry.valueRef() = entry.row() == j ? 0 : -std::exp(spread * std::sin(double(entry.row() * j + 1)));
      a.diagonal() = -(a * VectorXd::Ones(a.cols()));
      const VectorXd units = (20 * VectorXd::LinSpaced(a.cols(), 0, 99).array().sin()).exp();
      const VectorXd b = a * VectorXd::LinSpaced(a.cols(), 0, 1);
      for (const Sparse& singular : {a, Sparse(units.asDiagonal() * a * units.asDiagonal())}) {
        CHECK(std::isnan(cg::sparse_cholesky(singular).logdet()));
        CHECK(cg::sparse_lu(singular).solve(b).array().isNaN().all());
      }
      a.diagonal() *= 1 + 1e-10;
      const Sparse scaled = units.asDiagonal() * a * units.asDiagonal();
      CHECK(near(cg::sparse_cholesky(scaled).logdet() - 2 * units.array().log().sum(),
                 2 * MatrixXd(a).llt().matrixLLT().diagonal().array().log().sum(), 1e-4));
      CHECK(cg::sparse_lu(a).solve(b).allFinite());
      CHECK(cg::sparse_lu(Sparse(units.asDiagonal() * grid(side))).solve(b).allFinite());
      CHECK(cg::sparse_lu(Sparse(grid(side) * units.asDiagonal())).solve(b).allFinite());
    }
  }
}

TEST_CASE("sparse_cholesky: one stored triangle stands for both") {
  const Sparse a = grid(3);
  const MatrixXd inverse = MatrixXd(a).inverse(), slopes = 2 * inverse - MatrixXd(inverse.diagonal().asDiagonal());
  const VectorXd b = VectorXd::LinSpaced(9, 1, 2);
  for (const Sparse& half : {Sparse(a.triangularView<Eigen::Lower>()), Sparse(a.triangularView<Eigen::Upper>())}) {
    CHECK(near(cg::value_and_grad(volume)(VectorXd(half.coeffs()), half),
               std::tuple(std::log(MatrixXd(a).determinant()), sampled(slopes, half))));
    CHECK(near(cg::sparse_cholesky(half).solve(b), VectorXd(inverse * b)));
  }
}

TEST_CASE("entries may come in any order, and repeated ones add up") {
  // {{4, 1}, {1, 3}}, whose inverse is {{3, -1}, {-1, 4}} / 11.
  const int starts[] = {0, 3, 5}, rows[] = {0, 1, 0, 1, 0};
  const VectorXd values{{1.5, 1, 2.5, 3, 1}}, b{{1, 0}}, inverse = VectorXd{{3, -1, 3, 4, -1}} / 11;
  const Eigen::Map<const Sparse> a(2, 2, 5, starts, rows, values.data());
  CHECK(near(cg::value_and_grad(volume)(values, a), std::tuple(std::log(11), inverse)));
  CHECK(near(cg::hvp(volume)(values, values, a), VectorXd(-inverse)));
  CHECK(near(cg::sparse_lu(a).solve(b), std::array{3.0 / 11, -1.0 / 11}));
  CHECK(near(MatrixXd(cg::with_values(a, values)), MatrixXd{{4, 1}, {1, 3}}));
}

TEST_CASE("wrong sizes are errors") {
  const Sparse a = grid(3);
  CHECK(test::contains(test::thrown<cg::ShapeError>([&] { cg::compile(volume)(VectorXd::Ones(5).eval(), a); }),
                       "5 values, where the pattern stores 33"));
  CHECK_THROWS_AS(cg::with_values(a, VectorXd::Ones(5).eval()), cg::ShapeError);
  CHECK_THROWS_AS(cg::sparse_cholesky(a).solve(VectorXd::Ones(5).eval()), cg::ShapeError);
  CHECK_THROWS_AS(cg::sparse_cholesky(Sparse(2, 3)).logdet(), cg::ShapeError);
}

TEST_CASE("calls with new values share one factorisation's memory, which is far from dense") {
  const Sparse a = grid(40);
  cg::Workspace workspace;
  VectorXd gradient;
  cg::grad(volume).into(workspace, gradient, VectorXd(a.coeffs()), a);
  const std::size_t bytes = workspace.bytes();
  for (const double scale : {2.0, 3.0}) cg::grad(volume).into(workspace, gradient, VectorXd(scale * a.coeffs()), a);
  CHECK(workspace.bytes() == bytes);
  CHECK(bytes < 1600 * 1600 * sizeof(double) / 20);
}

TEST_CASE("a loop of more matrices than are kept") {
  const Sparse a = grid(3);
  constexpr auto total = [](auto values, auto pattern) {
    constexpr auto step = [](auto sum, auto i, auto v, auto where) {
      return sum + decltype(volume){}((i + 1.0) * v, where);
    };
    return cg::for_loop(12, step, 0.0 * values[0], values, pattern);
  };
  CHECK(near(cg::grad(total)(VectorXd(a.coeffs()), a), VectorXd(12 * sampled(MatrixXd(a).inverse(), a))));
}

TEST_CASE("on plain values, on duals and on the tape") {
  const Sparse a = grid(3);
  const VectorXd values = a.coeffs(), b = VectorXd::LinSpaced(9, 1, 2), inverse = sampled(MatrixXd(a).inverse(), a);
  const Sparse doubled = cg::with_values(a, 2 * values);
  CHECK(near(cg::sparse_lu(doubled).solve(b), MatrixXd(2 * a).lu().solve(b).eval()));

  Eigen::VectorX<cg::Dual<double, 1>> duals = values.cast<cg::Dual<double, 1>>();
  duals[1].v[0] = 1;
  CHECK(near(volume(duals, a).v[0], inverse[1]));

  cg::GradientTape tape;
  const auto watched = tape.watch(values);
  const auto sum = volume(watched, a) + cg::sum(cg::with_values(a, watched) * VectorXd::Ones(9).eval());
  CHECK(near(tape.gradient(sum, watched), (inverse.array() + 1).eval()));
}
