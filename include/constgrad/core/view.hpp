// Strided memory: how arguments, outputs and temporaries reach the kernels.
#pragma once
#include <Eigen/Core>
#include <array>
#include <concepts>
#include <constgrad/core/config.hpp>
#include <constgrad/core/cost_model.hpp>
#include <constgrad/core/extents.hpp>
#include <constgrad/core/list.hpp>
#include <constgrad/core/simd/pack_types.hpp>
#include <type_traits>

namespace constgrad::detail {

/// What the types know of a view's strides.
struct Layout {
  int inner = -1;      ///< the axis whose stride is 1, if one is known
  bool dense = false;  ///< no gaps: `inner` varies fastest, and then the others from last to first
  /// Of an argument: the output that has the same memory, which the Program may then overwrite at will.
  int donated_to = -1;
};

constexpr Layout row_major(int rank) { return {rank - 1, true}; }

template <std::size_t Rank>
CONSTGRAD_INLINE constexpr std::array<Index, Rank> dense_strides(const std::array<Index, Rank>& extents, int inner) {
  std::array<Index, Rank> strides{};
  if constexpr (Rank > 0) {
    const auto first = static_cast<std::size_t>(inner);
    strides[first] = 1;
    Index step = extents[first];
    for (std::size_t axis = Rank; axis-- > 0;) {
      if (axis == first) continue;
      strides[axis] = step;
      step *= extents[axis];
    }
  }
  return strides;
}

/// An extent of E is a number or `dyn`.
template <class T, Layout L, Index... E> struct View {
  using Scalar = std::remove_const_t<T>;
  static constexpr int rank = sizeof...(E);
  static constexpr Layout layout = L;
  static constexpr Index fixed[sizeof...(E) + 1] = {E..., 0};
  static constexpr Index fixed_size = StaticShape<Kind::tensor, E...>::size;
  using Extents = std::array<Index, sizeof...(E)>;
  using ReadOnly = View<const T, L, E...>;

  /// `fixed`, for code that reads it at run time: a CUDA kernel cannot.
  static constexpr Extents fixed_extents() { return {E...}; }

  CONSTGRAD_INLINE static constexpr View dense(T* first, const Extents& sizes) {
    return {first, sizes, dense_strides(sizes, L.inner)};
  }

  constexpr Index extent(int axis) const { return extents[static_cast<std::size_t>(axis)]; }
  constexpr Index stride(int axis) const { return strides[static_cast<std::size_t>(axis)]; }
  constexpr Index size() const {
    Index product = 1;
    for (const Index n : extents) product *= n;
    return product;
  }

  template <std::integral... I> constexpr T& operator()(I... index) const {
    Index offset = 0;
    [[maybe_unused]] int axis = 0;
    ((offset += index * stride(axis++)), ...);
    return data[offset];
  }

  /// The last two axes as an Eigen matrix that starts at `data + offset`. One of them must have stride 1.
  CONSTGRAD_INLINE auto matrix(Index offset = 0) const
    requires(rank >= 2)
  {
    constexpr bool small = fits_stack(sizeof(T), fixed[rank - 2], fixed[rank - 1]);
    constexpr int rows = small || fixed[rank - 2] == 1 ? eigen_extent(fixed[rank - 2]) : Eigen::Dynamic;
    constexpr int cols = small || fixed[rank - 1] == 1 ? eigen_extent(fixed[rank - 1]) : Eigen::Dynamic;
    constexpr bool by_rows = cols != 1 && (rows == 1 || L.inner == rank - 1);
    using Plain = Eigen::Matrix<Scalar, rows, cols, by_rows ? Eigen::RowMajor : Eigen::ColMajor>;
    using Matrix = std::conditional_t<std::is_const_v<T>, const Plain, Plain>;
    if constexpr (L.dense || rows == 1 || cols == 1) {
      return Eigen::Map<Matrix>(data + offset, extent(rank - 2), extent(rank - 1));
    } else {
      return Eigen::Map<Matrix, 0, Eigen::OuterStride<>>(data + offset, extent(rank - 2), extent(rank - 1),
                                                         stride(by_rows ? rank - 2 : rank - 1));
    }
  }

  /// The last axis, whose stride must be 1, as an Eigen column that starts at `data + offset`.
  CONSTGRAD_INLINE auto vector(Index offset = 0) const
    requires(rank >= 1)
  {
    constexpr int rows = fits_stack(sizeof(T), fixed[rank - 1]) ? eigen_extent(fixed[rank - 1]) : Eigen::Dynamic;
    using Plain = Eigen::Matrix<Scalar, rows, 1>;
    return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Plain, Plain>>(data + offset, extent(rank - 1));
  }

  T* data;
  Extents extents;
  Extents strides;
};

/// Calls `visit(offsets...)` for each index of the first `Axes` axes of `extents`, with an offset for each of
/// `strides`.
template <int Axes, class Visit, class Extents, class... Strides>
CONSTGRAD_INLINE constexpr void for_each_offset(const Visit& visit, const Extents& extents, const Strides&... strides) {
  const auto walk = [&]<int At>(const auto& self, auto... offsets) {
    if constexpr (At == Axes) {
      visit(offsets...);
    } else {
      for (Index i = 0; i < extents[At]; ++i) self.template operator()<At + 1>(self, (offsets + i * strides[At])...);
    }
  };
  walk.template operator()<0>(walk, (static_cast<void>(strides), Index{0})...);
}

/// Copies whole packs of Width entries, and then the rest.
template <int Width, class T, int... Packet, int... Rest>
CONSTGRAD_INLINE void copy_unrolled([[maybe_unused]] T* to, [[maybe_unused]] const T* from, Ints<Packet...> /*packets*/,
                                    Ints<Rest...> /*rest*/) {
  (simd::Pack<T, Width>::load(from + Width * Packet).store(to + Width * Packet), ...);
  ((to[Width * int{sizeof...(Packet)} + Rest] = from[Width * int{sizeof...(Packet)} + Rest]), ...);
}

/// Copies between views of equal extents that do not overlap.
template <class To, class From> CONSTGRAD_INLINE constexpr void copy_view(const To& to, const From& from) {
  if constexpr (To::layout.dense && From::layout.dense && To::layout.inner == From::layout.inner) {
    // GCC would turn a plain loop into a memcpy of half-width moves, through memory. An Eigen::Map avoids that too, but
    // each size of one is slow to compile.
    using T = typename From::Scalar;
    if constexpr (From::fixed_size > 0 && From::fixed_size <= cost::most_unrolled_copy_entries && simd::lanes<T> > 1) {
      constexpr int count = From::fixed_size, width = simd::dividing_lanes<T, count>;
      if (!CONSTGRAD_WHILE_COMPILING)
        return copy_unrolled<width>(to.data, from.data, Count<count / width>{}, Count<count % width>{});
    }
    for (Index i = 0, size = from.size(); i < size; ++i) to.data[i] = from.data[i];
  } else if constexpr (From::rank == 2 && To::layout.inner != 1 && From::layout.inner == 0) {
    const auto swapped = [](const auto& pair) { return std::array<Index, 2>{pair[1], pair[0]}; };
    for_each_offset<2>([&](Index at, Index source) { to.data[at] = from.data[source]; }, swapped(from.extents),
                       swapped(to.strides), swapped(from.strides));
  } else {
    for_each_offset<From::rank>([&](Index at, Index source) { to.data[at] = from.data[source]; }, from.extents,
                                to.strides, from.strides);
  }
}

/// For a kernel whose result may have been given the memory of an operand.
template <class To, class From> CONSTGRAD_INLINE constexpr void copy_unless_shared(const To& to, const From& from) {
  if (to.data != from.data) copy_view(to, from);
}

}  // namespace constgrad::detail
