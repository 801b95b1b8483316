// The square root and the logarithm of a positive definite matrix. Both are smooth where eigenvalues repeat.
#pragma once
#include <constgrad/ops/linalg/expm.hpp>
#include <constgrad/ops/linalg/lyapunov.hpp>

namespace constgrad {
namespace op {

/// Operands: the value, a, and the eigenvectors and eigenvalues of the value.
struct Sqrtm : detail::CarrierOp {
  static constexpr std::string_view name = "Sqrtm";
};

/// Operands: the value, a, and the eigenvectors and eigenvalues of `a`.
struct Logm : detail::CarrierOp {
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

/// The derivative of a logarithm, which is its first operand, along c. By the formula of Daleckii and Krein, the
/// weights are the divided differences of log.
struct LogmSlope : WeighingOp {
  static constexpr std::string_view name = "LogmSlope";

  static constexpr auto weights(const auto& w) {
    const auto low = constgrad::min(expand_dims<-1>(w), expand_dims<-2>(w));
    const auto gap = constgrad::max(expand_dims<-1>(w), expand_dims<-2>(w)) - low;
    return where(gap == 0, 1 / low, constgrad::log1p(gap / low) / gap);
  }
};

}  // namespace detail

/// The positive semidefinite root of (a + a^H) / 2, and its logarithm.
inline constexpr detail::Function<detail::Widened<detail::OnMatrices<detail::SquareRootOfMatrix>>> sqrtm;
inline constexpr detail::Function<detail::Widened<detail::OnMatrices<detail::LogarithmOfMatrix>>> logm;

// z dz + dz z = da.
template <> struct Gradient<op::Sqrtm> {
  static constexpr auto vjp(auto g, auto z, auto /*value*/, auto /*a*/, auto v, auto roots) {
    using namespace detail;
    return std::tuple{zero, hermitian_part(apply_factored<Call<Lyapunov>>(z, g, v, lyapunov_weights(roots))), zero,
                      zero};
  }
};

template <> struct Gradient<op::Logm> {
  static constexpr auto vjp(auto g, auto z, auto /*value*/, auto /*a*/, auto v, auto w) {
    using namespace detail;
    return std::tuple{zero, hermitian_part(apply_factored<Call<LogmSlope>>(z, g, v, LogmSlope::weights(w))), zero,
                      zero};
  }
};

// It solves D exp(l)[x] = c, so its own derivative needs only the second of exp.
template <> struct Gradient<detail::LogmSlope> {
  static constexpr auto vjp(auto g, auto x, auto l, auto /*c*/, auto v, auto weights) {
    const auto y = detail::apply_factored<detail::Call<detail::LogmSlope>>(l, g, v, weights);
    return std::tuple{-detail::traced<op::Expm>(l, adjoint(x), y), y, zero, zero};
  }
};

}  // namespace constgrad
