// The losses over long arrays, which several benchmarks share.
#pragma once
#include <constgrad/constgrad.hpp>

namespace loss {

namespace cg = constgrad;

inline constexpr auto rosenbrock = [](auto x) {
  const auto a = x.head(x.size() - 1), b = x.tail(x.size() - 1);
  return cg::sum(100 * (b - a.square()).square() + (1 - a).square());
};

inline constexpr auto log_sum_exp = [](auto x) { return cg::logsumexp(x); };

inline constexpr auto logistic = [](auto w, auto data, auto labels) {
  return cg::sum(cg::log(1 + cg::exp(-labels * (data * w).array())));
};

}  // namespace loss
