// Eigen's comma initialiser: `m << a, b, c, d` fills m row by row, with entries or blocks.
#pragma once
#include <constgrad/ops/assignment.hpp>

namespace constgrad::detail {

/// Where the blocks go. As in Eigen, a block that finds its row of blocks full starts the next one.
struct CommaInitialiser {
  static constexpr std::string_view name = "the comma initialiser";

  /// From the top and the height of the row of blocks, and its first free column: the block's top, left and right
  /// edges, and its height.
  static constexpr Shape shape(const Shape& m, const Shape& block, const Shape& top, const Shape& height,
                               const Shape& column) {
    m.require(m.rank() > 0 && m.rank() <= 2 && block.rank() <= 2);
    const Extent stays = smaller(along(m, 1) - column.value(), 1);
    const Extent wraps = (1 - stays) * smaller(along(block, 1), 1);
    const Extent row = top.value() + wraps * height.value(), left = (1 - wraps) * column.value();
    // The first block of a row sets its height.
    const Extent continues = smaller(left, 1);
    match(continues * height.value(), continues * along(block, 0));
    within(row, along(block, 0), along(m, 0));
    within(left, along(block, 1), along(m, 1));
    return {row, left, left + along(block, 1), along(block, 0)};
  }

  /// Requires that the blocks have filled m.
  static constexpr Shape shape(const Shape& m, const Shape& top, const Shape& height, const Shape& column) {
    return {match(along(m, 0), top.value() + height.value()), match(along(m, 1), column.value())};
  }

 private:
  static constexpr Extent along(const Shape& x, int axis) { return axis < x.rank() ? x[axis] : Extent(1); }
};

namespace handles {

/// Each block is written at once, as in Eigen, so a later one that reads the target sees it. Target is an lvalue
/// reference, or the type of a temporary, which lasts as long as this.
template <class Target> class Filling {
  using M = typename std::remove_cvref_t<Target>::HandleType;
  using Position = Integer<M>;

 public:
  constexpr Filling(M& target, const auto& first) : target_(target), filled_(unchecked(target)) { *this, first; }
  Filling(const Filling&) = delete;
  Filling& operator=(const Filling&) = delete;
  constexpr ~Filling() { check_count(); }

  template <class X> constexpr Filling& operator,([[maybe_unused]] const X& block) {
    if constexpr (!Traceable<X>) {
      refuse<std::conditional_t<EigenDense<X>, EigenInTrace<X>, UnsupportedValue<X>>>();
    } else if constexpr (!IsRefused<decltype(place(block))>) {
      const auto edges = place(block);
      const auto value = lift(block).eval();
      top_ = traced_extent<0>(edges);
      column_ = traced_extent<2>(edges);
      height_ = traced_extent<3>(edges);
      const Position left = traced_extent<1>(edges);
      if (is_named || target_.ref().has_origin) write(static_cast<Target&&>(target_), left, value);
      if (!is_named) write(filled_, left, value);
    }
    return *this;
  }

  constexpr M finished() const { return is_named ? target_.eval() : filled_.eval(); }

 private:
  static constexpr bool is_named = std::is_lvalue_reference_v<Target>;

  constexpr const M& current() const { return is_named ? target_ : filled_; }
  constexpr auto place(const auto& block) const {
    return derive_shape<CommaInitialiser>(current(), block, top_, height_, column_);
  }

  constexpr void check_count() const {
    if constexpr (rank_of<M> == 1 || rank_of<M> == 2)
      (void)derive_shape<CommaInitialiser>(current(), top_, height_, column_);
  }

  template <class To, class X> constexpr void write(To&& to, const Position& left, const X& block) const {
    if constexpr (rank_of<X> == 0 && rank_of<M> == 1) {
      std::forward<To>(to)(top_) = block;
    } else if constexpr (rank_of<X> == 0) {
      std::forward<To>(to)(top_, left) = block;
    } else if constexpr (rank_of<M> == 1) {
      std::forward<To>(to).segment(top_, height_) = block.reshaped();
    } else if constexpr (rank_of<X> == 1) {
      std::forward<To>(to).block(top_, left, height_, 1) = NewAxis<1>{}(block);
    } else {
      std::forward<To>(to).block(top_, left, height_, block.cols()) = block;
    }
  }

  M& target_;
  M filled_;  ///< what a temporary would now be, as a write to one reaches only its origin
  Position top_ = 0, height_ = 0, column_ = 0;
};

template <class Target, class X>
  requires Handle<std::remove_cvref_t<Target>>
constexpr auto operator<<(Target&& target, [[maybe_unused]] const X& first) {
  if constexpr (IsRefused<std::remove_cvref_t<Target>>) {
    return Refused<X>{};
  } else if constexpr (std::is_const_v<std::remove_reference_t<Target>>) {
    return refuse<AssignToPart<Target>>();
  } else {
    return Filling<Target>(target, first);
  }
}

}  // namespace handles
}  // namespace constgrad::detail
