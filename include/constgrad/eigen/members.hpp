// Members of MatrixBase that take a shortcut in their own body. A class between MatrixBase and each matrix expression
// of active scalars hides them. A call through a reference to MatrixBase passes over that class. It is mended through
// what it calls if that can be replaced, and otherwise by eigen/plugins.hpp.
#pragma once
#include <constgrad/eigen/householder.hpp>
#include <constgrad/eigen/norms.hpp>
#include <constgrad/eigen/plugins.hpp>

namespace constgrad::detail::active {

template <class Derived> struct Replacements {
  using E = typename Eigen::internal::traits<Derived>::Scalar;

  static Real<E> stable_norm(const Derived& x) { return active::scaled_norm<E>(x); }
  static void normalize(Derived& x) { active::divide_by_norm(x, active::plain_norm(x)); }
  static void stable_normalize(Derived& x) { active::divide_by_norm(x, stable_norm(x)); }

  static void make_householder(const Derived& x, auto& essential, E& tau, Real<E>& beta) {
    const Reflection<E> h = active::reflection_of<E>(x, active::enclosing_norm(x));
    essential = h.essential;
    tau = h.tau;
    beta = h.beta;
  }
};

template <class X> inline constexpr bool is_squares = false;
template <class E, class X>
inline constexpr bool is_squares<Eigen::CwiseUnaryOp<Eigen::internal::scalar_abs2_op<E>, X>> = true;

template <class Derived> class MatrixMembers : public Eigen::MatrixBase<Derived> {
  using Inherited = Eigen::MatrixBase<Derived>;

 public:
  using typename Inherited::PlainObject, typename Inherited::RealScalar, typename Inherited::Scalar;

  using Inherited::operator=;
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): Eigen's bases return the expression
  Derived& operator=(const MatrixMembers& other) { return Inherited::operator=(other); }

#include <constgrad/eigen/matrix_plugin.inc>

  RealScalar norm() const { return active::plain_norm(this->derived()); }
  RealScalar hypotNorm() const { return stableNorm(); }

  // These ask about values alone. With a precision of 0, Eigen's would take the answer that eigen/pruning.hpp gives.
  bool isZero(const RealScalar& precision = Eigen::NumTraits<Scalar>::dummy_precision()) const {
    return active::values_of(this->derived()).isZero(active::value_of(precision));
  }
  bool isIdentity(const RealScalar& precision = Eigen::NumTraits<Scalar>::dummy_precision()) const {
    return active::values_of(this->derived()).isIdentity(active::value_of(precision));
  }
  bool isDiagonal(const RealScalar& precision = Eigen::NumTraits<Scalar>::dummy_precision()) const {
    return active::values_of(this->derived()).isDiagonal(active::value_of(precision));
  }

  PlainObject normalized() const {
    PlainObject x = this->derived();
    x.normalize();
    return x;
  }

  void makeHouseholderInPlace(Scalar& tau, RealScalar& beta) {
    auto essential = this->tail(this->size() - 1);
    makeHouseholder(essential, tau, beta);
  }

  Scalar sum() const {
    const Scalar total = Inherited::sum();
    if constexpr (is_squares<Derived>)
      if (!Traits<Scalar>::is_speculating() && Traits<Scalar>::peek(total) == 0) [[unlikely]]
        if (this->derived()
                .nestedExpression()
                .unaryExpr([](const auto& entry) -> bool { return active::is_origin(entry); })
                .all())
          active::squares_of_origin<Scalar>() = total;
    return total;
  }

 protected:
  MatrixMembers() = default;
  MatrixMembers(const MatrixMembers&) = default;
  ~MatrixMembers() = default;
};

/// The copy of a vector that MatrixBase's own normalized() takes the squared norm of, and returns if that is zero.
template <class M> struct ReadTwice : M {
  template <class X> ReadTwice(const Eigen::DenseBase<X>& x) : M(x.derived()) {}

  using M::squaredNorm;
  typename M::RealScalar squaredNorm() {
    M& x = *this;
    const typename M::RealScalar squares = x.squaredNorm();
    if (squares == 0) active::divide_by_norm(x, squares);
    return squares;
  }
};

}  // namespace constgrad::detail::active

namespace Eigen::internal {

template <class Derived>
  requires constgrad::detail::active::Entry<typename traits<Derived>::Scalar>
struct dense_xpr_base<Derived, MatrixXpr> {
  using type = constgrad::detail::active::MatrixMembers<Derived>;
};

template <class X, class M>
  requires(constgrad::detail::active::OfEntries<M> && std::is_base_of_v<MatrixBase<M>, M> &&
           M::IsVectorAtCompileTime != 0)
struct nested_eval<X, 2, M> {
  enum { Evaluate = 0 };
  using type = constgrad::detail::active::ReadTwice<M>;
};

template <class M> struct traits<constgrad::detail::active::ReadTwice<M>> : traits<M> {};
template <class M> struct evaluator<constgrad::detail::active::ReadTwice<M>> : evaluator<M> {
  explicit evaluator(const M& x) : evaluator<M>(x) {}
};

}  // namespace Eigen::internal
