// sparse_cholesky and sparse_lu. Each only holds its matrix: the ops of its members find the factors, and share them.
#pragma once
#include <constgrad/sparse/solve.hpp>
#include <constgrad/sparse/with_values.hpp>

namespace constgrad {
namespace detail {

/// The values of a traced sparse matrix, in the real dtype that they have in common with the X. Those of a
/// Symmetric one are scaled, so that one stored triangle stands for both.
template <class O, bool Symmetric, class... X> constexpr auto real_values(const auto& a) {
  using V = ElementOf<decltype(a.values)>;
  constexpr DType dtype = working_dtype<O, V, ElementOf<X>...>();
  if constexpr (dtype == no_dtype) {
    return refuse<MixedPrecision<O, V, ElementOf<X>...>>();
  } else if constexpr (is_complex(dtype)) {
    return refuse<UnsupportedDtype<O, V, ElementOf<X>...>>();
  } else if constexpr (Symmetric) {
    using J = ElementOf<decltype(a.inner)>;
    const auto counts =
        apply_as<Call<MirrorCounts>>(Types<TypeOf<dtype>>{}, Types<J, J, J>{}, a.inner, a.starts, a.counts);
    return as_tensor(cast<TypeOf<dtype>>(a.values)) * as_tensor(counts);
  } else {
    return cast<TypeOf<dtype>>(a.values);
  }
}

template <bool Symmetric> struct SparseSolution {
  static constexpr std::string_view name = op::SparseSolve::name;
  static constexpr Shape shape(const Shape& a, const Shape& b) { return solution_of(a, b); }

  template <bool ByRows, bool Conjugate, class... H, class B>
  constexpr auto operator()(const handles::Sparse<ByRows, Conjugate, H...>& a, const B& b) const {
    const auto values = real_values<op::SparseSolve, Symmetric, B>(a);
    if constexpr (IsRefused<decltype(values)>) {
      return values;
    } else if constexpr (rank_of<B> == 1) {
      const auto x = (*this)(a, NewAxis<1>{}(b));
      return in_kind_of<B>(reshaped(x, derive_shape<typename Solving<op::SparseSolve, void>::WithoutColumn>(x)));
    } else {
      constexpr Index system = Symmetric ? symmetric_system : ByRows ? transposed_system : plain_system;
      const auto form = derive_shape<SparseSolution>(derive_shape<SparseShape>(a.height, a.width), as_tensor(b));
      const auto right = reshaped(cast<typename decltype(values)::Scalar>(b), form);
      return in_kind_of<B>(apply_factored<Call<op::SparseSolve, system>>(values, a.inner, a.starts, a.counts, right));
    }
  }
};

struct SparseLogDeterminant {
  static constexpr std::string_view name = op::SparseLogDet::name;
  static constexpr Shape shape(const Shape& rows, const Shape& cols, const Shape& values) {
    order_of(SparseShape::shape(rows, cols));
    return values;
  }

  constexpr auto operator()(const auto& a) const {
    const auto values = real_values<op::SparseLogDet, true>(a);
    if constexpr (IsRefused<decltype(values)>) {
      return values;
    } else {
      const auto checked = reshaped(values, derive_shape<SparseLogDeterminant>(a.height, a.width, values));
      return apply_factored<Call<op::SparseLogDet>>(checked, a.inner, a.starts, a.counts);
    }
  }
};

template <class A> inline constexpr bool is_pattern_with_values = false;
template <class P, class V> inline constexpr bool is_pattern_with_values<PatternWithValues<P, V>> = true;

/// A sparse argument of a traced function, an Eigen sparse matrix, or what `with_values` makes of either.
template <class A>
concept SparseValue = is_sparse_handle<A> || EigenSparse<A> || is_pattern_with_values<A>;

template <class Fn> struct OnSparse : Fn, BuiltIn {};

template <class Fn, SparseValue A> constexpr auto call_on_sparse(const A& a, const auto&... x) {
  if constexpr (is_sparse_handle<A>) {
    return Fn{}(a, x...);
  } else if constexpr (EigenSparse<A>) {
    return Transformed<OnSparse<Fn>>{}(a, x...);
  } else {
    return a.template call<Fn>(x...);
  }
}

namespace handles {

template <class A, bool Symmetric> class SparseFactors {
 public:
  constexpr explicit SparseFactors(const A& matrix) : matrix_(matrix) {}

  /// a^-1 b, for a vector, a matrix or a batch of matrices.
  template <Value B> constexpr auto solve(const B& b) const {
    return call_on_sparse<SparseSolution<Symmetric>>(matrix_, b);
  }

  constexpr auto logdet() const
    requires Symmetric
  {
    return call_on_sparse<SparseLogDeterminant>(matrix_);
  }

 private:
  A matrix_;
};

}  // namespace handles
}  // namespace detail

/// For a positive definite matrix: one stored triangle and its mirror image, or else (a + a^T) / 2.
/// It has `solve(b)` and `logdet()`.
template <detail::SparseValue A> constexpr auto sparse_cholesky(const A& a) {
  return detail::handles::SparseFactors<A, true>(a);
}

/// For any regular square matrix. It has `solve(b)`.
template <detail::SparseValue A> constexpr auto sparse_lu(const A& a) {
  return detail::handles::SparseFactors<A, false>(a);
}

}  // namespace constgrad
