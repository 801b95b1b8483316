// Sorting and rolling along an axis. Both only move entries, so a cotangent moves back the same way.
#pragma once
#include <algorithm>
#include <constgrad/ops/linalg/batch.hpp>
#include <constgrad/ops/ranges.hpp>
#include <constgrad/ops/sum.hpp>
#include <numeric>

namespace constgrad {
namespace detail {

/// The order of `sort`, in which NaN comes last.
template <class T> CONSTGRAD_INLINE constexpr bool sorts_before(T a, T b) {
  return a < b || (simd::isnan(b) && !simd::isnan(a));
}

/// Attribute: an axis, and perhaps more. The result has the shape of the first operand.
struct LineOp : OpaqueOp {
  static constexpr Needs needs = Needs::anything;
  static constexpr bool attributed = true;
  static constexpr Shape shape(auto /*axis*/, const Shape& x, const auto&... /*rest*/) { return x; }

  /// Calls `visit` with the offset in each view of each line along Axis.
  template <Index Axis, class Z>
  CONSTGRAD_INLINE static void for_each_line(const auto& visit, const Z& z, const auto&... x) {
    auto lines = z.extents;
    lines[Axis] = 1;
    for_each_offset<Z::rank>(visit, lines, z.strides, x.strides...);
  }
};

}  // namespace detail

namespace op {

struct ArgSort : detail::LineOp {
  static constexpr std::string_view name = "ArgSort";
  static constexpr bool uses_workspace = true;
  template <class T> static constexpr bool accepts = !detail::is_complex_v<T>;
  template <class T> using Results = std::tuple<Index>;

  // Ties go by position, which makes std::sort stable with no more memory.
  template <Index Axis, class W, class Z, class X>
  CONSTGRAD_DEVICE static void eval(Attributes<Axis> /*axis*/, W& workspace, const Z& z, const X& x) {
    const Index n = z.extent(Axis);
    const std::conditional_t<detail::never<W>, W, detail::Scratch> scratch(workspace);
    const detail::linalg::Room<Index, Z::fixed[Axis], 1> room(scratch, n, 1);
    Index* const order = room.data;
    const auto sort_line = [&](Index to, Index from) {
      const auto key = [&](Index i) { return x.data[from + i * x.stride(Axis)]; };
      std::iota(order, order + n, Index{0});
      const auto precedes = [&](Index i, Index j) {
        return i < j ? !detail::sorts_before(key(j), key(i)) : detail::sorts_before(key(i), key(j));
      };
#ifdef __CUDA_ARCH__  // std::sort calls memmove, and nvcc 13 silently drops the code around that. This is a heap sort.
      std::partial_sort(order, order + n, order + n, precedes);
#else
      std::sort(order, order + n, precedes);
#endif
      for (Index i = 0; i < n; ++i) z.data[to + i * z.stride(Axis)] = order[i];
    };
    for_each_line<Axis>(sort_line, z, x);
  }
};

/// Attributes: the axis, and whether the permutation is undone. Along each line z[i] = x[p[i]], or else z[p[i]] = x[i].
struct Permute : detail::LineOp {
  static constexpr std::string_view name = "Permute";
  static constexpr bool moves_entries = true;

  template <Index Axis, Index Undo>
  CONSTGRAD_DEVICE static void eval(Attributes<Axis, Undo> /*course*/, const auto& z, const auto& x, const auto& p) {
    const auto permute_line = [&](Index to, Index from, Index at) {
      for (Index i = 0; i < z.extent(Axis); ++i) {
        const Index j = p.data[at + i * p.stride(Axis)];
        z.data[to + (Undo != 0 ? j : i) * z.stride(Axis)] = x.data[from + (Undo != 0 ? i : j) * x.stride(Axis)];
      }
    };
    for_each_line<Axis>(permute_line, z, x, p);
  }
};

/// Attributes: the axis, and whether the shift is undone. Along each line z[(i + shift) mod n] = x[i].
struct Roll : detail::LineOp {
  static constexpr std::string_view name = "Roll";
  static constexpr bool moves_entries = true;

  template <Index Axis, Index Undo, class Z>
  CONSTGRAD_DEVICE static void eval(Attributes<Axis, Undo> /*course*/, const Z& z, const auto& x, Index shift) {
    const Index n = z.extent(Axis);
    if (n == 0) return;
    const Index wrapped = (n + (Undo != 0 ? -(shift % n) : shift % n)) % n;
    copy_part<Axis>(z, wrapped, x, 0, n - wrapped);
    copy_part<Axis>(z, 0, x, n - wrapped, wrapped);
  }

