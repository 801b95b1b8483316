// The operations of a statement are merged into one entry of the tape, and nothing else can tell.
#include <constgrad/constgrad.hpp>
#include <random>

#include "support/check.hpp"

namespace {

using Real = cg::Var<double>;

/// The slots and the edges that the innermost tape holds for operations.
std::pair<int, int> held() {
  std::pair<int, int> counts;
  cg::detail::Recording::find([](const auto& /*open*/) { return true; })
      ->walk_forward(
          0, [&](int /*state*/, const auto& /*edge*/) { ++counts.second; },
          [&](std::size_t /*slot*/, int /*state*/) { ++counts.first; }, [](std::size_t /*node*/) {});
  return counts;
}

/// It returns a value that it has also stored.
template <class T> T product_kept_in(T& kept, const T& a, const T& b) {
  T product = a * b;
  kept = product;
  return product;
}

template <class T> T horner(const T& x, int degree) { return degree == 0 ? x : horner(x, degree - 1) * x + 0.5; }

/// Statements of every shape, on random registers.
template <class T> T random_code(std::vector<T> r, unsigned seed) {
  std::mt19937 engine(seed);
  for (int step = 0; step < 300; ++step) {
    T& a = r[engine() % r.size()];
    const T &b = r[engine() % r.size()], &c = r[engine() % r.size()];
    T other = 0.25;
    switch (engine() % 8) {
      case 0: a = sin(a * b - c * a) + other * other; break;
      case 1: a += (b - c) / (2 + c * c) * cos(-a); break;
      case 2:
        a = product_kept_in(other, b, c) * 0.1 - sin(a);
        a = tanh(a - other);
        break;
      case 3:
        other = b * c;
        a = tanh(std::move(other) * 2 + b * other);  // NOLINT(bugprone-use-after-move): a number allows it
        break;
      case 4: a = (b > c ? b * 0.5 : c) + fmax(a * 0.5, b - 1) * 0.5; break;
      case 5: a = horner(T(tanh(b) / 2), 20) - horner(T(sin(c)), 2); break;
      case 6: a *= exp(-(b * b)); break;
      default: a = atan2(a + b, 3 + abs(c * 2)) + 0 * b;
    }
  }
  return r[0] + r[1] * r[2] - r[3] * r[4];
}

TEST_CASE("tape: a statement is one entry, with an edge for each named operand") {
  cg::GradientTape tape;
  const Real a = tape.watch(2.0), b = tape.watch(3.0), c = tape.watch(4.0);
  Real y = (a * b - c / a) * sqrt(4 * c);
  CHECK((held() == std::pair(1, 5) && tape.size() == 6));
  y -= 2 * -(a + c);
  CHECK(held() == std::pair(2, 8));
  CHECK(tape.gradient(y, a, b, c) == std::tuple(18.0, 8.0, 2.0));
}

TEST_CASE("tape: an entry of an Eigen expression is one entry") {
  cg::GradientTape tape;
  const Eigen::Array3<Real> x = tape.watch(Eigen::Array3d(1, 2, 4)).entries();
  const Eigen::Array3<Real> y = (x * x - 2.0 * x) / x;
  CHECK(held() == std::pair(3, 12));
  CHECK((tape.gradient(y, x) == 1).all());
}

TEST_CASE("tape: a named result keeps its own cotangent") {
  cg::GradientTape tape;
  const Real x = tape.watch(3.0), square = x * x, y = square * 5 + x;
  Real kept;
  const Real z = product_kept_in(kept, y, x) * 2;
  CHECK(tape.gradient(z, square, y, kept) == std::tuple(30.0, 6.0, 2.0));
}

TEST_CASE("tape: merged partials neither overflow nor underflow") {
  const auto slope = [](const auto& f, double x, double seed) {
    return std::get<0>(cg::gradients_function(f).vjp(seed, x));
  };
  CHECK_THAT(slope([](auto x) { return 1e-200 * (1e-200 * x); }, 1e300, 1e300), WithinRel(1e-100, 1e-14));
  CHECK_THAT(slope([](auto x) { return 1e200 * (1e200 * x); }, 1e-300, 1e-300), WithinRel(1e100, 1e-14));
  const auto shrunk = [](const auto& self, const Real& x, int times) -> Real {
    return times == 0 ? x : self(self, x, times - 1) * 1e-18;
  };
  CHECK_THAT(slope([&](auto x) { return shrunk(shrunk, x, 20); }, 1e300, 1e300), WithinRel(1e-60, 1e-13));
}

TEST_CASE("tape: a mask inside a statement still stops an infinite slope") {
  const auto slope = [](const auto& f) { return std::get<0>(cg::gradients_function(f)(0.0)); };
  CHECK(slope([](auto x) { return 2 * fmax(sqrt(x), x + 1); }) == 2);
  CHECK(std::isnan(slope([](auto x) { return 0 * sqrt(x) + x; })));
}

TEST_CASE("tape: random statements have the gradient that duals give") {
  const unsigned seed = GENERATE(range(0U, 20U));
  using Dual = cg::Dual<double, 5>;
  cg::GradientTape tape;
  std::vector<Real> inputs;
  std::vector<Dual> duals;
  for (int k = 0; k < 5; ++k) {
    inputs.push_back(tape.watch(0.3 * k - 0.55));
    duals.emplace_back(0.3 * k - 0.55, k);
  }
  const Eigen::Vector<double, 5> wanted = random_code(duals, seed).v;
  const std::vector<double> got = tape.gradient(random_code(inputs, seed), inputs, cg::unconnected_zero);
  CHECK((Eigen::VectorXd::Map(got.data(), 5) - wanted).norm() <= 1e-9 * wanted.norm());
}

}  // namespace
