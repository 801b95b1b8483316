// Dropping zeros from a sparse matrix. A zero that has derivatives stays stored. A threshold above zero still drops
// all that is under it, since that holds for nearby values too.
#pragma once
#include <algorithm>
#include <constgrad/eigen/active.hpp>
#include <vector>

namespace Eigen::internal {

// sparseView(), pruned() and prune() ask whether an entry is much smaller than a reference, which is 0 by default.
template <constgrad::detail::active::Entry E>
struct scalar_fuzzy_impl<E> : scalar_fuzzy_default_impl<E, NumTraits<E>::IsComplex != 0, false> {
  template <class Reference>
  static bool isMuchSmallerThan(const E& x, const Reference& reference, const typename NumTraits<E>::Real& precision) {
    namespace active = constgrad::detail::active;
    const auto threshold = std::abs(active::value_of(E(reference))) * active::value_of(precision);
    return threshold == 0 ? active::is_constant_zero(x) : std::abs(active::value_of(x)) <= threshold;
  }
};

template <class Scalar, class StorageIndex> class AmbiVector;

/// The accumulator for one column of a pruned product: dense entries, and a list of those that were written.
template <constgrad::detail::active::Entry S, class StorageIndex> class AmbiVector<S, StorageIndex> {
 public:
  explicit AmbiVector(Index size) : entries_(size), is_written_(static_cast<std::size_t>(size)) {}

  void init(double /*density*/) {}
  void restart() {}

  void setZero() {
    for (const StorageIndex at : written_) is_written_[static_cast<std::size_t>(at)] = false;
    written_.clear();
  }

  S& coeffRef(Index at) {
    if (!is_written_[static_cast<std::size_t>(at)]) {
      is_written_[static_cast<std::size_t>(at)] = true;
      written_.push_back(static_cast<StorageIndex>(at));
      entries_(at) = S(0);
    }
    return entries_(at);
  }

  /// Visits the entries that are kept, in order.
  class Iterator {
   public:
    explicit Iterator(const AmbiVector& column, const typename NumTraits<S>::Real& threshold = 0) : column_(column) {
      for (const StorageIndex at : column.written_)
        if (!scalar_fuzzy_impl<S>::isMuchSmallerThan(column.entries_(at), threshold, 1)) left_.push_back(at);
      std::sort(left_.begin(), left_.end(), std::greater<>());
    }

    explicit operator bool() const { return !left_.empty(); }
    StorageIndex index() const { return left_.back(); }
    S value() const { return column_.entries_(index()); }
    Iterator& operator++() {
      left_.pop_back();
      return *this;
    }

   private:
    const AmbiVector& column_;
    std::vector<StorageIndex> left_;
  };

 private:
  constgrad::detail::active::DynamicVector<S> entries_;
  std::vector<bool> is_written_;
  std::vector<StorageIndex> written_;
};

}  // namespace Eigen::internal
