// How the kernels call Boost.Math: nothing is thrown, and a result that it could not compute is NaN.
#pragma once
#include <boost/math/policies/policy.hpp>
#include <cerrno>
#include <cmath>
#include <limits>

namespace constgrad::detail {

namespace policies = boost::math::policies;

template <bool InLongDouble>
using BoostPolicy =
    policies::policy<policies::domain_error<policies::errno_on_error>, policies::pole_error<policies::errno_on_error>,
                     policies::evaluation_error<policies::errno_on_error>,
                     policies::rounding_error<policies::errno_on_error>,
                     policies::overflow_error<policies::ignore_error>, policies::promote_double<InLongDouble>>;

/// `function(x..., policy)`. A series that does not converge still gives a number there, and says so only in errno.
template <bool InLongDouble = true, class Function, class T, class... X>
T from_boost(const Function& function, T first, X... rest) {
  if (std::isnan(first) || (std::isnan(rest) || ...)) return std::numeric_limits<T>::quiet_NaN();
  const int callers_errno = errno;
  errno = 0;
  const T result = function(first, rest..., BoostPolicy<InLongDouble>{});
  const bool failed = errno == EDOM;
  errno = callers_errno;
  return failed ? std::numeric_limits<T>::quiet_NaN() : result;
}

}  // namespace constgrad::detail
