// What `m.colwise()` and `m.rowwise()` return.
#pragma once
#include <constgrad/ops/assignment.hpp>
#include <constgrad/ops/blocks.hpp>
#include <constgrad/ops/cumulative.hpp>

namespace constgrad::detail::handles {

/// A matrix seen as vectors that lie along Axis: 0 for its columns, and 1 for its rows.
template <class M, int Axis> class Vectorwise {
 public:
  template <class Whole>
  constexpr Vectorwise(Whole&& matrix, std::in_place_t /*tag*/)
      : matrix_(view_of(std::forward<Whole>(matrix), unchecked(matrix))) {}

  constexpr auto sum() const { return lazy(narrowed_like<M>(back(constgrad::sum<Axis, keep>(grid()))), matrix_); }
  constexpr auto mean() const {
    if constexpr (family(dtype_of<ElementOf<M>>) == Family::integer) {
      return lazy(eigen_mean<M>(sum(), traced_extent<Axis>(grid())), matrix_);
    } else {
      return lazy(back(constgrad::mean<Axis, keep>(grid())), matrix_);
    }
  }
  constexpr auto prod() const { return lazy(narrowed_like<M>(back(constgrad::prod<Axis, keep>(grid()))), matrix_); }
  constexpr auto minCoeff() const { return lazy(back(reduce_min<Axis, keep>(grid())), matrix_); }
  constexpr auto maxCoeff() const { return lazy(back(reduce_max<Axis, keep>(grid())), matrix_); }
  constexpr auto all() const { return lazy(back(all_of<Axis, keep>(grid())), matrix_); }
  constexpr auto any() const { return lazy(back(any_of<Axis, keep>(grid())), matrix_); }
  constexpr auto count() const { return lazy(back(count_nonzero<Axis, keep>(grid())), matrix_); }
  constexpr auto squaredNorm() const { return lazy(narrowed_like<M>(back(squared_norm<Axis, keep>(grid()))), matrix_); }
  constexpr auto norm() const { return lazy(back(constgrad::norm<Axis, keep>(grid())), matrix_); }
  constexpr auto stableNorm() const { return norm(); }
  constexpr auto reverse() const { return lazy(back(constgrad::reverse<Axis>(grid())), matrix_); }
  constexpr auto replicate(const Traceable auto& times) const {
    if constexpr (Axis == 0) {
      return lazy(back(tile(grid(), times, 1)), matrix_);
    } else {
      return lazy(back(tile(grid(), 1, times)), matrix_);
    }
  }
  template <Index Times> constexpr auto replicate() const {
    return lazy(back(tile<(Axis == 0 ? Times : 1), (Axis == 0 ? 1 : Times)>(grid())), matrix_);
  }
  constexpr void reverseInPlace() const { write_to_part(matrix_, M(reverse()), Repeats::last_stays); }
  constexpr void normalize() const { write_to_part(matrix_, M(normalized()), Repeats::last_stays); }
  constexpr auto normalized() const {
    return lazy(back(direction(grid(), constgrad::norm<Axis, keep>(grid()))), matrix_);
  }

  template <Handle V> constexpr auto operator+(const V& v) const {
    return lazy(back(add(grid(), line(v))), matrix_, v);
  }
  template <Handle V> constexpr auto operator-(const V& v) const {
    return lazy(back(sub(grid(), line(v))), matrix_, v);
  }
  template <Handle V> constexpr auto operator*(const V& v) const {
    return lazy(back(mul(grid(), line(v))), matrix_, v);
  }
  template <Handle V> constexpr auto operator/(const V& v) const {
    return lazy(back(constgrad::div(grid(), line(v))), matrix_, v);
  }

  template <Handle V> constexpr M operator+=(const V& v) const {
    return updated_part<true>(matrix_, [&](const M& m) { return Vectorwise(m, std::in_place) + v; });
  }
  template <Handle V> constexpr M operator-=(const V& v) const {
    return updated_part<true>(matrix_, [&](const M& m) { return Vectorwise(m, std::in_place) - v; });
  }
  template <Handle V> constexpr M operator*=(const V& v) const {
    return updated_part<false>(matrix_, [&](const M& m) { return Vectorwise(m, std::in_place) * v; });
  }
  template <Handle V> constexpr M operator/=(const V& v) const {
    return updated_part<false>(matrix_, [&](const M& m) { return Vectorwise(m, std::in_place) / v; });
  }

 private:
  struct Fits {
    static constexpr std::string_view name = Axis == 0 ? "colwise" : "rowwise";
    static constexpr Shape shape(const Shape& m, const Shape& v) {
      v.require(v.rank() == 1 || (v.rank() == 2 && v[1 - Axis].fixed() == 1));
      return Shape{1, 1}.set(Axis, match(m[Axis], v[v.rank() == 1 ? 0 : Axis]));
    }
  };

  constexpr auto grid() const {
    if constexpr (IsRefused<M> || rank_of<M> == 2) {
      return as_tensor(matrix_);
    } else if constexpr (rank_of<M> == 1) {
      return NewAxis<1>{}(matrix_);
    } else {
      return refuse<ShapeMisfit<Fits, StaticShapeOf<M>>>();
    }
  }
  constexpr auto line(const auto& v) const { return reshaped(v, derive_shape<Fits>(grid(), v)); }
  static constexpr auto back(const auto& tensor) { return as_kind<kind_of<M>>(tensor); }

  M matrix_;
};

}  // namespace constgrad::detail::handles
