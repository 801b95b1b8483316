// The ops that an assignment to a part records. What they overwrite has no derivative, and cannot poison one.
#pragma once
#include <algorithm>
#include <constgrad/ops/diag.hpp>
#include <constgrad/ops/gather.hpp>
#include <constgrad/trace/leaves.hpp>

namespace constgrad {
namespace detail {

/// Operands: a base, a part, and the integers of Window, a view Call. The result is the base with the part in place of
/// that view of it.
template <class Window> struct SetSlice : OpOf<Category::update> {
  static constexpr std::string_view name = "Set";
  static constexpr Role role = Role::set_slice;
  static constexpr bool overwrites = true, masks = true;

  static constexpr Shape shape(const Shape& base, const auto&... /*rest*/) { return base; }
  static constexpr bool view(const ViewContext& v) { return Window::view(v); }
};

/// Operands: a base, indices, and parts. Where an index repeats, the last part stays.
struct ScatterSet : ScatteringOp {
  static constexpr std::string_view name = "ScatterSet";
  static constexpr bool masks = true;

  template <Index Axis>
  CONSTGRAD_DEVICE static void eval(Attributes<Axis> /*axis*/, const auto& z, const auto& x, const auto& indices,
                                    const auto& parts) {
    copy_unless_shared(z, x);
    pair_up<Axis>(name, z, indices, parts, [](auto& to, auto from) { to = from; });
  }
};

/// The transpose of ScatterSet. Results: the base with zeros at the indices, and the parts that were there. Of a
/// repeated index, only the last gets its part.
struct TakeOut : ScatteringOp {
  static constexpr std::string_view name = "TakeOut";
  static constexpr int results = 2;
  static constexpr bool masks = true;

  template <Index Axis>
  CONSTGRAD_DEVICE static void eval(Attributes<Axis> /*axis*/, const auto& z, auto parts, const auto& x, auto indices) {
    copy_unless_shared(z, x);
    for (int axis = 0; axis < decltype(indices)::rank; ++axis) {
      reverse_axis(indices, axis);
      reverse_axis(parts, static_cast<int>(Axis) + axis);
    }
    pair_up<Axis>(name, z, indices, parts, []<class T>(T& from, T& to) {
      to = from;
      from = T(0);
    });
  }

 private:
  CONSTGRAD_DEVICE static void reverse_axis(auto& view, int axis) {
    if (view.size() == 0) return;
    view.data += (view.extent(axis) - 1) * view.stride(axis);
    view.strides[static_cast<std::size_t>(axis)] *= -1;
  }
};

/// Its operand, a list of indices, once it is known that none repeats.
struct Distinct : OpaqueOp {
  static constexpr std::string_view name = "Distinct";
  static constexpr Needs needs = Needs::anything;
  static constexpr bool can_fail = true;
  static constexpr Shape shape(const Shape& indices) { return indices; }

  CONSTGRAD_DEVICE static void eval(const auto& z, const auto& indices) {
    copy_view(z, indices);
    CONSTGRAD_ON_HOST(std::sort(z.data, z.data + z.size()));
    for (Index k = 1; k < z.size(); ++k)
      if (z.data[k] == z.data[k - 1])
        CONSTGRAD_RAISE(IndexError, "assignment",
                        "an index repeats in `*=` or `/=`. Multiply entry by entry in a loop");
    copy_view(z, indices);
  }
};

template <class Window, class B, class P, class... I>
constexpr auto set_slice(const B& base, const P& part, const I&... integers) {
  using T = ElementOf<B>;
  return apply_as<Call<SetSlice<Window>>>(Types<T>{}, Types<T, T, Repeat<Index, I>...>{}, base, part, integers...);
}

template <Index Axis, class B, class I, class P>
constexpr auto scatter_set(const B& base, const I& indices, const P& parts) {
  using T = ElementOf<B>;
  return apply_as<Call<ScatterSet, Axis>>(Types<T>{}, Types<T, ElementOf<I>, T>{}, base, indices, parts);
}

}  // namespace detail

template <class O, Index... A> struct Gradient<detail::SetSlice<detail::Call<O, A...>>> {
  static constexpr auto vjp(auto g, auto /*z*/, auto /*base*/, auto part, auto... integers) {
    const auto of_part = detail::apply_shaped<O, A...>(g, detail::shape_of(part), integers...);
    return std::tuple{detail::set_slice<detail::Call<O, A...>>(g, zeros_like(part), integers...), of_part};
  }
  static constexpr auto jvp(auto t, auto /*z*/, auto /*base*/, auto /*part*/, auto... integers) {
    return detail::set_slice<detail::Call<O, A...>>(std::get<0>(t), std::get<1>(t), integers...);
  }
};

template <> struct Gradient<detail::ScatterSet> {
  template <Index Axis, class G, class Parts>
  static constexpr auto vjp(Attributes<Axis> /*axis*/, G g, auto /*z*/, auto /*x*/, auto indices, Parts parts) {
    using namespace detail;
    InsertionPoint point(g, indices, parts);
    const List<int> ids = leaf_nodes(point, g, indices, parts);
    Trace& graph = point.trace();
    const DType dtypes[] = {graph.dtype(ids[0]), graph.dtype(ids[0])};
    const int first = graph.add_results(op_info<TakeOut, Axis>, {ids[0], ids[1]}, dtypes,
                                        {graph.extents(ids[0]), graph.extents(ids[2])});
    return std::tuple{G(point.ref(first)), unregistered, Parts(point.ref(first + 1))};
  }
  template <Index Axis>
  static constexpr auto jvp(Attributes<Axis> /*axis*/, auto t, auto /*z*/, auto /*x*/, auto indices, auto /*parts*/) {
    return detail::scatter_set<Axis>(std::get<0>(t), indices, std::get<2>(t));
  }
};

template <> struct Gradient<detail::TakeOut> {
  template <Index Axis>
  static constexpr auto vjp(Attributes<Axis> /*axis*/, auto g, auto /*z*/, auto /*x*/, auto indices) {
    return std::tuple{detail::scatter_set<Axis>(std::get<0>(g), indices, std::get<1>(g)), unregistered};
  }
};

}  // namespace constgrad
