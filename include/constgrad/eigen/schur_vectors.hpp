// The derivatives of a generalised Schur form, q^H (a, b) z = (s, t), by Newton steps from its values.
#pragma once
#include <array>
#include <constgrad/eigen/refinement.hpp>
#include <constgrad/eigen/schur_blocks.hpp>

namespace constgrad::detail::active {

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
    blocks_ = active::diagonal_blocks(unit_form_[0], unit_form_[1], depth<E>);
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
