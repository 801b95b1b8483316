// Eigenvalues of a Hermitian matrix, and singular values. Panels here are column-major, with entries near 1 at most.
#pragma once
#include <constgrad/ops/linalg/kernels/householder.hpp>

namespace constgrad::detail::linalg {

/// (x, y) = (c x - conj(s) y, s x + c y), for columns i and j.
template <class T> CONSTGRAD_DEVICE void rotate_columns(Panel<T> a, Index i, Index j, RealOf<T> c, T s) {
  T *const x = &a(0, i), *const y = &a(0, j);
  for (Index k = 0; k < a.rows(); ++k) {
    const T left = x[k], right = y[k];
    x[k] = c * left - conjugated(s) * right;
    y[k] = s * left + c * right;
  }
}

/// The factor that makes the largest entry of a column positive.
template <class T> CONSTGRAD_DEVICE T standard_phase(Panel<T> a, Index j) {
  Index largest = 0;
  for (Index i = 1; i < a.rows(); ++i)
    if (std::abs(a(i, j)) > std::abs(a(largest, j))) largest = i;
  return conjugated(phase(a(largest, j)));
}

/// a = q t q^H, where t is real with the diagonal d and the subdiagonal e. It overwrites `a`.
template <class T>
CONSTGRAD_DEVICE void tridiagonalise(Panel<T> a, Panel<T> q, Panel<RealOf<T>> d, Panel<RealOf<T>> e) {
  const Index n = a.rows();
  q.set_identity();
  for (Index k = 0; k + 1 < n; ++k) {
    const Column<T> v = a.column(k, k + 1);
    const T first = make_reflection(v);
    e(k) = std::abs(first);
    q(k + 1, k + 1) = phase(q(k, k) * phase(first));

    // H B H = B - v p^H - p v^H, for p = B v - (v^H B v) v / 2. The first column of q lends its room to p.
    const Panel<T> b = a.block(k + 1, k + 1, n - k - 1, n - k - 1);
    Column<T> p = q.column(0, k + 1);
    for (Index j = 0; j < b.cols(); ++j) p[j] = b.column(j).dot(v);
    p -= T(std::real(v.dot(p)) / 2) * v;
    for (Index j = 0; j < b.cols(); ++j) b.column(j) -= conjugated(p[j]) * v + conjugated(v[j]) * p;
    std::fill_n(p.data(), p.size(), T(0));
  }
  for (Index k = 0; k < n; ++k) d(k) = std::real(a(k, k));
  accumulate_reflections(a.block(1, 0, n - 1, n - 1), q.block(1, 1, n - 1, n - 1));
}

/// hypot, for numbers whose squares cannot overflow. The C library's would take a quarter of the time of `eigh`.
template <class R> CONSTGRAD_INLINE R modest_hypot(R a, R b) {
  const R squares = a * a + b * b;
  return squares > std::numeric_limits<R>::min() / epsilon<R> ? std::sqrt(squares) : std::hypot(a, b);
}

/// One implicit QL step with Wilkinson's shift, on rows `first` to `last` of the tridiagonal matrix (d, e).
template <class T, class R> CONSTGRAD_DEVICE void ql_step(Panel<T> q, Panel<R> d, Panel<R> e, Index first, Index last) {
  const R ratio = (d(first + 1) - d(first)) / (2 * e(first));
  R g = d(last) - d(first) + e(first) / (ratio + std::copysign(std::hypot(ratio, R(1)), ratio));
  R s = 1, c = 1, p = 0;
  for (Index i = last; i-- > first;) {
    const R f = s * e(i), b = c * e(i), size = modest_hypot(f, g);
    e(i + 1) = size;
    if (size == 0) {
      d(i + 1) -= p;
      e(last) = 0;
      return;
    }
    s = f / size;
    c = g / size;
    g = d(i + 1) - p;
    const R r = (d(i) - g) * s + 2 * c * b;
    p = s * r;
    d(i + 1) = g + p;
    g = c * r - b;
    rotate_columns(q, i, i + 1, c, T(s));
  }
  d(first) -= p;
  e(first) = g;
  e(last) = 0;
}

/// a = v diag(w) v^H with w ascending. It overwrites `a` and `spare`, and returns false if it does not converge.
template <class T>
[[gnu::noinline]] CONSTGRAD_DEVICE bool factor_eigh(Panel<T> a, Panel<RealOf<T>> w, Panel<T> v,
                                                    Panel<RealOf<T>> spare) {
  const Index n = a.rows();
  if (n == 0) return true;
  tridiagonalise(a, v, w, spare);
  const auto negligible = [&](Index k) {
    return std::abs(spare(k)) <= epsilon<T> * (std::abs(w(k)) + std::abs(w(k + 1)) + epsilon<T>) / 2;
  };
  for (Index first = 0, steps = 0; first < n;) {
    Index last = first;
    while (last + 1 < n && !negligible(last)) ++last;
    if (last == first) {
      ++first;
    } else {
      if (++steps > 60 * n) return false;
      ql_step(v, w, spare, first, last);
    }
  }
  for (Index k = 0; k < n; ++k) {
    const Index least = std::min_element(w.data + k, w.data + n) - w.data;
    w.swap_rows(k, least);
    v.swap_cols(k, least);
    v.column(k) *= standard_phase(v, k);
  }
  return true;
}

/// One sweep of Jacobi rotations, each of which makes two columns of `a` orthogonal. Returns whether any was needed.
template <class T> CONSTGRAD_DEVICE bool jacobi_sweep(Panel<T> a, Panel<T> v) {
  using R = RealOf<T>;
  const R tolerance = epsilon<T> * std::sqrt(static_cast<R>(a.rows())), tiny = std::numeric_limits<R>::min();
  bool rotated = false;
  for (Index j = 1; j < a.cols(); ++j) {
    for (Index i = 0; i < j; ++i) {
      const R left = std::real(a.column(i).dot(a.column(i))), right = std::real(a.column(j).dot(a.column(j)));
      const T inner = a.column(i).dot(a.column(j));
      if (std::min(left, right) < tiny || std::abs(inner) <= tolerance * std::sqrt(left) * std::sqrt(right)) continue;
      // The smaller of the two angles whose double has the tangent `rise / gap`, with no division before the last step.
      const R gap = right - left, rise = 2 * std::abs(inner);
      const R run = std::abs(gap) + modest_hypot(gap, rise), slant = modest_hypot(run, rise);
      const R c = run / slant;
      const T s = std::copysign(rise / slant, gap) * phase(inner);
      rotate_columns(a, i, j, c, s);
      rotate_columns(v, i, j, c, s);
      rotated = true;
    }
  }
  return rotated;
}

/// a = u diag(s) v^H for a tall or square `a`, with s descending. It overwrites `a` and `spare`.
/// The rotations give a v = u diag(s). Where a column is too short to have been made orthogonal, QR gives u.
template <class T>
[[gnu::noinline]] CONSTGRAD_DEVICE void factor_svd(Panel<T> a, Panel<T> u, Panel<RealOf<T>> s, Panel<T> v,
                                                   Panel<RealOf<T>> spare) {
  const Index n = a.cols();
  v.set_identity();
  bool settled = false;
  for (int sweep = 0; sweep < 60 && !settled; ++sweep) settled = !jacobi_sweep(a, v);
  for (Index k = 0; k < n; ++k) s(k) = length(a.column(k));
  for (Index k = 0; k < n; ++k) {
    const Index largest = std::max_element(s.data + k, s.data + n) - s.data;
    s.swap_rows(k, largest);
    a.swap_cols(k, largest);
    v.swap_cols(k, largest);
    const T turn = standard_phase(v, k);
    a.column(k) *= turn;
    v.column(k) *= turn;
  }
  if (n == 0 || !settled || s(n - 1) * s(n - 1) < std::numeric_limits<RealOf<T>>::min() / epsilon<T>)
    return factor_qr(a, u, spare);
  u.generate([&](Index i, Index k) { return a(i, k) / s(k); });
}

}  // namespace constgrad::detail::linalg
