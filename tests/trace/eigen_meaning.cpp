#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using test::near;

namespace {
/// The same generic code runs on Eigen's own objects and on handles.
template <class F, class... X> void check_like_eigen(const F& f, const X&... x) {
  test::check_derivatives(f, double(f(x...)), x...);
}
}  // namespace

TEST_CASE("Eigen: products, transposes and blocks mean the same, at run-time and at fixed sizes") {
  const auto f = [](auto m, auto v) {
    const auto outer = (v * v.transpose()).eval();
    return (v.transpose() * m * outer * m.row(1).transpose())(0, 0) + m.block(1, 0, 2, 2).norm() * m(2, 1) +
           m.col(2).tail(2).dot(v.head(2)) / v[1];
  };
  check_like_eigen(f, MatrixXd::Random(5, 5).eval(), (VectorXd::Random(5).array() + 2).matrix().eval());
  check_like_eigen(f, Eigen::Matrix3d::Random().eval(), Eigen::Vector3d(1, 2, 3));
}

TEST_CASE("Eigen: colwise and rowwise mean the same") {
  const auto f = [](auto m, auto column, auto row) {
    const auto shifted = ((m.colwise() + column).rowwise() - row).eval();
    return shifted.colwise().norm().sum() + shifted.rowwise().mean().squaredNorm() +
           (shifted.array() * m.array()).sin().mean();
  };
  check_like_eigen(f, MatrixXd::Random(9, 6).eval(), VectorXd::Random(9).eval(), Eigen::RowVectorXd::Random(6).eval());
}

TEST_CASE("handles: scalars behave as numbers in code that is templated on them") {
  const auto f = []<class T>(T x, T y) {
    using std::abs, std::max, std::pow, std::sqrt;
    T sum(0), unset;
    for (int i = 1; i <= 3; ++i) sum += pow(x, i) / (i % 2 == 0 ? -T(i) : T(i) * 2);
    unset = sqrt(T(2)) * (T(1) + T(2));
    return max(sum, y) * unset + abs(y) + max(x, T(0.1));
  };
  check_like_eigen(f, 0.7, -0.3);
}

TEST_CASE("handles: they are assigned between fixed and run-time extents, with a check") {
  const auto f = cg::compile([](auto fixed, auto loose) {
    fixed += loose, loose = 2 * fixed;
    return cg::vector(loose, fixed.x(), cg::vector(0, 1));
  });
  CHECK(near(f(Eigen::Vector2d(1, 2), VectorXd::Ones(2).eval()), std::array{4.0, 6.0, 2.0, 0.0, 1.0}));
  CHECK(test::contains(test::thrown<cg::ShapeError>([&] { f(Eigen::Vector2d(1, 2), VectorXd(3)); }), "2 is not 3"));
}

TEST_CASE("handles: matrix is built row by row, and unpack takes a vector apart") {
  const auto f = [](auto v) {
    const auto [a, b] = cg::unpack(v);
    return cg::matrix<2, 3>(a, b, 1, a * b, 0, -a);
  };
  test::check_derivatives(f, Eigen::Matrix<double, 2, 3>{{2, 3, 1}, {6, 0, -2}}, Eigen::Vector2d(2, 3));
}

namespace {
template <class T> constexpr T direction(T a, T b) { return b - a; }
}  // namespace

TEST_CASE("handles: the library's internal names do not compete with the user's") {
  STATIC_REQUIRE(cg::grad([](auto x) { return direction(x, x * x); })(3.0) == 5);
}
