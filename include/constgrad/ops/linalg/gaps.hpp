// Dividing by the gaps of a spectrum, as the derivatives of eigenvectors and singular vectors do.
// A gap that rounding alone could have made gives NaN. These ops are opaque, so that no zero cotangent can hide it.
// Their last operand is 0 for each value whose vectors nothing reads. A gap between such values does not matter.
#pragma once
#include <constgrad/ops/linalg/batch.hpp>
#include <constgrad/ops/sum.hpp>

namespace constgrad {
namespace detail::linalg {

/// How far apart rounding can put two equal values of the sorted spectrum `w`.
template <class W> CONSTGRAD_DEVICE auto resolution(const W& w) {
  using T = typename W::Scalar;
  const Index n = w.rows();
  return n == 0 ? 0 : 8 * std::sqrt(static_cast<T>(n)) * epsilon<T> * std::max(std::abs(w(0)), std::abs(w(n - 1)));
}

}  // namespace detail::linalg

namespace detail {

/// Attribute: a sign. z(i, j) = x(i, j) / (w(j) + sign w(i)), and 0 on the diagonal.
struct DivideByGaps : StridedOp {
  static constexpr std::string_view name = "DivideByGaps";
  static constexpr bool attributed = true;

  static constexpr Shape shape(auto /*sign*/, const Shape& x, const Shape& /*w*/, const Shape& /*used*/) { return x; }

  template <Index Sign, class Z, class X, class W, class Used>
  CONSTGRAD_DEVICE static void eval(Attributes<Sign> /*sign*/, const Z& z, const X& x, const W& w, const Used& used) {
    using namespace linalg;
    using T = typename Z::Scalar;
    const auto kernel = [](auto to, auto from, auto values, auto reads) {
      const T least = resolution(values);
      to.generate([&](Index i, Index j) {
        if (i == j || (reads(i) == 0 && reads(j) == 0)) return T(0);
        const T gap = values(j) + T(Sign) * values(i);
        return std::abs(gap) > least ? from(i, j) / gap : not_a_number<T>;
      });
    };
    for_each_item(kernel, matrices(z), matrices(x), vectors(w), vectors(used));
  }
};

/// Operands: singular values s, and singular vectors, of which only the shape is read.
/// 1 / s, which is the gap to the space that the vectors leave out, or 0 if they leave out none.
struct OutsideGaps : StridedOp {
  static constexpr std::string_view name = "OutsideGaps";

  static constexpr Shape shape(const Shape& s, const Shape& /*vectors*/, const Shape& /*used*/) { return s; }

  template <class Z, class S, class U, class Used>
  CONSTGRAD_DEVICE static void eval(const Z& z, const S& s, const U& u, const Used& used) {
    using namespace linalg;
    using T = typename Z::Scalar;
    const bool complete = u.extent(U::rank - 2) == u.extent(U::rank - 1);
    const auto kernel = [&](auto to, auto values, auto reads) {
      const T least = resolution(values);
      to.generate([&](Index i, Index /*j*/) {
        return complete || reads(i) == 0 ? 0 : values(i) > least ? 1 / values(i) : not_a_number<T>;
      });
    };
    for_each_item(kernel, vectors(z), vectors(s), vectors(used));
  }
};

}  // namespace detail

template <> struct Gradient<detail::DivideByGaps> {
  template <Index Sign>
  static constexpr auto vjp(Attributes<Sign> /*sign*/, auto g, auto z, auto /*x*/, auto w, auto used) {
    const auto dx = detail::traced<detail::DivideByGaps, Sign>(g, w, used);
    const auto both = dx * z;
    return std::tuple{dx, -Sign * sum<-1>(both) - sum<-2>(both), zero};
  }
};

template <> struct Gradient<detail::OutsideGaps> {
  static constexpr auto vjp(auto g, auto z, auto /*s*/, auto /*vectors*/, auto /*used*/) {
    return std::tuple{-(g * z) * z, zero, zero};
  }
};

namespace detail {
/// x diag(w).
constexpr auto scale_columns(const auto& x, const auto& w) { return x * expand_dims<-2>(w); }
}  // namespace detail

}  // namespace constgrad
