// Givens and Jacobi rotations. Eigen makes a constant one where the entry to remove is already zero.
#pragma once
#include <constgrad/eigen/norms.hpp>

namespace Eigen {

template <constgrad::detail::active::Scalar S> class JacobiRotation<S> {
  using P = constgrad::detail::active::Plain<S>;

 public:
  using RealScalar = S;

  JacobiRotation() = default;
  JacobiRotation(const S& cosine, const S& sine) : cosine_(cosine), sine_(sine) {}

  S& c() { return cosine_; }
  S& s() { return sine_; }
  S s() const { return sine_; }

  /// Eigen does not apply a rotation that equals the identity. So one with derivatives reads as an ulp short of it.
  S c() const {
    namespace active = constgrad::detail::active;
    const bool skipped = active::value_of(cosine_) == 1 && active::value_of(sine_) == 0;
    if (!skipped || (active::is_constant(cosine_) && active::is_constant(sine_))) return cosine_;
    return cosine_ - S(std::numeric_limits<P>::epsilon() / 2);
  }

  JacobiRotation operator*(const JacobiRotation& other) const {
    return {cosine_ * other.cosine_ - sine_ * other.sine_, cosine_ * other.sine_ + sine_ * other.cosine_};
  }
  JacobiRotation transpose() const { return {cosine_, -sine_}; }
  JacobiRotation adjoint() const { return transpose(); }

  /// The rotation whose transpose takes (p, q) to (r, 0).
  void makeGivens(const S& p, const S& q, S* r = nullptr) {
    namespace active = constgrad::detail::active;
    const active::DynamicMatrix<S> both = Matrix<S, 2, 1>(p, q);
    S length = active::scaled_norm(both);
    if (active::value_of(length) == 0) {
      length = active::undefined(both);
      *this = {S(1) + length, length};
    } else {
      *this = {p / length, -q / length};
    }
    if (r != nullptr) *r = length;
  }

  /// The smaller rotation that diagonalises {{x, y}, {y, z}}. Returns whether y is other than zero.
  bool makeJacobi(const S& x, const S& y, const S& z) {
    namespace active = constgrad::detail::active;
    using std::sqrt;
    const S gap = x - z, twice = y + y;
    const bool needed = std::abs(active::value_of(twice)) >= std::numeric_limits<P>::min();
    if (!needed && active::value_of(gap) == 0) {
      const S unknown = active::is_constant(y) ? S(0) : active::undefined<S>(Matrix<S, 2, 1>(gap, y));
      *this = {S(1) + unknown, unknown};
      return false;
    }
    const S root = active::scaled_norm<S>(Matrix<S, 2, 1>(gap, twice));
    const S tangent = twice / (active::value_of(gap) > 0 ? gap + root : gap - root);
    cosine_ = S(1) / sqrt(S(1) + tangent * tangent);
    sine_ = -tangent * cosine_;
    return needed;
  }

  template <class Derived> bool makeJacobi(const MatrixBase<Derived>& a, Index p, Index q) {
    return makeJacobi(a.coeff(p, p), a.coeff(p, q), a.coeff(q, q));
  }

 private:
  S cosine_, sine_;
};

}  // namespace Eigen
