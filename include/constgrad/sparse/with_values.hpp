// A sparse matrix from a pattern, which is data, and stored values, which have derivatives.
#pragma once
#include <Eigen/SparseCore>
#include <constgrad/compile/eager.hpp>
#include <constgrad/ops/gather.hpp>
#include <constgrad/sparse/stored_entries.hpp>

namespace constgrad {
namespace detail {

/// Where each value goes in the arrays of a pattern, which have gaps unless it is compressed.
/// Operands: the pattern's starts and counts, and the shape of the values.
struct StoredPositions : StridedOp {
  static constexpr std::string_view name = "with_values";
  static constexpr bool can_fail = true;

  static constexpr Shape shape(const Shape& /*starts*/, const Shape& /*counts*/, const Shape& values) {
    values.require(values.rank() == 1);
    return values;
  }

  static void eval(const auto& z, const auto& starts, const auto& counts, const auto&... /*shape*/) {
    Index stored = 0;
    for (Index line = 0; line + 1 < starts.size(); ++line) {
      const auto [first, last] = stored_range(starts, counts, line);
      for (Index k = first; k < last; ++k, ++stored)
        if (stored < z.size()) z(stored) = k;
    }
    const std::array<Index, 1> given{z.size()}, wanted{stored};
    if (given != wanted) raise_misfit(name, given, wanted, z.size(), " values, where the pattern stores ", stored);
  }
};

template <class S> inline constexpr bool is_sparse_handle = false;
template <bool ByRows, bool Conjugate, class... H>
inline constexpr bool is_sparse_handle<handles::Sparse<ByRows, Conjugate, H...>> = true;

template <bool ByRows, bool Conjugate, class Old, class I, class N, class V>
constexpr auto replace_values(const handles::Sparse<ByRows, Conjugate, Old, I, N>& pattern, const V& values) {
  using J = ElementOf<I>;
  const auto positions = apply_as<Call<StoredPositions>>(Types<Index>{}, Types<J, J, NoValue>{}, pattern.starts,
                                                         pattern.counts, shape_of(as_tensor(values)));
  const auto stored = scatter_add(filled_like<ElementOf<V>>(shape_of(pattern.inner), 0), positions, as_tensor(values));
  return handles::Sparse<ByRows, false, std::remove_const_t<decltype(stored)>, I, N>{
      stored, pattern.inner, pattern.starts, pattern.counts, pattern.height, pattern.width};
}

/// Outside a traced function: a copy of a pattern, and values that may be duals or on a tape. Each use of it is a
/// compiled call.
template <class Pattern, class Values> struct PatternWithValues {
  /// Calls `Fn{}(the traced matrix, x...)`.
  template <class Fn> auto call(const auto&... x) const { return Transformed<Rebuilding<Fn>>{}(pattern, values, x...); }

  template <Value X> friend auto operator*(const PatternWithValues& a, const X& x) {
    return a.template call<Product>(x);
  }

  Pattern pattern;
  Values values;

 private:
  template <class Fn> struct Rebuilding : BuiltIn {
    constexpr auto operator()(const auto& where, const auto& stored, const auto&... x) const {
      return Fn{}(replace_values(where, stored), x...);
    }
  };
  struct Product {
    constexpr auto operator()(const auto& a, const auto& x) const { return a.times(x); }
  };
};

template <EigenSparse S, class T = typename S::Scalar>
using OwningSparse =
    Eigen::SparseMatrix<T, S::IsRowMajor ? Eigen::RowMajor : Eigen::ColMajor, typename S::StorageIndex>;

/// Zeros where `pattern` has entries, in its own order.
template <class T, EigenSparse S> OwningSparse<S, T> copy_of_pattern(const S& pattern) {
  return Branch<S>::unpack(pattern, [](const auto& /*values*/, const auto& inner, const auto& starts,
                                       const auto& counts, Index rows, Index cols) {
    return compressed_copy<OwningSparse<S, T>>(rows, cols, [](Index /*k*/) { return T(); }, inner, starts, counts);
  });
}

}  // namespace detail

/// The matrix with the entries of `pattern`, and these values in the order in which the pattern stores them.
template <class S, detail::Handle V>
  requires detail::is_sparse_handle<S>
constexpr auto with_values(const S& pattern, const V& values) {
  return detail::replace_values(pattern, values);
}

/// Of plain values it is an Eigen::SparseMatrix.
template <detail::EigenSparse S, detail::PlainValue V> auto with_values(const S& pattern, const V& values) {
  using T = typename detail::Storage<V>::Element;
  auto matrix = detail::copy_of_pattern<T>(pattern);
  Eigen::Map<Eigen::ArrayX<T>> stored(matrix.valuePtr(), matrix.nonZeros());
  detail::Transformed<detail::ApplyOp<detail::Call<op::Identity>>>{}.into(stored, values);
  if (!detail::is_canonical(matrix)) matrix = detail::canonical(matrix);
  return matrix;
}

/// Of duals or Vars it has `*`, and goes to the factorisations.
template <detail::EigenSparse S, class V>
  requires(detail::OnDuals<V> || detail::OnTape<V>)
auto with_values(const S& pattern, const V& values) {
  return detail::PatternWithValues<detail::OwningSparse<S>, V>{detail::copy_of_pattern<typename S::Scalar>(pattern),
                                                               values};
}

template <> struct Gradient<detail::StoredPositions> : NotDifferentiable {};

}  // namespace constgrad
