// With EIGEN_USE_BLAS, large products reach BLAS. This file is that BLAS, and counts its calls.
#undef EIGEN_USE_BLAS
#define EIGEN_USE_BLAS
#include "support/check.hpp"

namespace {
int products = 0;

using Strided = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;

auto operand(char form, const double* data, int rows, int cols, int leading) {
  return Eigen::Map<const Eigen::MatrixXd, 0, Strided>(data, rows, cols,
                                                       form == 'N' ? Strided(leading, 1) : Strided(1, leading));
}
}  // namespace

// The versions of Eigen declare these with different types, so they get their symbols by label.
#define CONSTGRAD_TEXT(x) #x
#define CONSTGRAD_SYMBOL(prefix, name) asm(CONSTGRAD_TEXT(prefix) name)
int gemm(const char* form_a, const char* form_b, const int* m, const int* n, const int* k, const double* alpha,
         const double* a, const int* lda, const double* b, const int* ldb, const double* beta, double* c,
         const int* ldc) CONSTGRAD_SYMBOL(__USER_LABEL_PREFIX__, "dgemm_");
int gemv(const char* form, const int* m, const int* n, const double* alpha, const double* a, const int* lda,
         const double* x, const int* incx, const double* beta, double* y, const int* incy)
    CONSTGRAD_SYMBOL(__USER_LABEL_PREFIX__, "dgemv_");

int gemm(const char* form_a, const char* form_b, const int* m, const int* n, const int* k, const double* alpha,
         const double* a, const int* lda, const double* b, const int* ldb, const double* beta, double* c,
         const int* ldc) {
  Eigen::Map<Eigen::MatrixXd, 0, Strided> z(c, *m, *n, Strided(*ldc, 1));
  z = *beta * z + *alpha * operand(*form_a, a, *m, *k, *lda).lazyProduct(operand(*form_b, b, *k, *n, *ldb));
  return ++products;
}

int gemv(const char* form, const int* m, const int* n, const double* alpha, const double* a, const int* lda,
         const double* x, const int* incx, const double* beta, double* y, const int* incy) {
  const int rows = *form == 'N' ? *m : *n, depth = *form == 'N' ? *n : *m, one = 1;
  Eigen::Map<Eigen::VectorXd, 0, Eigen::InnerStride<>> z(y, rows, Eigen::InnerStride<>(*incy));
  z = *beta * z + *alpha * operand(*form, a, rows, depth, *lda).lazyProduct(operand('T', x, depth, one, *incx));
  return ++products;
}

TEST_CASE("matmul: all three products of a gradient reach BLAS") {
  using Eigen::MatrixXd;
  const MatrixXd a = MatrixXd::Random(90, 70), b = MatrixXd::Random(70, 80), c = MatrixXd::Random(90, 80);
  const MatrixXd twice = 2 * (a.lazyProduct(b) - c);
  const auto gradient = cg::grad<0, 1>([](auto x, auto y, auto z) { return (x * y - z).squaredNorm(); })(a, b, c);
  CHECK(products == 3);
  CHECK(test::near(gradient,
                   std::tuple(MatrixXd(twice.lazyProduct(b.transpose())), MatrixXd(a.transpose().lazyProduct(twice)))));
}
