// Householder reflections. Eigen makes none for a tail of zeros, which would lose the derivatives of that tail.
#pragma once
#include <constgrad/eigen/active.hpp>

namespace constgrad::detail::active {

/// 1 - tau v v^H, with v = (1, essential), which takes a vector to (beta, 0, ...).
template <Entry E> struct Reflection {
  DynamicVector<E> essential;
  E tau;
  Real<E> beta;
};

/// It is the limit of Eigen's reflections as a tail goes to zero. If all of x is within rounding of zero, beside
/// entries of size `scale`, there is no limit, and the derivatives are NaN.
template <Entry E> Reflection<E> reflection_of(const DynamicVector<E>& x, Plain<E> scale) {
  using S = Real<E>;
  using std::sqrt;
  const Index n = x.size();
  const E head = x(0);
  Reflection<E> h{DynamicVector<E>::Zero(n - 1), E(S(0)), Eigen::numext::real(head)};
  if (n == 1 && !is_complex<E>) return h;

  const S squares = x.squaredNorm();
  const bool vanishes = active::value_of(squares) <= std::numeric_limits<Plain<E>>::min();
  if (vanishes) {
    // Still a reflection, since Eigen would not apply one whose tau is zero.
    h.tau = S(2);
    h.beta = -h.beta;
  } else {
    const S length = sqrt(squares);
    h.beta = active::value_of(h.beta) < 0 ? length : -length;
    h.tau = Eigen::numext::conj(E((h.beta - head) / h.beta));
    const E pivot = head - h.beta;
    for (Index k = 1; k < n; ++k) h.essential(k - 1) = x(k) / pivot;
  }

  if (vanishes || std::abs(active::value_of(h.beta)) <= active::resolution(n, scale)) {
    const E unknown = active::undefined<E>(x);
    active::add_to_each(h.essential, unknown);
    h.tau += unknown;
    h.beta += Eigen::numext::real(unknown);
  }
  return h;
}

/// The norm of the column that x is a segment of, or 0. In a QR factorisation, reflections have not changed it.
template <OfEntries X> Plain<typename X::Scalar> enclosing_norm(const X& x) {
  if constexpr (requires {
                  x.startRow();
                  requires std::remove_cvref_t<decltype(x.nestedExpression())>::ColsAtCompileTime == 1;
                }) {
    return active::values_of(x.nestedExpression()).norm();
  } else {
    return 0;
  }
}

}  // namespace constgrad::detail::active
