// Parts and entries of a whole Var that have a name, or that a helper writes to.
#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

using Eigen::Vector4d;
using test::near;

namespace {

const Vector4d start(1, 2, 3, 4);

void scale(auto&& part, double by) { part *= by; }

/// The function must have Eigen's value, and this gradient.
void check_agrees(const auto& f, const Vector4d& slopes) {
  cg::GradientTape tape;
  const auto x = tape.watch(start);
  const auto y = f(x);
  CHECK(near(y.value(), f(start)));
  CHECK(near(tape.gradient(y, x), slopes));
}

void check_raises(const auto& f) { CHECK_THROWS_AS(cg::gradients_function(f)(start), cg::TapeError); }

}  // namespace

TEST_CASE("Var aliases: a program that can tell a view from a copy raises an error") {
  check_raises([](auto x) {
    auto part = x.head(2);
    part /= 2;
    return x.sum();
  });
  check_raises([](auto x) {
    scale(x.tail(3).head(1), 3);
    return x.sum();
  });
  check_raises([](auto x) {
    const auto part = x.head(2);
    x[1] = 0.0;
    return part.sum();
  });
  check_raises([](auto x) {
    const auto& entry = x[0];
    x *= 2;
    return entry * 2;
  });
}

TEST_CASE("Var aliases: a program that cannot is untouched") {
  check_agrees(
      [](auto x) {
        auto position = x.head(2), velocity = x.tail(2);
        position += 2 * velocity;
        velocity *= 3;
        return position.sum() + velocity.sum();
      },
      {1, 1, 5, 5});
  check_agrees(
      [](auto x) {
        const auto position = x.head(2);
        auto copy = x.tail(2).eval();
        x.tail(2) *= 2;
        copy *= 3;
        return position.sum() + x.sum() + copy.sum();
      },
      {2, 2, 5, 5});
}

TEST_CASE("Var aliases: an entry is a reference, and its copy is not") {
  check_agrees(
      [](auto x) {
        scale(x[0], 3);
        auto copy = x(1);
        copy *= 10;
        auto &third = x[2], &last = x[3];
        third += last;
        last += third;
        std::swap(x[0], x[1]);
        return x.sum() + copy + x[0];
      },
      {3, 12, 2, 3});
}
