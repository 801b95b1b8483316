// Sparse factorisations, kept in the Workspace and found again by the matrix that they are of.
//
// The size of a factor depends on the data, so it cannot be a value of a Program. Each op asks for the factors of its
// own operands instead. That costs one comparison of the matrices, and is right in any order of steps, and in any loop.
#pragma once
#include <algorithm>
#include <constgrad/core/cost_model.hpp>
#include <constgrad/exec/workspace.hpp>
#include <constgrad/sparse/stored_entries.hpp>
#include <memory>

namespace constgrad::detail {

/// A square matrix as the operands of a kernel: views of Eigen's four arrays, read by columns.
template <class V, class I, class S, class C> struct SparseOperand {
  using Scalar = typename V::Scalar;
  using StorageIndex = typename I::Scalar;

  Index order() const { return starts.size() - 1; }

  /// Calls `visit(position in the arrays, position with no gaps)` for each stored entry.
  void for_each_stored(const auto& visit) const {
    for (Index line = 0, compressed = 0; line < order(); ++line) {
      const auto [first, last] = stored_range(starts, counts, line);
      for (Index k = first; k < last; ++k) visit(k, compressed++);
    }
  }

  template <class T = Scalar> auto copy() const {
    return compressed_copy<Eigen::SparseMatrix<T, Eigen::ColMajor, StorageIndex>>(order(), order(), values, inner,
                                                                                  starts, counts);
  }

  V values;
  I inner;
  S starts;
  C counts;
};

template <class V, class I, class S, class C>
SparseOperand<V, I, S, C> sparse_operand(const V& values, const I& inner, const S& starts, const C& counts) {
  return {values, inner, starts, counts};
}

template <class Solver> class Factorisation final : public Retained {
 public:
  using Matrix = typename Solver::Matrix;

  /// The factors of `a`. They stay until this is called again.
  static Factorisation& of(const Scratch& scratch, Matrix a) {
    Retained** link = choose(scratch, a);
    if (*link == nullptr) *link = std::make_unique<Factorisation>().release();
    auto& chosen = static_cast<Factorisation&>(**link);
    // The list runs from the most recently used.
    *link = chosen.next;
    chosen.next = std::exchange(scratch.retained(), &chosen);
    chosen.in_use = true;
    chosen.update(a);
    return chosen;
  }

  Factorisation() { type = &family_key<Factorisation>; }

  std::size_t bytes() const override {
    const Index entries = matrix_.nonZeros() + (worked_ ? solver_.factor_entries() : 0);
    return static_cast<std::size_t>(entries) *
           (sizeof(typename Matrix::Scalar) + sizeof(typename Matrix::StorageIndex));
  }

  /// Whether there are factors. An empty matrix has none.
  bool worked() const { return worked_; }
  Solver& solver() { return solver_; }
  const Matrix& matrix() const { return matrix_; }

 private:
  /// The link to the one that is of `a`, or else to the best to overwrite, or else the end of the list.
  static Retained** choose(const Scratch& scratch, const Matrix& a) {
    Retained** idle = nullptr;
    Retained** oldest = nullptr;
    Retained** link = &scratch.retained();
    for (int kept = 0; *link != nullptr; link = &(*link)->next) {
      if ((*link)->type != &family_key<Factorisation>) continue;
      const auto& each = static_cast<const Factorisation&>(**link);
      const bool alike = each.has_pattern_of(a);
      if (alike && each.has_values_of(a)) return link;
      if (alike && !each.in_use) idle = link;
      if (++kept >= cost::most_kept_factors) oldest = link;
    }
    if (idle != nullptr) return idle;
    return oldest != nullptr ? oldest : link;
  }

  bool has_pattern_of(const Matrix& a) const {
    return matrix_.cols() == a.cols() &&
           std::equal(a.outerIndexPtr(), a.outerIndexPtr() + a.cols() + 1, matrix_.outerIndexPtr()) &&
           std::equal(a.innerIndexPtr(), a.innerIndexPtr() + a.nonZeros(), matrix_.innerIndexPtr());
  }
  bool has_values_of(const Matrix& a) const {
    return std::equal(a.valuePtr(), a.valuePtr() + a.nonZeros(), matrix_.valuePtr());
  }

  // The ordering and the symbolic analysis last as long as the pattern. If memory runs out, this is left empty.
  void update(Matrix& a) {
    const bool alike = has_pattern_of(a);
    if (alike && has_values_of(a)) return;
    const bool analysed = alike && worked_;
    worked_ = false;
    matrix_.resize(0, 0);
    worked_ = a.cols() > 0 && a.coeffs().isFinite().all() && solver_.factor(a, !analysed);
    matrix_.swap(a);
  }

  Matrix matrix_;
  Solver solver_;
  bool worked_ = false;
};

}  // namespace constgrad::detail
