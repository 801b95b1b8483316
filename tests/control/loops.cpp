#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using test::near;

TEST_CASE("repeat: an array state has both modes and second derivatives, with and without checkpoints") {
  static constexpr auto step = [](auto state, auto m) { return cg::sin(m * state); };
  const MatrixXd m = MatrixXd::Random(5, 5) / 2;
  const VectorXd start = VectorXd::Random(5);
  VectorXd last = start;
  for (int i = 0; i < 7; ++i) last = (m * last).array().sin();
  test::check_derivatives([](auto s, auto a) { return cg::repeat(7, step, s, a); }, last, start, m);

  const auto both = [](auto s, auto a, auto n) {
    return std::tuple{cg::grad<0, 1>([](auto x, auto y, auto k) { return cg::repeat(k, step, x, y).sum(); })(s, a, n),
                      cg::grad<0, 1>([](auto x, auto y, auto k) {
                        return cg::repeat<cg::Memory::checkpoints>(k, step, x, y).sum();
                      })(s, a, n)};
  };
  for (const int n : {0, 1, 4, 7}) {
    const auto [plain, checkpointed] = cg::compile(both)(start, m, n);
    CHECK(near(checkpointed, plain));
  }
  CHECK(test::thrown<cg::ShapeError>([&] { cg::compile(both)(start, m, -2); }) ==
        "constgrad: repeat: the extent -2 is negative");
}

TEST_CASE("repeat: a plain number starts a state of any dtype, and halves add up in float") {
  const auto f = [](auto x) { return cg::repeat(4096, [](auto total, auto term) { return total + term; }, 0, x); };
  CHECK(near(cg::value_and_grad(f)(Eigen::half(1)), std::tuple(4096.0, 4096.0), 0));
}

TEST_CASE("repeat: a std::array of scalars stays one, as a state") {
  const auto f = [](auto x) {
    return cg::repeat(3, [](auto s) { return std::array{s[1] * s[0], s[0]}; }, cg::unpack(x))[0];
  };
  CHECK(cg::grad(f)(Eigen::Vector2d(2, 3)) == Eigen::Vector2d(108, 48));
}
