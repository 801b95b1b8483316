// Determinants.
#pragma once
#include <constgrad/ops/linalg/kernels/small_determinant.hpp>
#include <constgrad/ops/linalg/solve.hpp>

namespace constgrad {
namespace detail {

/// Operands: a, and the results of its LU.
template <bool Log> struct DeterminantOp : StridedOp {
  static constexpr Shape shape(const Shape& a, const Shape& /*lu*/, const Shape& /*swaps*/) { return batch_of(a); }

  template <class Z, class A, class F, class S>
  CONSTGRAD_INLINE static void eval(Z& z, const A& /*a*/, const F& lu, const S& swaps) {
    const auto kernel = [](auto result, auto... factors) {
      const auto product = linalg::determinant(factors...);
      result(0) = Log ? product.log() : product.value();
    };
    linalg::for_each_item(kernel, linalg::scalars(z), linalg::matrices(lu), linalg::vectors(swaps));
  }

  static constexpr int unrolled_order = linalg::largest_expanded;
  static constexpr List<int> unrolled(Attributes<> /*none*/, Builder& to, const List<EntryMatrix>& x) {
    List<int> entries = x[0].entries;
    return {to.elementwise(op_info<SmallDeterminant, Log>, to.dtype(entries[0]), entries.data, entries.size)};
  }
};

/// A number for each matrix, in a shape that broadcasts against the matrices.
template <class X> constexpr auto per_matrix(const X& x) {
  if constexpr (rank_of<X> == 0) {
    return x;
  } else {
    return expand_dims<-1>(expand_dims<-1>(x));
  }
}

/// Operands: a, the results of its LU, and any number of directions.
/// The matrix of cofactors, which is the gradient of det, or its derivative along each direction in turn.
struct Cofactors : FactorOp {
  static constexpr std::string_view name = "Cofactors";

  static constexpr Shape shape(const Shape& /*a*/, const Shape& lu, const auto&... /*rest*/) { return lu; }

  template <class W, class Z, class A, class F, class S, class... E>
  CONSTGRAD_DEVICE static void eval(W& workspace, const Z& z, const A& a, const F& lu, const S& swaps, const E&... e) {
    using namespace linalg;
    for_each_item([&](auto... item) { kernel(ScratchOf<W>(workspace), item...); }, matrices(z), matrices(a),
                  matrices(lu), vectors(swaps), matrices(e)...);
  }

  static constexpr int unrolled_order = linalg::largest_expanded;
  static constexpr List<int> unrolled(Attributes<> /*none*/, Builder& to, const List<EntryMatrix>& x) {
    constexpr int first_direction = 3;
    return linalg::Unroller(to, x[0]).cofactors(x[0], x.slice(first_direction, x.size)).entries;
  }

 private:
  template <class Z, class A, class F, class S, class... E>
  CONSTGRAD_DEVICE static void kernel(const auto& scratch, const Z& z, const A& a, const F& lu, const S& swaps,
                                      const E&... e) {
    using namespace linalg;
    using T = typename Z::Scalar;
    constexpr Index order = Z::fixed_rows, count = sizeof...(E);
    if constexpr (count == 0)
      if (cofactors_by_inverse(scratch, z, lu, swaps)) return;
    const Index n = z.rows();
    const Room<T, order, (order < 0 ? dyn : order * (count + 1))> copies(scratch, n, n * (count + 1));
    const Room<Index, order, 2> pivots(scratch, n, 2);
    Index used = 0;
    const auto copy = [&](const auto& from) {
      const Panel<T> to = copies.block(0, n * used++, n, n);
      to.generate(from);
      return to;
    };
    const std::array<Panel<T>, sizeof...(E)> directions{copy(e)...};
    cofactor_derivative(z.dynamic(), copy(a), pivots.dynamic(), directions);
  }
};

}  // namespace detail

namespace op {

struct Det : detail::DeterminantOp<false> {
  static constexpr std::string_view name = "Det";
};

struct LogDet : detail::DeterminantOp<true> {
  static constexpr std::string_view name = "LogDet";
};

}  // namespace op

inline constexpr detail::Function<detail::OnMatrices<detail::ThroughLU<detail::Call<op::Det>>>> det;

/// log(det(a)), even where det(a) is out of range.
inline constexpr detail::Function<detail::OnMatrices<detail::ThroughLU<detail::Call<op::LogDet>>>> logdet;

template <> struct Gradient<op::Det> {
  static constexpr auto vjp(auto g, auto /*z*/, auto a, auto lu, auto swaps) {
    const auto cofactors = detail::apply_factored<detail::Call<detail::Cofactors>>(a, lu, swaps);
    return std::tuple{detail::per_matrix(g) * conj(cofactors), zero, zero};
  }
};

// da = g a^-H.
template <> struct Gradient<op::LogDet> {
  static constexpr auto vjp(auto g, auto /*z*/, auto a, auto lu, auto swaps) {
    const auto inverted = detail::apply_factored<detail::Call<op::Inverse>>(a, lu, swaps);
    return std::tuple{detail::per_matrix(g) * adjoint(inverted), zero, zero};
  }
};

// A derivative of det is symmetric in its directions, and the cotangent is one more of them.
template <> struct Gradient<detail::Cofactors> {
  static constexpr auto vjp(auto g, auto /*z*/, auto a, auto lu, auto swaps, auto... e) {
    const auto along = [&](const auto&... directions) {
      return conj(detail::apply_factored<detail::Call<detail::Cofactors>>(a, lu, swaps, directions...));
    };
    return [&]<int... K>([[maybe_unused]] detail::Ints<K...> all) {
      return std::tuple{along(e..., conj(g)), zero, zero, replacing<K>(all, along, std::tuple{e..., conj(g)})...};
    }(detail::Count<sizeof...(e)>{});
  }

 private:
  /// Calls `along` on all but the last of `directions`, with that one in place of number At.
  template <int At, int... K>
  static constexpr auto replacing(detail::Ints<K...> /*all*/, const auto& along, const auto& directions) {
    return along(std::get<(K == At ? int{sizeof...(K)} : K)>(directions)...);
  }
};

}  // namespace constgrad
