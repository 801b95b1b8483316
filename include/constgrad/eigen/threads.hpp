// Keeps products of active scalars on the calling thread, since a tape records in no other.
#pragma once
#include <constgrad/eigen/nodes/sparse_products.hpp>

namespace Eigen::internal {

// Eigen gives each thread at least Traits::nr columns.
template <constgrad::detail::active::Entry S, class Size, class Gemm, class Lhs, class Rhs, class Dest, class Blocking>
struct gemm_functor<S, Size, Gemm, Lhs, Rhs, Dest, Blocking> {
  struct Traits {
    static constexpr Size mr = 1, nr = std::numeric_limits<Size>::max();
  };

  gemm_functor(const Lhs& lhs, const Rhs& rhs, Dest& dest, const S& alpha, Blocking& blocking)
      : lhs_(lhs), rhs_(rhs), dest_(dest), alpha_(alpha), blocking_(blocking) {}

  void initParallelSession(Size /*threads*/) const {}

  void operator()(Size row, Size rows, Size col, Size cols, GemmParallelInfo<Size>* /*threads*/ = nullptr) const {
    Gemm::run(rows, cols, lhs_.cols(), &lhs_.coeffRef(row, 0), lhs_.outerStride(), &rhs_.coeffRef(0, col),
              rhs_.outerStride(), &dest_.coeffRef(row, col), dest_.innerStride(), dest_.outerStride(), alpha_,
              blocking_, nullptr);
  }

 private:
  const Lhs& lhs_;
  const Rhs& rhs_;
  Dest& dest_;
  S alpha_;
  Blocking& blocking_;
};

template <class Lhs, class Rhs, constgrad::detail::active::OfEntries Res>
struct sparse_time_dense_product_impl<Lhs, Rhs, Res, typename Res::Scalar, RowMajor, true> {
  static void run(const Lhs& lhs, const Rhs& rhs, Res& res, const typename Res::Scalar& alpha) {
    using Rows = evaluator<std::remove_cvref_t<Lhs>>;
    const Rows rows(lhs);
    for (Index col = 0; col < rhs.cols(); ++col) {
      for (Index row = 0; row < lhs.outerSize(); ++row) {
        typename Res::Scalar sum(0);
        for (typename Rows::InnerIterator it(rows, row); it; ++it) sum += it.value() * rhs.coeff(it.index(), col);
        res.coeffRef(row, col) += alpha * sum;
      }
    }
  }
};

template <class Lhs, class Rhs, constgrad::detail::active::OfEntries Res>
struct sparse_time_dense_product_impl<Lhs, Rhs, Res, typename Res::Scalar, RowMajor, false> {
  static void run(const Lhs& lhs, const Rhs& rhs, Res& res, const typename Res::Scalar& alpha) {
    using Rows = evaluator<std::remove_cvref_t<Lhs>>;
    const Rows rows(lhs);
    for (Index row = 0; row < lhs.outerSize(); ++row)
      for (typename Rows::InnerIterator it(rows, row); it; ++it)
        res.row(row) += (alpha * it.value()) * rhs.row(it.index());
  }
};

}  // namespace Eigen::internal
