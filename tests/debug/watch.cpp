// watch_gradient and GradientWatcher.
#include <constgrad/constgrad.hpp>
#include <thread>

#include "support/check.hpp"

namespace {

using Eigen::Matrix2d, Eigen::VectorXd;
using test::contains;

constexpr auto product = [](auto u, auto v) { return cg::square(cg::watch_gradient<"w">(u * v)); };

TEST_CASE("watch: the innermost watcher of this thread gets the latest cotangent of each name") {
  STATIC_REQUIRE(cg::grad(product)(2.0, 3.0) == 36);
  cg::GradientWatcher outer;
  {
    cg::GradientWatcher inner;
    CHECK((cg::grad(product)(1.0, 1.0) == 2 && cg::grad(product)(2.0, 3.0) == 36));
    CHECK((inner.get<double>("w") == 12 && inner.get<float>("w") == 12 && !outer.contains("w")));
    CHECK(contains(test::thrown<cg::ShapeError>([&] { inner.get<VectorXd>("w"); }), "\"w\" is float64,"));
    CHECK(contains(test::thrown<cg::Error>([&] { inner.get<double>("v"); }), "It has \"w\""));
  }
  std::thread([] { (void)cg::grad(product)(2.0, 3.0); }).join();
  CHECK((cg::compile(product)(2.0, 3.0) == 36 && cg::jvp(product)(1.0, 2.0, 3.0) == 36));
  CHECK(!outer.contains("w"));
}

TEST_CASE("watch: no pass removes it, even if its gradient is not used") {
  constexpr auto both = [](auto a, auto b) { return a + 5 * cg::watch_gradient<"b">(b); };
  constexpr auto first = cg::compile([=](auto a, auto b) { return std::get<0>(cg::grad<0, 1>(both)(a, b)); });
  cg::GradientWatcher watcher;
  CHECK((first(1.0, 2.0) == 1 && watcher.get<double>("b") == 5));
}

TEST_CASE("watch: a callback gets every step of a loop, and may stop the gradient") {
  constexpr auto slope =
      cg::grad([](auto x) { return cg::repeat(3, [](auto s) { return 2 * cg::watch_gradient<"state">(s); }, x); });
  std::vector<double> seen;
  cg::GradientWatcher watcher([&](const cg::WatchedGradient& cotangent) {
    if (seen.size() == 3) throw std::logic_error(std::string(cotangent.name()));
    seen.push_back(cotangent.as<double>());
  });
  double out = 0;
  slope.into(out, 1.0);
  CHECK(seen == std::vector<double>{2, 4, 8});
  CHECK((test::thrown<std::logic_error>([&] { slope.into(out, 1.0); }) == "state" && out == 8));
}

TEST_CASE("watch: a stream gets valid JSON, whatever the name and the numbers") {
  constexpr auto weighted = [](auto m, auto w) { return cg::mul(cg::watch_gradient<"a\"\\\n\xff é">(m), w).sum(); };
  std::ostringstream lines;
  cg::GradientWatcher watcher(lines);
  (void)cg::grad(weighted)(Matrix2d::Zero().eval(), Matrix2d{{0.1, test::nan}, {-test::inf, 1e300}});
  CHECK(lines.str() == R"({"name": "a\"\\\u000a\ufffd é", "dtype": "float64", "shape": [2, 2], )"
                       R"("value": [[0.1, "NaN"], ["-Infinity", 1e+300]]})"
                       "\n");
  lines.str("");
  (void)cg::vjp([](auto z) { return cg::watch_gradient<"z">(z); })(std::complex(0.1F, 2.0F), std::complex(0.0F));
  CHECK(contains(lines.str(), R"("dtype": "complex64", "shape": [], "value": [0.1, 2]})"));
}

TEST_CASE("watch: on the tape it fires in the reverse sweep, with the whole cotangent") {
  cg::GradientWatcher watcher;
  cg::GradientTape tape{cg::persistent};
  const auto u = tape.watch(2.0), y = product(u, 3.0);
  CHECK(!watcher.contains("w"));
  CHECK((tape.vjp(10.0, y, u) == 360 && watcher.get<double>("w") == 120));
  CHECK((tape.gradient(y * 0.0, u) == 0 && watcher.get<double>("w") == 0));

  cg::GradientWatcher meddling([&](const cg::WatchedGradient& /*cotangent*/) { tape.reset(); });
  CHECK(contains(test::thrown<cg::TapeError>([&] { tape.gradient(y, u); }), "middle of a gradient"));
  CHECK(tape.gradient(u * 3.0, u) == 3);
}

}  // namespace
