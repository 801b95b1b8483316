// The same entries under another shape.
#pragma once
#include <constgrad/ops/complex.hpp>

namespace constgrad {
namespace op {

/// Attributes: axis i of the result is axis `permutation[i]` of the operand.
struct Transpose : detail::OpOf<detail::Category::view> {
  static constexpr std::string_view name = "Transpose";
  static constexpr detail::Role role = detail::Role::transpose;
  static constexpr bool attributed = true;

  template <Index... P> static constexpr Shape shape(Attributes<P...> /*permutation*/, const Shape& x) {
    constexpr int rank = sizeof...(P);
    x.require(x.rank() == rank && ((P >= 0 && P < rank ? Index{1} << P : 0) + ... + 0) == (Index{1} << rank) - 1);
    return {x[P]...};
  }
  template <Index... P> static constexpr bool view(Attributes<P...> /*permutation*/, const detail::ViewContext& v) {
    v.to.strides = {v.from.strides[P]...};
    return true;
  }
};

}  // namespace op

namespace detail {

/// `x` under the shape `form`, and in its kind.
template <class X, class F> constexpr auto reshaped(const X& x, const F& form) {
  if constexpr (IsRefused<X> || IsRefused<F>) {
    return Refused<X>{};
  } else {
    InsertionPoint point(x, form);
    const int id = node_at<ElementOf<X>>(point, x), target = node_at<NoValue>(point, form);
    return handle_at<ElementOf<X>>(point, point.trace().with_shape_node<op::Reshape>(id, target), StaticShapeOf<F>{});
  }
}

template <Index... E> struct FixedReshape {
  static constexpr std::string_view name = "Reshape";
  static constexpr Shape shape(const Shape& x) {
    x.require(((E == -1 ? 1 : 0) + ... + 0) <= 1 && ((E >= -1) && ...));
    [[maybe_unused]] const Extent rest = x.size() / StaticShape<Kind::tensor, (E < 0 ? 1 : E)...>::size;
    const Shape target{(E < 0 ? rest : Extent(E))...};
    match(x.size(), target.size());
    return target;
  }
};

struct GivenExtents {
  static constexpr std::string_view name = "Reshape";
  static constexpr Shape shape(const Shape& /*x*/, const auto&... extents) { return {nonnegative(extents.value())...}; }
};

struct SameSize {
  static constexpr std::string_view name = "Reshape";
  static constexpr Shape shape(const Shape& x, const Shape& target) {
    match(x.size(), target.size());
    return target;
  }
};

template <Index... E> struct Reshaping {
  template <class X, class... N> constexpr auto operator()(const X& x, const N&... extents) const {
    if constexpr (sizeof...(N) == 0) {
      return reshaped(x, derive_shape<FixedReshape<E...>>(x));
    } else {
      return reshaped(x, derive_shape<SameSize>(x, derive_shape<GivenExtents>(x, extents...)));
    }
  }
};

template <Index Axis> struct NewAxis {
  static constexpr std::string_view name = "ExpandDims";
  static constexpr Shape shape(const Shape& x) {
    const int at = static_cast<int>(Axis < 0 ? Axis + x.rank() + 1 : Axis);
    return x.axes(0, at).push_back(1).append(x.axes(at, x.rank()));
  }
  template <class X> constexpr auto operator()(const X& x) const {
    return reshaped(x, derive_shape<NewAxis>(as_tensor(x)));
  }
};

/// An Eigen column as an n x 1 tensor, and anything else as it is.
template <class X> constexpr auto as_grid(const X& x) {
  if constexpr (is_column<X>) {
    return NewAxis<1>{}(x);
  } else {
    return lift(x);
  }
}

/// Swaps the last two axes. An Eigen column becomes a row.
struct SwapLastAxes {
  template <class X> constexpr auto operator()(const X& x) const {
    constexpr int rank = rank_of<X>;
    if constexpr (is_column<X>) {
      return reshaped(x, derive_shape<NewAxis<0>>(x));
    } else if constexpr (rank < 2) {
      return lift(x);
    } else {
      return [&]<int... A>(Ints<A...>) {
        return apply_shaped<op::Transpose, A..., rank - 1, rank - 2>(x);
      }(Count<rank - 2>{});
    }
  }
};

template <Index... P> struct Transposing {
  template <class X> constexpr auto operator()(const X& x) const {
    constexpr int rank = rank_of<X>;
    if constexpr (sizeof...(P) > 0) {
      return apply_shaped<op::Transpose, (P < 0 ? P + rank : P)...>(x);
    } else if constexpr (rank <= 2) {
      return SwapLastAxes{}(x);
    } else {
      return [&]<int... A>(Ints<A...>) { return apply_shaped<op::Transpose, (rank - 1 - A)...>(x); }(Count<rank>{});
    }
  }
};

struct Adjoint {
  constexpr auto operator()(const auto& x) const { return SwapLastAxes{}(conj(x)); }
};

}  // namespace detail

/// Row-major, as in NumPy. One extent may be -1, for what remains.
template <Index... Extents, Value X> constexpr auto reshape(const X& x) {
  return detail::dispatch<detail::Reshaping<Extents...>>(x);
}
template <Value X, Value First, Value... Rest>
constexpr auto reshape(const X& x, const First& first, const Rest&... rest) {
  return detail::dispatch<detail::Reshaping<>>(x, first, rest...);
}

/// A tensor with a new axis of 1 at position Axis.
template <Index Axis, Value X> constexpr auto expand_dims(const X& x) {
  return detail::dispatch<detail::NewAxis<Axis>>(x);
}

/// With no permutation, reverses the axes.
template <Index... Permutation, Value X> constexpr auto transpose(const X& x) {
  return detail::dispatch<detail::Transposing<Permutation...>>(x);
}

/// Conjugates, and swaps the last two axes.
inline constexpr detail::Function<detail::Adjoint> adjoint;

template <> struct Gradient<op::Reshape> {
  static constexpr auto vjp(auto g, auto /*z*/, auto x, auto /*shape*/) {
    return detail::reshaped(g, detail::shape_of(x));
  }
};

template <> struct Gradient<op::Transpose> {
  template <Index... P> static constexpr auto vjp(Attributes<P...> /*permutation*/, auto g, auto /*z*/, auto /*x*/) {
    return
        [&]<int... A>(detail::Ints<A...>) { return transpose<position<P...>(A)...>(g); }(detail::Count<sizeof...(P)>{});
  }

 private:
  template <Index... P> static constexpr Index position([[maybe_unused]] Index axis) {
    return detail::first_true({P == axis...});
  }
};

}  // namespace constgrad
