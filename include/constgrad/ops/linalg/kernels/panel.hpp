// One matrix of a batch, as the linear-algebra kernels see it.
#pragma once
#include <algorithm>
#include <cmath>
#include <constgrad/core/cost_model.hpp>
#include <constgrad/core/dtype.hpp>
#include <constgrad/core/view.hpp>

namespace constgrad::detail::linalg {

constexpr bool is_small(Index fixed) { return fixed >= 0 && fixed <= cost::largest_unblocked_order; }

template <class T> inline constexpr RealOf<T> epsilon = std::numeric_limits<RealOf<T>>::epsilon();
template <class T> inline constexpr RealOf<T> not_a_number = std::numeric_limits<RealOf<T>>::quiet_NaN();

template <class T> CONSTGRAD_DEVICE bool is_finite(T x) {
  return std::isfinite(std::real(x)) && std::isfinite(std::imag(x));
}
template <class T> CONSTGRAD_DEVICE T conjugated(T x, bool on = true) {
  if constexpr (is_complex_v<T>) return on ? std::conj(x) : x;
  return x;
}
/// x / |x|, and 1 at 0.
template <class T> CONSTGRAD_DEVICE T phase(T x) { return x == T(0) ? T(1) : x / std::abs(x); }

/// A matrix under any strides. It does not own its entries.
template <class T, Index Rows = dyn, Index Cols = dyn> struct Panel {
  using Scalar = std::remove_const_t<T>;
  static constexpr Index fixed_rows = Rows, fixed_cols = Cols;

  CONSTGRAD_INLINE Index rows() const { return Rows >= 0 ? Rows : height; }
  CONSTGRAD_INLINE Index cols() const { return Cols >= 0 ? Cols : width; }
  CONSTGRAD_INLINE T& operator()(Index i, Index j = 0) const { return data[i * down + j * across]; }

  CONSTGRAD_INLINE Panel<T> block(Index i, Index j, Index m, Index n) const {
    return {m == 0 || n == 0 ? data : &(*this)(i, j), m, n, down, across};
  }
  CONSTGRAD_INLINE Panel<T> dynamic() const { return {data, height, width, down, across}; }
  CONSTGRAD_INLINE Panel<const T, Rows, Cols> read_only() const { return {data, height, width, down, across}; }
  CONSTGRAD_INLINE Panel<T, Cols, Rows> transposed() const { return {data, width, height, across, down}; }
  CONSTGRAD_INLINE Panel upside_down() const {
    return {rows() == 0 || cols() == 0 ? data : &(*this)(rows() - 1), height, width, -down, across};
  }

  // For a column-major panel: itself, and column j from row `first` on.
  CONSTGRAD_DEVICE auto matrix() const {
    return Eigen::Map<Eigen::MatrixX<T>, 0, Eigen::OuterStride<>>(data, height, width, across);
  }
  CONSTGRAD_DEVICE auto column(Index j, Index first = 0) const {
    return Eigen::Map<Eigen::VectorX<T>>(data + first + j * across, height - first);
  }

  /// Sets each entry to `entry(i, j)`.
  template <class F> CONSTGRAD_INLINE void generate(const F& entry) const {
    for (Index j = 0; j < cols(); ++j)
      for (Index i = 0; i < rows(); ++i) (*this)(i, j) = entry(i, j);
  }
  CONSTGRAD_INLINE void fill(Scalar value) const {
    generate([value](Index /*i*/, Index /*j*/) { return value; });
  }
  CONSTGRAD_INLINE void set_identity() const {
    generate([](Index i, Index j) { return Scalar(i == j ? 1 : 0); });
  }
  CONSTGRAD_INLINE void swap_rows(Index a, Index b) const {
    for (Index j = 0; j < cols() && a != b; ++j) std::swap((*this)(a, j), (*this)(b, j));
  }
  CONSTGRAD_INLINE void swap_cols(Index a, Index b) const { transposed().swap_rows(a, b); }

  T* data;
  Index height, width;
  Index down, across;  ///< the strides
};

/// Column-major room for a kernel: on the stack if its size is fixed and modest, and otherwise in the Workspace.
template <class T, Index Rows = dyn, Index Cols = dyn> class Room : public Panel<T, Rows, Cols> {
 public:
  template <class S>
  CONSTGRAD_INLINE Room([[maybe_unused]] const S& scratch, Index m, Index n)
      : Panel<T, Rows, Cols>{nullptr, m, n, 1, m} {
    if constexpr (local) {
      this->data = entries_;
    } else {
      this->data = scratch.template take<T>(std::array<Index, 2>{m, n});
    }
  }
  Room(const Room&) = delete;
  Room& operator=(const Room&) = delete;
  ~Room() = default;

 private:
  static constexpr bool local =
      Rows >= 0 && Cols >= 0 && Rows * Cols * Index{sizeof(T)} <= cost::most_local_scratch_bytes;
  T entries_[local ? Rows * Cols + 1 : 1];
};

/// A View as a batch of items, which are its last Core axes.
template <int Core, class V> struct Batch {
  static constexpr int axes = V::rank - Core;

  /// Its strides in a batch of Axes axes, which it broadcasts to.
  template <int Axes> CONSTGRAD_INLINE std::array<Index, Axes> steps() const {
    std::array<Index, Axes> all{};
    if constexpr (axes > 0)
      for (int axis = 0; axis < axes; ++axis)
        all[static_cast<std::size_t>(Axes - axes + axis)] = view.extent(axis) == 1 ? 0 : view.stride(axis);
    return all;
  }

  CONSTGRAD_INLINE auto item(Index offset) const {
    using T = std::remove_pointer_t<decltype(view.data)>;
    if constexpr (Core == 0) {
      return Panel<T, 1, 1>{view.data + offset, 1, 1, 0, 0};
    } else if constexpr (Core == 1) {
      return Panel<T, V::fixed[axes], 1>{view.data + offset, view.extent(axes), 1, view.stride(axes), 0};
    } else {
      return Panel<T, V::fixed[axes], V::fixed[axes + 1]>{view.data + offset, view.extent(axes), view.extent(axes + 1),
                                                          view.stride(axes), view.stride(axes + 1)};
    }
  }

  V view;
};

template <class V> CONSTGRAD_INLINE Batch<2, V> matrices(const V& view) { return {view}; }
template <class V> CONSTGRAD_INLINE Batch<1, V> vectors(const V& view) { return {view}; }
template <class V> CONSTGRAD_INLINE auto scalars(V& view) {
  if constexpr (Scalar<std::remove_const_t<V>>) {
    return Batch<0, View<V, Layout{}>>{{&view, {}, {}}};
  } else {
    return Batch<0, std::remove_const_t<V>>{view};
  }
}

/// Calls `kernel` with a Panel of each batch, for each item of the first.
template <class Kernel, class First, class... Rest>
CONSTGRAD_INLINE void for_each_item(const Kernel& kernel, const First& first, const Rest&... rest) {
  if constexpr (First::axes == 0) {
    kernel(first.item(0), rest.item(0)...);
  } else {
    for_each_offset<First::axes>([&](Index at, auto... others) { kernel(first.item(at), rest.item(others)...); },
                                 first.view.extents, first.view.strides, rest.template steps<First::axes>()...);
  }
}

}  // namespace constgrad::detail::linalg
