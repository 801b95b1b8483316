// Reading slices at given indices, and its transpose: adding into them.
#pragma once
#include <constgrad/core/view.hpp>
#include <constgrad/ops/ranges.hpp>
#include <constgrad/ops/sum.hpp>

namespace constgrad {
namespace detail {

/// Attribute: the axis of the whole that the indices count along. In the parts, their axes replace it.
struct IndexedOp : OpaqueOp {
  static constexpr Needs needs = Needs::anything;
  static constexpr bool attributed = true, can_fail = true;

  static constexpr Shape parts_shape(int axis, const Shape& whole, const Shape& indices) {
    return whole.axes(0, axis).append(indices).append(whole.axes(axis + 1, whole.rank()));
  }

  template <class I> CONSTGRAD_DEVICE static void check_indices(Text name, const I& indices, Index extent) {
    if constexpr (I::layout.dense && sizeof(typename I::Scalar) >= 4) {
      // With no branch in it, this loop is vectorised. A negative index is a large unsigned one.
      using Unsigned = std::make_unsigned_t<typename I::Scalar>;
      constexpr auto half_range = static_cast<Unsigned>(~Unsigned{0} / 2);
      Unsigned largest = 0;
      for (Index i = 0, size = indices.size(); i < size; ++i) {
        const auto index = static_cast<Unsigned>(indices.data[i]);
        largest = index > largest ? index : largest;
      }
      if (largest <= half_range && static_cast<Index>(largest) < extent) return;
    }
    for_each_offset<I::rank>(
        [&](Index at) {
          const auto index = static_cast<Index>(indices.data[at]);
          if (index < 0 || index >= extent) raise_out_of_range(name, index, 1, extent);
        },
        indices.extents, indices.strides);
  }

  /// Checks every index, and then calls `visit(entry of the whole, entry of the parts)`.
  template <int Axis, class W, class I, class P>
  CONSTGRAD_DEVICE static void pair_up(Text name, const W& whole, const I& indices, const P& parts, auto visit) {
    check_indices(name, indices, whole.extent(Axis));
    if constexpr (Axis == 1 && W::rank == 2 && I::rank == 1 && W::layout.inner == 0) {
      visit_pairs<0>(transposed(whole), indices, transposed(parts), visit);  // whole columns, one at a time
    } else {
      visit_pairs<Axis>(whole, indices, parts, visit);
    }
  }

 private:
  template <class T, Layout L, Index Rows, Index Cols>
  CONSTGRAD_INLINE static View<T, Layout{}, Cols, Rows> transposed(const View<T, L, Rows, Cols>& x) {
    return {x.data, {x.extents[1], x.extents[0]}, {x.strides[1], x.strides[0]}};
  }

