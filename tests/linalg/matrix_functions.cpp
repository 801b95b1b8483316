#include <Eigen/Dense>
#include <constgrad/constgrad.hpp>
#include <unsupported/Eigen/MatrixFunctions>

#include "support/check.hpp"

using Eigen::Matrix2d, Eigen::Matrix3d, Eigen::MatrixXd, Eigen::Vector3d;
using test::near;

namespace {
MatrixXd with_spectrum(const Eigen::Array3d& values) {
  const Matrix3d basis = Eigen::AngleAxisd(1, Vector3d(2, -3, 6) / 7).toRotationMatrix();
  return basis * values.matrix().asDiagonal() * basis.transpose();
}
}  // namespace

TEST_CASE("sqrtm, logm and expm: two derivatives, where eigenvalues repeat and nearly do") {
  constexpr auto all = [](auto a) { return std::tuple{cg::sqrtm(a), cg::logm(a), cg::expm(a)}; };
  for (const Eigen::Array3d& w :
       {Eigen::Array3d(1, 1, 1), Eigen::Array3d(2, 2 + 1e-12, 2 + 1e-7), Eigen::Array3d(0.5, 0.5, 3)})
    test::check_derivatives(all, std::tuple(with_spectrum(w.sqrt()), with_spectrum(w.log()), with_spectrum(w.exp())),
                            with_spectrum(w));
}

TEST_CASE("sqrtm and logm of a Hermitian matrix, which is real only if that is positive") {
  CHECK(near(cg::sqrtm(with_spectrum({0, 0, 4})), with_spectrum({0, 0, 2}), 1e-7));
  const Matrix2d negative = -Matrix2d::Identity();
  CHECK(cg::sqrtm(negative).array().isNaN().all());
  CHECK(cg::grad([](auto a) { return cg::logm(a)(0, 1); })(negative).array().isNaN().all());
  using namespace std::complex_literals;
  const Eigen::Matrix2cd root{{2.0, 1i}, {-1i, 2.0}};
  test::check_derivatives(cg::sqrtm, root, Eigen::Matrix2cd(root * root));
  CHECK(near(cg::sqrtm(Eigen::Matrix2cd{{0.0, 4i}, {-4i, 0.0}}),
             Eigen::Matrix2cd{{1.0 + 1i, 1.0 + 1i}, {-1.0 - 1i, 1.0 + 1i}}));
  const Eigen::Matrix2cd general{{2.0 + 1i, 0.5}, {-1i, 1.0 - 0.5i}};
  test::check_derivatives(cg::sqrtm, general, Eigen::Matrix2cd(general * general));
}

TEST_CASE("sqrtm and logm are the principal functions of any matrix") {
  constexpr auto both = [](auto a) { return std::tuple{cg::sqrtm(a), cg::logm(a)}; };
  const Matrix3d skew{{0, -6, -3}, {6, 0, -2}, {3, 2, 0}};
  const auto turn = [](double angle) { return MatrixXd(Eigen::AngleAxisd(angle, Vector3d(2, -3, 6) / 7).matrix()); };
  test::check_derivatives(both, std::tuple(turn(1), MatrixXd(2 * skew / 7)), turn(2));
  // A Jordan block has no basis of eigenvectors.
  test::check_derivatives(both,
                          std::tuple(MatrixXd{{2, 0}, {0.75, 2}}, MatrixXd{{std::log(4), 0}, {0.75, std::log(4)}}),
                          MatrixXd{{4, 0}, {3, 4}});

  const Eigen::DiagonalMatrix<double, 3> units(1e-9, 1e9, 1);
  const auto [root, logarithm] = cg::compile(both)(MatrixXd(units * turn(3) * units.inverse()));
  CHECK(near(MatrixXd(units.inverse() * root * units), turn(1.5)));
  CHECK(near(MatrixXd(units.inverse() * logarithm * units), MatrixXd(3 * skew / 7)));

  const MatrixXd projection{{1, 1}, {0, 0}};
  CHECK(near(std::get<0>(cg::compile(both)(projection)), projection));
  CHECK(std::get<1>(cg::compile(both)(projection)).array().isNaN().all());
  for (const MatrixXd& a : {MatrixXd{{0, 1}, {0, 0}}, MatrixXd{{1, 2}, {3, 4}}, MatrixXd{{1, test::nan}, {0, 1}}}) {
    const auto [no_root, no_logarithm] = cg::compile(both)(a);
    CHECK((no_root.array().isNaN().all() && no_logarithm.array().isNaN().all()));
  }
}

TEST_CASE("logm undoes expm, to the third derivative") {
  constexpr auto angle = [](auto t) { return cg::logm(cg::expm(cg::matrix<2, 2>(0, -t, t, 0)))(1, 0); };
  for (const double t : {0.0, 0.5, 3.0}) {
    CHECK(near(cg::value_and_grad(angle)(t), std::array{t, 1.0}));
    CHECK(near(cg::grad(cg::grad(cg::grad(angle)))(t), 0.0, 1e-9));
  }
}

