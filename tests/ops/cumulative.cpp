#include "support/check.hpp"

using Eigen::ArrayXXd, Eigen::ArrayXd;
using test::near, test::randomised;

TEST_CASE("prod, cumprod and cumsum, with no, one and two zeros in a line") {
  const ArrayXXd m{{2, -1, 3}, {0.5, 0, 4}, {0, 1.5, 0}};
  test::check_derivatives(
      [](auto a) { return std::tuple{cg::prod<1>(a), cg::prod(a), cg::cumprod<1>(a), cg::cumsum<0>(a * a)}; },
      std::tuple(ArrayXd(m.rowwise().prod()), 0.0, ArrayXXd{{2, -2, -6}, {0.5, 0, 0}, {0, 0, 0}},
                 ArrayXXd{{4, 1, 9}, {4.25, 1, 25}, {4.25, 3.25, 25}}),
      m);
}

TEST_CASE("prod and cumprod of complex numbers") {
  const Eigen::Array3cd z = randomised(Eigen::Array3cd());
  test::check_derivatives([](auto a) { return std::tuple{cg::prod(a), cg::cumprod(a)}; },
                          std::tuple(z.prod(), Eigen::Array3cd(z[0], z[0] * z[1], z.prod())), z);
}

TEST_CASE("prod: the third derivative at three zeros is the product of the rest") {
  static constexpr auto first = [](auto x) { return cg::grad(cg::compile([](auto y) { return y.prod(); }))(x)[0]; };
  static constexpr auto second = [](auto x) { return cg::grad(first)(x)[2]; };
  CHECK(near(cg::grad(second)(Eigen::Array4d(0, 5, 0, 0)), std::array{0, 0, 0, 5}));
}

TEST_CASE("prod: an infinite entry spares its own derivative, a masked line does no harm, and no entries give 1") {
  static constexpr auto f = [](auto x) { return cg::prod(x); };
  CHECK(near(cg::grad(f)(std::vector{2.0, test::inf, 3.0}), std::array{test::inf, 6.0, test::inf}));
  CHECK(near(cg::value_and_grad(f)(std::vector<double>{}), 1));

  static constexpr auto masked = [](auto x) { return cg::sum(cg::where(x.col(0) > 0, cg::prod<1>(x), 0)); };
  const ArrayXXd m{{1, 2, 3}, {-1, test::nan, test::inf}};
  CHECK(near(cg::hvp(masked)(ArrayXXd::Ones(2, 3), m), std::array{5, 4, 3, 0, 0, 0}));
}

TEST_CASE("cumsum with no axis runs in row-major order, and counts bools") {
  CHECK(near(cg::cumsum(ArrayXXd{{1, 0}, {3, 4}} > 0), std::array{1, 1, 2, 3}));
}