  template <int Axis, class I, class P>
  CONSTGRAD_INLINE static void visit_pairs(const auto& whole, const I& indices, const P& parts, auto visit) {
    typename P::Extents in_whole{}, in_indices{};
    for (int axis = 0; axis < P::rank; ++axis) {
      const bool indexed = axis >= Axis && axis < Axis + I::rank;
      (indexed ? in_indices : in_whole)[static_cast<std::size_t>(axis)] =
          indexed ? indices.stride(axis - Axis) : whole.stride(axis < Axis ? axis : axis - I::rank + 1);
    }
    // Where whole rows are indexed, the index is read once for each.
    constexpr bool rows = Axis + I::rank < P::rank;
    constexpr Index fixed_length = rows ? P::fixed[P::rank - 1] : 1;
    const Index by = in_whole.back(), step = parts.strides.back();
    for_each_offset<P::rank - (rows ? 1 : 0)>(
        [&](Index part, Index rest, Index at) {
          auto* const row = whole.data + rest + static_cast<Index>(indices.data[at]) * whole.stride(Axis);
          const Index length = fixed_length < 0 ? parts.extents.back() : fixed_length;
          if (rows && by == 1 && step == 1) {
            for (Index i = 0; i < length; ++i) visit(row[i], parts.data[part + i]);
          } else {
            for (Index i = 0; i < length; ++i) visit(row[i * by], parts.data[part + i * step]);
          }
        },
        parts.extents, parts.strides, in_whole, in_indices);
  }
};

/// Its first result is its first operand, changed at the indices.
struct ScatteringOp : IndexedOp {
  static constexpr bool moves_entries = true;
  static constexpr bool updates_operands = true;
  static constexpr Shape shape(auto /*axis*/, const Shape& x, const auto&... /*rest*/) { return x; }
};

}  // namespace detail

namespace op {

struct Gather : detail::IndexedOp {
  static constexpr std::string_view name = "Gather";
  static constexpr detail::Role role = detail::Role::gather;
  static constexpr bool masks = true;  // the entries that no index names were not chosen
  template <Index Axis> static constexpr Shape shape(Attributes<Axis> /*axis*/, const Shape& x, const Shape& indices) {
    return parts_shape(Axis, x, indices);
  }
  template <Index Axis>
  CONSTGRAD_DEVICE static void eval(Attributes<Axis> /*axis*/, const auto& z, const auto& x, const auto& indices) {
    pair_up<Axis>(name, x, indices, z, [](auto from, auto& to) { to = from; });
  }
};

struct ScatterAdd : detail::ScatteringOp {
  static constexpr std::string_view name = "ScatterAdd";
  static constexpr bool accumulates(int /*result*/) { return true; }
  template <Index Axis>
  CONSTGRAD_DEVICE static void eval(Attributes<Axis> /*axis*/, const auto& z, const auto& x, const auto& indices,
                                    const auto& updates) {
    detail::copy_unless_shared(z, x);
    pair_up<Axis>(name, z, indices, updates, []<class T>(T& to, T more) { to = static_cast<T>(to + more); });
  }
};

}  // namespace op

namespace detail {

template <class X> inline constexpr bool is_indices = family(dtype_of<ElementOf<X>>) == Family::integer;

template <Index Axis> struct Gathering {
  template <class X, class I> constexpr auto operator()(const X& x, const I& indices) const {
    using T = ElementOf<X>;
    if constexpr (!is_indices<I>) {
      return refuse<UnsupportedDtype<op::Gather, T, ElementOf<I>>>();
    } else if constexpr (rank_of<I> == 0 || !has_axis<X, Axis>) {
      return along<axis_in<X, Axis>, one_index>(x, indices);
    } else {
      return apply_as<Call<op::Gather, axis_in<X, Axis>>>(Types<T>{}, Types<T, ElementOf<I>>{}, x, indices);
    }
  }
};

/// The shape of the updates. Those that are given must have it, or else stretch to it if they Broadcast.
template <int Axis, bool Broadcast> struct Updates {
  static constexpr std::string_view name = "ScatterAdd";
  static constexpr Shape shape(const Shape& /*updates*/, const Shape& x, const Shape& indices) {
    return IndexedOp::parts_shape(Axis, x, indices);
  }
  static constexpr Shape shape(const Shape& updates, const Shape& wanted) {
    if (Broadcast) return stretch(updates, wanted);
    return match(wanted, updates);
  }
};

template <Index Axis> struct Scattering {
  template <class X, class I, class U> constexpr auto operator()(const X& x, const I& indices, const U& updates) const {
    constexpr DType dtype = common_dtype<ElementOf<X>, ElementOf<U>>();
    using ShapeRule = Updates<axis_in<X, Axis>, kind_of<U> == Kind::tensor || rank_of<U> == 0>;
    if constexpr (!is_indices<I>) {
      return refuse<UnsupportedDtype<op::ScatterAdd, ElementOf<X>, ElementOf<I>>>();
    } else if constexpr (dtype == no_dtype) {
      return refuse<MixedPrecision<op::ScatterAdd, ElementOf<X>, ElementOf<U>>>();
    } else if constexpr (IsRefused<decltype(form<ShapeRule>(x, indices, updates))>) {
      return form<ShapeRule>(x, indices, updates);
    } else if constexpr (rank_of<I> == 0) {
      return (*this)(x, NewAxis<0>{}(indices),
                     NewAxis<axis_in<X, Axis>>{}(spread(updates, form<ShapeRule>(x, indices, updates))));
    } else {
      using T = TypeOf<dtype>;
      return as_kind<kind_of<X>>(apply_as<Call<op::ScatterAdd, axis_in<X, Axis>>>(
          Types<T>{}, Types<T, ElementOf<I>, T>{}, x, indices, spread(updates, form<ShapeRule>(x, indices, updates))));
    }
  }

  template <class ShapeRule> static constexpr auto form(const auto& x, const auto& indices, const auto& updates) {
    return derive_shape<ShapeRule>(updates, derive_shape<ShapeRule>(updates, as_tensor(x), indices));
  }

  template <class U, class F> static constexpr auto spread(const U& updates, const F& form) {
    if constexpr (rank_of<F> == 0 || (rank_of<U> > 0 && kind_of<U> != Kind::tensor)) {
      return as_tensor(updates);
    } else {
      return apply_shaped<op::Broadcast>(updates, form);
    }
  }
};

}  // namespace detail

/// NumPy's take: the axes of `indices` replace Axis.
template <Index Axis = 0, Value X, Value I> constexpr auto gather(const X& x, const I& indices) {
  return detail::dispatch<detail::Gathering<Axis>>(x, indices);
}

/// x, with each slice of `updates` added to the slice that its index names. Repeated indices add up.
template <Index Axis = 0, Value X, Value I, Value U>
constexpr auto scatter_add(const X& x, const I& indices, const U& updates) {
  return detail::dispatch<detail::Scattering<Axis>>(x, indices, updates);
}

template <> struct Gradient<op::Gather> {
  template <Index Axis> static constexpr auto vjp(Attributes<Axis> /*axis*/, auto g, auto /*z*/, auto x, auto indices) {
    using T = typename decltype(g)::Scalar;
    return detail::apply_as<detail::Call<op::ScatterAdd, Axis>>(
        detail::Types<T>{}, detail::Types<T, typename decltype(indices)::Scalar, T>{}, zeros_like(x), indices, g);
  }
};

template <> struct Gradient<op::ScatterAdd> {
  template <Index Axis>
  static constexpr auto vjp(Attributes<Axis> /*axis*/, auto g, auto /*z*/, auto /*x*/, auto indices, auto /*updates*/) {
    return std::tuple{g, unregistered, gather<Axis>(g, indices)};
  }
};

}  // namespace constgrad
