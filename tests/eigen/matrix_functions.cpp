// Functions of a matrix of Vars, at zeros and repeated eigenvalues.
#include <constgrad/constgrad.hpp>
#include <unsupported/Eigen/MatrixFunctions>

#include "eigen/differences.hpp"

namespace {

using namespace test;

/// The sum of a^k / k! over k = first, first + stride, ..., with each term `sign` times the last.
MatrixXd series(const MatrixXd& a, int first, int stride, double sign) {
  MatrixXd term = MatrixXd::Identity(a.rows(), a.cols()), sum = 0 * term;
  for (int k = 0; k < 60; ++k) {
    if (k % stride == first) sum += std::pow(sign, k / stride) * term;
    term = (term.lazyProduct(a) / (k + 1)).eval();
  }
  return sum;
}

const std::vector<MatrixXd> generators{MatrixXd{{-1, 1, 0}, {0.5, -1, 0.5}, {0, 2, -2}}, diagonal({0, 0}),
                                       diagonal({1, 1, 1}), MatrixXd{{0, 1}, {0, 0}}, 3 * generic(3, 3)};

TEST_CASE("eigen: the exponential is right at any matrix") {
  const auto plain = [](const MatrixXd& a) { return series(a, 0, 1, 1); };
  const auto taped = []<class T>(const MatrixX<T>& a) -> MatrixX<T> { return a.exp(); };
  for (const MatrixXd& a : generators) {
    CHECK(gradient_verdict(plain, taped, a) == "right");
    CHECK(hessian_verdict(plain, taped, a) == "right");
  }
}

TEST_CASE("eigen: sines and cosines are right at any matrix") {
  const auto plain = [](const MatrixXd& a) -> MatrixXd {
    return series(a, 1, 2, -1) + 2 * series(a, 0, 2, -1) + 3 * series(a, 1, 2, 1) + 4 * series(a, 0, 2, 1);
  };
  const auto taped = [](const MatrixX<Once>& a) -> MatrixX<Once> {
    const MatrixX<Once> sine = a.sin(), cosine = a.cos(), odd = a.sinh(), even = a.cosh();
    return sine + 2.0 * cosine + 3.0 * odd + 4.0 * even;
  };
  for (const MatrixXd& a : generators) CHECK(gradient_verdict(plain, taped, a) == "right");
}

std::complex<Once> own_exponential(std::complex<Once> x, int /*order*/) { return std::exp(x); }

TEST_CASE("eigen: a user's function is right at simple eigenvalues, and loud at repeated ones") {
  const auto plain = [](const MatrixXd& a) { return series(a, 0, 1, 1); };
  const auto taped = [](const MatrixX<Once>& a) -> MatrixX<Once> { return a.matrixFunction(own_exponential); };
  for (const MatrixXd& a : {generators.front(), diagonal({1, 2}), MatrixXd{{0, -1}, {1, 0}}, generic(4, 4)})
    CHECK(gradient_verdict(plain, taped, a) == "right");
  CHECK(gradient_verdict(plain, taped, diagonal({1, 1})) == "loud");
}

TEST_CASE("eigen: the square root is right at any regular matrix, and loud at a singular one") {
  // Newton's iteration, as Eigen's own root of doubles is slow to compile.
  const auto plain = [](const MatrixXd& a) {
    MatrixXd x = MatrixXd::Identity(a.rows(), a.cols());
    for (int k = 0; k < 10; ++k) x = ((x + x.inverse() * a) / 2).eval();
    return x;
  };
  const auto taped = []<class T>(const MatrixX<T>& a) -> MatrixX<T> { return a.sqrt(); };
  for (const MatrixXd& a :
       {diagonal({1, 1, 1}), diagonal({4, 1}), MatrixXd{{1, 1}, {0, 1}}, MatrixXd{{1, -2}, {1, 1}}}) {
    CHECK(gradient_verdict(plain, taped, a) == "right");
    CHECK(hessian_verdict(plain, taped, a) == "right");
  }

  cg::GradientTape tape;
  const auto a = tape.watch(diagonal({1, 0})).entries();
  CHECK(tape.gradient(taped(a)(0, 1), a).hasNaN());
}

}  // namespace
