// Steps that the refinements of eigenvectors, singular vectors and Schur vectors share.
//
// Each starts from plain Eigen's factors, and takes Newton steps on their defining equations in the active scalar's
// arithmetic, with the Jacobian frozen at the values. A step adds only variations. So it changes no value, and makes
// one more order of derivatives exact.
#pragma once
#include <constgrad/eigen/active.hpp>
#include <vector>

namespace constgrad::detail::active {

/// a b. Eigen's blocked kernel is slower to compile, and no faster on active scalars.
template <Entry E> DynamicMatrix<E> times(const DynamicMatrix<E>& a, const std::type_identity_t<DynamicMatrix<E>>& b) {
  return a.lazyProduct(b);
}

/// a^H b.
template <Entry E> DynamicMatrix<E> adjoint_times(const DynamicMatrix<E>& a, const DynamicMatrix<E>& b) {
  return active::times<E>(a.adjoint(), b);
}

/// A Newton-Schulz step, which doubles the order to which the columns of q are orthonormal.
template <Entry E> void orthonormalise(DynamicMatrix<E>& q) {
  DynamicMatrix<E> excess = active::adjoint_times(q, q);
  for (Index k = 0; k < excess.size(); ++k) excess(k) = active::variation(excess(k)) * active::constant<E>(0.5F);
  q -= active::times(q, excess);
}

/// q (1 + x - x^H), for a strictly lower x of variations.
template <Entry E> void turn(DynamicMatrix<E>& q, const DynamicMatrix<E>& x) { q += active::times(q, x - x.adjoint()); }

/// Groups a sorted spectrum into runs whose neighbours are no more than `least` apart.
class Clusters {
 public:
  template <std::floating_point P> Clusters(const DynamicVector<P>& sorted, P least) {
    for (Index k = 0; k < sorted.size(); ++k) {
      const bool apart = k == 0 || std::abs(sorted(k) - sorted(k - 1)) > least;
      first_.push_back(apart ? k : first_.back());
    }
  }

  bool together(Index i, Index j) const { return first(i) == first(j); }
  bool is_repeated(Index k) const { return first(k) != k || (k + 1 < std::ssize(first_) && together(k, k + 1)); }

 private:
  Index first(Index k) const { return first_[static_cast<std::size_t>(k)]; }

  std::vector<Index> first_;
};

}  // namespace constgrad::detail::active
