// Givens and Jacobi rotations. Eigen makes a constant one where the entry to remove is already zero.
#pragma once
#include <constgrad/eigen/norms.hpp>

namespace Eigen {

template <constgrad::detail::active::Entry E> class JacobiRotation<E> {
  using S = constgrad::detail::active::Real<E>;
  using P = constgrad::detail::active::Plain<E>;
  using V = constgrad::detail::active::Value<E>;

 public:
  using RealScalar = S;

  JacobiRotation() = default;
  JacobiRotation(const E& cosine, const E& sine) : cosine_(cosine), sine_(sine) {}

  E& c() { return cosine_; }
  E& s() { return sine_; }
  E s() const { return sine_; }

  /// Eigen does not apply a rotation that equals the identity. So one with derivatives reads as an ulp short of it.
  E c() const {
    namespace active = constgrad::detail::active;
    const bool skipped = active::value_of(cosine_) == V(1) && active::value_of(sine_) == V(0);
    if (!skipped || (active::is_constant(cosine_) && active::is_constant(sine_))) return cosine_;
    return cosine_ - S(std::numeric_limits<P>::epsilon() / 2);
  }

  JacobiRotation operator*(const JacobiRotation& other) const {
    return {cosine_ * other.cosine_ - conjugate(sine_) * other.sine_,
            conjugate(cosine_) * other.sine_ + sine_ * other.cosine_};
  }
  JacobiRotation transpose() const { return {cosine_, -conjugate(sine_)}; }
  JacobiRotation adjoint() const { return {conjugate(cosine_), -sine_}; }

  /// The rotation whose adjoint takes (p, q) to (r, 0). As in Eigen, a complex one has a real cosine.
  void makeGivens(const E& p, const E& q, E* r = nullptr) {
    namespace active = constgrad::detail::active;
    const active::DynamicMatrix<E> both = Matrix<E, 2, 1>(p, q);
    E length = active::scaled_norm(both);
    if (active::value_of(length) == V(0)) {
      length = active::undefined(both);
      *this = {S(1) + length, length};
    } else {
      if constexpr (active::is_complex<E>) length *= phase_of(p);
      *this = {p / length, -q / length};
    }
    if (r != nullptr) *r = length;
  }

  /// The smaller rotation that diagonalises {{x, y}, {conj(y), z}}. Returns whether y is other than zero.
  bool makeJacobi(const S& x, const E& y, const S& z) {
    namespace active = constgrad::detail::active;
    using std::sqrt;
    const S gap = x - z;
    const E twice = y + y;
    const bool needed = std::abs(active::value_of(twice)) >= std::numeric_limits<P>::min();
    if (!needed && active::value_of(gap) == 0) {
      const E unknown = active::is_constant(y) ? E(S(0)) : active::undefined<E>(Matrix<E, 2, 1>(E(gap), y));
      *this = {S(1) + unknown, unknown};
      return false;
    }
    const S root = active::scaled_norm<E>(Matrix<E, 2, 1>(E(gap), twice));
    const E tangent = conjugate(twice) / (active::value_of(gap) > 0 ? gap + root : gap - root);
    cosine_ = S(1) / sqrt(S(1) + numext::abs2(tangent));
    sine_ = -tangent * cosine_;
    return needed;
  }

  template <class Derived> bool makeJacobi(const MatrixBase<Derived>& a, Index p, Index q) {
    return makeJacobi(numext::real(a.coeff(p, p)), a.coeff(p, q), numext::real(a.coeff(q, q)));
  }

 private:
  static E conjugate(const E& x) { return numext::conj(x); }

  /// p / |p| or its negative, whichever has no negative real part. At zero it has no derivative.
  static E phase_of(const E& p) {
    namespace active = constgrad::detail::active;
    const active::DynamicMatrix<E> alone = Matrix<E, 1, 1>(p);
    if (active::value_of(p) == V(0)) return S(1) + active::undefined(alone);
    return (p.real() < 0 ? -p : p) / active::scaled_norm(alone);
  }

  E cosine_, sine_;
};

}  // namespace Eigen
