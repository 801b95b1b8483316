// How a specialisation of one of Eigen's solvers reaches the solver that it replaces.
#pragma once
#include <constgrad/eigen/active.hpp>

namespace constgrad::detail::active {

/// M under another name. A solver of a Stock<M> is Eigen's own, whatever the scalar.
template <class M> struct Stock : M {
  using M::M;
  using M::operator=;
  Stock() = default;
  Stock(const M& x) : M(x) {}

  // Eigen's solvers spell out types such as Diagonal<const Stock>. With M's own members, those would refer to a copy.
  using Nested = const Stock&;
  Stock& const_cast_derived() const { return const_cast<Stock&>(*this); }
  template <bool Conjugate> decltype(auto) conjugateIf() const {
    if constexpr (Conjugate && is_complex<typename M::Scalar>) {
      return M::conjugate();
    } else {
      return *this;
    }
  }
  using M::diagonal;
  Eigen::Diagonal<const Stock> diagonal() const { return Eigen::Diagonal<const Stock>(*this); }
};

template <class M> inline constexpr bool is_stock = false;
template <class M> inline constexpr bool is_stock<Stock<M>> = true;

/// A matrix whose solvers are replaced.
template <class M>
concept Mended = OfEntries<M> && !is_stock<M>;

/// An ordering under another name. A solver with it is Eigen's own, whatever the scalar.
template <class Ordering> struct StockOrdering : Ordering {};
template <class Ordering> inline constexpr bool is_stock_ordering = false;
template <class Ordering> inline constexpr bool is_stock_ordering<StockOrdering<Ordering>> = true;

}  // namespace constgrad::detail::active

namespace Eigen::internal {

template <class M> struct traits<constgrad::detail::active::Stock<M>> : traits<M> {};

template <class M> struct evaluator<constgrad::detail::active::Stock<M>> : evaluator<M> {
  evaluator() = default;
  explicit evaluator(const M& x) : evaluator<M>(x) {}
};

}  // namespace Eigen::internal
