// Members of MatrixBase that take a shortcut in their own body, where no kernel can be replaced. A class between
// MatrixBase and each matrix expression of active scalars hides them.
#pragma once
#include <constgrad/eigen/householder.hpp>
#include <constgrad/eigen/norms.hpp>

namespace constgrad::detail::active {

template <class Derived> class MatrixMembers : public Eigen::MatrixBase<Derived> {
  using Inherited = Eigen::MatrixBase<Derived>;
  using S = typename Eigen::internal::traits<Derived>::Scalar;

 public:
  using Inherited::operator=;
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): Eigen's bases return the expression
  Derived& operator=(const MatrixMembers& other) { return Inherited::operator=(other); }

  S stableNorm() const { return active::scaled_norm<S>(this->derived()); }
  S blueNorm() const { return stableNorm(); }
  S hypotNorm() const { return stableNorm(); }

  // Eigen returns a zero vector as it is. It has no direction, so the derivatives are NaN.
  typename Inherited::PlainObject normalized() const {
    typename Inherited::PlainObject x = this->derived();
    x.normalize();
    return x;
  }
  typename Inherited::PlainObject stableNormalized() const {
    typename Inherited::PlainObject x = this->derived();
    x.stableNormalize();
    return x;
  }
  void normalize() { divide_by_norm(this->norm()); }
  void stableNormalize() { divide_by_norm(stableNorm()); }

  template <class Essential> void makeHouseholder(Essential& essential, S& tau, S& beta) const {
    const Reflection<S> h = active::reflection_of<S>(this->derived(), active::enclosing_norm(this->derived()));
    essential = h.essential;
    tau = h.tau;
    beta = h.beta;
  }
  void makeHouseholderInPlace(S& tau, S& beta) {
    auto essential = this->tail(this->size() - 1);
    makeHouseholder(essential, tau, beta);
  }

 protected:
  MatrixMembers() = default;
  MatrixMembers(const MatrixMembers&) = default;
  ~MatrixMembers() = default;

 private:
  void divide_by_norm(const S& length) {
    if (active::value_of(length) > 0) {
      this->derived() /= length;
    } else {
      active::add_to_each(this->derived(), active::undefined<S>(this->derived()));
    }
  }
};

}  // namespace constgrad::detail::active

namespace Eigen::internal {

template <class Derived>
  requires constgrad::detail::active::Scalar<typename traits<Derived>::Scalar>
struct dense_xpr_base<Derived, MatrixXpr> {
  using type = constgrad::detail::active::MatrixMembers<Derived>;
};

}  // namespace Eigen::internal
