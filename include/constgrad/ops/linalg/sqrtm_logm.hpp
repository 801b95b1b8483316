// The principal square root and logarithm of a matrix. Both are smooth where eigenvalues repeat.
//
// A Hermitian matrix needs only its eigenvectors, which its value and all its derivatives share. They are a shortcut:
// derivatives pass through the matrix, in every direction. Any other matrix goes to its Schur form, on the host.
#pragma once
#include <constgrad/ops/linalg/expm.hpp>
#include <constgrad/ops/linalg/kernels/schur.hpp>
#include <constgrad/ops/linalg/lyapunov.hpp>

namespace constgrad {
namespace detail {

/// `least` was computed from the lowest eigenvalue, and is NaN where the function of that is not real.
template <class A, class R> CONSTGRAD_DEVICE bool needs_schur_form(const A& a, const R& least) {
  return a.rows() > 0 && (!linalg::is_hermitian(a) || (is_complex_v<typename A::Scalar> && std::isnan(least(0))));
}

/// Operands: the value if `a` is Hermitian, a, and the eigenvectors and a spectrum of its Hermitian part.
template <linalg::Principal F> struct PrincipalOp : StridedOp {
  static constexpr Shape shape(const Shape& value, const auto&... /*rest*/) { return value; }

  template <class Z, class H, class A, class V, class S>
  CONSTGRAD_DEVICE static void eval(const Z& z, const H& hermitian, const A& a, const V& /*v*/, const S& spectrum) {
    using namespace linalg;
    using Form [[maybe_unused]] = SchurFormOf<typename Z::Scalar, Z::fixed[Z::rank - 1]>;
    const auto kernel = [](auto result, auto known, auto given, auto least) {
      if (!needs_schur_form(given, least)) return result.generate(known);
      CONSTGRAD_ON_HOST(Form(given.read_only().dynamic()).value(F, result.dynamic()));
    };
    for_each_item(kernel, matrices(z), matrices(hermitian), matrices(a), vectors(spectrum));
  }
};

/// Attribute: whether it is the adjoint. The derivative of the function along c.
/// Operands: the function's value, c, a, and the eigenvectors, the spectrum and the weights for a Hermitian `a`.
template <linalg::Principal F> struct PrincipalSlope : WeighingOp {
  static constexpr std::string_view name =
      F == linalg::Principal::root ? std::string_view("SqrtmSlope") : std::string_view("LogmSlope");
  static constexpr bool attributed = true;

  static constexpr Shape shape(auto /*adjoint*/, const Shape& /*value*/, const Shape& c, const auto&... /*rest*/) {
    return c;
  }

  template <Index Adjoint, class W, class Z, class M, class C, class A, class V, class S, class G>
  CONSTGRAD_DEVICE static void eval(Attributes<Adjoint> /*adjoint*/, W& workspace, const Z& z, const M& value,
                                    const C& c, const A& a, const V& v, const S& spectrum, const G& weights) {
    using namespace linalg;
    using T = typename Z::Scalar;
    using Form [[maybe_unused]] = SchurFormOf<T, Z::fixed[Z::rank - 1]>;
    WeighingOp::eval(workspace, z, value, c, v, weights);
    const auto kernel = [](auto result, auto function, [[maybe_unused]] auto direction, auto given, auto least) {
      if (!needs_schur_form(given, least)) return;
      if (!is_finite(function(0, 0))) return result.fill(not_a_number<T>);
      CONSTGRAD_ON_HOST(
          Form(given.read_only().dynamic()).slope(F, result.dynamic(), direction.read_only().dynamic(), Adjoint != 0));
    };
    for_each_item(kernel, matrices(z), matrices(value), matrices(c), matrices(a), vectors(spectrum));
  }
};

template <Index Adjoint> using SqrtmSlope = Call<PrincipalSlope<linalg::Principal::root>, Adjoint>;
template <Index Adjoint> using LogmSlope = Call<PrincipalSlope<linalg::Principal::logarithm>, Adjoint>;

}  // namespace detail

namespace op {

/// Its spectrum is the roots of the eigenvalues.
struct Sqrtm : detail::PrincipalOp<detail::linalg::Principal::root> {
  static constexpr std::string_view name = "Sqrtm";
};

/// Its spectrum is the eigenvalues, with NaN for those that are not positive.
struct Logm : detail::PrincipalOp<detail::linalg::Principal::logarithm> {
  static constexpr std::string_view name = "Logm";
};

}  // namespace op

namespace detail {

/// An eigenvalue that only rounding made negative counts as 0.
struct SquareRootOfMatrix {
  template <class A> constexpr auto operator()(const A& a) const {
    const auto [w, v] = traced<op::Eigh>(stop_gradient(a));
    using Precision = Limits<Computed<ElementOf<std::remove_const_t<decltype(w)>>>>;
    const auto noise = 8 * Precision::epsilon() * reduce_max<-1, keep>(w);
    const auto roots = constgrad::sqrt(where(w < 0 && -w <= noise, 0, w));
    return apply_factored<Call<op::Sqrtm>>(hermitian_part(from_spectrum(v, roots)), a, v, roots);
  }
};

struct LogarithmOfMatrix {
  constexpr auto operator()(const auto& a) const {
    const auto [w, v] = traced<op::Eigh>(stop_gradient(a));
    const auto positive = where(w > 0, w, Limits<double>::quiet_NaN());
    return apply_factored<Call<op::Logm>>(hermitian_part(from_spectrum(v, constgrad::log(positive))), a, v, positive);
  }
};

/// The divided differences of log, which are the weights in the formula of Daleckii and Krein.
constexpr auto logarithm_weights(const auto& w) {
  const auto low = constgrad::min(expand_dims<-1>(w), expand_dims<-2>(w));
  const auto gap = constgrad::max(expand_dims<-1>(w), expand_dims<-2>(w)) - low;
  return where(gap == 0, 1 / low, constgrad::log1p(gap / low) / gap);
}

}  // namespace detail

/// The root whose eigenvalues have no negative real part, and the logarithm whose eigenvalues have imaginary parts in
/// (-pi, pi]. Where that of a real matrix is complex, it is NaN.
inline constexpr detail::Function<detail::Widened<detail::OnMatrices<detail::SquareRootOfMatrix>>> sqrtm;
inline constexpr detail::Function<detail::Widened<detail::OnMatrices<detail::LogarithmOfMatrix>>> logm;

template <> struct Gradient<op::Sqrtm> {
  static constexpr auto vjp(auto g, auto z, auto /*value*/, auto a, auto v, auto roots) {
    using namespace detail;
    return std::tuple{zero, apply_factored<SqrtmSlope<1>>(z, g, a, v, roots, lyapunov_weights(roots)), zero, zero};
  }
};

template <> struct Gradient<op::Logm> {
  static constexpr auto vjp(auto g, auto z, auto /*value*/, auto a, auto v, auto w) {
    using namespace detail;
    return std::tuple{zero, apply_factored<LogmSlope<1>>(z, g, a, v, w, logarithm_weights(w)), zero, zero};
  }
};

// A slope x of the function z solves z x + x z = c, or D exp(z)[x] = c, and its adjoint does so with z^H for z. So its
// own derivative passes through z alone.
template <detail::linalg::Principal F> struct Gradient<detail::PrincipalSlope<F>> {
  template <Index Adjoint>
  static constexpr auto vjp(Attributes<Adjoint> /*adjoint*/, auto g, auto x, auto z, auto /*c*/, auto... factors) {
    const auto y = detail::apply_factored<detail::Call<detail::PrincipalSlope<F>, 1 - Adjoint>>(z, g, factors...);
    if constexpr (Adjoint != 0) {
      return std::tuple{-curvature(z, y, x), y, zero, zero, zero, zero};
    } else {
      return std::tuple{-curvature(z, x, y), y, zero, zero, zero, zero};
    }
  }

 private:
  /// The cotangent of z, for that of the inverse function's derivative along `direction`.
  static constexpr auto curvature([[maybe_unused]] const auto& z, const auto& direction, const auto& cotangent) {
    if constexpr (F == detail::linalg::Principal::root) {
      return matmul<false, true>(cotangent, direction) + matmul<true, false>(direction, cotangent);
    } else {
      return detail::traced<op::Expm>(adjoint(z), adjoint(direction), cotangent);
    }
  }
};

}  // namespace constgrad
