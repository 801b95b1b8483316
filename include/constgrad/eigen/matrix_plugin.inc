// Members of both MatrixBase and MatrixMembers: see eigen/members.hpp.

RealScalar stableNorm() const
  requires ::constgrad::detail::active::is_entry<Scalar>
{
  return ::constgrad::detail::active::Replacements<Derived>::stable_norm(this->derived());
}

RealScalar blueNorm() const
  requires ::constgrad::detail::active::is_entry<Scalar>
{
  return stableNorm();
}

void normalize()
  requires ::constgrad::detail::active::is_entry<Scalar>
{
  ::constgrad::detail::active::Replacements<Derived>::normalize(this->derived());
}

void stableNormalize()
  requires ::constgrad::detail::active::is_entry<Scalar>
{
  ::constgrad::detail::active::Replacements<Derived>::stable_normalize(this->derived());
}

PlainObject stableNormalized() const
  requires ::constgrad::detail::active::is_entry<Scalar>
{
  PlainObject copy = this->derived();
  copy.stableNormalize();
  return copy;
}

template <class EssentialPart>
void makeHouseholder(EssentialPart& essential, Scalar& tau, RealScalar& beta) const
  requires ::constgrad::detail::active::is_entry<Scalar>
{
  ::constgrad::detail::active::Replacements<Derived>::make_householder(this->derived(), essential, tau, beta);
}
