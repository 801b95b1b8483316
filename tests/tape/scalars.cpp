// The tape on scalars: what it records, its conventions, its nesting and its errors.
#include <constgrad/constgrad.hpp>
#include <memory>
#include <thread>

#include "support/check.hpp"

namespace {

using Real = cg::Var<double>;
using test::contains, test::inf, test::near;

std::string misuse(const auto& action) { return test::thrown<cg::TapeError>(action); }
double slope(const auto& f, double x) { return std::get<0>(cg::gradients_function(f)(x)); }

struct Opaque : cg::ElementwiseOp {
  static constexpr std::string_view name = "Opaque";
  static double eval(double x) { return 2 * x; }
};

Real fibonacci(const Real& x, int n) { return n < 2 ? x : fibonacci(x, n - 1) + fibonacci(x, n - 2); }

TEST_CASE("tape: every Var and Variable has the limits of its dtype") {
  CHECK(std::numeric_limits<Real>::epsilon().value() == 0x1p-52);
  CHECK(std::numeric_limits<cg::Var<Real>>::infinity().value().value() == inf);
  CHECK(std::numeric_limits<cg::Var<Eigen::VectorXf>>::epsilon().value() == 0x1p-23F);
  CHECK(std::numeric_limits<cg::Variable<double>>::min().value() == 0x1p-1022);
  CHECK(static_cast<float>(std::numeric_limits<cg::Var<Eigen::half>>::max().value()) == 65504);
}

TEST_CASE("tape: a persistent tape gives many gradients, of and in intermediate values") {
  cg::GradientTape tape{cg::persistent};
  const auto x = tape.watch(3.0), w = tape.watch(0.5);
  const auto y = x * x, z = y * y / w;
  CHECK(tape.size() == 3);
  CHECK(tape.gradient(z, x) == 216);
  CHECK(tape.gradient(z, y, w) == std::tuple(36.0, -324.0));
  CHECK(tape.gradient(x, x) == 1);
  CHECK(tape.vjp(2, y, x) == 12);
  CHECK(tape.gradient(std::tuple{y, y, x}, x) == 13);
  CHECK(tape.vjp(std::pair{1.0, 10.0}, std::pair{y, x}, x) == 16);
}

TEST_CASE("tape: only a gradient that succeeds spends a one-shot tape, and reset renews it") {
  cg::GradientTape tape;
  const auto x = tape.watch(2.0), unused = tape.watch(1.0), y = x * x;
  CHECK(contains(misuse([&] { tape.gradient(y, x, unused); }), "unconnected_zero"));
  CHECK(tape.gradient(y, x, unused, cg::unconnected_zero) == std::tuple(4.0, 0.0));
  CHECK(contains(misuse([&] { tape.gradient(y, x); }), "persistent"));
  CHECK(contains(misuse([&] { tape.watch(1.0); }), "persistent"));
  CHECK((y - x).value() == 2);

  const std::size_t held = tape.bytes();
  tape.reset();
  CHECK((tape.size() == 0 && tape.bytes() == held));
  const auto u = tape.watch(5.0);
  CHECK(tape.gradient(u * u, u) == 10);
  CHECK(tape.bytes() == held);
}

TEST_CASE("tape: a gradient of zero is not an unconnected source") {
  cg::GradientTape tape{cg::persistent};
  const auto x = tape.watch(1.5);
  CHECK(tape.gradient(x * 0.0, x) == 0);
  CHECK(tape.gradient(x - x, x) == 0);
  CHECK(tape.gradient(floor(x), x) == 0);
  CHECK(tape.gradient(x * cg::stop_gradient(x), x) == 1.5);
  CHECK(contains(misuse([&] { tape.gradient(cg::stop_gradient(x), x); }), "does not depend"));
  CHECK(contains(misuse([&] { tape.gradient(x, Real(1.0), cg::unconnected_zero); }), "constant"));
}

TEST_CASE("tape: nothing is recorded for constants, comparisons, or in a pause") {
  cg::GradientTape tape{cg::persistent};
  const auto x = tape.watch(2.0);
  const Real constant = Real(3) * Real(4);
  CHECK((x < constant && !(x == constant) && static_cast<int>(x) == 2));
  Real paused;
  {
    const auto pause = tape.pause();
    paused = x * x;
  }
  CHECK(tape.size() == 0);
  CHECK(tape.gradient(paused * x * constant, x) == 48);
  CHECK(tape.size() == 2);
}

TEST_CASE("tape: branches, recursion, closures and mutable callables") {
  CHECK(slope([](Real x) { return fibonacci(x, 10); }, 1.0) == 89);
  CHECK(slope([calls = 2](Real x) mutable { return x * ++calls; }, 1.0) == 3);
  CHECK(slope([](const Real& /*x*/) { return 7.0; }, 1.0) == 0);
  const auto root = [](Real x) {
    Real guess = x;
    while (abs(guess * guess - x) > 1e-14) guess = (guess + x / guess) / 2;
    return guess;
  };
  CHECK(near(slope(root, 2.0), 0.5 / std::sqrt(2.0)));
  CHECK(cg::gradients_function([](Real a, Real b) { return a *= b; }).vjp(2.0, 3.0, 4.0) == std::tuple(8.0, 6.0));
}

TEST_CASE("tape: a plain number takes the Var's precision") {
  const auto [dx] = cg::gradients_function([](auto x) { return 0.5 * x * x; })(3.0F);
  STATIC_REQUIRE(std::is_same_v<decltype(dx), const float>);
  CHECK(dx == 3);
  CHECK(slope([](Real x) { return x * x * 0.5F; }, 0.1) == 0.1);
  const std::complex<double> z(1, 2);
  CHECK(std::get<0>(cg::gradients_function([](auto v) { return real(v * v); })(z)) == 2.0 * std::conj(z));
}

TEST_CASE("tape: masks hold on both sides of a singular point, and other zeros do not") {
  CHECK(slope([](Real x) { return cg::where(x > 0, sqrt(x), 0); }, -1.0) == 0);
  CHECK(slope([](Real x) { return cg::where(x > 0, sqrt(x), 0); }, 0.0) == 0);
  CHECK(slope([](Real x) { return sqrt(max(x, Real(0))); }, -1.0) == 0);
  CHECK(slope([](Real x) { return sqrt(floor(x)); }, 0.5) == 0);
  CHECK(slope([](Real x) { return sqrt(x); }, 0.0) == inf);
  CHECK(std::isnan(slope([](Real x) { return sqrt(x * x); }, 0.0)));
  CHECK(slope([](Real x) { return max(x, Real(1)); }, 1.0) == 0.5);
}

TEST_CASE("tape: a compiled function is one entry, and its data is not differentiated") {
  constexpr auto block = cg::compile([](auto x, auto data, auto n) { return cg::pow(x, n) * cg::Op<Opaque>{}(data); });
  cg::GradientTape tape;
  const auto x = tape.watch(2.0);
  const auto y = block(x, 5.0, 3);
  CHECK((tape.size() == 1 && y.value() == 80));
  CHECK(tape.gradient(y, x) == 120);
}

TEST_CASE("tape: a custom gradient sees the whole cotangent, even if it is zero") {
  constexpr auto odd = cg::custom_gradient([](auto x) { return x; }, [](auto g, auto, auto) { return g * g + 1; });
  CHECK(slope([&](Real x) { return x = odd(x), x + x * 2.0; }, 1.0) == 10);
  CHECK(slope([&](Real x) { return odd(x) * 0.0; }, 1.0) == 1);
  CHECK(slope([&](Real x) { return odd(x), x; }, 1.0) == 1);
}

TEST_CASE("tape: tapes nest to the third order") {
  cg::GradientTape first, second, third;
  const auto x = first.watch(2.0);
  const auto xx = second.watch(x);
  const auto xxx = third.watch(xx);
  const auto d1 = third.gradient(xxx * xxx * xxx * xxx, xxx);
  const auto d2 = second.gradient(d1, xx);
  CHECK((d1.value().value() == 32 && d2.value() == 48));
  CHECK(first.gradient(d2, x) == 48);
}

TEST_CASE("tape: nested derivatives never confuse their perturbations") {
  const auto inner = [](const auto& f, const auto& at) { return std::get<0>(cg::gradients_function(f)(at)); };
  CHECK(slope([&](Real x) { return x * inner([&](auto y) { return x + y; }, Real(1)); }, 1.0) == 1);
  CHECK(slope([&](Real x) { return x * inner([&](auto y) { return x + y; }, x); }, 1.0) == 1);
  CHECK(slope([&](Real x) { return x * inner([&](auto y) { return x * y; }, Real(2)); }, 3.0) == 6);
  const auto mixed = cg::gradients_function([](auto a, auto b) { return a * b; });
  CHECK(slope([&](Real x) { return x * std::get<1>(mixed(x, 2.0)); }, 3.0) == 6);

  // The inner gradient would be a double, which cannot depend on x.
  const auto shallow = [&](Real x) { return x * inner([&](auto y) { return x * y; }, 2.0); };
  CHECK(contains(misuse([&] { slope(shallow, 3.0); }), "another tape"));

  const cg::Variable w(3.0);
  const auto scaled = [&](auto y) { return w * y; };
  CHECK((inner(scaled, 1.0) == 3 && mixed(w, w) == std::tuple(3.0, 3.0)));
  cg::GradientTape tape;
  CHECK(contains(misuse([&] { inner(scaled, 1.0); }), "another tape"));
  CHECK(tape.gradient(w * inner(scaled, Real(1)), w) == 6);
}

TEST_CASE("tape: a Var of another tape, or of one that is gone, is an error") {
  auto other = std::make_unique<cg::GradientTape>();
  cg::GradientTape tape{cg::persistent};
  const auto x = tape.watch(1.0), foreign = other->watch(2.0);
  CHECK(other->size() == 0);
  CHECK(((foreign * foreign).value() == 4 && other->size() == 1));
  CHECK(contains(misuse([&] { (void)(x * foreign); }), "another tape"));
  CHECK(contains(misuse([&] { tape.gradient(x, foreign, cg::unconnected_zero); }), "source is a Var of another"));
  CHECK(contains(misuse([&] { tape.gradient(foreign, x, cg::unconnected_zero); }), "target is a Var of another"));
  CHECK(contains(misuse([&] { tape.watch(x); }), "second tape"));

  const auto pause = other->pause();
  other.reset();
  CHECK(foreign.value() == 2);
  CHECK(contains(misuse([&] { (void)(foreign * foreign); }), "destroyed"));
  tape.reset();
  const auto fresh = tape.watch(1.0);
  CHECK(contains(misuse([&] { (void)(x * fresh); }), "reset"));
  CHECK(contains(misuse([&] { tape.gradient(fresh, x); }), "reset"));
}

TEST_CASE("tape: threads have their own tapes") {
  auto tape = std::make_unique<cg::GradientTape>();
  const auto x = tape->watch(1.0);
  std::string with_var, with_tape;
  double slopes[2] = {};
  const auto work = [&](int k) { slopes[k] = slope([&](Real v) { return fibonacci(v, 20 + k); }, 1.0); };
  std::unique_ptr<cg::GradientTape> orphan;
  std::thread other([&] {
    with_var = misuse([&] { (void)(x * x); }), with_tape = misuse([&] { tape->watch(1.0); });
    work(1);
    orphan = std::make_unique<cg::GradientTape>();
  });
  work(0);
  other.join();
  CHECK((slopes[0] == 10946 && slopes[1] == 17711));
  CHECK((contains(with_var, "another thread") && contains(with_tape, "the thread that made it")));
  CHECK(contains(misuse([&] { orphan->reset(); }), "the thread that made it"));

  std::thread([&] { tape.reset(); }).join();
  CHECK(slope([](Real v) { return v * v; }, 1.0) == 2);
  CHECK(contains(misuse([&] { (void)(x * x); }), "destroyed"));
}

TEST_CASE("tape: an exception in a recording leaves no tape open") {
  const auto failing = [](Real x) { return x * x > 0 ? throw std::logic_error("stop") : x; };
  CHECK(test::thrown<std::logic_error>([&] { slope(failing, 1.0); }) == "stop");
  cg::GradientTape tape;
  const auto x = tape.watch(4.0);
  CHECK(tape.gradient(x * x, x) == 8);
}

TEST_CASE("tape: ten million operations in one chain reverse without recursion") {
  cg::GradientTape tape;
  const auto x = tape.watch(1.0);
  Real y = x;
  for (int step = 0; step < 5'000'000; ++step) y = y * x + 0.0;
  CHECK(tape.size() == 10'000'000);
  CHECK(tape.gradient(y, x) == 5'000'001);
}

}  // namespace
