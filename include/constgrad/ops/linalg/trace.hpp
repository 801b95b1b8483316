// The sum of the main diagonal.
#pragma once
#include <constgrad/ops/diag.hpp>
#include <constgrad/ops/linalg/batch.hpp>

namespace constgrad {
namespace detail {

struct DiagonalSum {
  constexpr auto operator()(const auto& a) const { return constgrad::sum<-1>(diagonal(a)); }
};

}  // namespace detail

inline constexpr detail::Function<detail::OnMatrices<detail::DiagonalSum>> trace;

}  // namespace constgrad
