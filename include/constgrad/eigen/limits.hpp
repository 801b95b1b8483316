// The limits of an active scalar S: those of its number P, each as a constant S.
#pragma once
#include <Eigen/Core>
#include <limits>

namespace constgrad::detail::active {

/// A base for std::numeric_limits, whose primary template would compile and give zeros.
template <class S, class P> class Limits : public std::numeric_limits<P> {
  using Base = std::numeric_limits<P>;

 public:
  static S min() { return Base::min(); }
  static S max() { return Base::max(); }
  static S lowest() { return Base::lowest(); }
  static S epsilon() { return Base::epsilon(); }
  static S round_error() { return Base::round_error(); }
  static S infinity() { return Base::infinity(); }
  static S quiet_NaN() { return Base::quiet_NaN(); }
  static S signaling_NaN() { return Base::signaling_NaN(); }
  static S denorm_min() { return Base::denorm_min(); }
};

/// A base for Eigen::NumTraits.
template <class S, class P> struct NumTraits : Eigen::GenericNumTraits<S> {
  using Base = Eigen::NumTraits<P>;
  enum { RequireInitialization = 1 };

  static S epsilon() { return Base::epsilon(); }
  static S dummy_precision() { return Base::dummy_precision(); }
  static S highest() { return Base::highest(); }
  static S lowest() { return Base::lowest(); }
  static S infinity() { return Base::infinity(); }
  static S quiet_NaN() { return Base::quiet_NaN(); }
};

}  // namespace constgrad::detail::active
