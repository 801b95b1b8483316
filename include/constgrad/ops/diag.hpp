// Diagonals and triangles of the last two axes.
#pragma once
#include <algorithm>
#include <constgrad/ops/ranges.hpp>
#include <constgrad/ops/select.hpp>

namespace constgrad {
namespace op {

/// Operands: a value, and the shape of its diagonals.
struct Diagonal : detail::OpOf<detail::Category::view> {
  static constexpr std::string_view name = "Diagonal";
  static constexpr bool masks = true;  // the other entries were not chosen

  static constexpr Shape shape(const Shape& /*x*/, const Shape& diagonals) { return diagonals; }
  static constexpr bool view(const detail::ViewContext& v) {
    const int last = v.to.rank() - 1;
    for (int axis = 0; axis < last; ++axis) v.to.strides[axis] = v.from.strides[axis];
    v.to.strides[last] = v.pool.add(v.from.strides[last], v.from.strides[last + 1]);
    return true;
  }
};

}  // namespace op

namespace detail {

struct MainDiagonal {
  static constexpr std::string_view name = "Diagonal";
  static constexpr Shape shape(const Shape& x) { return x.axes(0, x.rank() - 2).push_back(smaller(x[-2], x[-1])); }

  template <class X> constexpr auto operator()(const X& x) const {
    if constexpr (is_column<X>) {
      return as_kind<kind_of<X>>((*this)(NewAxis<1>{}(x)));
    } else {
      return apply_shaped<op::Diagonal>(x, derive_shape<MainDiagonal>(x));
    }
  }
};

/// The matrices whose diagonals are the last axis.
struct DiagonalMatrices {
  static constexpr std::string_view name = "Diagonal";
  static constexpr Shape shape(const Shape& x) { return Shape(x).push_back(x[-1]); }

  template <class X> constexpr auto operator()(const X& x) const {
    const auto zeros = filled_like<ElementOf<X>>(derive_shape<DiagonalMatrices>(as_tensor(x)), 0);
    return as_kind<kind_of<X>>(add_to_slice<Call<op::Diagonal>, true>(zeros, as_tensor(x)));
  }
};

struct Diag {
  template <class X> constexpr auto operator()(const X& x) const {
    if constexpr (rank_of<X> == 1) {
      return DiagonalMatrices{}(x);
    } else if constexpr (rank_of<X> == 2) {
      return MainDiagonal{}(x);
    } else {
      return refuse<ShapeMisfit<op::Diagonal, StaticShapeOf<X>>>();
    }
  }
};

template <Index... Size> struct Eye {
  constexpr auto operator()(const auto&... size) const {
    const auto form = NewShape<"eye", Size...>::of(size...);
    if constexpr (IsRefused<decltype(form)>) {
      return form;
    } else {
      return as_kind<Kind::matrix>(DiagonalMatrices{}(filled_like<Weak>(form, 1)));
    }
  }
};

/// Choosing, not multiplying, so that a NaN in the other triangle does no harm.
template <bool Lower, Index Offset> struct TrianglePart {
  template <class X> constexpr auto operator()(const X& x) const {
    if constexpr (is_column<X>) {
      return as_kind<kind_of<X>>((*this)(NewAxis<1>{}(x)));
    } else if constexpr (rank_of<X> < 2) {
      return refuse<ShapeMisfit<TrianglePart, StaticShapeOf<X>>>();
    } else {
      const auto all = as_tensor(x);
      const auto edge = add(index_along<-2>(all), std::clamp(Offset, -size_limit, size_limit));
      const auto kept = Op<std::conditional_t<Lower, op::LessEqual, op::GreaterEqual>>{}(index_along<-1>(all), edge);
      return as_kind<kind_of<X>>(where(kept, all, Expr<ElementOf<X>, ScalarShape>()));
    }
  }
};

}  // namespace detail

/// The diagonal matrix of a vector, or the main diagonal of a matrix.
inline constexpr detail::Function<detail::Diag> diag;
/// The main diagonals of the last two axes.
inline constexpr detail::Function<detail::MainDiagonal> diagonal;
/// The matrices whose diagonals are the last axis.
inline constexpr detail::Function<detail::DiagonalMatrices> diag_embed;

/// The identity matrix. Like a plain number, it takes the precision of the value that it meets.
template <Index Size> constexpr auto eye() { return detail::Eye<Size>{}(); }
template <Value N> constexpr auto eye(const N& size) { return detail::build<detail::Eye<>>(size); }

/// Zeros above, and below, the diagonal that lies Offset columns to the right of the main one.
template <Index Offset = 0, Value X> constexpr auto tril(const X& x) {
  return detail::dispatch<detail::TrianglePart<true, Offset>>(x);
}
template <Index Offset = 0, Value X> constexpr auto triu(const X& x) {
  return detail::dispatch<detail::TrianglePart<false, Offset>>(x);
}

template <> struct Gradient<op::Diagonal> {
  static constexpr auto vjp(auto g, auto /*z*/, auto x, auto /*shape*/) {
    return detail::add_to_slice<detail::Call<op::Diagonal>>(zeros_like(x), g);
  }
};

}  // namespace constgrad
