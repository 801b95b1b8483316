#include "support/check.hpp"

TEMPLATE_TEST_CASE("matmul: long thin products are right at every edge of their tiles", "", float, double) {
  using Matrix = Eigen::MatrixX<TestType>;
  const auto products = cg::compile([](auto a, auto b, auto c) { return std::tuple{a * b, a.transpose() * c}; });
  const double tolerance = 500 * std::numeric_limits<TestType>::epsilon();
  for (const auto [n, depth, columns] :
       {std::array{256, 1, 4}, {257, 3, 5}, {1103, 7, 13}, {300, 24, 30}, {1537, 4, 3}, {300, 0, 4}}) {
    CAPTURE(n, depth, columns);
    const Matrix store = Matrix::Random(n + 3, depth + 1), b = Matrix::Random(depth, columns),
                 c = Matrix::Random(n, columns);
    const auto a = store.block(1, 0, n, depth);
    CHECK(test::near(products(a, b, c), std::tuple(Matrix(a * b), Matrix(a.transpose() * c)), tolerance));
  }
}

TEST_CASE("matmul: every short and long axis, with either factor transposed") {
  using Eigen::MatrixXd;
  const auto products = cg::compile([](auto a, auto b, auto at, auto bt) {
    return std::tuple{a * b, at.transpose() * b, a * bt.transpose(), at.transpose() * bt.transpose()};
  });
  const int lengths[] = {1, 2, 3, 7, 8, 17, 25, 64, 131, 2400};
  for (const int rows : lengths) {
    for (const int depth : lengths) {
      for (const int cols : lengths) {
        if (double{1} * rows * depth * cols > 1e6 || rows * cols > 50'000) continue;
        CAPTURE(rows, depth, cols);
        const MatrixXd a = MatrixXd::Random(rows, depth), b = MatrixXd::Random(depth, cols), z = a * b;
        const auto all_agree = [&](const auto&... found) {
          return (((found - z).norm() <= 1e-13 * a.norm() * b.norm()) && ...);
        };
        CHECK(std::apply(all_agree, products(a, b, MatrixXd(a.transpose()), MatrixXd(b.transpose()))));
      }
    }
  }
}

#if defined(EIGEN_VECTORIZE) && !defined(EIGEN_USE_BLAS)
TEST_CASE("matmul: a thin product is taken by our own kernel, in both of its forms") {
  using Eigen::MatrixXd;
  const auto strided = []<class M>(M& m) {
    return cg::detail::StridedMatrix<std::remove_pointer_t<decltype(m.data())>>{m.data(), m.rows(), m.cols(), 1,
                                                                                m.rows()};
  };
  const MatrixXd a = test::randomised(MatrixXd(1100, 7)), b = test::randomised(MatrixXd(7, 13));
  MatrixXd wide(1100, 13), deep(7, 13);
  REQUIRE(cg::detail::ThinProduct<double>::run(strided(wide), strided(a), strided(b)));
  REQUIRE(cg::detail::ThinProduct<double>::run(strided(deep), strided(a).transposed(), strided(std::as_const(wide))));

  // Eigen adds the 1,100 terms in another order, so equal bits tell which kernel ran.
  const auto products = cg::compile([](auto x, auto y, auto z) { return std::tuple{x * y, x.transpose() * z}; });
  CHECK(deep != a.transpose() * wide);
  CHECK(test::near(products(a, b, wide), std::tuple(wide, deep), 0));
}
#endif

TEST_CASE("small products: a row-major factor whose columns are packs is turned round") {
  constexpr int rows = cg::detail::simd::lanes_for<double>(4);
  using ByRows = Eigen::Matrix<double, rows, 3, Eigen::RowMajor>;
  STATIC_REQUIRE(cg::op::MatMul::turns_first_factor<Eigen::Matrix<double, rows, 2>, ByRows>() == (rows > 1));
}
