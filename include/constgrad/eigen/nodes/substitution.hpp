// A triangular solve as a node. For L X = B, dB = L'^-1 dX and dL = -dB X'.
#pragma once
#include <constgrad/eigen/nodes/call.hpp>

namespace constgrad::detail::active {

template <std::floating_point P>
Pullback<P> substitution_pullback(NodeOperand<P> lower, bool right_side_varies, DynamicMatrix<P> x) {
  return [lower = std::move(lower), right_side_varies, x = std::move(x)](DynamicMatrix<P> db, bool /*is_probe*/) {
    lower.values.transpose().template triangularView<Eigen::Upper>().solveInPlace(db);
    std::vector<DynamicMatrix<P>> pulled;
    if (lower.varies) pulled.emplace_back(-db * x.transpose());
    if (right_side_varies) pulled.push_back(std::move(db));
    return pulled;
  };
}

/// Solves in place, and returns whether it did. Every side and mode is a lower triangle on the left, by a transpose and
/// a reversal of the order.
template <int Side, int Mode, class Triangle, OfNodeScalars X>
[[gnu::noinline]] bool substitute_as_node(const Triangle& triangle, X& x) {
  using S = typename X::Scalar;
  constexpr bool left = Side == Eigen::OnTheLeft, forward = ((Mode & Eigen::Lower) != 0) == left;
  const Index n = triangle.rows(), count = x.size() / std::max<Index>(n, 1);
  if (!NodeCall<S>::pays(multiplications(n, n, count) / 2)) return false;

  const auto at = [n](Index i) { return forward ? i : n - 1 - i; };
  const EntriesOf<S, Mode, Triangle> a(triangle);
  const auto unknown = [&](Index i, Index j) -> S& { return left ? x.coeffRef(at(i), j) : x.coeffRef(j, at(i)); };
  NodeCall<S> call;
  auto lower = call.read(n, n, [&](Index i, Index j) { return left ? a(at(i), at(j)) : a(at(j), at(i)); });
  auto solution = call.read(n, count, unknown);
  lower.values.template triangularView<Eigen::Lower>().solveInPlace(solution.values);
  if (!active::is_finite(lower.values) || !active::is_finite(solution.values) ||
      (lower.values.diagonal().array() == 0).any())
    return false;

  const auto output =
      call.record(n, count, active::substitution_pullback(std::move(lower), solution.varies, solution.values));
  for (Index j = 0; j < count; ++j)
    for (Index i = 0; i < n; ++i) unknown(i, j) = output(i, j, solution.values(i, j));
  return true;
}

}  // namespace constgrad::detail::active
