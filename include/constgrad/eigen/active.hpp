// An active scalar is one that carries derivatives. This is all that the folder knows of it, besides its arithmetic.
#pragma once
#include <constgrad/eigen/plugins.hpp>
// Eigen comes after its plugins.
#include <Eigen/Core>
#include <cmath>
#include <complex>
#include <constgrad/core/extents.hpp>
#include <functional>
#include <limits>
#include <memory>
#include <span>

namespace constgrad::detail::active {

template <class T> using DynamicMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
template <class T> using DynamicVector = Eigen::Matrix<T, Eigen::Dynamic, 1>;

/// Applies a square matrix, or its transpose, to a vector. It owns what it reads.
template <std::floating_point P> using LinearMap = std::function<DynamicVector<P>(const DynamicVector<P>&, bool)>;

/// A specialisation for S has these members:
///
///   Plain                the floating type under it
///   depth                the highest order of its derivatives
///   value(x)             x as a Plain. S(value) is a constant
///   peek(x)              the same, for a choice that does not change which derivatives can be nonzero
///   is_constant(x)       whether x is known to have no derivative of any order
///   is_speculating()     whether a NaN in a derivative makes the whole run start again, with this false
///   is_same(x, y)        whether one is known to have the derivatives of the other
///   apex(sources)        a zero whose first derivatives in a span of S are 0, and whose higher ones are NaN
///   relu(x)              the op of that name
///   undefined(sources)   a zero whose derivatives in a span of S are NaN, even under a factor of zero
///   passed_on(x)         if it has nodes: a copy of a parameter that is not used again
///   varied(map, x)       map * (x - its value), for a shared LinearMap and a DynamicVector<S>
template <class S> struct Traits {};

template <class S>
concept Scalar = requires { typename Traits<S>::Plain; };

/// An Eigen object of active scalars.
template <class M>
concept Object = Scalar<typename M::Scalar>;

template <class E> inline constexpr bool is_complex = false;
template <Scalar S> inline constexpr bool is_complex<std::complex<S>> = true;

/// An active scalar, or a std::complex of them.
template <class E>
concept Entry = Scalar<E> || is_complex<E>;

template <Entry E> inline constexpr bool is_entry<E> = true;

/// An Eigen object of either.
template <class M>
concept OfEntries = Entry<typename M::Scalar>;

template <Entry E> using Real = typename Eigen::NumTraits<E>::Real;
template <Entry E> using Plain = typename Traits<Real<E>>::Plain;
template <Entry E> using Value = std::conditional_t<is_complex<E>, std::complex<Plain<E>>, Plain<E>>;
template <OfEntries M> using PlainMatrixOf = DynamicMatrix<Value<typename M::Scalar>>;
template <Entry E> inline constexpr int depth = Traits<Real<E>>::depth;

template <Entry E> bool is_constant(const E& x) {
  if constexpr (is_complex<E>) {
    return active::is_constant(x.real()) && active::is_constant(x.imag());
  } else {
    return Traits<E>::is_constant(x);
  }
}

template <Entry E> Value<E> value_of(const E& x) {
  if constexpr (is_complex<E>) {
    return {active::value_of(x.real()), active::value_of(x.imag())};
  } else {
    return Traits<E>::value(x);
  }
}

template <Entry E> E constant(const Value<E>& x) {
  if constexpr (is_complex<E>) {
    return {Real<E>(x.real()), Real<E>(x.imag())};
  } else {
    return E(x);
  }
}

/// Whether nothing is lost by skipping x as a term.
template <Entry E> bool is_constant_zero(const E& x) {
  return active::is_constant(x) && active::value_of(x) == Value<E>(0);
}

/// Whether the value is zero, by `peek`.
template <Entry E> bool is_origin(const E& x) {
  if constexpr (is_complex<E>) {
    return active::is_origin(x.real()) && active::is_origin(x.imag());
  } else {
    return Traits<E>::peek(x) == 0;
  }
}

/// A zero with the derivatives of x. A product of more than `depth` of these has no derivative left.
template <Entry E> E variation(const E& x) { return x - active::constant<E>(active::value_of(x)); }

template <OfEntries M> PlainMatrixOf<M> values_of(const M& x) {
  return x.unaryExpr([](const typename M::Scalar& entry) { return active::value_of(entry); });
}

template <Entry E> DynamicMatrix<E> constants(const DynamicMatrix<Value<E>>& x) {
  return x.unaryExpr([](const Value<E>& entry) { return active::constant<E>(entry); });
}

/// A column of the real parts, and one of the imaginary parts.
template <Scalar S> DynamicMatrix<S> parts_of(const DynamicMatrix<std::complex<S>>& x) {
  DynamicMatrix<S> parts(x.size(), 2);
  for (Index k = 0; k < x.size(); ++k) {
    parts(k, 0) = x(k).real();
    parts(k, 1) = x(k).imag();
  }
  return parts;
}

/// A zero whose derivatives in the entries of `sources` are NaN. Add it to a result that has no derivative.
template <Entry E> E undefined(const DynamicMatrix<E>& sources) {
  if constexpr (is_complex<E>) {
    const Real<E> zero = active::undefined(active::parts_of(sources));
    return {zero, zero};
  } else {
    return Traits<E>::undefined(std::span<const E>(sources.data(), static_cast<std::size_t>(sources.size())));
  }
}

/// Adds `term` to each entry of a matrix or a block.
template <class M> void add_to_each(M&& x, const typename std::remove_cvref_t<M>::Scalar& term) {
  for (Index j = 0; j < x.cols(); ++j)
    for (Index i = 0; i < x.rows(); ++i) x.coeffRef(i, j) += term;
}

/// X11 defines the name of Eigen's first enumerator as a macro.
constexpr bool succeeded(Eigen::ComputationInfo info) { return info == Eigen::ComputationInfo{}; }

/// What rounding alone can make of a zero, in a factorisation of order n whose entries are of size `scale`.
template <std::floating_point P> P resolution(Index n, P scale) {
  return 8 * std::sqrt(static_cast<P>(n)) * std::numeric_limits<P>::epsilon() * scale;
}

}  // namespace constgrad::detail::active
