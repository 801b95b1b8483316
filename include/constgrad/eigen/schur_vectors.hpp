// The derivatives of a generalised Schur form, q^H (a, b) z = (s, t), by Newton steps from its values.
#pragma once
#include <array>
#include <constgrad/eigen/refinement.hpp>

namespace constgrad::detail::active {

/// A run of the diagonal: one eigenvalue, a complex pair, or all that lies between equal eigenvalues.
struct DiagonalBlock {
  Index start, size;
  bool repeated;
};

/// The eigenvalues alpha / beta of a quasi-triangular pencil, as unit rows (alpha, beta).
template <class V> auto homogeneous_eigenvalues(const DynamicMatrix<V>& s, const DynamicMatrix<V>& t) {
  using C = std::complex<typename Eigen::NumTraits<V>::Real>;
  std::vector<std::array<C, 2>> rows;
  for (Index k = 0; k < s.rows(); ++k) {
    if (k + 1 == s.rows() || s(k + 1, k) == V(0)) {
      rows.push_back({s(k, k), t(k, k)});
      continue;
    }
    // The 2 x 2 block of t is diagonal.
    const C first = s(k, k) * t(k + 1, k + 1), second = s(k + 1, k + 1) * t(k, k), beta = t(k, k) * t(k + 1, k + 1);
    const C mean = (first + second) / C(2), half = (first - second) / C(2);
    const C root = std::sqrt(half * half + C(s(k, k + 1) * s(k + 1, k)) * beta);
    rows.push_back({mean + root, beta});
    rows.push_back({mean - root, beta});
    ++k;
  }
  for (auto& [alpha, beta] : rows) {
    const auto length = std::hypot(std::abs(alpha), std::abs(beta));
    alpha /= length;
    beta /= length;
  }
  return rows;
}

/// The finest blocks with no eigenvalue in common. Rounding splits a defective eigenvalue by the root of its error
/// times the coupling, so that distance counts as equal too. The largest entries of s and t are 1.
template <class V> std::vector<DiagonalBlock> diagonal_blocks(const DynamicMatrix<V>& s, const DynamicMatrix<V>& t) {
  using P = typename Eigen::NumTraits<V>::Real;
  const Index n = s.rows();
  const auto eigenvalues = active::homogeneous_eigenvalues(s, t);
  const P rounding = active::resolution(n, P(1));
  const auto equal = [&](Index i, Index j) {
    const auto& [alpha, beta] = eigenvalues[static_cast<std::size_t>(i)];
    const auto& [other_alpha, other_beta] = eigenvalues[static_cast<std::size_t>(j)];
    const P chord = std::abs(alpha * other_beta - other_alpha * beta);
    if (chord * chord > rounding) return false;
    P coupling = rounding;
    for (Index col = i + 1; col <= j; ++col)
      for (Index row = i; row < col; ++row)
        coupling = std::max({coupling, std::abs(s(row, col)), std::abs(s(col, row)), std::abs(t(row, col))});
    return !(chord * chord > rounding * coupling);
  };

  std::vector<DiagonalBlock> blocks;
  for (Index start = 0; start < n; start += blocks.back().size) {
    Index last = start;
    bool repeated = false;
    for (Index i = start; i <= last; ++i) {
      if (i + 1 < n && s(i + 1, i) != V(0)) last = std::max(last, i + 1);
      for (Index j = i + 1; j < n; ++j) {
        if (!equal(i, j)) continue;
        last = std::max(last, j);
        repeated = true;
      }
    }
    blocks.push_back({start, last - start + 1, repeated});
  }
  return blocks;
}

/// Two matrices, with the values of their Schur form. A plain Schur form has the identity for its second.
template <Entry E> class Pencil {
  using V = Value<E>;
  using Matrices = std::array<DynamicMatrix<E>, 2>;

 public:
  Pencil(Matrices matrices, std::array<DynamicMatrix<V>, 2> form)
      : matrices_(std::move(matrices)), form_(std::move(form)), unit_form_(form_) {
    for (std::size_t side = 0; side < 2; ++side) {
      const Plain<E> largest = form_[side].template lpNorm<Eigen::Infinity>();
      scales_[side] = largest > 0 ? largest : 1;
      unit_form_[side] /= scales_[side];
    }
    blocks_ = active::diagonal_blocks(unit_form_[0], unit_form_[1]);
  }

  const std::vector<DiagonalBlock>& blocks() const { return blocks_; }

  /// Turns q and z until the form is zero under its blocks, to every order. It does not turn them inside a block.
  void refine(DynamicMatrix<E>& q, DynamicMatrix<E>& z) const {
    for (int order = 1; order <= depth<E>; ++order) {
      const Matrices residuals{projected(0, q, z), projected(1, q, z)};
      const auto [x, y] = step(residuals);
      active::turn(q, x);
      active::turn(z, y);
      if (order == depth<E>) break;
      active::orthonormalise(q);
      active::orthonormalise(z);
    }
  }

  /// s or t. Under the diagonal, a zero is a constant.
  DynamicMatrix<E> form(std::size_t side, const DynamicMatrix<E>& q, const DynamicMatrix<E>& z) const {
    const DynamicMatrix<E> found = projected(side, q, z);
    DynamicMatrix<E> result = active::constants<E>(form_[side]);
    for (Index j = 0; j < result.cols(); ++j)
      for (Index i = 0; i < result.rows(); ++i)
        if (i <= j || form_[side](i, j) != V(0)) result(i, j) += active::variation(found(i, j));
    return result;
  }

 private:
  DynamicMatrix<E> projected(std::size_t side, const DynamicMatrix<E>& q, const DynamicMatrix<E>& z) const {
    return active::adjoint_times(q, active::times(matrices_[side], z));
  }

  /// Solves x f - f y = r under the blocks, for both f of the form and their residuals r, by block substitution.
  Matrices step(const Matrices& residuals) const {
    const Index n = form_[0].rows();
    DynamicMatrix<E> x = DynamicMatrix<E>::Zero(n, n), y = x;
    for (auto right = blocks_.begin(); right != blocks_.end(); ++right) {
      for (auto left = blocks_.end() - 1; left != right; --left) {
        const Index count = left->size * right->size;
        const auto row_of = [&](Index k) { return left->start + k % left->size; };
        const auto col_of = [&](Index k) { return right->start + k / left->size; };
        DynamicMatrix<V> system = DynamicMatrix<V>::Zero(2 * count, 2 * count);
        DynamicMatrix<E> known(2 * count, 1);
        for (Index equation = 0; equation < 2 * count; ++equation) {
          const auto side = static_cast<std::size_t>(equation / count);
          const DynamicMatrix<V>& f = unit_form_[side];
          const Index i = row_of(equation % count), j = col_of(equation % count);
          E sum = active::variation(residuals[side](i, j)) / active::constant<E>(scales_[side]);
          for (Index k = 0; k < right->start; ++k) sum -= x(i, k) * active::constant<E>(f(k, j));
          for (Index k = left->start + left->size; k < n; ++k) sum += active::constant<E>(f(i, k)) * y(k, j);
          known(equation) = sum;
          for (Index k = 0; k < count; ++k) {
            if (row_of(k) == i) system(equation, k) = f(col_of(k), j);
            if (col_of(k) == j) system(equation, count + k) = -f(i, row_of(k));
          }
        }
        const DynamicMatrix<E> solved = active::times(active::constants<E>(system.inverse()), known);
        for (Index k = 0; k < count; ++k) {
          x(row_of(k), col_of(k)) = solved(k);
          y(row_of(k), col_of(k)) = solved(count + k);
        }
      }
    }
    return {std::move(x), std::move(y)};
  }

  Matrices matrices_;
  std::array<DynamicMatrix<V>, 2> form_, unit_form_;
  std::array<Plain<E>, 2> scales_{};
  std::vector<DiagonalBlock> blocks_;
};

/// Makes NaN the derivatives of a triangular form's rows and columns through the block.
template <Entry E> void mark_block(DynamicMatrix<E>& form, const DiagonalBlock& block, const E& unknown) {
  active::add_to_each(form.block(0, block.start, block.start, block.size), unknown);
  active::add_to_each(form.block(block.start, block.start, block.size, form.cols() - block.start), unknown);
}

}  // namespace constgrad::detail::active
