// AngleAxis. Eigen gives the identity a constant axis and angle, and takes `abs` of a quaternion's w, which is zero at
// a half turn. Both would lose derivatives.
#pragma once
#include <constgrad/eigen/norms.hpp>

namespace Eigen {

template <constgrad::detail::active::Scalar S> class AngleAxis<S> : public RotationBase<AngleAxis<S>, 3> {
 public:
  enum { Dim = 3 };
  using Scalar = S;
  using Vector3 = Matrix<S, 3, 1>;
  using Matrix3 = Matrix<S, 3, 3>;
  using QuaternionType = Quaternion<S>;

  AngleAxis() = default;
  template <class Axis> AngleAxis(const S& turn, const MatrixBase<Axis>& about) : m_axis(about), m_angle(turn) {}
  template <class Q> explicit AngleAxis(const QuaternionBase<Q>& q) { *this = q; }
  template <class M> explicit AngleAxis(const MatrixBase<M>& rotation) { *this = rotation; }
  template <class T>
  explicit AngleAxis(const AngleAxis<T>& other) : m_axis(other.axis().template cast<S>()), m_angle(other.angle()) {}

  static AngleAxis Identity() { return {S(0), Vector3::UnitX()}; }

  /// The identity has no axis, so there the derivatives are NaN. So they are where those of order `depth` would lose
  /// half their digits, by cancelling powers of 1 / sine.
  template <class Q> AngleAxis& operator=(const QuaternionBase<Q>& q) {
    namespace active = constgrad::detail::active;
    using P = active::Plain<S>;
    using std::atan2;
    const S sine = active::scaled_norm<S>(q.vec());
    const P size = active::value_of(sine);
    if (size == 0) {
      *this = Identity();
    } else {
      const bool negated = active::value_of(q.w()) < 0;
      m_angle = S(2) * atan2(sine, negated ? S(-q.w()) : S(q.w()));
      m_axis = q.vec() / (negated ? -sine : sine);
    }
    const P relative = size / std::abs(active::value_of(q.w()));
    if (size == 0 || std::pow(relative, P(active::depth<S> - 1)) < std::sqrt(std::numeric_limits<P>::epsilon())) {
      const S unknown = active::undefined<S>(q.vec());
      m_angle += unknown;
      active::add_to_each(m_axis, unknown);
    }
    return *this;
  }
  template <class M> AngleAxis& operator=(const MatrixBase<M>& rotation) {
    *this = QuaternionType(rotation);
    return *this;
  }
  template <class M> AngleAxis& fromRotationMatrix(const MatrixBase<M>& rotation) { return *this = rotation; }

  S angle() const { return m_angle; }
  S& angle() { return m_angle; }
  const Vector3& axis() const { return m_axis; }
  Vector3& axis() { return m_axis; }

  using RotationBase<AngleAxis, 3>::operator*;
  QuaternionType operator*(const AngleAxis& other) const { return *this * QuaternionType(other); }
  QuaternionType operator*(const QuaternionType& q) const { return QuaternionType(*this) * q; }
  friend QuaternionType operator*(const QuaternionType& q, const AngleAxis& turn) { return q * QuaternionType(turn); }

  AngleAxis inverse() const { return {-m_angle, m_axis}; }

  /// Rodrigues' formula.
  Matrix3 toRotationMatrix() const {
    using std::cos, std::sin;
    const S cosine = cos(m_angle), sine = sin(m_angle), versine = S(1) - cosine;
    Matrix3 rotation;
    for (Index i = 0; i < 3; ++i) {
      const Index j = (i + 1) % 3, k = (i + 2) % 3;
      const S along = versine * m_axis(i), symmetric = along * m_axis(j), skew = sine * m_axis(k);
      rotation(i, i) = along * m_axis(i) + cosine;
      rotation(i, j) = symmetric - skew;
      rotation(j, i) = symmetric + skew;
    }
    return rotation;
  }

  template <class T> AngleAxis<T> cast() const { return AngleAxis<T>(*this); }

  bool isApprox(const AngleAxis& other, const S& precision = NumTraits<S>::dummy_precision()) const {
    return m_axis.isApprox(other.m_axis, precision) && internal::isApprox(m_angle, other.m_angle, precision);
  }

 protected:
  Vector3 m_axis;
  S m_angle;
};

}  // namespace Eigen
