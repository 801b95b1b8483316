// Balancing (Parlett and Reinsch, 1969): the change of units D^-1 a D that makes each row about as long as its column.
// A matrix function commutes with it, and then loses no digits to the units. D holds powers of two, so nothing rounds.
#pragma once
#include <constgrad/ops/linalg/kernels/panel.hpp>

namespace constgrad::detail::linalg {

/// Balances the finite matrix `a` in place, and sets `units` to the diagonal of D. As in LAPACK, a row and a column
/// include their diagonal entry, so that a triangular matrix settles too. That entry counts as `least` or more.
template <class T> void balance(Panel<T> a, Panel<RealOf<T>> units, RealOf<T> least) {
  using R = RealOf<T>;
  const auto size = [](T x) { return std::abs(std::real(x)) + std::abs(std::imag(x)); };
  const R widest = std::sqrt(std::numeric_limits<R>::max()) / 2;  // so that a ratio of two units is in range
  units.fill(1);
  for (bool changed = true; changed;) {
    changed = false;
    for (Index k = 0; k < a.rows(); ++k) {
      const R own = std::max(size(a(k, k)), least);
      R row = own, column = own;
      for (Index i = 0; i < a.rows(); ++i) {
        if (i == k) continue;
        row += size(a(k, i));
        column += size(a(i, k));
      }
      if (row < 4 * column && column < 4 * row) continue;
      if (!std::isnormal(row) || !std::isnormal(column)) continue;
      const R wanted = std::ldexp(units(k), (std::ilogb(row) - std::ilogb(column)) / 2);
      const R factor = std::ldexp(R(1), std::ilogb(std::clamp(wanted, 1 / widest, widest))) / units(k);
      if (factor == 1) continue;
      for (Index i = 0; i < a.rows(); ++i) {
        if (i == k) continue;
        a(k, i) /= factor;
        a(i, k) *= factor;
      }
      units(k) *= factor;
      changed = true;
    }
  }
}

}  // namespace constgrad::detail::linalg
