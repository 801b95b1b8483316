// Quaternion and its maps, for the sake of slerp. Between equal rotations Eigen's is a straight line, which has the
// wrong second derivatives, and between orthogonal quaternions it takes `abs` of a zero.
#pragma once
#include <constgrad/eigen/active.hpp>

namespace constgrad::detail::active {

/// sin(t a) / sin(a), for the angle a with this cosine, which is not negative.
template <Scalar S> S arc_weight(const S& t, const S& cosine) {
  using std::acos, std::sin;
  using P = Plain<S>;
  const S half_versine = (S(1) - cosine) / S(2);
  const P size = std::abs(active::value_of(half_versine)), time = active::value_of(t);
  if (active::value_of(half_versine) > 0 && !(size * (1 + time * time) < P(0.0625))) {
    const S angle = acos(cosine);
    return sin(t * angle) / sin(angle);
  }
  // Only quaternions that are not of unit length get here. Eigen joins them by a line.
  if (!(size * (1 + time * time) < P(0.0625)) || cosine > S(1 + std::sqrt(std::numeric_limits<P>::epsilon()))) return t;

  // The hypergeometric series t F(1 - t, 1 + t; 3/2; half_versine). Each term is at most a sixteenth of the last.
  S term = t, sum = t;
  P bound = 1;
  for (int k = 1, spare = depth<S>; spare >= 0; ++k) {
    term *= (S(P(k * k)) - t * t) * half_versine / S(P(k) * (P(k) + P(0.5)));
    sum += term;
    bound *= size * (1 + time * time);
    if (bound < std::numeric_limits<P>::epsilon()) --spare;
  }
  return sum;
}

template <class S> struct Slerp {
  static Eigen::Vector4<S> between(const Eigen::Vector4<S>& from, const Eigen::Vector4<S>& to, const S& t) {
    const S product = from.dot(to);
    const bool negated = active::value_of(product) < 0;
    const S cosine = negated ? -product : product;
    const S first = active::arc_weight<S>(S(1) - t, cosine), second = active::arc_weight(t, cosine);
    return first * from + (negated ? -second : second) * to;
  }
};

}  // namespace constgrad::detail::active

namespace Eigen {

template <constgrad::detail::active::Scalar S, int Options>
class Quaternion<S, Options> : public QuaternionBase<Quaternion<S, Options>> {
 public:
  using Base = QuaternionBase<Quaternion>;
  using Scalar = S;
  using Coefficients = typename internal::traits<Quaternion>::Coefficients;
  using AngleAxisType = typename Base::AngleAxisType;
  enum { NeedsAlignment = internal::traits<Quaternion>::Alignment > 0 };

  Quaternion() = default;
  Quaternion(const Quaternion& other) : Base(), m_coeffs(other.m_coeffs) {}
  ~Quaternion() = default;
  Quaternion(const S& real, const S& i, const S& j, const S& k) : m_coeffs(i, j, k, real) {}
  template <class V> Quaternion(const S& real, const MatrixBase<V>& v) : m_coeffs(v.x(), v.y(), v.z(), real) {}
  explicit Quaternion(const S* data) : m_coeffs(data) {}
  explicit Quaternion(const AngleAxisType& turn) { *this = turn; }
  template <class Q> Quaternion(const QuaternionBase<Q>& other) : m_coeffs(other.coeffs()) {}
  template <class M> explicit Quaternion(const MatrixBase<M>& rotation) { *this = rotation; }
  template <class T, int OtherOptions>
  explicit Quaternion(const Quaternion<T, OtherOptions>& other) : m_coeffs(other.coeffs().template cast<S>()) {}

  using Base::operator=;
  using Base::operator*=;
  Quaternion& operator=(const Quaternion& other) {
    m_coeffs = other.m_coeffs;
    return *this;
  }

  static Quaternion UnitRandom() { return Quaternion(Quaternion<constgrad::detail::active::Plain<S>>::UnitRandom()); }
  static Quaternion FromCoeffsScalarFirst(const S& real, const S& i, const S& j, const S& k) { return {real, i, j, k}; }
  static Quaternion FromCoeffsScalarLast(const S& i, const S& j, const S& k, const S& real) { return {real, i, j, k}; }
  template <class A, class B> static Quaternion FromTwoVectors(const MatrixBase<A>& from, const MatrixBase<B>& to) {
    return Quaternion().setFromTwoVectors(from, to);
  }

  Coefficients& coeffs() { return m_coeffs; }
  const Coefficients& coeffs() const { return m_coeffs; }
  Coefficients coeffsScalarLast() const { return m_coeffs; }
  Coefficients coeffsScalarFirst() const { return {m_coeffs.w(), m_coeffs.x(), m_coeffs.y(), m_coeffs.z()}; }

#include <constgrad/eigen/quaternion_plugin.inc>

#ifdef EIGEN_QUATERNION_PLUGIN
#include EIGEN_QUATERNION_PLUGIN
#endif

 protected:
  Coefficients m_coeffs;
};

template <constgrad::detail::active::Scalar S, int Options>
class Map<const Quaternion<S>, Options> : public QuaternionBase<Map<const Quaternion<S>, Options>> {
 public:
  using Base = QuaternionBase<Map>;
  using Scalar = S;
  using Coefficients = typename internal::traits<Map>::Coefficients;

  explicit Map(const S* data) : m_coeffs(data) {}
  const Coefficients& coeffs() const { return m_coeffs; }

#include <constgrad/eigen/quaternion_plugin.inc>  // NOLINT(readability-duplicate-include): members of each class

 protected:
  const Coefficients m_coeffs;
};

template <constgrad::detail::active::Scalar S, int Options>
class Map<Quaternion<S>, Options> : public QuaternionBase<Map<Quaternion<S>, Options>> {
 public:
  using Base = QuaternionBase<Map>;
  using Scalar = S;
  using Coefficients = typename internal::traits<Map>::Coefficients;

  explicit Map(S* data) : m_coeffs(data) {}
  Map(const Map&) = default;
  ~Map() = default;

  using Base::operator=;
  using Base::operator*=;
  Map& operator=(const Map& other) {
    m_coeffs = other.m_coeffs;
    return *this;
  }

  Coefficients& coeffs() { return m_coeffs; }
  const Coefficients& coeffs() const { return m_coeffs; }

#include <constgrad/eigen/quaternion_plugin.inc>  // NOLINT(readability-duplicate-include): members of each class

 protected:
  Coefficients m_coeffs;
};

}  // namespace Eigen
