// Interpolation in a grid of numbers, such as an image. Entry (i, j) lies at the row i and the column j, and the
// entries at the border go on for ever.
#pragma once
#include <constgrad/ops/linalg/triple.hpp>
#include <constgrad/ops/ranges.hpp>
#include <constgrad/ops/rounding.hpp>

namespace constgrad {
namespace detail {

/// Attribute: a width. A patch is that many rows and columns around a point, as one last axis in row-major order.
struct PatchOp : StridedOp {
  static constexpr bool attributed = true;

  /// Calls `visit(entry of the image, entry of a patch)`.
  template <Index Width, class R, class C>
  CONSTGRAD_INLINE static void pair_up(const auto& image, const auto& patches, const R& rows, const C& cols,
                                       const auto& visit) {
    const auto each = [&](auto patch, auto row, auto col) {
      const auto down = neighbours<Width>(row(0), image.extent(0)), across = neighbours<Width>(col(0), image.extent(1));
      Index k = 0;
      for (const Index i : down)
        for (const Index j : across) visit(image(i, j), patch(k++));
    };
    linalg::for_each_item(each, linalg::vectors(patches), linalg::scalars(rows), linalg::scalars(cols));
  }

 private:
  /// Of a whole coordinate. It is clamped before it becomes an integer, as it may be huge or NaN.
  template <Index Width, class T>
  CONSTGRAD_INLINE static std::array<Index, Width> neighbours(T coordinate, Index extent) {
    const T limit = static_cast<T>(extent + Width);
    Index next =
        (coordinate > -Width ? static_cast<Index>(coordinate < limit ? coordinate : limit) : -Width) + 1 - Width / 2;
    std::array<Index, Width> all{};
    for (Index& index : all) index = std::clamp(next++, Index{0}, extent - 1);
    return all;
  }
};

}  // namespace detail

namespace op {

/// Operands: the image, and whole coordinates of one shape. The image is converted entry by entry, as it is read.
struct Patches : detail::PatchOp {
  static constexpr std::string_view name = "Patches";
  static constexpr bool moves_entries = true;
  static constexpr bool masks = true;  // the other entries were not chosen

  template <Index Width>
  static constexpr Shape shape(Attributes<Width> /*width*/, const Shape& image, Shape rows, const Shape& /*cols*/) {
    image.require(image.rank() == 2);
    within(0, 1, image.size());
    return rows.push_back(Width * Width);
  }

  template <Index Width>
  CONSTGRAD_DEVICE static void eval(Attributes<Width> /*width*/, const auto& z, const auto& image, const auto& rows,
                                    const auto& cols) {
    pair_up<Width>(image, z, rows, cols, []<class T>(auto from, T& to) { to = static_cast<T>(from); });
  }
};

/// Operands: an image, patches to add into it, and their coordinates.
struct AddPatches : detail::PatchOp {
  static constexpr std::string_view name = "AddPatches";
  static constexpr bool moves_entries = true;
  static constexpr bool updates_operands = true;
  static constexpr bool accumulates(int /*result*/) { return true; }

  static constexpr Shape shape(auto /*width*/, const Shape& image, const auto&... /*rest*/) { return image; }

  template <Index Width>
  CONSTGRAD_DEVICE static void eval(Attributes<Width> /*width*/, const auto& z, const auto& image, const auto& patches,
                                    const auto& rows, const auto& cols) {
    detail::copy_unless_shared(z, image);
    pair_up<Width>(z, patches, rows, cols, []<class T>(T& to, T more) { to += more; });
  }
};

}  // namespace op

namespace detail {

template <Index Width> struct GridInterpolation {
  template <class G, class R, class C> constexpr auto operator()(const G& image, const R& row, const C& col) const {
    constexpr DType dtype = working_dtype<op::Exp, ElementOf<G>, ElementOf<R>, ElementOf<C>>();
    if constexpr (dtype == no_dtype) {
      return refuse<MixedPrecision<op::Patches, ElementOf<G>, ElementOf<R>, ElementOf<C>>>();
    } else if constexpr (is_complex(dtype)) {
      return refuse<UnsupportedDtype<op::Patches, ElementOf<G>, ElementOf<R>, ElementOf<C>>>();
    } else {
      const auto none = zeros_like(cast<TypeOf<dtype>>(row) + col);
      return as_kind<result_kind<R, C>()>(of_tensors(as_matrices(image), as_tensor(none + row), as_tensor(none + col)));
    }
  }

 private:
  template <class G, class R> static constexpr auto of_tensors(const G& image, const R& row, const R& col) {
    if constexpr (IsRefused<R>) {
      return row;
    } else {
      using T = ElementOf<R>;
      using Pixel = std::conditional_t<is_floating_v<ElementOf<G>>, T, ElementOf<G>>;
      const auto top = constgrad::floor(row), left = constgrad::floor(col);
      const auto patches = apply_as<Call<op::Patches, Width>>(Types<T>{}, Types<Pixel, T, T>{}, image, top, left);
      return [&]<int... K>(Ints<K...>) {
        const auto along_row = [&](int i) { return between(col - left, component(patches, int{Width} * i + K)...); };
        return between(row - top, along_row(K)...);
      }(Count<Width>{});
    }
  }

  static constexpr auto between(const auto& t, const auto& a, const auto& b) { return a + t * (b - a); }

  /// The Catmull-Rom spline from b to c, whose slopes there are central differences.
  static constexpr auto between(const auto& t, const auto& a, const auto& b, const auto& c, const auto& d) {
    const auto rise = c - b, start = 0.5 * (c - a), end = 0.5 * (d - b);
    const auto cubic = start + end - 2 * rise;
    return b + t * (start + t * (rise - start - cubic + t * cubic));
  }
};

}  // namespace detail

/// The image at these rows and columns, which need not be whole: from 2 x 2 entries, and smoothly from 4 x 4.
template <Value G, Value R, Value C> constexpr auto bilinear(const G& image, const R& row, const C& col) {
  return detail::dispatch<detail::GridInterpolation<2>>(image, row, col);
}
template <Value G, Value R, Value C> constexpr auto bicubic(const G& image, const R& row, const C& col) {
  return detail::dispatch<detail::GridInterpolation<4>>(image, row, col);
}

template <> struct Gradient<op::Patches> {
  template <Index Width>
  static constexpr auto vjp(Attributes<Width> /*width*/, auto g, auto /*z*/, auto image, auto rows, auto cols) {
    if constexpr (detail::is_floating_v<typename decltype(image)::Scalar>) {
      return std::tuple{detail::traced<op::AddPatches, Width>(zeros_like(image), g, rows, cols), zero, zero};
    } else {
      return std::tuple{zero, zero, zero};
    }
  }
};

template <> struct Gradient<op::AddPatches> {
  template <Index Width>
  static constexpr auto vjp(Attributes<Width> /*width*/, auto g, auto /*z*/, auto /*image*/, auto /*patches*/,
                            auto rows, auto cols) {
    return std::tuple{g, detail::traced<op::Patches, Width>(g, rows, cols), zero, zero};
  }
};

}  // namespace constgrad
