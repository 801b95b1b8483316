// The matrix exponential. Its derivatives need no eigenvalues, so those may repeat.
#pragma once
#include <constgrad/ops/linalg/batch.hpp>
#include <constgrad/ops/linalg/kernels/balance.hpp>
#include <constgrad/ops/linalg/kernels/exponential.hpp>

namespace constgrad {
namespace op {

/// Operands: a, and any number of directions. exp(a), or its derivative along each direction in turn.
struct Expm : detail::StridedOp {
  static constexpr std::string_view name = "Expm";
  static constexpr bool floating = true;

  static constexpr Shape shape(const Shape& a, const auto&... /*directions*/) { return detail::square_of(a); }

  template <class Z, class... X> CONSTGRAD_DEVICE static void eval(const Z& z, const X&... x) {
    using namespace detail::linalg;
    CONSTGRAD_ON_HOST(for_each_item([](auto... item) { kernel(item...); }, matrices(z), matrices(x)...));
  }

 private:
  template <class Z, class A, class... E> static void kernel(const Z& z, const A& a, const E&... directions) {
    using T = typename Z::Scalar;
    using R = detail::RealOf<T>;
    constexpr Index fixed = Z::fixed_rows;
    constexpr int order =
        fixed > 0 && fixed <= detail::cost::largest_unblocked_order ? static_cast<int>(fixed) : Eigen::Dynamic;
    using Matrix = Eigen::Matrix<T, order, order>;
    const Index n = z.rows();
    if (n == 0) return;

    detail::linalg::MatrixJet<Matrix, sizeof...(E)> jet;
    for (Matrix& part : jet) part.setZero(n, n);
    const auto panel = [&](std::size_t set) { return detail::linalg::Panel<T>{jet[set].data(), n, n, 1, n}; };
    panel(0).generate(a);
    if (!jet[0].allFinite()) return z.fill(detail::linalg::not_a_number<T>);
    // There is a squaring for each doubling of the norm past 1, and each squaring doubles the error.
    Eigen::Matrix<R, Eigen::Dynamic, 1, 0, order> units(n);
    detail::linalg::balance(panel(0), {units.data(), n, 1, 1, n}, R(1));

    // Each direction is scaled to about 1, so that their products do not overflow.
    R scale = 1;
    std::size_t set = 1;
    [[maybe_unused]] const auto place = [&](const auto& direction) {
      panel(set).generate([&](Index i, Index j) { return direction(i, j) * (units[j] / units[i]); });
      const R size = power_of_two_near(panel(set));
      jet[set] /= size;
      scale *= size;
      set *= 2;
    };
    (place(directions), ...);

    for (const Matrix& part : jet)
      if (!std::isfinite(part.cwiseAbs().sum())) return z.fill(detail::linalg::not_a_number<T>);
    const Matrix result = detail::linalg::Exponential<Matrix, sizeof...(E)>::of(jet).back();
    z.generate([&](Index i, Index j) { return scale * result(i, j) * (units[i] / units[j]); });
  }

  template <class E> static auto power_of_two_near(const E& x) {
    using R = detail::RealOf<typename E::Scalar>;
    R largest = 0;
    for (Index j = 0; j < x.cols(); ++j)
      for (Index i = 0; i < x.rows(); ++i) largest = std::max(largest, std::abs(x(i, j)));
    return largest > 0 && std::isfinite(largest) ? std::ldexp(R(1), std::ilogb(largest)) : R(1);
  }
};

}  // namespace op

/// The matrix exponential.
inline constexpr detail::Function<detail::OnMatrices<detail::ApplyOp<detail::Call<op::Expm>>>> expm;

// A derivative of exp is symmetric in its directions. Its adjoint is that at the adjoints, with the cotangent as one
// more.
template <> struct Gradient<op::Expm> {
  static constexpr auto vjp(auto g, auto /*z*/, auto a, auto... e) {
    return [&]<int... K>([[maybe_unused]] detail::Ints<K...> all) {
      const std::tuple directions{adjoint(e)..., g};
      return std::tuple{detail::traced<op::Expm>(adjoint(a), adjoint(e)..., g),
                        replacing<K>(all, adjoint(a), directions)...};
    }(detail::Count<sizeof...(e)>{});
  }

 private:
  /// The derivative along all but the last of `directions`, with that one in place of number At.
  template <int At, int... K>
  static constexpr auto replacing(detail::Ints<K...> /*all*/, const auto& a, const auto& directions) {
    return detail::traced<op::Expm>(a, std::get<(K == At ? int{sizeof...(K)} : K)>(directions)...);
  }
};

}  // namespace constgrad
