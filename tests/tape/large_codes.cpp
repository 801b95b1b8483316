// What a large code needs of a tape: kept memory, checkpoints, outside routines, and the idioms of a plain number.
#include <constgrad/constgrad.hpp>
#include <sstream>

#include "support/check.hpp"

namespace {

using Eigen::Vector2d, Eigen::VectorXd;
using Real = cg::Var<double>;
using Numbers = std::vector<double>;
using test::contains, test::near;

std::string misuse(const auto& action) { return test::thrown<cg::TapeError>(action); }
double slope(const auto& f, double x) { return std::get<0>(cg::gradients_function(f)(x)); }

template <class T> std::vector<T> relaxed(std::vector<T> u, const T& rate, int steps) {
  for (int step = 0; step < steps; ++step)
    for (std::size_t k = 1; k < u.size(); ++k) u[k] += rate * (u[k - 1] - u[k] * u[k]);
  return u;
}

TEST_CASE("tape: a constant operand leaves no cotangent behind") {
  const cg::Variable<double> unread(1.0);
  cg::GradientTape tape;
  const Real x = tape.watch(3.0), constant = 2.0;
  const Real y = constant * x + constant * constant - constant;
  CHECK(tape.size() == 3);
  CHECK(tape.gradient(y, x, unread, cg::unconnected_zero) == std::tuple(2.0, 0.0));
}

TEST_CASE("tape: a Workspace keeps the tape of untraced code") {
  const auto gradient =
      cg::grad(cg::untraced([]<class T>(const std::vector<T>& u) { return relaxed(u, T(0.01), 1000).back(); }));
  const Numbers start(20, 0.5);
  cg::Workspace workspace;
  Numbers first, second;
  gradient.into(workspace, first, start);
  const std::size_t held = workspace.bytes();
  gradient.into(workspace, second, start);
  CHECK((held > 500'000 && workspace.bytes() == held && first == second));
}

TEST_CASE("checkpoint: it has the gradient of the plain call, in less memory") {
  const auto plain = [](const auto& u, const auto& rate, int steps) { return relaxed(u, rate, steps); };
  const auto twice = cg::checkpoint([&](const auto& u, const auto& rate, int steps) {
    return cg::checkpoint(plain)(cg::checkpoint(plain)(u, rate, steps / 2), rate, steps / 2);
  });
  const auto run = [](const auto& round) {
    cg::GradientTape tape{cg::persistent};
    const Real rate = tape.watch(0.002), first = tape.watch(0.3);
    std::vector<Real> u(20, 0.5);
    u[0] = first;
    for (int k = 0; k < 30; ++k) u = round(u, rate, 100);
    const auto [by_rate, by_first] = tape.gradient(u[3], rate, first);
    CHECK(tape.gradient(u[3], first) == by_first);
    return std::pair(Vector2d(by_rate, by_first), tape.bytes());
  };
  const auto [wanted, whole] = run(plain);
  const auto [once, less] = run(cg::checkpoint(plain));
  const auto [nested, least] = run(twice);
  CHECK((near(once, wanted) && near(nested, wanted) && 10 * less < whole && least < less));
}

TEST_CASE("checkpoint: whole Vars, Variables and structures pass through it, with their masks") {
  const auto roots =
      cg::checkpoint([](const auto& v, const auto& w) { return std::tuple(cg::sqrt(v) * w, cg::sqrt(w - 2), 7); });
  const cg::Variable<double> weight(2.0);
  cg::GradientTape tape;
  const auto v = tape.watch(VectorXd{{4, 0}});
  const auto [scaled, steep, count] = roots(cg::sqrt(v * v.value()[0]), weight);
  const auto [by_v, by_weight] = tape.gradient(scaled[0], v, weight);
  CHECK((count == 7 && steep == 0 && near(by_v, VectorXd{{0.25, 0}}) && by_weight == 2));
}

TEST_CASE("checkpoint: on anything but the Vars of one tape it is its function") {
  constexpr auto cube = cg::checkpoint([](auto x) { return x * x * x; });
  CHECK((cube(2.0) == 8 && cube(Real(2)).value() == 8 && cg::grad(cube)(2.0) == 12));
  CHECK(cube(cg::Dual<double, 1>(2, 0)).v[0] == 12);
  CHECK(slope([&](const Real& x) { return std::get<0>(cg::gradients_function(cube)(x)); }, 2) == 12);
}

TEST_CASE("checkpoint: a function that it could not repeat or follow is an error") {
  cg::GradientTape tape;
  double weight = 2;
  const Real x = tape.watch(3.0), y = cg::checkpoint([&](const Real& v) { return weight * v; })(x);
  CHECK(contains(misuse([&] { cg::checkpoint([&](const Real& v) { return v * x; })(x); }), "as an argument"));
  CHECK(contains(misuse([&] { cg::checkpoint([&](const Real& /*v*/) { return x; })(x); }), "as an argument"));
  weight = 5;
  CHECK(contains(misuse([&] { tape.gradient(y, x); }), "another value"));
  weight = 2;
  CHECK(tape.gradient(y, x) == 2);
}

double outside_product(double a, double b, int power) { return a * std::pow(b, power); }

TEST_CASE("custom_gradient: on a tape, routines may hold data and take plain values") {
  const Eigen::MatrixXd a{{2, 1}, {0, 4}};
  const auto image =
      cg::custom_gradient([&](const VectorXd& b) -> VectorXd { return a * b; },
                          [&](const VectorXd& g, const auto&, const auto&) { return a.transpose() * g; });
  const VectorXd at{{1, 1}};
  CHECK(image(at) == VectorXd{{3, 4}});
  CHECK(std::get<0>(cg::gradients_function(image)(at)) == VectorXd{{2, 5}});
  const auto generic = [&]<class T>(const Eigen::VectorX<T>& b) -> T { return image(b).dot(b); };
  CHECK(cg::grad(cg::untraced(generic))(at) == VectorXd{{5, 9}});

  const auto product = cg::custom_gradient(outside_product, [](double g, double z, double /*a*/, double b, int power) {
    return std::tuple(cg::zero, g * z * power / b, cg::zero);
  });
  CHECK(slope([&](const Real& x) { return product(x, x, 3); }, 2) == 24);
  // A zero that the rule computes is no mask.
  CHECK(std::isnan(slope([&](const Real& x) { return product(0.0, 1 + sqrt(x), 3); }, 0)));

  // A list is an argument like any other, and a Tensor comes back as one Var.
  const auto first_twice = cg::custom_gradient(
      [&a](const auto& list) {
        cg::Tensor<double, 1> z;
        z(0) = a(0, 0) * list[0][0];
        return z;
      },
      [](const auto& g, const auto& /*z*/, const auto& list) {
        return std::vector(list.size(), Vector2d(7 * g(0), 0));
      });
  cg::GradientTape tape;
  const std::vector list{tape.watch(Vector2d(1, 2)).entries()};
  CHECK(tape.gradient(first_twice(list), list[0]) == Vector2d(7, 0));

  const auto misfit =
      cg::custom_gradient([](const VectorXd& b) { return b.sum(); },
                          [](double g, double /*z*/, const VectorXd& /*b*/) { return VectorXd::Constant(3, g); });
  CHECK(contains(test::thrown<cg::ShapeError>([&] { cg::gradients_function(misfit)(at); }), "custom_gradient"));
}

enum { two = 2 };

template <class T> T idioms(const T& x) {
  T y = x * x / 2, read = x;
  if constexpr (std::floating_point<T>) {
    y = y * y + 0.25;
  } else {
    // C++20 deprecates these on a double, and -Wconversion warns of them.
    y = pow(y, two) * 1.0L / two;
    y *= two;
    y += 0.25L;
  }
  const T before = y++;
  --y;
  ++y;
  y--;
  std::istringstream("3") >> read;

  const std::complex<double> i(0, 1);
  const std::complex<T> turned = x * i, z(y * read, before);
  const std::complex<T> mixed = (2.0 * z + 1.0) / (i - turned * 3.0) - z * i / 4.0 + (1.0 - i / z);
  return x > 2 && turned != 0.0 && turned != i ? mixed.real() + 2 * mixed.imag() : y;
}

TEST_CASE("Vars and duals take the idioms of a plain number") {
  const double at = 2.5, step = 1e-6, wanted = (idioms(at + step) - idioms(at - step)) / (2 * step);
  CHECK(near(idioms(Real(at)).value(), idioms(at)));
  CHECK(near(slope([](const Real& x) { return idioms(x); }, at), wanted, 1e-8));
  CHECK(near(idioms(cg::Dual<double, 1>(at, 0)).v[0], wanted, 1e-8));
  CHECK((cg::Var<long double>(1) * 0.1L).value() == 0.1L);

  Real kept = 4;
  CHECK((!(std::istringstream("four") >> kept) && kept == 4));
}

}  // namespace
