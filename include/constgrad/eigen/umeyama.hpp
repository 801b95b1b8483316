// Umeyama's alignment of two point sets. Its rotation is a polar factor, which is smooth at repeated singular values,
// though the vectors that Eigen builds it from are not.
#pragma once
#include <constgrad/eigen/singular_vectors.hpp>

namespace constgrad::detail::active {

/// The rotation that is nearest to a square matrix. The derivatives are NaN if it is not unique.
template <Scalar S> DynamicMatrix<S> nearest_rotation(const DynamicMatrix<S>& a) {
  using P = Plain<S>;
  const Index n = a.rows();
  const Eigen::JacobiSVD<DynamicMatrix<P>> svd(active::values_of(a), Eigen::ComputeFullU | Eigen::ComputeFullV);
  if (!active::succeeded(svd.info()))
    return DynamicMatrix<S>::Constant(n, n, S(std::numeric_limits<P>::quiet_NaN()) + active::undefined(a));

  PlainSvd<P> start{svd.matrixU(), svd.singularValues(), svd.matrixV()};
  if (start.u.determinant() * start.v.determinant() < 0) {
    start.u.col(n - 1) *= -1;
    start.s(n - 1) *= -1;
  }
  const P least = active::resolution(n, std::abs(start.s(0)));
  const auto [u, v] = active::refined_singular_vectors<S>(a, start, [](Index, Index) { return true; }, least);
  DynamicMatrix<S> rotation = active::times(u, v.transpose());
  if (n > 1 && start.s(n - 2) + start.s(n - 1) <= least) active::add_to_each(rotation, active::undefined(a));
  return rotation;
}

/// The homogeneous matrix of the similarity that takes the columns of `from` nearest to those of `to`.
template <Scalar S> DynamicMatrix<S> similarity(DynamicMatrix<S> from, DynamicMatrix<S> to, bool with_scaling) {
  const Index n = from.rows();
  const auto centre = [](DynamicMatrix<S>& points) {
    DynamicMatrix<S> mean(points.rows(), 1);
    for (Index i = 0; i < points.rows(); ++i) {
      mean(i) = points.row(i).mean();
      active::add_to_each(points.row(i), -mean(i));
    }
    return mean;
  };
  const DynamicMatrix<S> from_mean = centre(from), to_mean = centre(to);
  const DynamicMatrix<S> covariance = active::times(to, from.transpose());
  DynamicMatrix<S> linear = active::nearest_rotation(covariance);
  if (with_scaling) linear *= S(linear.cwiseProduct(covariance).sum() / from.squaredNorm());

  DynamicMatrix<S> result = DynamicMatrix<S>::Identity(n + 1, n + 1);
  result.topLeftCorner(n, n) = linear;
  result.topRightCorner(n, 1) = to_mean - active::times(linear, from_mean);
  return result;
}

}  // namespace constgrad::detail::active

namespace Eigen {

namespace internal {
template <class From, class To> struct umeyama_transform_matrix_type;
}  // namespace internal

template <class From, class To>
  requires constgrad::detail::active::Object<From>
typename internal::umeyama_transform_matrix_type<From, To>::type umeyama(const MatrixBase<From>& from,
                                                                         const MatrixBase<To>& to,
                                                                         bool with_scaling = true) {
  return constgrad::detail::active::similarity<typename From::Scalar>(from, to, with_scaling);
}

}  // namespace Eigen