TEST_CASE("expm: a change of units costs no digits, in the value or the gradient") {
  const Eigen::DiagonalMatrix<double, 3> units(1e-9, 1e9, 1);
  constexpr auto corner = cg::value_and_grad([](auto a) { return cg::expm(a)(0, 0); });
  for (const Matrix3d& a : {Matrix3d{{-1, 1, 0}, {2, -3, 1}, {1, 0, -2}}, Matrix3d{{-1, 0, 0}, {2, 0, 1}, {1, 0, 0}}}) {
    const auto [value, gradient] = corner(Matrix3d(units * a * units.inverse()));
    CHECK(near(value, Matrix3d(a.exp())(0, 0)));
    CHECK(near(Matrix3d(units * gradient * units.inverse()), std::get<1>(corner(a))));
  }
}

TEST_CASE("logm: the third derivative at a multiple of the identity") {
  constexpr auto along = [](auto t, auto e) { return cg::logm(2 * cg::eye<2>() + t * e)(0, 1); };
  CHECK(near(cg::grad(cg::grad(cg::grad(along)))(0.0, Matrix2d{{0, 1}, {1, 0}}), 0.25));  // atanh(t / 2)
}

TEST_CASE("expm: a Jordan block, a tiny cotangent, a batch, and what is not finite") {
  test::check_derivatives(cg::expm, Matrix2d(std::exp(0.5) * Matrix2d{{1, 3}, {0, 1}}), Matrix2d{{0.5, 3}, {0, 0.5}});
  for (const double weight : {1e-200, 1e200})
    CHECK(test::near_relative(cg::vjp(cg::expm)(Matrix2d::Constant(weight).eval(), Matrix2d::Identity().eval()),
                              Matrix2d::Constant(weight * std::exp(1))));
  const std::vector<Matrix2d> batch{Matrix2d::Zero(), Matrix2d{{0, -1}, {1, 0}}};
  CHECK(near(cg::expm(batch), std::tuple(Matrix2d::Identity(), Eigen::Rotation2Dd(1).toRotationMatrix())));
  CHECK(cg::expm(Matrix2d{{test::inf, 0}, {0, 0}}).array().isNaN().all());
  CHECK_THROWS_AS(cg::expm(MatrixXd::Zero(2, 3).eval()), cg::ShapeError);
}

TEST_CASE("a matrix function on duals and on the tape") {
  constexpr auto f = [](const auto& a) { return cg::sum(cg::sqrtm(a)); };
  const Matrix2d a = 4 * Matrix2d::Identity();
  Eigen::Matrix2<cg::Dual<double, 1>> dual = a.cast<cg::Dual<double, 1>>();
  dual(0, 1).v[0] = 1;
  CHECK(near(f(dual).v[0], 0.25));
  cg::GradientTape tape;
  const auto watched = tape.watch(a);
  CHECK(near(tape.gradient(f(watched), watched), Matrix2d::Constant(0.25)));
}

TEMPLATE_TEST_CASE("expm: its value and two derivatives are blocks of a larger exponential, at every degree", "", float,
                   double) {
  using Matrix = Eigen::MatrixX<TestType>;
  static constexpr auto along = [](auto a, auto e) { return cg::jvp([](auto x) { return cg::expm(x); })(e, a); };
  static constexpr auto twice = [](auto a, auto e, auto f) { return cg::jvp<0>(along)(f, a, e); };
  constexpr int n = 5;
  const double tolerance = 100 * std::numeric_limits<TestType>::epsilon();
  for (const double size : {0.0, 1e-4, 3e-3, 0.02, 0.1, 0.3, 0.7, 1.5, 4.0}) {
    CAPTURE(size);
    const Matrix a = static_cast<TestType>(size) * Matrix::Random(n, n), e = Matrix::Random(n, n),
                 f = Matrix::Random(n, n);
    const Matrix zero = Matrix::Zero(n, n);
    Matrix whole(4 * n, 4 * n);
    whole << a, e, f, zero, zero, a, zero, f, zero, zero, a, e, zero, zero, zero, a;
    const Eigen::MatrixX<long double> exact = whole.template cast<long double>().exp();
    const auto is_block = [&](const Matrix& found, int block) {
      const auto expected = exact.block(0, block * n, n, n);
      return (found.template cast<long double>() - expected).norm() <= tolerance * expected.norm();
    };
    CHECK(is_block(cg::expm(a), 0));
    CHECK(is_block(cg::compile(along)(a, e), 1));
    CHECK(is_block(cg::compile(twice)(a, e, f), 3));
  }
}
