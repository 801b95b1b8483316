// Variables: many of them, and among threads.
#include <algorithm>
#include <constgrad/constgrad.hpp>
#include <future>
#include <numeric>

#include "support/check.hpp"

namespace {

using Real = cg::Var<double>;
using Eigen::Vector2d;

auto in_thread(const auto& work) { return std::async(std::launch::async, work).get(); }

bool is_refused(const auto& action) {
  return test::contains(test::thrown<cg::TapeError>(action), "a Variable that was read in another thread");
}

TEST_CASE("variables: read in any order, each has one slot, and they are listed in the order of first use") {
  constexpr std::size_t count = 2000;
  const std::vector<cg::Variable<double>> all(count);
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(3));  // NOLINT(cert-msc32-c,cert-msc51-cpp): it must repeat

  cg::GradientTape tape;
  Real total = 0.0;
  for (const std::size_t k : order) total += all[k] * static_cast<double>(k);
  for (std::size_t k = count; k-- > 0;) total += all[k];
  const std::vector<double> slopes = tape.gradient(total, tape.watched_variables<double>());
  CHECK(std::ranges::equal(slopes, order,
                           [](double slope, std::size_t k) { return slope == static_cast<double>(k + 1); }));
}

TEST_CASE("variables: a tape refuses what another thread computed from a reading that it missed") {
  const cg::Variable w(2.0);
  const cg::Variable v(Vector2d(1, 2));
  cg::GradientTape tape;
  const Real mine = w * w;
  static constexpr auto long_block = cg::compile([](auto x) {
    for (int k = 0; k < 20; ++k) x = cg::sin(x);
    return x;
  });
  const std::vector<Real> terms = in_thread([&] {
    const auto entries = (v * 3).entries();
    return std::vector<Real>{w.read(), w * w * 10 + 1, long_block(w), v.squaredNorm(), entries[1], cg::sum(entries)};
  });
  CHECK(terms[1].value() == 41);
  for (const Real& term : terms) {
    CHECK(is_refused([&] { (void)(mine + term); }));
    CHECK(is_refused([&] { (void)(v * (term * 2)); }));
    CHECK(is_refused([&] { tape.gradient(term, w, cg::unconnected_zero); }));
  }
  CHECK(tape.gradient(mine * terms[1].value() + mine * cg::stop_gradient(terms[0]), w) == 4 * 43);
}

TEST_CASE("variables: another thread's reading is a constant if the tape would not have recorded it") {
  const cg::Variable w(2.0);
  const auto square = [&] { return Real(w * w); };
  cg::GradientTape earlier;
  const Real before = in_thread(square);
  cg::GradientTape tape;
  CHECK(tape.gradient(before * w, w) == 4);

  const Real paused = [&] {
    const auto pause = earlier.pause();
    return in_thread(square);
  }();
  CHECK(earlier.gradient(paused * w, w) == 4);

  tape.reset();
  const Real stale = in_thread(square);
  tape.reset();
  CHECK(tape.gradient(stale * w, w) == 4);
}

TEST_CASE("variables: threads share one, with tapes of their own or with none") {
  const cg::Variable w(2.0);
  const auto train = [&] {
    double total = 0;
    for (int step = 0; step < 200; ++step) {
      const Real before = w * 3;
      cg::GradientTape tape;
      const Real paused = [&] {
        const auto pause = tape.pause();
        return Real(w * 5);
      }();
      total += tape.gradient((before + paused) * w, w);
    }
    return total;
  };
  const auto infer = [&] {
    Real total = 0.0;
    for (int step = 0; step < 200; ++step) total += w * w;
    return total.value();
  };
  cg::GradientTape tape;
  const Real loss = w * w;
  auto first = std::async(std::launch::async, train), second = std::async(std::launch::async, train);
  CHECK(in_thread(infer) == 800);
  CHECK(first.get() + second.get() == 6400);
  CHECK(tape.gradient(loss, w) == 4);
}

}  // namespace
