#include "support/check.hpp"

using Eigen::ArrayXd, Eigen::MatrixXd;
using test::near;

template <class T, int N> void check_records() {
  const auto rolled = [](auto x) { return cg::vector(cg::tail<N - 1>(x) * x[0], x[0]); };
  for (const int count : {0, 1, 16, 37}) {
    using Records = Eigen::Matrix<T, N, Eigen::Dynamic>;
    const Records x = Records::Random(N, count);
    Records right(N, count);
    for (int k = 0; k < count; ++k) right.col(k) << x.col(k).tail(N - 1) * x(0, k), x(0, k);
    CHECK(cg::vmap<1>(rolled)(x) == right);
  }
}

TEST_CASE("loops: records of any length are read and written field by field") {
  check_records<double, 2>(), check_records<double, 5>(), check_records<double, 6>(), check_records<double, 8>();
  check_records<float, 4>(), check_records<float, 11>(), check_records<float, 18>();
}

TEST_CASE("loops: a result is written over an operand only once nothing else reads it") {
  const ArrayXd x = ArrayXd::Random(101), e = x.exp();
  cg::Workspace workspace;
  ArrayXd out;
  cg::compile([](auto a) { return a.exp() / a.exp().sum(); }).into(workspace, out, x);
  CHECK(near(out, ArrayXd(e / e.sum())));
  CHECK(workspace.bytes() == 0);

  const auto twice = [](auto a) {
    const auto total = a.exp().sum();
    return std::tuple{a * total, a.exp() * total, a.exp() + total};
  };
  CHECK(near(cg::compile(twice)(x), std::tuple(ArrayXd(x * e.sum()), ArrayXd(e * e.sum()), ArrayXd(e + e.sum()))));

  const MatrixXd m = MatrixXd::Random(9, 9), square = m * m;
  CHECK(
      near(cg::compile([](auto a) { return a * a + (a * a).transpose(); })(m), MatrixXd(square + square.transpose())));
}

TEST_CASE("loops: windows with gaps between and around them leave zeros there") {
  const auto f = [](auto x, auto n, auto a, auto b) { return cg::sum(x.segment(a, n) * x.segment(b, n).square()); };
  const ArrayXd x = ArrayXd::Random(400);
  for (const auto [n, a, b] :
       {std::array{0, 5, 9}, {3, 9, 2}, {130, 7, 250}, {130, 250, 7}, {200, 70, 67}, {400, 0, 0}}) {
    CAPTURE(n, a, b);
    ArrayXd right = ArrayXd::Zero(400), gradient = ArrayXd::Constant(400, test::nan);
    right.segment(a, n) += x.segment(b, n).square(), right.segment(b, n) += 2 * x.segment(a, n) * x.segment(b, n);
    cg::grad(f).into(gradient, x, n, a, b);
    CHECK(near(gradient, right));
  }
}
