// Eigenvalues and eigenvectors of a Hermitian matrix.
#pragma once
#include <constgrad/ops/linalg/cholesky.hpp>
#include <constgrad/ops/linalg/gaps.hpp>
#include <constgrad/ops/linalg/kernels/large.hpp>

namespace constgrad {
namespace op {

struct Eigh : detail::FactorOp {
  static constexpr std::string_view name = "Eigh";
  static constexpr int results = 2;
  static constexpr bool selective = true, takes_usage = true;
  template <class T> using Results = std::tuple<detail::RealOf<T>, T>;

  static constexpr std::array<Shape, 2> shape(const Shape& a) {
    return {detail::batch_of(a).push_back(detail::order_of(a)), detail::square_of(a)};
  }

  template <class W, class D, class V, class A>
  CONSTGRAD_DEVICE static void eval(W& workspace, const D& w, const V& v, const A& a) {
    using namespace detail::linalg;
    using T = typename A::Scalar;
    constexpr Index order = V::fixed[V::rank - 1];
    const Index n = a.extent(A::rank - 1);
    const ScratchOf<W> scratch(workspace);
    const Room<T, order, order> work(scratch, n, n), basis(scratch, n, n);
    const Room<detail::RealOf<T>, order, 1> spectrum(scratch, n, 1), spare(scratch, n, 1);
    const auto kernel = [&](auto values, auto columns, auto given) {
      work.generate([&](Index i, Index j) { return hermitian_entry(given, i, j); });
      const auto scale = equilibrate(work.dynamic());
      if (std::isnan(scale) || !any_eigh<order>(work.dynamic(), spectrum.dynamic(), basis.dynamic(), spare.dynamic())) {
        values.fill(not_a_number<T>);
        columns.fill(not_a_number<T>);
        return;
      }
      values.generate([&](Index i, Index /*j*/) { return scale * spectrum(i); });
      columns.generate(basis);
    };
    for_each_item(kernel, vectors(w), matrices(v), matrices(a));
  }
};

}  // namespace op

/// {w, V} with (a + a^H) / 2 = V diag(w) V^H, and w ascending.
inline constexpr detail::Function<detail::OnMatrices<detail::ApplyOp<detail::Call<op::Eigh>>, 2>> eigh;

// da is the Hermitian part of V (diag(dw) + F) V^H, where F(i, j) = (V^H dV)(i, j) / (w(j) - w(i)).
// F is left out if V is not used, so values may then repeat. Complex vectors have a free phase, and no rule.
template <> struct Gradient<op::Eigh> {
  template <class Asked, class A>
    requires(!Asked::results[1] || !detail::is_complex_v<detail::ElementOf<A>>)
  static constexpr auto vjp(Asked /*asked*/, auto g, auto results, A /*a*/) {
    const auto& [z, usage] = results;
    const auto v = std::get<1>(z);
    auto left = detail::scale_columns(v, std::get<0>(g));
    if constexpr (Asked::results[1]) {
      const auto turn = matmul<true, false>(v, std::get<1>(g));
      const auto skew = 0.5 * (turn - adjoint(turn));
      const auto used = sum<-2>(std::get<1>(usage));
      left = left + matmul(v, detail::traced<detail::DivideByGaps, -1>(skew, std::get<0>(z), used));
    }
    return detail::hermitian_part(matmul<false, true>(left, v));
  }
};

}  // namespace constgrad
