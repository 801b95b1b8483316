// Euclidean norms. Eigen's plain one has no slope at the origin, where ours is 0 by convention. Those that avoid
// overflow skip zeros or take their `abs`, which would lose second derivatives.
#pragma once
#include <constgrad/core/config.hpp>
#include <constgrad/eigen/active.hpp>
#include <optional>
#include <utility>

namespace constgrad::detail::active {

/// At the origin the gradient is 0, as that of `abs` is, and higher derivatives are NaN.
template <Entry E> [[gnu::noinline]] Real<E> scaled_norm(const DynamicMatrix<E>& x) {
  if constexpr (is_complex<E>) {
    return active::scaled_norm(active::parts_of(x));
  } else {
    using std::sqrt;
    using P = Plain<E>;
    const auto values = x.unaryExpr([](const E& entry) { return Traits<E>::peek(entry); });
    const P largest = x.size() == 0 ? 0 : values.cwiseAbs().template maxCoeff<Eigen::PropagateNaN>();
    if (!std::isfinite(largest)) return E(largest) + active::undefined(x);
    if (largest == 0) return Traits<E>::apex({x.data(), static_cast<std::size_t>(x.size())});

    // A power of two, so that scaling is exact.
    const E scale(std::ldexp(P(1), std::max(std::ilogb(largest), std::numeric_limits<P>::min_exponent)));
    E squares(0);
    for (Index k = 0; k < x.size(); ++k) {
      const E scaled = x(k) / scale;
      squares += scaled * scaled;
    }
    return scale * sqrt(squares);
  }
}

template <OfEntries M> Real<typename M::Scalar> plain_norm(const M& x) {
  using S = Real<typename M::Scalar>;
  using std::sqrt;
  const S squares = x.squaredNorm();
  if (!Traits<S>::is_speculating() && Traits<S>::peek(squares) == 0) [[unlikely]]
    return active::scaled_norm<typename M::Scalar>(x);
  return sqrt(squares);
}

/// Divides x by its length. Eigen leaves a zero vector as it is. It has no direction, so the derivatives are NaN.
template <OfEntries M> void divide_by_norm(M& x, const Real<typename M::Scalar>& length) {
  if (active::value_of(length) > 0) {
    x /= length;
  } else {
    active::add_to_each(x, active::undefined<typename M::Scalar>(x));
  }
}

/// This thread's latest sum of the squares of zeros. MatrixBase's own norm() gives it straight to numext::sqrt, which
/// knows it by this.
template <Scalar S> std::optional<S>& squares_of_origin() {
  thread_local std::optional<S> latest;
  return latest;
}

template <Scalar S> CONSTGRAD_COLD S root_of_zero(const S x) {
  using std::sqrt;
  const std::optional<S> squares = std::exchange(active::squares_of_origin<S>(), std::nullopt);
  return squares && Traits<S>::is_same(*squares, x) ? Traits<S>::apex({&x, 1}) : S(sqrt(x));
}

/// What `colwise().norm()` and `rowwise().norm()` return.
template <class S, class E, class X, int Direction>
using LineNorms =
    Eigen::CwiseUnaryOp<Eigen::internal::scalar_sqrt_op<S>,
                        const Eigen::PartialReduxExpr<const Eigen::CwiseUnaryOp<Eigen::internal::scalar_abs2_op<E>, X>,
                                                      Eigen::internal::member_sum<S, S>, Direction>>;

}  // namespace constgrad::detail::active

namespace Eigen::internal {

template <constgrad::detail::active::Scalar S> struct hypot_impl<S> {
  static S run(const S& x, const S& y) { return constgrad::detail::active::scaled_norm<S>(Matrix<S, 2, 1>(x, y)); }
};

template <constgrad::detail::active::Scalar S> struct sqrt_impl<S> {
  static S run(const S& x) {
    namespace active = constgrad::detail::active;
    using std::sqrt;
    if (!active::Traits<S>::is_speculating() && active::Traits<S>::peek(x) == 0) [[unlikely]]
      return active::root_of_zero(x);
    return sqrt(x);
  }
};

template <constgrad::detail::active::Scalar S, class E, class X, int Direction>
struct evaluator<constgrad::detail::active::LineNorms<S, E, X, Direction>>
    : evaluator<typename constgrad::detail::active::LineNorms<S, E, X, Direction>::PlainObject> {
  using XprType = constgrad::detail::active::LineNorms<S, E, X, Direction>;
  using Base = evaluator<typename XprType::PlainObject>;
  enum { Flags = Base::Flags | EvalBeforeNestingBit };

  explicit evaluator(const XprType& norms) {
    const auto& lines = norms.nestedExpression().nestedExpression().nestedExpression().eval();
    result_.resize(norms.rows(), norms.cols());
    for (Index k = 0; k < result_.size(); ++k)
      result_(k) = lines.template subVector<static_cast<DirectionType>(Direction)>(k).matrix().norm();
    ::new (static_cast<Base*>(this)) Base(result_);
  }

 private:
  typename XprType::PlainObject result_;
};

// Eigen 5 divides by this in `colwise().normalized()`.
template <class Scalar> struct scalar_replace_zero_with_one_op;
template <constgrad::detail::active::Scalar S> struct scalar_replace_zero_with_one_op<S> {
  S operator()(const S& length) const {
    return length != 0 ? length : S(1 + constgrad::detail::active::Traits<S>::undefined({&length, 1}));
  }
};

}  // namespace Eigen::internal
