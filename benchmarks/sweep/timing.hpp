// Times one op's value and gradient at each size, through each interface, and prints a line for each.
#pragma once
#include <algorithm>
#include <array>
#include <chrono>
#include <constgrad/constgrad.hpp>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <tuple>
#include <vector>

#include "plain.hpp"

namespace cg = constgrad;

namespace sweep {

using Eigen::Index;

/// Stands for the twin of an op that Eigen does not have.
struct NoTwin {};

/// The shortest of a few rounds, in seconds for each call.
double seconds(auto work) {
  const auto round = [&](int calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) {
      work();
      asm volatile("" : : "r"(&work) : "memory");  // each call reads its inputs and writes its outputs
    }
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  constexpr double shortest_round = 4e-4;
  int calls = 1;
  for (work(); round(calls) < shortest_round;) calls *= 2;
  return std::min({round(calls), round(calls), round(calls), round(calls), round(calls)}) / calls;
}

/// The sum of the entries' magnitudes, which is the same in any order of storage.
template <class X> double checksum(const X& x) {
  if constexpr (plain::Number<X>) {
    return std::abs(x);
  } else {
    double total = 0;
    for (Index k = 0; k < static_cast<Index>(x.size()); ++k) total += checksum(x.data()[k]);
    return total;
  }
}

template <class X> auto evaluated(const X& x) {
  if constexpr (plain::Number<X>) {
    return x;
  } else {
    return typename X::PlainObject(x);
  }
}

template <class Z> void assign(Z& z, const auto& x) {
  if constexpr (requires { z.noalias(); }) {
    z.noalias() = x;
  } else {
    z = x;
  }
}

/// An operand of this rank, with entries from 0.1 to 0.8, where every op is smooth. A matrix is stored by rows, as a
/// result that is a tensor is.
template <class T, int Rank, int Fixed> auto operand(Index extent) {
  if constexpr (Rank == 0) {
    return T(0.45) + T(0.35) * Eigen::Array<T, 1, 1>::Random()[0];
  } else {
    using X = Eigen::Array<T, Fixed, Rank == 1 ? 1 : Fixed, Rank == 1 ? Eigen::ColMajor : Eigen::RowMajor>;
    return X(T(0.45) + T(0.35) * X::Random(extent, Rank == 1 ? 1 : extent));
  }
}

/// An op: how we spell it, how Eigen does, and the ranks of its operands. Both also take a count and some indices.
template <class T, class Ours, class Twin, bool Elementwise, int... Rank> class Timing {
 public:
  static void at_fixed_size() {
    single<3>("fixed", 3);
    batch<3>();
  }

  static void at_every_size(Index small, Index large) {
    at_fixed_size();
    single<Eigen::Dynamic>("small", small);
    single<Eigen::Dynamic>("large", large);
  }

 private:
  static constexpr bool has_twin = !std::is_same_v<Twin, NoTwin>;
  static constexpr int count = 5;

  static constexpr auto pullback(auto f) {
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      return cg::vjp<K...>(f);
    }(std::make_index_sequence<sizeof...(Rank)>{});
  }

  template <int Fixed> static auto indices(Index extent) {
    Eigen::Array<int, Fixed, 1> at(extent);
    for (int& i : at) i = std::rand() % static_cast<int>(extent);
    return at;
  }

  static void report(const char* size, const char* way, double value, double twin, double gradient) {
    std::printf("%s, %s, %s;%g;%g;%g\n", sizeof(T) == sizeof(float) ? "float" : "double", size, way, value, twin,
                gradient);
  }

  static void require_equal(double ours, double twin) {
    if (std::abs(ours - twin) <= std::sqrt(std::numeric_limits<T>::epsilon()) * (1 + twin) * 8) return;
    std::fprintf(stderr, "our result is not Eigen's: the sums of magnitudes are %g and %g\n", ours, twin);
    std::exit(EXIT_FAILURE);
  }

  template <int Fixed> static void single(const char* size, Index extent) {
    const auto at = indices<Fixed>(extent);
    std::apply([&](const auto&... x) { time_calls(size, x..., count, at); },
               std::tuple{operand<T, Rank, Fixed>(extent)...});
  }

  static void time_calls(const char* size, const auto&... x) {
    const auto value = cg::compile(Ours{});
    const auto gradient = pullback(Ours{});
    cg::Workspace workspace;
    auto z = value(x...);
    const auto cotangent = z;
    auto dx = gradient(cotangent, x...);
    double twin_call = 0, twin_into = 0;
    if constexpr (has_twin) {
      auto expected = Twin{}([](const auto& result) { return evaluated(result); }, x...);
      require_equal(checksum(z), checksum(expected));
      twin_call = seconds([&] { expected = Twin{}([](const auto& result) { return evaluated(result); }, x...); });
      twin_into = seconds([&] { Twin{}([&](const auto& result) { assign(expected, result); }, x...); });
    }
    report(size, "call", seconds([&] { z = value(x...); }), twin_call,
           seconds([&] { dx = gradient(cotangent, x...); }));
    report(size, "into", seconds([&] { value.into(workspace, z, x...); }), twin_into,
           seconds([&] { gradient.into(workspace, dx, cotangent, x...); }));
  }

  /// An elementwise op runs on a batch of numbers, and any other on a batch of small fixed operands.
  template <int Fixed> static void batch() {
    static constexpr std::size_t elements = 1000;
    const auto many = [](auto rank) {
      std::vector<decltype(operand<T, decltype(rank)::value, Fixed>(Fixed))> items(elements);
      for (auto& item : items) item = operand<T, decltype(rank)::value, Fixed>(Fixed);
      return items;
    };
    std::apply([&](const auto&... x) { time_batch(indices<Fixed>(Fixed), x...); },
               std::tuple{many(std::integral_constant<int, Elementwise ? 0 : Rank>{})...});
  }

  static void time_batch(const auto& at, const auto& first, const auto&... rest) {
    const auto value = cg::vmap<Rank * 0 ..., cg::shared, cg::shared>(Ours{});
    const auto gradient = pullback(value);
    cg::Workspace workspace;
    auto z = value(first, rest..., count, at);
    const auto cotangent = z;
    auto dx = gradient(cotangent, first, rest..., count, at);
    double twin = 0;
    if constexpr (has_twin) {
      using Item =
          decltype(Twin{}([](const auto& result) { return evaluated(result); }, first[0], rest[0]..., count, at));
      std::vector<Item> expected(first.size());
      twin = seconds([&] {
        for (std::size_t k = 0; k < first.size(); ++k)
          Twin{}([&](const auto& result) { assign(expected[k], result); }, first[k], rest[k]..., count, at);
      });
      require_equal(checksum(z), checksum(expected));
    }
    report("fixed", "vmap", seconds([&] { value.into(workspace, z, first, rest..., count, at); }), twin,
           seconds([&] { gradient.into(workspace, dx, cotangent, first, rest..., count, at); }));
  }
};

}  // namespace sweep
