// A matrix algorithm as one node of a tape. It runs on plain numbers, and the tape keeps a pullback in place of its
// steps. An algorithm declines if it is small, if a number is not finite, or if it is at a zero that needs care. It
// then runs on the scalars.
// Their entry points are never inlined, since cg::untraced would take in all of Eigen's plain algorithm with them.
#pragma once
#include <constgrad/eigen/active.hpp>
#include <vector>

namespace constgrad::detail::active {

template <std::floating_point P> struct NodeOperand {
  DynamicMatrix<P> values;
  bool varies;
};

/// From the cotangent of the result to that of each operand that varies, in order. In a *probe* the seeds are 0 or NaN,
/// and only the entries that no NaN reaches may be 0.
template <std::floating_point P>
using Pullback = std::function<std::vector<DynamicMatrix<P>>(DynamicMatrix<P> seeds, bool is_probe)>;

/// A list of one, without a copy.
template <std::floating_point P> std::vector<DynamicMatrix<P>> only(DynamicMatrix<P> cotangent) {
  std::vector<DynamicMatrix<P>> pulled;
  pulled.push_back(std::move(cotangent));
  return pulled;
}

/// A specialisation for S has a `type`, of which an object serves one call:
///
///   pays(multiplications)            whether to make a node
///   read(rows, cols, entry)          the next NodeOperand, whose entries are `entry(i, j)`
///   record(rows, cols, pullback)     returns `output`. The result's entries are `output(i, j, value)`
template <class S> struct CallFor {};

template <class S>
concept HasNodes = Scalar<S> && requires { typename CallFor<S>::type; };

template <HasNodes S> using NodeCall = typename CallFor<S>::type;

template <class M>
concept OfNodeScalars = OfEntries<M> && HasNodes<typename M::Scalar>;

/// A solver whose matrix is its own, so that it can be made first and filled later.
template <class M>
concept TakesOverFactors = OfNodeScalars<M> && std::is_base_of_v<Eigen::PlainObjectBase<M>, M>;

/// Whether a matrix of this one of Eigen's modes stores the entry. A mode of 0 stores all.
template <int Mode> constexpr bool is_stored(Index i, Index j) {
  if (i == j) return (Mode & (Eigen::UnitDiag | Eigen::ZeroDiag)) == 0;
  return (Mode & (i > j ? Eigen::Upper : Eigen::Lower)) == 0;
}

/// The entries of a dense expression in that mode, as a function. It must not outlive the expression.
template <HasNodes S, int Mode, class X> class EntriesOf {
 public:
  explicit EntriesOf(const X& x) : entries_(x) {}

  decltype(auto) operator()(Index i, Index j) const {
    if constexpr (Mode == 0) {
      return entries_.coeff(i, j);
    } else {
      return is_stored<Mode>(i, j) ? S(entries_.coeff(i, j)) : S(i == j && (Mode & Eigen::UnitDiag) != 0 ? 1 : 0);
    }
  }

 private:
  Eigen::internal::evaluator<X> entries_;
};

/// Faster than `allFinite`, which is not vectorised.
template <class X> bool is_finite(const X& x) { return (x * 0).sum() == 0; }

/// A count that may not fit an Index.
constexpr double multiplications(Index a, Index b, Index c) {
  return static_cast<double>(a) * static_cast<double>(b) * static_cast<double>(c);
}

}  // namespace constgrad::detail::active
