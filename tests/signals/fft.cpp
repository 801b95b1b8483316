// The reference is the sum that defines the transform.
#include <constgrad/constgrad.hpp>
#include <constgrad/fft.hpp>
#include <numbers>

#include "support/check.hpp"

using Eigen::MatrixXcd, Eigen::MatrixXd, Eigen::VectorXcd, Eigen::VectorXd;
using test::near, test::randomised;

namespace {

MatrixXcd fourier_matrix(cg::Index n) {
  return MatrixXcd::NullaryExpr(n, n, [n](cg::Index j, cg::Index k) {
    return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(j * k % n) / static_cast<double>(n));
  });
}

// Powers of two, small factors, and large primes, alone and doubled.
constexpr std::array lengths{1, 2, 3, 4, 6, 8, 15, 23, 29, 58, 100, 116, 257};

}  // namespace

TEST_CASE("fft: every length, in each direction, to second order") {
  for (const int n : lengths) {
    CAPTURE(n);
    const VectorXcd z = randomised(VectorXcd(n));
    const MatrixXcd f = fourier_matrix(n);
    test::check_derivatives([](auto x) { return cg::fft(x); }, VectorXcd(f * z), z);
    test::check_derivatives([](auto x) { return cg::ifft(x); }, VectorXcd(f.adjoint() * z / n), z);
  }
}

TEST_CASE("fft: real signals") {
  for (const int n : lengths) {
    CAPTURE(n);
    const VectorXd x = randomised(VectorXd(n));
    const MatrixXcd half = fourier_matrix(n).topRows(n / 2 + 1);
    test::check_derivatives([](auto v) { return cg::rfft(v); }, VectorXcd(half * x), x);
    CHECK(near(cg::fft(x), VectorXcd(fourier_matrix(n) * x)));

    // The imaginary parts that a real signal cannot have do not count.
    VectorXcd spectrum = half * x;
    spectrum[0] += test::Complex(0, 1);
    if (n % 2 == 0) spectrum[n / 2] += test::Complex(0, 2);
    test::check_derivatives([](auto z, auto like) { return cg::irfft(z, like.size()); }, x, spectrum, x);
  }
}

TEST_CASE("fft: along either axis, in a batch, and in float") {
  const MatrixXd m = randomised(MatrixXd(5, 31));
  test::check_derivatives([](auto x) { return cg::fft<0>(x); }, MatrixXcd(fourier_matrix(5) * m), m);
  const MatrixXcd by_rows = m * fourier_matrix(31).leftCols(16);
  test::check_derivatives([](auto x) { return cg::rfft(x); }, by_rows, m);
  CHECK(near(cg::vmap<0>([](auto row) { return cg::rfft(row); })(m), by_rows));
  CHECK(near(cg::irfft<1>(by_rows, 31), m));
  CHECK(near(cg::rfft(m.cast<float>().eval()), by_rows, 1e-5));
  STATIC_REQUIRE(std::is_same_v<decltype(cg::rfft(Eigen::Vector4f())), Eigen::Vector3cf>);
}

TEST_CASE("fft: on duals and on the tape") {
  const auto energy = [](const auto& v) { return cg::sum(cg::abs2(cg::fft(v))); };
  const Eigen::Vector3d x(1, 2, -4);
  CHECK(near(cg::grad(cg::untraced(energy))(x), 6 * x));
  CHECK(near(cg::hessian(cg::untraced(energy))(x), 6 * Eigen::Matrix3d::Identity()));
  CHECK(near(std::get<0>(cg::gradients_function(energy)(x)), 6 * x));
}

TEST_CASE("fft: a length that does not fit is an error") {
  CHECK_THROWS_AS(cg::irfft(VectorXcd::Ones(3).eval(), 7), cg::ShapeError);
  CHECK_THROWS_AS(cg::fft(VectorXd()), cg::IndexError);
}
