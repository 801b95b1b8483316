// Rigid motions. Eigen::Isometry3d is an argument and a result, whose one leaf is its 4 x 4 matrix.
// A twist has six entries: a translation v, and then an angle-axis vector w.
#pragma once
#include <constgrad/ops/linalg/quaternion.hpp>

namespace constgrad {
namespace detail {

/// The columns of a pose: its three axes and its origin.
template <class H> struct PoseColumns {
  template <class P> constexpr auto turned(const Triple<P>& p) const {
    return scaled(p.x, x) + scaled(p.y, y) + scaled(p.z, z);
  }
  template <class P> constexpr auto unturned(const Triple<P>& p) const {
    return triple(inner_product(x, p), inner_product(y, p), inner_product(z, p));
  }

  Triple<H> x, y, z, origin;
};

/// Of a tensor of 4 x 4 matrices. Their last rows are not read.
constexpr auto columns_of(const auto& matrices) {
  const auto column = [&](int j) { return split(component(matrices, j)); };
  return PoseColumns<decltype(column(0).x)>{column(0), column(1), column(2), column(3)};
}

/// The 4 x 4 matrices with these columns, over a last row of 0, 0, 0 and `corner`.
constexpr auto homogeneous(const auto& x, const auto& y, const auto& z, const auto& origin, int corner = 1) {
  const auto column = [](const auto& top, int last) {
    return constgrad::stack<-1>(top.x, top.y, top.z, zeros_like(top.x) + last);
  };
  return constgrad::stack<-1>(column(x, 0), column(y, 0), column(z, 0), column(origin, corner));
}

constexpr auto homogeneous(const auto& rotation, const auto& origin) {
  return homogeneous(split(component(rotation, 0)), split(component(rotation, 1)), split(component(rotation, 2)),
                     origin);
}

constexpr auto spin_of(const auto& twist) {
  return triple(component(twist, 3), component(twist, 4), component(twist, 5));
}
constexpr auto twist_of(const auto& v, const auto& w) { return constgrad::stack<-1>(v.x, v.y, v.z, w.x, w.y, w.z); }

namespace handles {

/// What a traced function gets for an Eigen::Isometry3d. Its members use Eigen's formulas.
template <class H> class Pose {
 public:
  constexpr explicit Pose(const H& given) : matrix_(given) {}
  template <class Other> constexpr Pose(const Pose<Other>& other) : matrix_(other.matrix()) {}

  constexpr const H& matrix() const { return matrix_; }
  constexpr H& matrix() { return matrix_; }
  constexpr auto linear() const { return matrix_.template block<3, 3>(0, 0); }
  constexpr auto linear() { return matrix_.template block<3, 3>(0, 0); }
  constexpr auto rotation() const { return linear(); }
  constexpr auto translation() const { return matrix_.col(3).template head<3>(); }
  constexpr auto translation() { return matrix_.col(3).template head<3>(); }
  template <constgrad::Scalar T> constexpr auto cast() const { return around(constgrad::cast<T>(matrix_)); }

  constexpr auto inverse() const {
    return around(homogeneous(as_tensor(adjoint(linear())), scaled(-1, parts().unturned(parts().origin))));
  }

  template <class Other> constexpr auto operator*(const Pose<Other>& other) const {
    const auto a = parts(), b = columns_of(as_tensor(other.matrix()));
    return around(homogeneous(a.turned(b.x), a.turned(b.y), a.turned(b.z), a.turned(b.origin) + a.origin));
  }
  template <class Other> constexpr Pose& operator*=(const Pose<Other>& other) & { return *this = *this * other; }

  /// Moves a point, the columns of an Eigen matrix, or the last axis of a tensor.
  template <Handle P> constexpr auto operator*(const P& p) const {
    if constexpr (kind_of<P> == Kind::matrix && rank_of<P> == 2) {
      return as_kind<Kind::matrix>(as_tensor(linear() * p) + as_matrices(translation()));
    } else {
      return in_kind_of<P>(joined(parts().turned(split(EndsWith<Named, 3>::checked(p))) + parts().origin));
    }
  }

 private:
  struct Named {
    static constexpr std::string_view name = "Pose";
  };
  constexpr auto parts() const { return columns_of(as_tensor(matrix_)); }
  template <class M> static constexpr auto around(const M& m) {
    return Pose<decltype(as_kind<Kind::matrix>(m))>(as_kind<Kind::matrix>(m));
  }

  H matrix_;
};

}  // namespace handles

/// Anything but a 4 x 4 matrix, such as a Jacobian's block, comes back as it is.
template <class M> struct PlainPose {
  using type = M;
};
template <class T, int Options> struct PlainPose<Eigen::Matrix<T, 4, 4, Options>> {
  using type = Eigen::Transform<T, 3, Eigen::Isometry, Options>;
};

template <class Matrix> struct PoseBranch {
  using Children = Types<Matrix>;
  template <class... C> using With = handles::Pose<Nth<0, C...>>;
  template <class... C> using Plain = typename PlainPose<Nth<0, C...>>::type;
  template <class X, class F> CONSTGRAD_INLINE static constexpr auto unpack(X& pose, const F& f) {
    return f(pose.matrix());
  }
};

template <class H> struct Branch<handles::Pose<H>> : PoseBranch<H> {};
template <class T, int Options>
struct Branch<Eigen::Transform<T, 3, Eigen::Isometry, Options>> : PoseBranch<Eigen::Matrix<T, 4, 4, Options>> {};

template <class P>
concept IsPose = IsBranch<P> && requires(const P& pose) { pose.translation(); };

/// One matrix as a pose, and a batch as it is.
template <class M> constexpr auto as_pose(const M& matrices) {
  if constexpr (rank_of<M> == 2 && !IsRefused<M>) {
    return handles::Pose(as_kind<Kind::matrix>(matrices));
  } else {
    return matrices;
  }
}

/// v + a (w x v) + b (w x (w x v)).
constexpr auto screwed(const auto& a, const auto& b, const auto& w, const auto& v) {
  const auto once = cross_product(w, v);
  return v + (scaled(a, once) + scaled(b, cross_product(w, once)));
}

/// At the angle x = |w|, the origin's coefficients are (1 - cos(x)) / x^2 and (x - sin(x)) / x^3.
struct PoseExp {
  static constexpr std::string_view name = "se3_exp";
  constexpr auto operator()(const auto& given) const {
    const auto twist = EndsWith<PoseExp, 6>::checked(given);
    const auto w = spin_of(twist);
    const auto [a, b] = rodrigues(w);
    const auto c = b - traced<SincSeries, 1>(inner_product(w, w));
    return as_pose(homogeneous(rotation_matrix(a, b, w), screwed(b, c, w, split(twist))));
  }
};

/// They are undone by -1/2 and (1 - h cot(h)) / x^2, at h = x / 2.
struct PoseLog {
  static constexpr std::string_view name = "se3_log";
  template <class M> constexpr auto operator()(const M& given) const {
    const auto pose = columns_of(EndsWith<PoseLog, 4, 4>::checked(given));
    const auto w = split(RotationLog{}(from_columns(pose.x, pose.y, pose.z)));
    const auto quarter = 0.25 * inner_product(w, w);
    const auto c = 0.25 * traced<SincSeries, 1>(quarter) / traced<SincSeries, 0>(quarter);
    return in_kind_of<M>(twist_of(screwed(-0.5, c, w, pose.origin), w));
  }
};

struct PoseOfParts {
  static constexpr std::string_view name = "make_pose";
  constexpr auto operator()(const auto& rotation, const auto& translation) const {
    return as_pose(homogeneous(EndsWith<PoseOfParts, 3, 3>::checked(rotation),
                               split(EndsWith<PoseOfParts, 3>::checked(translation))));
  }
};

}  // namespace detail

/// The pose of a twist. A batch of twists gives a tensor of 4 x 4 matrices.
inline constexpr detail::Function<detail::PoseExp> se3_exp;

/// The twist of a pose or of 4 x 4 matrices, with an angle of at most pi.
template <Value M> constexpr auto se3_log(const M& matrices) { return detail::dispatch<detail::PoseLog>(matrices); }
template <detail::IsPose P> constexpr auto se3_log(const P& pose) { return constgrad::se3_log(pose.matrix()); }

/// The pose that turns by a rotation matrix or a unit quaternion, and then moves by the translation.
template <Value R, Value T> constexpr auto make_pose(const R& rotation, const T& translation) {
  return detail::dispatch<detail::PoseOfParts>(rotation, translation);
}
template <detail::IsQuaternion Q, Value T> constexpr auto make_pose(const Q& rotation, const T& translation) {
  return constgrad::make_pose(rotation.toRotationMatrix(), translation);
}

}  // namespace constgrad
