// Which eigenvalues of a plain generalised Schur form (s, t) are repeated, as far as rounding can tell.
#pragma once
#include <constgrad/core/list.hpp>
#include <constgrad/eigen/active.hpp>
#include <vector>

namespace constgrad::detail::active {

/// A run of the diagonal: one eigenvalue, a complex pair, or all that lies between equal eigenvalues.
struct DiagonalBlock {
  Index start, size;
  bool repeated;
};

/// The eigenvalue alpha / beta, which may be infinite, as a unit vector.
template <std::floating_point P> struct Ratio {
  using C = std::complex<P>;

  Ratio(C above, C under) {
    const P length = std::hypot(std::abs(above), std::abs(under));
    alpha = above / length;
    beta = under / length;
  }

  /// The chordal distance.
  P distance(const Ratio& other) const { return std::abs(alpha * other.beta - other.alpha * beta); }

  Ratio halfway(const Ratio& other) const {
    const C phase = std::polar(P(1), std::arg(alpha * std::conj(other.alpha) + beta * std::conj(other.beta)));
    return {alpha + phase * other.alpha, beta + phase * other.beta};
  }

  C alpha, beta;
};

/// Where s has a 2 x 2 block, that of t is diagonal.
template <std::floating_point P, class V>
std::vector<Ratio<P>> eigenvalue_ratios(const DynamicMatrix<V>& s, const DynamicMatrix<V>& t) {
  using C = std::complex<P>;
  std::vector<Ratio<P>> ratios;
  for (Index k = 0; k < s.rows(); ++k) {
    if (k + 1 == s.rows() || s(k + 1, k) == V(0)) {
      ratios.emplace_back(s(k, k), t(k, k));
      continue;
    }
    const C first = s(k, k) * t(k + 1, k + 1), second = s(k + 1, k + 1) * t(k, k), beta = t(k, k) * t(k + 1, k + 1);
    const C mean = (first + second) / C(2), half = (first - second) / C(2);
    const C root = std::sqrt(half * half + C(s(k, k + 1) * s(k + 1, k)) * beta);
    ratios.emplace_back(mean + root, beta);
    ratios.emplace_back(mean - root, beta);
    ++k;
  }
  return ratios;
}

/// Whether a change of size `error` could make z an eigenvalue. It is LINPACK's estimate of an inverse's norm: solve
/// with beta s - alpha t, and choose each entry of the right side so that the solution grows.
template <std::floating_point P, class V>
bool is_pseudo_eigenvalue(const DynamicMatrix<V>& s, const DynamicMatrix<V>& t, const Ratio<P>& z, P error) {
  using C = std::complex<P>;
  const Index n = s.rows();
  DynamicMatrix<C> a(n, n);
  for (Index k = 0; k < a.size(); ++k) a(k) = z.beta * s(k) - z.alpha * t(k);
  for (Index k = 0; k + 1 < n; ++k) {
    if (a(k + 1, k) == C(0)) continue;
    const bool exchange = std::abs(a(k + 1, k)) > std::abs(a(k, k));
    for (Index j = k; exchange && j < n; ++j) std::swap(a(k, j), a(k + 1, j));
    for (Index j = k + 1; j < n; ++j) a(k + 1, j) -= a(k + 1, k) / a(k, k) * a(k, j);
  }
  DynamicVector<C> x(n);
  for (Index i = n - 1; i >= 0; --i) {
    C sum = 0;
    for (Index j = i + 1; j < n; ++j) sum -= a(i, j) * x(j);
    x(i) = (sum + std::polar(P(1), std::arg(sum))) / a(i, i);
    if (!(std::abs(x(i)) * error < 1)) return true;
  }
  return false;
}

/// The finest blocks with no eigenvalue in common, for s and t whose largest entries are 1. Rounding splits a
/// defective eigenvalue widely, so two also count as equal if rounding could put a third between them. Derivatives of
/// a higher `order` divide by higher powers of a gap, and need a wider one.
template <class V>
std::vector<DiagonalBlock> diagonal_blocks(const DynamicMatrix<V>& s, const DynamicMatrix<V>& t, int order) {
  using P = typename Eigen::NumTraits<V>::Real;
  const Index n = s.rows();
  const std::vector<Ratio<P>> ratios = active::eigenvalue_ratios<P>(s, t);
  const auto ratio = [&](Index k) { return ratios[static_cast<std::size_t>(k)]; };
  const P error = std::pow(active::resolution(n, P(1)), P(1) / static_cast<P>(order));

  DynamicVector<Repeat<Index, V>> last_equal(n);
  for (Index i = 0; i < n; ++i) last_equal(i) = i;
  const auto join = [&](Index i, Index j) {
    Index& last = last_equal(std::min(i, j));
    last = std::max({last, i, j});
  };
  for (Index i = 0; i < n; ++i) {
    Index nearest = i;
    for (Index j = 0; j < n; ++j) {
      const P distance = ratio(i).distance(ratio(j));
      if (!(distance > error)) {
        join(i, j);
      } else if (nearest == i || distance < ratio(i).distance(ratio(nearest))) {
        nearest = j;
      }
    }
    if (nearest != i && active::is_pseudo_eigenvalue(s, t, ratio(i).halfway(ratio(nearest)), error)) join(i, nearest);
  }

  std::vector<DiagonalBlock> blocks;
  for (Index start = 0; start < n; start += blocks.back().size) {
    Index last = start;
    bool repeated = false;
    for (Index i = start; i <= last; ++i) {
      const bool starts_pair = i + 1 < n && s(i + 1, i) != V(0);
      last = std::max({last, last_equal(i), starts_pair ? i + 1 : i});
      repeated = repeated || last_equal(i) != i;
    }
    blocks.push_back({start, last - start + 1, repeated});
  }
  return blocks;
}

}  // namespace constgrad::detail::active
