// Eigen::Quaternion as an argument and a result. Its one leaf is its coefficients, in Eigen's order: x, y, z, w.
#pragma once
#include <constgrad/ops/linalg/rotation.hpp>
#include <constgrad/ops/norm.hpp>
#include <constgrad/trace/eigen_objects.hpp>

namespace constgrad {
namespace detail {

/// On coefficients. The angle between a and b comes from tan(angle / 2) = |a - b| / |a + b|, which is smooth at 0.
struct Slerp {
  static constexpr std::string_view name = "slerp";

  template <class A, class B, class T> constexpr auto operator()(const A& from, const B& to, const T& fraction) const {
    const auto a = EndsWith<Slerp, 4>::checked(from);
    const auto given = EndsWith<Slerp, 4>::checked(to);
    const auto b = where(sum<-1, keep>(a * given) < 0, -given, given);  // the shorter way round
    const auto tangent_squared = sum<-1, keep>(square(a - b)) / sum<-1, keep>(square(a + b));
    const auto angle_squared = 4 * tangent_squared * square(traced<AtanSeries, 0>(tangent_squared));
    const auto weight = [&](const auto& share) {
      return share * traced<SincSeries, 0>(square(share) * angle_squared) / traced<SincSeries, 0>(angle_squared);
    };
    const auto t = expand_dims<-1>(as_tensor(fraction));
    return in_kind_of<A, B>(weight(1 - t) * a + weight(t) * b);
  }
};

namespace handles {

/// What a traced function gets for a quaternion. Its members use Eigen's formulas, so they agree with Eigen off the
/// unit sphere too.
template <class H> class Quaternion {
 public:
  constexpr Quaternion() = default;
  constexpr explicit Quaternion(const H& given) : coeffs_(given) {}
  constexpr Quaternion(const Traceable auto& real, const Traceable auto& i, const Traceable auto& j,
                       const Traceable auto& k)
      : coeffs_(i, j, k, real) {}
  static constexpr Quaternion Identity() { return {1, 0, 0, 0}; }
  template <class Other> constexpr Quaternion(const Quaternion<Other>& other) : coeffs_(other.coeffs()) {}

  constexpr const H& coeffs() const { return coeffs_; }
  constexpr H& coeffs() { return coeffs_; }
#define CONSTGRAD_COEFFICIENTS(name, part)                       \
  constexpr decltype(auto) name() const { return coeffs_.part; } \
  constexpr decltype(auto) name() { return coeffs_.part; }
  CONSTGRAD_COEFFICIENTS(x, x())
  CONSTGRAD_COEFFICIENTS(y, y())
  CONSTGRAD_COEFFICIENTS(z, z())
  CONSTGRAD_COEFFICIENTS(w, w())
  CONSTGRAD_COEFFICIENTS(vec, template head<3>())
#undef CONSTGRAD_COEFFICIENTS

  constexpr auto squaredNorm() const { return squared_norm(coeffs_); }
  constexpr auto norm() const { return constgrad::norm(coeffs_); }
  template <class Other> constexpr auto dot(const Quaternion<Other>& other) const {
    return constgrad::dot(coeffs_, other.coeffs());
  }

  constexpr auto normalized() const { return around(constgrad::normalized(coeffs_)); }
  constexpr void normalize() & { coeffs_.normalize(); }
  constexpr Quaternion& setIdentity() & { return *this = Identity(); }
  constexpr auto conjugate() const { return around(constgrad::vector(-x(), -y(), -z(), w())); }
  /// As in Eigen, the inverse of zero is zero.
  constexpr auto inverse() const { return around(where(squaredNorm() == 0, 0, conjugate().coeffs() / squaredNorm())); }
  template <constgrad::Scalar T> constexpr auto cast() const { return around(constgrad::cast<T>(coeffs_)); }

  template <Traceable T, class Other> constexpr auto slerp(const T& fraction, const Quaternion<Other>& other) const {
    return around(dispatch<Slerp>(coeffs_, other.coeffs(), fraction));
  }

  constexpr auto toRotationMatrix() const { return as_kind<Kind::matrix>(rotation_matrix(2 * w(), 2, split(coeffs_))); }
  constexpr auto matrix() const { return toRotationMatrix(); }

  template <class Other> constexpr auto operator*(const Quaternion<Other>& other) const {
    const auto a = split(coeffs_), b = split(other.coeffs());
    const auto v = scaled(w(), b) + scaled(other.w(), a) + cross_product(a, b);
    return around(constgrad::vector(v.x, v.y, v.z, w() * other.w() - inner_product(a, b)));
  }
  template <class Other> constexpr Quaternion& operator*=(const Quaternion<Other>& other) & {
    return *this = *this * other;
  }

  /// Rotates a vector, the columns of an Eigen matrix, or the last axis of a tensor. The quaternion has length 1.
  template <Handle P> constexpr auto operator*(const P& p) const {
    if constexpr (kind_of<P> == Kind::matrix && rank_of<P> == 2) {
      return toRotationMatrix() * p;
    } else {
      return in_kind_of<P>(rotated(2 * w(), 2, split(coeffs_), split(EndsWith<Named, 3>::checked(p))));
    }
  }

 private:
  struct Named {
    static constexpr std::string_view name = "Quaternion";
  };
  template <class C> static constexpr Quaternion<C> around(const C& c) { return Quaternion<C>(c); }

  H coeffs_;
};

}  // namespace handles

template <class H> using QuaternionOfHandles = handles::Quaternion<Eigen::Matrix<H, 4, 1>>;

}  // namespace detail
}  // namespace constgrad

