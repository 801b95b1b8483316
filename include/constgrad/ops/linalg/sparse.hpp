// An Eigen sparse matrix as an argument, and its products with dense values. It is read in place.
#pragma once
#include <constgrad/ops/linalg/solve.hpp>
#include <constgrad/trace/leaves.hpp>

namespace constgrad {
namespace detail {

/// The positions from the first stored entry of a row or column up to its end. `counts` is empty if it is compressed.
CONSTGRAD_INLINE std::array<Index, 2> stored_range(const auto& starts, const auto& counts, Index line) {
  const Index first = starts(line);
  return {first, counts.size() == 0 ? Index{starts(line + 1)} : first + counts(line)};
}

}  // namespace detail

namespace op {

/// Attributes: whether the sparse matrix is stored by rows, and whether it is conjugated.
/// Operands: the dense matrices, Eigen's four arrays, and the result's shape.
struct SparseMatMul : detail::StridedOp {
  static constexpr std::string_view name = "SparseMatMul";
  static constexpr bool attributed = true;

  static constexpr Shape shape(auto /*flags*/, const Shape& /*x*/, const Shape& /*values*/, const Shape& /*inner*/,
                               const Shape& /*starts*/, const Shape& /*counts*/, const Shape& z) {
    return z;
  }

  template <Index ByRows, Index Conjugate, class Z, class X, class V, class I, class S, class C>
  CONSTGRAD_DEVICE static void eval(Attributes<ByRows, Conjugate> /*flags*/, const Z& z, const X& x, const V& values,
                                    const I& inner, const S& starts, const C& counts) {
    using namespace detail::linalg;
    using T = typename Z::Scalar;
    const auto kernel = [&](auto to, auto from) {
      if constexpr (ByRows == 0) to.fill(0);
      for (Index j = 0; j < to.cols(); ++j) {
        for (Index line = 0; line + 1 < starts.size(); ++line) {
          const auto [first, last] = detail::stored_range(starts, counts, line);
          if constexpr (ByRows != 0) {
            T total = 0;
            for (Index k = first; k < last; ++k) total += conjugated(values(k), Conjugate != 0) * from(inner(k), j);
            to(line, j) = total;
          } else {
            const T factor = from(line, j);
            for (Index k = first; k < last; ++k) to(inner(k), j) += conjugated(values(k), Conjugate != 0) * factor;
          }
        }
      }
    };
    for_each_item(kernel, matrices(z), matrices(x));
  }
};

/// The stored entries of a b^H, summed over a batch, for a pattern that is stored by columns.
/// Operands: a, b, and Eigen's three arrays of indices.
struct SampledProduct : detail::StridedOp {
  static constexpr std::string_view name = "SampledProduct";

  static constexpr Shape shape(const Shape& /*a*/, const Shape& /*b*/, const Shape& inner, const auto&... /*rest*/) {
    return inner;
  }

