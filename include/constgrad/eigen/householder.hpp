// Householder reflections. Eigen makes none for a tail of zeros, which would lose the derivatives of that tail.
#pragma once
#include <constgrad/eigen/active.hpp>

namespace constgrad::detail::active {

/// 1 - tau v v^T, with v = (1, essential), which takes a vector to (beta, 0, ...).
template <Scalar S> struct Reflection {
  DynamicVector<S> essential;
  S tau, beta;
};

/// It is the limit of Eigen's reflections as a tail goes to zero. If all of x is within rounding of zero, beside
/// entries of size `scale`, there is no limit, and the derivatives are NaN.
template <Scalar S> Reflection<S> reflection_of(const DynamicVector<S>& x, Plain<S> scale) {
  using std::sqrt;
  const Index n = x.size();
  const S head = x(0);
  Reflection<S> h{DynamicVector<S>::Zero(n - 1), S(0), head};
  if (n == 1) return h;

  const S squares = x.squaredNorm();
  const bool vanishes = active::value_of(squares) <= std::numeric_limits<Plain<S>>::min();
  if (vanishes) {
    // Still a reflection, since Eigen would not apply one whose tau is zero.
    h.tau = S(2);
    h.beta = -head;
  } else {
    const S length = sqrt(squares);
    h.beta = active::value_of(head) < 0 ? length : -length;
    h.tau = (h.beta - head) / h.beta;
    const S pivot = head - h.beta;
    for (Index k = 1; k < n; ++k) h.essential(k - 1) = x(k) / pivot;
  }

  if (vanishes || std::abs(active::value_of(h.beta)) <= active::resolution(n, scale)) {
    const S unknown = active::undefined<S>(x);
    active::add_to_each(h.essential, unknown);
    h.tau += unknown;
    h.beta += unknown;
  }
  return h;
}

/// The norm of the column that x is a segment of, or 0. In a QR factorisation, reflections have not changed it.
template <Object X> Plain<typename X::Scalar> enclosing_norm(const X& x) {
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
