// A member of QuaternionBase, and of each of its classes of active scalars: see eigen/quaternion.hpp.

template <class OtherDerived>
Quaternion<Scalar> slerp(const Scalar& t, const QuaternionBase<OtherDerived>& other) const
  requires ::constgrad::detail::active::is_entry<Scalar>
{
  return Quaternion<Scalar>(::constgrad::detail::active::Slerp<Scalar>::between(this->coeffs(), other.coeffs(), t));
}
