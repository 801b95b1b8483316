// Householder reflections I - v v^H, and the QR factorisation. Panels here are column-major.
#pragma once
#include <constgrad/ops/linalg/kernels/panel.hpp>

namespace constgrad::detail::linalg {

template <class T> using Column = Eigen::Map<Eigen::VectorX<T>>;

/// The Euclidean length, with no overflow or underflow.
template <class T> CONSTGRAD_DEVICE RealOf<T> length(const Column<T>& x) {
  RealOf<T> largest = 0, sum = 0;
  for (Index i = 0; i < x.size(); ++i) largest = std::max(largest, std::abs(x[i]));
  for (Index i = 0; i < x.size() && largest > 0; ++i) sum += std::norm(x[i] / largest);
  return largest * std::sqrt(sum);
}

/// Divides `a` by a power of two that brings its largest entry near 1, and returns it. NaN if an entry is not finite.
template <class T> CONSTGRAD_DEVICE RealOf<T> equilibrate(Panel<T> a) {
  RealOf<T> largest = 0;
  for (Index j = 0; j < a.cols(); ++j) {
    for (Index i = 0; i < a.rows(); ++i) {
      if (!is_finite(a(i, j))) return not_a_number<T>;
      largest = std::max(largest, std::abs(a(i, j)));
    }
  }
  const RealOf<T> scale = largest > 0 ? std::ldexp(RealOf<T>(1), std::ilogb(largest)) : 1;
  a.generate([&](Index i, Index j) { return a(i, j) / scale; });
  return scale;
}

/// Replaces x by the v whose reflection leaves only its first entry, and returns that entry.
template <class T> CONSTGRAD_DEVICE T make_reflection(Column<T> x) {
  const RealOf<T> size = length(x);
  if (size == 0) return 0;
  const T direction = phase(x[0]);
  const RealOf<T> root = std::sqrt(1 + std::abs(x[0]) / size);
  for (Index i = 0; i < x.size(); ++i) x[i] = (x[i] / size + (i == 0 ? direction : T(0))) / root;
  return -direction * size;
}

template <class T> CONSTGRAD_DEVICE void reflect(const Column<T>& v, Panel<T> a) {
  for (Index j = 0; j < a.cols(); ++j) a.column(j) -= v.dot(a.column(j)) * v;
}

/// Multiplies the diagonal matrix q by the reflections that lie on and below the diagonal of `a`.
template <class T> CONSTGRAD_DEVICE void accumulate_reflections(Panel<T> a, Panel<T> q) {
  for (Index k = q.cols(); k-- > 0;) reflect(a.column(k, k), q.block(k, k, q.rows() - k, q.cols() - k));
}

/// a = q r, thin, with a nonnegative diagonal in r. It leaves r in the upper triangle of `a`.
template <class T>
[[gnu::noinline]] CONSTGRAD_DEVICE void factor_qr(Panel<T> a, Panel<T> q, Panel<RealOf<T>> diagonal) {
  q.fill(0);
  for (Index k = 0; k < q.cols(); ++k) {
    const T first = make_reflection(a.column(k, k));
    reflect(a.column(k, k), a.block(k, k + 1, a.rows() - k, a.cols() - k - 1));
    q(k, k) = phase(first);
    diagonal(k) = std::abs(first);
    for (Index j = k + 1; j < a.cols(); ++j) a(k, j) *= conjugated(q(k, k));
  }
  accumulate_reflections(a, q);
  for (Index k = 0; k < q.cols(); ++k) a(k, k) = diagonal(k);
}

}  // namespace constgrad::detail::linalg
