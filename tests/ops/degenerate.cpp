// Ranks, dtypes and strides at which an op takes another path.
#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using test::near, test::randomised;

TEST_CASE("a scalar is a reduction of one entry") {
  static constexpr auto f = [](auto x) {
    return cg::prod(x) + cg::logsumexp(x) + cg::reduce_max(x) + cg::softmax(x) + cg::argmax(x) + cg::reverse(x) +
           cg::sum(cg::cumsum(x)) + cg::sum(cg::tile<2>(x));
  };
  CHECK(near(cg::value_and_grad(f)(3.0), std::array{22, 7}));
}

TEST_CASE("fixed extents of 1, and stretched run-time ones") {
  static constexpr auto f = [](auto x) {
    return x.prod() + x.maxCoeff() + cg::sum(cg::diag(x)) + cg::sum(cg::tril(x.reverse())) + cg::logsumexp<0>(x);
  };
  CHECK(near(cg::value_and_grad(f)(Eigen::Matrix<double, 1, 1>(3)), std::array{15, 5}));

  static constexpr auto stretched = [](auto x, auto n) {
    const auto wide = cg::broadcast_to(x, n, n);
    return cg::prod(cg::diagonal(wide)) + cg::reduce_max(wide) + cg::sum(cg::cumsum<1>(cg::reverse(wide)));
  };
  CHECK(near(cg::value_and_grad(stretched)(std::vector{2.0}, 3), std::array{8 + 2 + 36, 12 + 1 + 18}));
}

TEST_CASE("no entries along an axis that is kept or reduced") {
  static constexpr auto f = [](auto x) {
    return cg::sum(cg::prod<0>(x)) + cg::sum(cg::softmax<0>(x) + cg::cumsum<1>(x) + cg::triu(x)) +
           cg::sum(cg::reduce_min<1>(x)) + cg::sum(cg::diag(cg::diag(x)));
  };
  const auto [value, slope] = cg::value_and_grad(f)(MatrixXd(0, 3));
  CHECK(near(std::tuple(value, slope.rows(), slope.cols()), std::array{3, 0, 3}));
}

TEST_CASE("integers and bools keep their dtype") {
  const auto all = cg::compile([](auto n, auto b) {
    return std::tuple{n.maxCoeff(), n.prod(),    cg::argmin(n),    cg::relu(n - 2), cg::trunc(n), cg::isinf(n),
                      b.maxCoeff(), cg::tril(b), cg::pad<1, 0>(b), b(n - 1),        n.extent(0)};
  })(Eigen::Array2i(2, 1), Eigen::Array<bool, 2, 1>(true, false));
  CHECK(near(all, std::array{2, 2, 1, 0, 0, 2, 1, 0, 0, 1, 1, 0, 0, 1, 0, 0, 1, 2}));
  STATIC_REQUIRE(std::is_same_v<std::tuple_element_t<8, decltype(all)>, const Eigen::Array<bool, 3, 1>>);
}

TEST_CASE("reversed and diagonal views feed products, and may overwrite their source") {
  MatrixXd m = randomised(MatrixXd(5, 5));
  const MatrixXd product = m.reverse() * m.diagonal().reverse(), flipped = m.reverse();
  CHECK(near(cg::compile([](auto a) { return a.reverse() * a.diagonal().reverse(); })(m), product));
  cg::compile([](auto a) { return a.reverse(); }).into(m, m);
  CHECK(m == flipped);
}

TEST_CASE("an index array that is computed from data is checked before any output is written") {
  static constexpr auto f = [](auto x) { return std::tuple{x + 1, cg::gather(x, cg::argmax<1>(x) + 1)}; };
  const Eigen::Matrix2d m{{1, 0}, {0, 1}};
  Eigen::Matrix2d first = m, second = m;
  CHECK_THROWS_AS(cg::compile(f).into(std::tie(first, second), m), cg::IndexError);
  CHECK(near(std::tuple(first, second), std::tuple(m, m)));
}
