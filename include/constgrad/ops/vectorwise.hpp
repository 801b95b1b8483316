// What `m.colwise()` and `m.rowwise()` return.
#pragma once
#include <constgrad/ops/assignment.hpp>
#include <constgrad/ops/blocks.hpp>
#include <constgrad/ops/cumulative.hpp>

namespace constgrad::detail::handles {

struct Writable {};

/// A matrix seen as vectors that lie along Axis: 0 for its columns, and 1 for its rows.
template <class M, int Axis> class Vectorwise {
 public:
  constexpr explicit Vectorwise(const M& matrix) : matrix_(matrix) {}
  template <class Whole>
  constexpr Vectorwise(Whole&& matrix, Writable /*tag*/) : matrix_(std::forward<Whole>(matrix).linked(M(matrix))) {}

  constexpr auto sum() const { return narrowed_like<M>(back(constgrad::sum<Axis, keep>(grid()))); }
  constexpr auto mean() const {
    if constexpr (family(dtype_of<ElementOf<M>>) == Family::integer) {
      return eigen_mean<M>(sum(), traced_extent<Axis>(grid()));
    } else {
      return back(constgrad::mean<Axis, keep>(grid()));
    }
  }
  constexpr auto prod() const { return narrowed_like<M>(back(constgrad::prod<Axis, keep>(grid()))); }
  constexpr auto minCoeff() const { return back(reduce_min<Axis, keep>(grid())); }
  constexpr auto maxCoeff() const { return back(reduce_max<Axis, keep>(grid())); }
  constexpr auto all() const { return back(all_of<Axis, keep>(grid())); }
  constexpr auto any() const { return back(any_of<Axis, keep>(grid())); }
  constexpr auto count() const { return back(count_nonzero<Axis, keep>(grid())); }
  constexpr auto squaredNorm() const { return narrowed_like<M>(back(squared_norm<Axis, keep>(grid()))); }
  constexpr auto norm() const { return back(constgrad::norm<Axis, keep>(grid())); }
  constexpr auto stableNorm() const { return norm(); }
  constexpr auto reverse() const { return back(constgrad::reverse<Axis>(grid())); }
  constexpr auto replicate(const Traceable auto& times) const {
    if constexpr (Axis == 0) {
      return back(tile(grid(), times, 1));
    } else {
      return back(tile(grid(), 1, times));
    }
  }
  constexpr auto normalized() const { return back(direction(grid(), constgrad::norm<Axis, keep>(grid()))); }

  template <Handle V> constexpr auto operator+(const V& v) const { return back(add(grid(), line(v))); }
  template <Handle V> constexpr auto operator-(const V& v) const { return back(sub(grid(), line(v))); }
  template <Handle V> constexpr auto operator*(const V& v) const { return back(mul(grid(), line(v))); }
  template <Handle V> constexpr auto operator/(const V& v) const { return back(constgrad::div(grid(), line(v))); }

  template <Handle V> constexpr M operator+=(const V& v) const { return assigned_to_part(matrix_, *this + v); }
  template <Handle V> constexpr M operator-=(const V& v) const { return assigned_to_part(matrix_, *this - v); }
  template <Handle V> constexpr M operator*=(const V& v) const { return assigned_to_part(matrix_, *this * v); }
  template <Handle V> constexpr M operator/=(const V& v) const { return assigned_to_part(matrix_, *this / v); }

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