 private:
  template <Index Axis, class Z, class X>
  CONSTGRAD_INLINE static void copy_part(const Z& z, Index to, const X& x, Index from, Index count) {
    auto extents = z.extents, into = z.strides, out_of = x.strides;
    extents[Axis] = count;
    if constexpr (Z::layout.inner == 0) {  // so that the last loop runs along the memory
      for (auto* each : {&extents, &into, &out_of}) std::swap(each->front(), each->back());
    }
    const Index first = to * z.stride(Axis), source = from * x.stride(Axis);
    detail::for_each_offset<Z::rank>([&](Index at, Index read) { z.data[first + at] = x.data[source + read]; }, extents,
                                     into, out_of);
  }
};

}  // namespace op

namespace detail {

template <Index Axis> struct SortingOrder {
  template <class X> constexpr auto operator()(const X& x) const {
    if constexpr (has_axis<X, Axis>) {
      return traced<op::ArgSort, axis_in<X, Axis>>(x);
    } else {
      return refuse<ShapeMisfit<op::ArgSort, Attributes<Axis>, StaticShapeOf<X>>>();
    }
  }
};

template <Index Axis, Index Undo, class X, class P> constexpr auto permuted(const X& x, const P& order) {
  if constexpr (IsRefused<P>) {
    return order;
  } else {
    return apply_as<Call<op::Permute, Axis, Undo>>(Types<ElementOf<X>>{}, Types<ElementOf<X>, Index>{}, x, order);
  }
}

template <Index Axis> struct Sorting {
  template <class X> constexpr auto operator()(const X& x) const {
    return permuted<axis_in<X, Axis>, 0>(x, SortingOrder<Axis>{}(x));
  }
};

template <Index... Axis> struct Rolling {
  template <class X, class S> constexpr auto operator()(const X& x, const S& shift) const {
    if constexpr (family(dtype_of<ElementOf<S>>) != Family::integer) {
      return refuse<UnsupportedDtype<op::Roll, ElementOf<X>, ElementOf<S>>>();
    } else if constexpr (sizeof...(Axis) == 0) {
      return reshaped(Rolling<0>{}(Reshaping<-1>{}(x), shift), shape_of(x));
    } else if constexpr (sizeof...(Axis) > 1 || !(has_axis<X, Axis> && ...) || rank_of<S> > 0) {
      return refuse<ShapeMisfit<op::Roll, Attributes<Axis...>, StaticShapeOf<X>, StaticShapeOf<S>>>();
    } else {
      return apply_shaped<op::Roll, axis_in<X, Axis>..., 0>(x, shift);
    }
  }
};

}  // namespace detail

/// The entries along Axis in ascending order, with NaN last. Equal entries keep their order.
template <Index Axis = -1, Value X> constexpr auto sort(const X& x) {
  return detail::dispatch<detail::Sorting<Axis>>(x);
}
/// The positions in x of the entries of `sort(x)`.
template <Index Axis = -1, Value X> constexpr auto argsort(const X& x) {
  return detail::dispatch<detail::SortingOrder<Axis>>(x);
}

/// Moves each entry `shift` places on along an axis, and around the end. With no axis, in the row-major order of all.
template <Index... Axis, Value X, Value S> constexpr auto roll(const X& x, const S& shift) {
  return detail::dispatch<detail::Rolling<Axis...>>(x, shift);
}

template <> struct Gradient<op::ArgSort> : NotDifferentiable {};

template <> struct Gradient<op::Permute> {
  template <Index Axis, Index Undo>
  static constexpr auto vjp(Attributes<Axis, Undo> /*course*/, auto g, auto /*z*/, auto /*x*/, auto order) {
    return std::tuple{detail::permuted<Axis, 1 - Undo>(g, order), zero};
  }
};

template <> struct Gradient<op::Roll> {
  template <Index Axis, Index Undo>
  static constexpr auto vjp(Attributes<Axis, Undo> /*course*/, auto g, auto /*z*/, auto /*x*/, auto shift) {
    return std::tuple{detail::apply_shaped<op::Roll, Axis, 1 - Undo>(g, shift), zero};
  }
};

}  // namespace constgrad