  template <class Z, class A, class B, class I, class S, class C>
  CONSTGRAD_DEVICE static void eval(const Z& z, const A& a, const B& b, const I& inner, const S& starts,
                                    const C& counts) {
    using namespace detail::linalg;
    for (Index k = 0; k < z.size(); ++k) z(k) = 0;
    const auto kernel = [&](auto left, auto right) {
      for (Index j = 0; j < left.cols(); ++j) {
        for (Index line = 0; line + 1 < starts.size(); ++line) {
          const auto [first, last] = detail::stored_range(starts, counts, line);
          const auto factor = conjugated(right(line, j));
          for (Index k = first; k < last; ++k) z(k) += left(inner(k), j) * factor;
        }
      }
    };
    for_each_item(kernel, matrices(a), matrices(b));
  }
};

}  // namespace op

namespace detail {

template <bool ByRows, bool Conjugate, class X, class V, class I, class F>
constexpr auto sparse_product(const X& x, const V& values, const I& inner, const I& starts, const I& counts,
                              const F& form) {
  constexpr DType dtype = working_dtype<op::SparseMatMul, ElementOf<V>, ElementOf<X>>();
  if constexpr (IsRefused<X> || IsRefused<F>) {
    return Refused<X>{};
  } else if constexpr (dtype == no_dtype) {
    return refuse<MixedPrecision<op::SparseMatMul, ElementOf<V>, ElementOf<X>>>();
  } else {
    using T = TypeOf<dtype>;
    using J = ElementOf<I>;
    return apply_as<Call<op::SparseMatMul, ByRows, Conjugate>>(Types<T>{}, Types<T, T, J, J, J, NoValue>{}, x, values,
                                                               inner, starts, counts, form);
  }
}

/// The stored entries of a b^H.
template <bool ByRows> constexpr auto sampled_product(const auto& a, const auto& b, const auto&... indices) {
  if constexpr (ByRows) {
    return conj(apply_factored<Call<op::SampledProduct>>(b, a, indices...));
  } else {
    return apply_factored<Call<op::SampledProduct>>(a, b, indices...);
  }
}

struct SparseShape {
  static constexpr std::string_view name = op::SparseMatMul::name;
  static constexpr Shape shape(const Shape& rows, const Shape& cols) { return {rows.value(), cols.value()}; }
};

template <bool Vector> struct SparseProductShape {
  static constexpr std::string_view name = op::SparseMatMul::name;
  static constexpr Shape shape(const Shape& s, Shape x) {
    match(s[1], x[Vector ? -1 : -2]);
    return x.set(Vector ? -1 : -2, s[0]);
  }
};

namespace handles {

/// What a traced function gets for a sparse matrix. V, I and N are the handles of its values, indices and extents.
template <bool ByRows, bool Conjugate, class V, class I, class N> struct Sparse {
  constexpr auto rows() const { return height; }
  constexpr auto cols() const { return width; }
  constexpr auto transpose() const {
    return Sparse<!ByRows, Conjugate, V, I, N>{values, inner, starts, counts, width, height};
  }
  constexpr auto adjoint() const {
    return Sparse<!ByRows, !Conjugate, V, I, N>{values, inner, starts, counts, width, height};
  }

  template <Handle X> friend constexpr auto operator*(const Sparse& s, const X& x) {
    if constexpr (rank_of<X> > 0 && kind_of<X> != Kind::matrix) {
      return refuse<MatrixTimesArray<StaticShape<Kind::matrix, dyn, dyn>, StaticShapeOf<X>>>();
    } else {
      return s.times(x);
    }
  }
  template <Handle X> friend constexpr auto operator*(const X& x, const Sparse& s) {
    return dispatch<SwapLastAxes>(s.transpose() * dispatch<SwapLastAxes>(x));
  }

  /// The product with a vector, a matrix or a batch of matrices.
  template <Handle X> constexpr auto times(const X& x) const {
    const auto mine = derive_shape<SparseShape>(height, width);
    const auto form = derive_shape<SparseProductShape<rank_of<X> == 1>>(mine, x);
    if constexpr (rank_of<X> == 1) {
      return in_kind_of<X>(reshaped(times(NewAxis<1>{}(x)), form));
    } else {
      return in_kind_of<X>(sparse_product<ByRows, Conjugate>(as_tensor(x), values, inner, starts, counts, form));
    }
  }

  V values;
  I inner, starts, counts;
  N height, width;
};

}  // namespace handles

template <bool ByRows, bool Conjugate> struct SparseBranch {
  template <class... C> using With = handles::Sparse<ByRows, Conjugate, Nth<0, C...>, Nth<1, C...>, Nth<4, C...>>;
};

/// A SparseMatrix, or a Map or Ref of one. Naming them would need <Eigen/SparseCore>.
template <class S>
concept EigenSparse = requires(const S& s) {
  s.innerNonZeroPtr();
  s.outerIndexPtr();
} && !S::IsVectorAtCompileTime;

template <EigenSparse S> struct Branch<S> : SparseBranch<S::IsRowMajor != 0, false> {
  using Values = Eigen::Map<const Eigen::VectorX<typename S::Scalar>>;
  using Indices = Eigen::Map<const Eigen::VectorX<typename S::StorageIndex>>;
  using Children = Types<Values, Indices, Indices, Indices, Index, Index>;

  template <class F> CONSTGRAD_INLINE static auto unpack(const S& s, const F& f) {
    const Index lines = s.outerSize(), room = s.outerIndexPtr()[lines], rows = s.rows(), cols = s.cols();
    const Values values(s.valuePtr(), room);
    const Indices inner(s.innerIndexPtr(), room), starts(s.outerIndexPtr(), lines + 1);
    const Indices counts(s.innerNonZeroPtr(), s.innerNonZeroPtr() == nullptr ? 0 : lines);
    return f(values, inner, starts, counts, rows, cols);
  }
};

template <bool ByRows, bool Conjugate, class V, class I, class N>
struct Branch<handles::Sparse<ByRows, Conjugate, V, I, N>> : SparseBranch<ByRows, Conjugate> {
  using Children = Types<V, I, I, I, N, N>;
  template <class X, class F> static constexpr auto unpack(X& s, const F& f) {
    return f(s.values, s.inner, s.starts, s.counts, s.height, s.width);
  }
};

}  // namespace detail

template <bool AdjointA = false, bool AdjointB = false, bool ByRows, bool Conjugate, class... H, detail::Handle X>
constexpr auto matmul(const detail::handles::Sparse<ByRows, Conjugate, H...>& s, const X& x) {
  if constexpr (AdjointA) {
    return constgrad::matmul<false, AdjointB>(s.adjoint(), x);
  } else if constexpr (AdjointB && detail::rank_of<X> == 1) {
    return s.times(conj(x));
  } else if constexpr (AdjointB) {
    return s.times(adjoint(x));
  } else {
    return s.times(x);
  }
}

// dx = S^H g, which is the same arrays read in the other order, and dS is g x^H where S has entries.
template <> struct Gradient<op::SparseMatMul> {
  template <Index ByRows, Index Conjugate>
  static constexpr auto vjp(Attributes<ByRows, Conjugate> /*flags*/, auto g, auto /*z*/, auto x, auto values,
                            auto inner, auto starts, auto counts, auto /*shape*/) {
    const auto dx = detail::sparse_product<!ByRows, !Conjugate>(g, values, inner, starts, counts, detail::shape_of(x));
    const auto stored = detail::sampled_product < ByRows != 0 > (g, x, inner, starts, counts);
    return std::tuple{dx, Conjugate != 0 ? conj(stored) : stored};
  }
};

// With the cotangent as the values of a matrix G: da = G b, and db = G^H a.
template <> struct Gradient<op::SampledProduct> {
  static constexpr auto vjp(auto g, auto /*z*/, auto a, auto b, auto inner, auto starts, auto counts) {
    using namespace detail;
    return std::tuple{sparse_product<false, false>(b, g, inner, starts, counts, shape_of(a)),
                      sparse_product<true, true>(a, g, inner, starts, counts, shape_of(b))};
  }
};

}  // namespace constgrad
