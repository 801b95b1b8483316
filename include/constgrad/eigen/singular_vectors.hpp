// The derivatives of a singular value decomposition, by Newton steps from plain Eigen's.
#pragma once
#include <constgrad/eigen/householder.hpp>
#include <constgrad/eigen/refinement.hpp>

namespace constgrad::detail::active {

/// u diag(s) v^T, with thin u and v.
template <std::floating_point P> struct PlainSvd {
  DynamicMatrix<P> u;
  DynamicVector<P> s;
  DynamicMatrix<P> v;
};

template <Scalar S> struct SingularVectors {
  DynamicMatrix<S> u, v;
};

/// u^T a v.
template <Scalar S> DynamicMatrix<S> projected(const DynamicMatrix<S>& a, const SingularVectors<S>& basis) {
  return active::adjoint_times(basis.u, active::times(a, basis.v));
}

/// Turns u and v until b = u^T a v is symmetric, and zero between values that are not `together(i, j)`. Returns
/// vectors that are exact to `orders`. No step divides by a value, or a sum of two, of size `least` or less.
///
/// If u turns by x and v by y, then (x + y)(i, j) = (b(i, j) + b(j, i)) / (s(j) - s(i)), and (x - y)(i, j) =
/// (b(i, j) - b(j, i)) / (s(j) + s(i)). The longer vectors also take up what lies outside their span.
template <Scalar S>
SingularVectors<S> refined_singular_vectors(const DynamicMatrix<S>& a, const PlainSvd<Plain<S>>& start,
                                            const std::function<bool(Index, Index)>& together, Plain<S> least,
                                            int orders = depth<S>) {
  if (a.rows() < a.cols()) {
    auto [v, u] =
        active::refined_singular_vectors<S>(a.transpose(), {start.v, start.s, start.u}, together, least, orders);
    return {std::move(u), std::move(v)};
  }

  const Index n = a.cols();
  const DynamicVector<Plain<S>>& s = start.s;
  DynamicMatrix<S> u = active::constants<S>(start.u), v = active::constants<S>(start.v);
  for (int order = 1; order <= orders; ++order) {
    const DynamicMatrix<S> image = active::times(a, v), b = active::adjoint_times(u, image);
    DynamicMatrix<S> x = DynamicMatrix<S>::Zero(n, n), y = x;
    for (Index j = 0; j < n; ++j) {
      for (Index i = j + 1; i < n; ++i) {
        const S lower = active::variation(b(i, j)), upper = active::variation(b(j, i));
        const S common = together(i, j) ? S(0) : S((lower + upper) / S(2 * (s(j) - s(i))));
        const S opposite = std::abs(s(j) + s(i)) <= least ? S(0) : S((lower - upper) / S(2 * (s(j) + s(i))));
        x(i, j) = common + opposite;
        y(i, j) = common - opposite;
      }
    }
    const DynamicMatrix<S> inside = a.rows() > n ? active::times(u, b) : DynamicMatrix<S>();
    active::turn(u, x);
    active::turn(v, y);
    for (Index j = 0; j < inside.cols(); ++j) {
      if (std::abs(s(j)) <= least) continue;
      for (Index i = 0; i < a.rows(); ++i) u(i, j) += active::variation(S(image(i, j) - inside(i, j))) / S(s(j));
    }
    if (order < depth<S>) {
      active::orthonormalise(u);
      active::orthonormalise(v);
    }
  }
  return {std::move(u), std::move(v)};
}

/// The last columns of Q in the Householder QR of a tall matrix, which span what its own columns leave out.
template <Scalar S> DynamicMatrix<S> householder_complement(DynamicMatrix<S> a) {
  const Index m = a.rows(), n = a.cols();
  const auto reflect = [m](const Reflection<S>& h, DynamicMatrix<S>& x, Index col) {
    const Index first = m - h.essential.size();
    S amount = x(first - 1, col);
    for (Index i = first; i < m; ++i) amount += h.essential(i - first) * x(i, col);
    amount *= h.tau;
    x(first - 1, col) -= amount;
    for (Index i = first; i < m; ++i) x(i, col) -= h.essential(i - first) * amount;
  };
  std::vector<Reflection<S>> reflections;
  for (Index k = 0; k < n; ++k) {
    reflections.push_back(active::reflection_of<S>(a.col(k).tail(m - k), 0));
    for (Index j = k + 1; j < n; ++j) reflect(reflections.back(), a, j);
  }
  DynamicMatrix<S> q = DynamicMatrix<S>::Zero(m, m - n);
  for (Index j = 0; j < m - n; ++j) {
    q(n + j, j) = S(1);
    for (auto h = reflections.rbegin(); h != reflections.rend(); ++h) reflect(*h, q, j);
  }
  return q;
}

/// Gives derivatives to `extra`, the columns that a full U has beyond a thin one, for a tall a of full rank. One is
/// unique up to its sign. Several are an arbitrary basis, which Eigen takes from a QR with or without pivoting. If it
/// is neither of those, the derivatives are NaN.
template <Scalar S>
DynamicMatrix<S> refined_complement(const DynamicMatrix<S>& a, const DynamicMatrix<Plain<S>>& extra) {
  using P = Plain<S>;
  DynamicMatrix<P> values = active::values_of(a);
  // Eigen's own scaling, so that ties between pivots fall the same way.
  const P scale = values.cwiseAbs().maxCoeff();
  values /= scale;
  const auto order = Eigen::ColPivHouseholderQR<DynamicMatrix<P>>(values).colsPermutation().indices().eval();

  DynamicMatrix<S> result = active::constants<S>(extra);
  for (const bool pivoted : {true, false}) {
    DynamicMatrix<S> columns(a.rows(), a.cols());
    for (Index j = 0; j < a.cols(); ++j)
      for (Index i = 0; i < a.rows(); ++i) columns(i, j) = a(i, pivoted ? Index{order(j)} : j) / S(scale);
    const DynamicMatrix<S> q = active::householder_complement(std::move(columns));
    const DynamicMatrix<P> found = active::values_of(q);
    const P sign = found.cwiseProduct(extra).sum() < 0 ? -1 : 1;
    if (extra.cols() > 1 && (sign * found - extra).norm() > std::sqrt(std::numeric_limits<P>::epsilon())) continue;
    for (Index k = 0; k < q.size(); ++k) result(k) += S(sign) * active::variation(q(k));
    return result;
  }
  active::add_to_each(result, active::undefined(a));
  return result;
}

/// The pseudo-inverse of a, cut to its `rank` largest values, times `right`. Only the cut needs a gap.
template <Scalar S>
DynamicMatrix<S> truncated_solve(const DynamicMatrix<S>& a, const PlainSvd<Plain<S>>& start, Index rank,
                                 const DynamicMatrix<S>& right) {
  const DynamicVector<Plain<S>>& s = start.s;
  const Plain<S> rounding = active::resolution(s.size(), s(0));
  const bool cuts_a_tie = rank < s.size() && s(rank - 1) - s(rank) <= rounding;
  SingularVectors<S> basis = active::refined_singular_vectors<S>(
      a, start, [&](Index i, Index j) { return cuts_a_tie || (i < rank) == (j < rank); },
      std::min(rounding, s(rank - 1) / 2));
  basis.u.conservativeResize(Eigen::NoChange, rank);
  basis.v.conservativeResize(Eigen::NoChange, rank);

  const DynamicMatrix<S> b = active::projected(a, basis), c = active::adjoint_times(basis.u, right);
  DynamicMatrix<S> y(rank, c.cols());
  for (Index k = 0; k < y.size(); ++k) y(k) = c(k) / S(s(k % rank));
  for (int order = 1; order <= depth<S>; ++order) {
    const DynamicMatrix<S> image = active::times(b, y);
    for (Index k = 0; k < y.size(); ++k) y(k) += active::variation(S(c(k) - image(k))) / S(s(k % rank));
  }
  if (cuts_a_tie) active::add_to_each(y, active::undefined(a));
  return active::times(basis.v, y);
}

}  // namespace constgrad::detail::active