namespace Eigen {

/// As trace/eigen_objects.hpp does for matrices.
template <constgrad::detail::ScalarHandle H, int Options>
class Quaternion<H, Options> : public constgrad::detail::QuaternionOfHandles<H> {
  using Base = constgrad::detail::QuaternionOfHandles<H>;

 public:
  using Base::Base;
  constexpr Quaternion() = default;
  constexpr Quaternion(const Base& other) : Base(other.coeffs()) {}
};

}  // namespace Eigen

namespace constgrad {
namespace detail {

/// Anything but four coefficients, such as a Jacobian's block, comes back as it is.
template <class C> struct PlainQuaternion {
  using type = C;
};
template <class T, int Options> struct PlainQuaternion<Eigen::Matrix<T, 4, 1, Options>> {
  using type = Eigen::Quaternion<T, Options>;
};

template <class Coefficients> struct QuaternionBranch {
  using Children = Types<Coefficients>;
  template <class... C> using With = handles::Quaternion<Nth<0, C...>>;
  template <class... C> using Plain = typename PlainQuaternion<Nth<0, C...>>::type;
  template <class X, class F> CONSTGRAD_INLINE static constexpr auto unpack(X& q, const F& f) { return f(q.coeffs()); }
};

template <class H> struct Branch<handles::Quaternion<H>> : QuaternionBranch<H> {};
template <class T, int Options>
struct Branch<Eigen::Quaternion<T, Options>> : QuaternionBranch<Eigen::Matrix<T, 4, 1, Options>> {};
template <class T, int Options>
struct Branch<Eigen::Map<Eigen::Quaternion<T>, Options>> : QuaternionBranch<Eigen::Map<Eigen::Vector4<T>, Options>> {};
template <class T, int Options>
struct Branch<Eigen::Map<const Eigen::Quaternion<T>, Options>>
    : QuaternionBranch<Eigen::Map<const Eigen::Vector4<T>, Options>> {};

struct QuaternionCoefficients {
  static constexpr std::string_view name = "quaternion";
  static constexpr Shape shape(const Shape& x) { return match(Shape{4}, x); }
};

template <class Q>
concept IsQuaternion = IsBranch<Q> && requires(const Q& q) { q.w(); };

struct QuaternionSlerp {
  constexpr auto operator()(const auto& from, const auto& to, const auto& fraction) const {
    return handles::Quaternion(Slerp{}(from, to, fraction));
  }
};

}  // namespace detail

/// The rotation that fraction of the way from one unit quaternion to another, along the shorter arc.
template <detail::IsQuaternion A, detail::IsQuaternion B, Value T>
constexpr auto slerp(const A& from, const B& to, const T& fraction) {
  return detail::dispatch<detail::QuaternionSlerp>(from.coeffs(), to.coeffs(), fraction);
}
/// The same for their coefficients, along the last axis.
template <Value A, Value B, Value T> constexpr auto slerp(const A& from, const B& to, const T& fraction) {
  return detail::dispatch<detail::Slerp>(from, to, fraction);
}

/// In a traced function: the quaternion with the coefficients x, y, z, w, in Eigen's order of storage.
template <detail::Handle C> constexpr auto quaternion(const C& coeffs) {
  using namespace detail;
  const auto four = as_kind<Kind::matrix>(reshaped(coeffs, derive_shape<QuaternionCoefficients>(coeffs)));
  return handles::Quaternion<std::remove_const_t<decltype(four)>>(four);
}

/// The same from scalars, in the order of Eigen's constructor.
template <detail::Traceable W, detail::Traceable X, detail::Traceable Y, detail::Traceable Z>
constexpr auto quaternion(const W& w, const X& x, const Y& y, const Z& z) {
  return constgrad::quaternion(constgrad::vector(x, y, z, w));
}

/// In a traced function: the unit quaternion of an angle-axis vector.
template <detail::Handle W> constexpr auto quaternion_exp(const W& given) {
  using namespace detail;
  const auto half = scaled(0.5, split(EndsWith<RotationExp, 3>::checked(given)));
  const auto t = inner_product(half, half);
  const auto v = scaled(traced<detail::SincSeries, 0>(t), half);
  return constgrad::quaternion(traced<detail::SincSeries, -1>(t), v.x, v.y, v.z);
}

/// The angle-axis vector of a quaternion of any length, with an angle of at most pi.
template <class H> constexpr auto so3_log(const detail::handles::Quaternion<H>& q) {
  return detail::as_kind<detail::Kind::matrix>(detail::angle_axis_of(q.w(), detail::split(q.coeffs())));
}

}  // namespace constgrad
