// The polar decomposition a = u p, and the nearest rotation. Both are smooth where singular values repeat.
//
// u turns as du = u k, where the skew matrix k solves p k + k p = u^H da - da^H u.
#pragma once
#include <constgrad/ops/linalg/det.hpp>
#include <constgrad/ops/linalg/lyapunov.hpp>
#include <constgrad/ops/linalg/svd.hpp>
#include <constgrad/ops/linalg/trace.hpp>
#include <constgrad/ops/linalg/triple.hpp>

namespace constgrad {
namespace detail {

/// The factor u. Operands: the value, a, and the eigenvectors and descending eigenvalues of p.
/// The flags say whether `a` may have more rows than columns, and fewer.
template <bool MayBeTall, bool MayBeWide> struct PolarFactor : CarrierOp {
  static constexpr std::string_view name = "PolarFactor";
};

template <class A, int FromEnd> inline constexpr Index last_extent = StaticShapeOf<A>::extents[rank_of<A> - FromEnd];

struct PolarDecomposition {
  template <class A> constexpr auto operator()(const A& given) const {
    const auto a = cast<TypeOf<working_dtype<op::SVD, ElementOf<A>>()>>(given);
    const auto [w, s, v] = traced<op::SVD>(stop_gradient(a));
    if constexpr (IsRefused<decltype(s)>) {
      return std::tuple{w, v};
    } else {
      constexpr Index rows = last_extent<A, 2>, cols = last_extent<A, 1>;
      constexpr bool unknown = rows < 0 || cols < 0;
      using Factor = PolarFactor<(unknown || rows > cols), (unknown || rows < cols)>;
      const auto u = apply_factored<Call<Factor>>(matmul<false, true>(w, v), a, v, s);
      return std::tuple{u, hermitian_part(matmul<true, false>(u, a))};
    }
  }
};

/// Where the polar factor is a reflection, the direction of least stretch is turned back (Kabsch, 1978).
struct NearestRotation {
  static constexpr std::string_view name = "nearest_rotation";
  static constexpr Shape shape(const Shape& a) { return square_of(a); }

  template <class A> constexpr auto operator()(const A& given) const {
    if constexpr (is_complex_v<ElementOf<A>>) {
      return refuse<UnsupportedDtype<NearestRotation, ElementOf<A>>>();
    } else {
      const auto a = reshaped(given, derive_shape<NearestRotation>(given));
      const auto [w, s, v] = traced<op::SVD>(stop_gradient(a));
      if constexpr (IsRefused<decltype(s)>) {
        return s;
      } else {
        const auto reflects = expand_dims<-1>(det(matmul<false, true>(w, v))) < 0;
        const auto signs = cast<ElementOf<A>>(where(reflects && index_along<-1>(s) + 1 == extent<-1>(s), -1, 1));
        return apply_factored<Call<PolarFactor<false, false>>>(matmul<false, true>(scale_columns(w, signs), v), a, v,
                                                               signs * s);
      }
    }
  }
};

/// The k that solves p k + k p = c - c^H. It is 0 between the first `nullity` eigenvectors, which u maps to 0.
/// A real right side has no diagonal, so one eigenvalue may be 0 or negative.
template <class P>
constexpr auto spin_in_basis(const P& p, const auto& c, const auto& v, const auto& w, const auto& nullity) {
  const auto row = index_along<-2>(p);
  const auto col = index_along<-1>(p);
  auto unused = row < nullity && col < nullity;
  if constexpr (!is_complex_v<ElementOf<P>>) unused = unused || row == col;
  return apply_factored<Call<Lyapunov>>(p, c - adjoint(c), v, where(unused, 0, lyapunov_weights(w)));
}

/// m^-1 b for a positive definite m of order 3, by L D L^T, which needs no pivots.
constexpr auto solve_definite(const auto& m, const auto& b) {
  const auto top = split(component(m, 0)), middle = split(component(m, 1)), bottom = split(component(m, 2));
  const auto over_x = 1 / top.x;
  const auto l_yx = top.y * over_x, l_zx = top.z * over_x;
  const auto over_y = 1 / (middle.y - l_yx * top.y);
  const auto coupling = middle.z - l_yx * top.z;
  const auto l_zy = coupling * over_y;
  const auto over_z = 1 / (bottom.z - l_zx * top.z - l_zy * coupling);
  const auto forward_y = b.y - l_yx * b.x;
  const auto z = (b.z - l_zx * b.x - l_zy * forward_y) * over_z;
  const auto y = forward_y * over_y - l_zy * z;
  return triple(b.x * over_x - l_yx * y - l_zx * z, y, z);
}

/// `spin_in_basis` for real matrices of order 2 or 3.
/// In three dimensions its axis solves (tr(p) I - p) x = the axis of the right side.
template <class P> constexpr auto small_spin(const P& p, const auto& c, const auto& s) {
  constexpr int order = last_extent<P, 1>;
  const auto least = component(s, order - 2) + component(s, order - 1);
  const auto regular = resolved(least, component(s, 0)) / least;
  const auto total = constgrad::trace(p);
  if constexpr (order == 2) {
    return per_matrix(regular / total) * (c - adjoint(c));
  } else {
    const auto a = split(component(c, 0)), b = split(component(c, 1)), d = split(component(c, 2));
    const auto axis = scaled(regular, triple(b.z - d.y, d.x - a.z, a.y - b.x));
    const auto x = solve_definite(per_matrix(total) * as_tensor(eye<order>()) - p, axis);
    const auto none = zeros_like(x.x);
    return from_columns(triple(none, x.z, -x.y), triple(-x.z, none, x.x), triple(x.y, -x.x, none));
  }
}

}  // namespace detail

/// {u, p} with a = u p, where p is positive semidefinite, and the columns or the rows of u are orthonormal.
/// It is no object, so that it can share its name with std::polar.
template <Value A> constexpr auto polar(const A& a) {
  return detail::dispatch<detail::OnMatrices<detail::PolarDecomposition, 2>>(a);
}

/// The rotation, with the determinant +1, that is nearest to a real square matrix.
inline constexpr detail::Function<detail::Widened<detail::OnMatrices<detail::NearestRotation>>> nearest_rotation;

// A tall u also moves out of its own span, by (I - u u^H) da p^-1.
template <bool MayBeTall, bool MayBeWide> struct Gradient<detail::PolarFactor<MayBeTall, MayBeWide>> {
  template <class A> static constexpr auto vjp(auto g, auto u, auto /*value*/, A a, auto v, auto s) {
    using namespace detail;
    [[maybe_unused]] constexpr Index order = last_extent<A, 1>;
    const auto p = hermitian_part(matmul<true, false>(u, a));
    const auto c = matmul<true, false>(u, g);
    const auto spin = [&] {
      if constexpr (MayBeWide) {
        // The thin decomposition lacks the null space of p, which comes first here.
        const auto [w, basis] = traced<op::Eigh>(stop_gradient(p));
        return spin_in_basis(p, c, basis, w, extent<-1>(a) - extent<-2>(a));
      } else if constexpr ((order == 2 || order == 3) && !is_complex_v<ElementOf<A>>) {
        return small_spin(p, c, s);
      } else {
        return spin_in_basis(p, c, v, s, 0);
      }
    }();
    auto da = matmul(u, spin);
    if constexpr (MayBeTall) {
      const auto tall = extent<-2>(a) > extent<-1>(a);
      const auto stretch = where(tall, p, diag_embed(ones_like(diagonal(p))));
      da = da + matmul(where(tall, g - matmul(u, c), 0), inverse(stretch));
    }
    return std::tuple{zero, da, zero, zero};
  }
};

}  // namespace constgrad
