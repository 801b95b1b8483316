// What a shape rule computes with. One rule checks fixed extents while compiling, and the others at run time.
#pragma once
#include <constgrad/ir/builder.hpp>
#include <initializer_list>

namespace constgrad {
namespace detail {

/// The op that checks each Relation, on behalf of one op.
struct CheckOps {
  const OpInfo *equal, *broadcasts, *stretches, *nonnegative, *within;
};

template <class O>
inline constexpr CheckOps check_ops{op_info<Check<O, Relation::equal>>, op_info<Check<O, Relation::broadcasts>>,
                                    op_info<Check<O, Relation::stretches>>, op_info<Check<O, Relation::nonnegative>>,
                                    op_info<Check<O, Relation::within>>};

/// A rule runs twice: with no builder, to find the result's type, and with one, to record its extents and checks.
struct ShapeContext {
  const CheckOps* checks = nullptr;
  Builder* builder = nullptr;
  bool traced = false;
  int left = absent, right = absent;  ///< the operands that an error shows
  bool misfit = false;
};

struct ShapeAccess;

}  // namespace detail

class Shape;

/// The length of an axis, known now or at run time.
class Extent {
 public:
  constexpr Extent(Index number = 0) : fixed_(number) {}

  /// The number if the types know it, and otherwise `dyn` or `any`.
  constexpr Index fixed() const { return fixed_; }

  friend constexpr Extent operator+(const Extent& a, const Extent& b) { return combine(Arithmetic::add, a, b); }
  friend constexpr Extent operator-(const Extent& a, const Extent& b) { return combine(Arithmetic::sub, a, b); }
  friend constexpr Extent operator*(const Extent& a, const Extent& b) { return combine(Arithmetic::mul, a, b); }
  /// Truncates. Dividing by 0 gives 0.
  friend constexpr Extent operator/(const Extent& a, const Extent& b) { return combine(Arithmetic::div, a, b); }
  friend constexpr Extent smaller(const Extent& a, const Extent& b) { return combine(Arithmetic::min, a, b); }

  /// Requires that the two are equal.
  friend constexpr Extent match(const Extent& a, const Extent& b) {
    require(&detail::CheckOps::equal, a, b);
    return a.rigidity() >= b.rigidity() ? a.beside(b) : b.beside(a);
  }

  /// Requires that `a` is `target`, or is a 1 that may broadcast.
  friend constexpr Extent stretch(const Extent& a, const Extent& target) {
    if (a.fixed_ != 1) require(a.fixed_ == any ? &detail::CheckOps::stretches : &detail::CheckOps::equal, a, target);
    return target.beside(a);
  }

  /// The extent that both stretch to.
  friend constexpr Extent broadcast(const Extent& a, const Extent& b) {
    if (a.fixed_ == 1 || b.fixed_ == 1) return a.fixed_ == 1 ? b : a;
    if (a.fixed_ != any && b.fixed_ != any) return match(a, b);
    if (a.fixed_ != any || b.fixed_ != any) return a.fixed_ == any ? stretch(a, b) : stretch(b, a);
    const Extent both = combine(Arithmetic::broadcast, a, b);
    if (both.id_ != a.id_ && both.id_ != b.id_) require(&detail::CheckOps::broadcasts, a, b);
    return both;
  }

  /// Requires that it is neither negative nor past the limit on sizes.
  friend constexpr Extent nonnegative(const Extent& a) {
    require(&detail::CheckOps::nonnegative, a, 0);
    return a;
  }

  /// Requires that `size` entries from `start` lie in an axis of `extent`. Returns `size`.
  friend constexpr Extent within(const Extent& start, const Extent& size, const Extent& extent) {
    require(&detail::CheckOps::within, start, size, extent);
    return size;
  }

 private:
  using Arithmetic = detail::ExtentArithmetic;
  friend struct detail::ShapeAccess;
  friend class Shape;

  constexpr int rigidity() const { return fixed_ >= 0 ? 2 : fixed_ == dyn ? 1 : 0; }
  constexpr int id_in(detail::Builder& builder) const {
    return fixed_ >= 0 || id_ == detail::absent ? builder.index(fixed_) : id_;
  }

  /// This extent, in the rule that `other` belongs to.
  constexpr Extent beside(const Extent& other) const {
    if (bound_) return *this;
    Extent bound = *this;
    bound.context_ = other.context_;
    bound.bound_ = other.bound_;
    return bound;
  }

  static constexpr Extent combine(Index what, const Extent& a, const Extent& b) {
    Extent z = a.beside(b);
    if (a.fixed_ >= 0 && b.fixed_ >= 0) {
      z.fixed_ = Arithmetic::fold(what, a.fixed_, b.fixed_);
      if ((z.fixed_ < 0 || z.fixed_ > detail::size_limit) && z.bound_) {
        z.context_->misfit = true;
        z.fixed_ = 0;
      }
      return z;
    }
    z.fixed_ = a.fixed_ == any || b.fixed_ == any ? any : dyn;
    if (z.context_->traced) {
      detail::Builder& builder = *z.context_->builder;
      const int left = a.id_in(builder);
      z.id_ = builder.extent_arithmetic(what, left, b.id_in(builder));
    }
    return z;
  }

  static constexpr void require(const detail::OpInfo* detail::CheckOps::* relation, const Extent& a, const Extent& b,
                                const Extent& c = 0) {
    const Extent bound = a.beside(b).beside(c);
    if (!bound.bound_) return;
    detail::ShapeContext& context = *bound.context_;
    const detail::OpInfo* const check = context.checks->*relation;
    if (a.fixed_ >= 0 && b.fixed_ >= 0 && c.fixed_ >= 0) {
      context.misfit = context.misfit || !check->holds(a.fixed_, b.fixed_, c.fixed_);
    } else if (context.traced) {
      detail::Builder& builder = *context.builder;
      builder.require(check, {a.id_in(builder), b.id_in(builder), c.id_in(builder), builder.shape_node_of(context.left),
                              builder.shape_node_of(context.right)});
    }
  }

  Index fixed_;
  int id_ = detail::absent;
  detail::ShapeContext* context_ = nullptr;
  bool bound_ = false;
};

/// The extents of an operand or a result.
class Shape {
 public:
  constexpr Shape() = default;
  constexpr Shape(std::initializer_list<Extent> extents) : extents_(extents) {}

  constexpr int rank() const { return extents_.size; }

  /// A negative axis counts from the end. An axis that the operand lacks is a misfit.
  constexpr Extent operator[](Index axis) const {
    const Index at = axis < 0 ? axis + rank() : axis;
    return require(at >= 0 && at < rank()) ? extents_[static_cast<int>(at)] : Extent(0);
  }

  constexpr Extent size() const {
    Extent product = 1;
    product.context_ = context_;
    product.bound_ = bound_;
    for (const Extent& extent : extents_) product = product * extent;
    return product;
  }

  /// The number in an operand that is an integer scalar.
  constexpr Extent value() const { return require(has_value_) ? value_ : Extent(0); }

  /// Refuses the op unless `condition` holds. Returns `condition`.
  constexpr bool require(bool condition) const {
    if (!condition && bound_) context_->misfit = true;
    return condition;
  }

  /// The axes from `first` up to, but not including, `last`.
  constexpr Shape axes(int first, int last) const {
    Shape part = *this;
    part.extents_.clear();
    if (require(first >= 0 && first <= last && last <= rank()))
      for (int axis = first; axis < last; ++axis) part.push_back(extents_[axis]);
    return part;
  }

  constexpr Shape& push_back(const Extent& extent) {
    extents_.push(extent);
    return *this;
  }
  constexpr Shape& append(const Shape& more) {
    for (const Extent& extent : more.extents_) push_back(extent);
    return *this;
  }
  constexpr Shape& set(Index axis, const Extent& extent) {
    const Index at = axis < 0 ? axis + rank() : axis;
    if (require(at >= 0 && at < rank())) extents_[static_cast<int>(at)] = extent;
    return *this;
  }

  /// Requires that the two are equal.
  friend constexpr Shape match(const Shape& a, const Shape& b) {
    Shape both = a;
    if (!a.require(b.require(a.rank() == b.rank()))) return both;
    for (int axis = 0; axis < a.rank(); ++axis) both.set(axis, match(a[axis], b[axis]));
    return both;
  }

  /// NumPy's broadcasting: the last axes line up.
  friend constexpr Shape broadcast(const Shape& a, const Shape& b) {
    Shape both = a.rank() >= b.rank() ? a : b;
    for (int back = 1; back <= a.rank() && back <= b.rank(); ++back) both.set(-back, broadcast(a[-back], b[-back]));
    return both;
  }

  /// Requires that `a` broadcasts to `target`.
  friend constexpr Shape stretch(const Shape& a, const Shape& target) {
    if (a.require(a.rank() <= target.rank()))
      for (int back = 1; back <= a.rank(); ++back) stretch(a[-back], target[-back]);
    return target;
  }

 private:
  friend struct detail::ShapeAccess;

  detail::List<Extent> extents_;
  Extent value_;
  bool has_value_ = false;
  detail::ShapeContext* context_ = nullptr;
  bool bound_ = false;
};

namespace detail {

/// What an operand's type says.
struct OperandType {
  Kind kind;
  int rank;
  const Index* extents;
  bool integer;
};

/// A rule's result, as a constant.
struct FixedShape {
  int rank = 0;
  Index extents[max_rank]{};
};

struct ShapeAccess {
  /// The shape of the operand `id`. An integer scalar's value is an extent of the sort `loose`.
  static constexpr Shape of(ShapeContext& context, const OperandType& type, int id, Index loose = dyn) {
    Shape shape;
    shape.context_ = &context;
    shape.bound_ = true;
    for (int axis = 0; axis < type.rank; ++axis)
      shape.push_back(bound(context, type.extents[axis], context.traced ? context.builder->extent(id, axis) : absent));
    shape.has_value_ = type.integer && type.rank == 0;
    if (shape.has_value_)
      shape.value_ = bound(context, loose, context.traced ? context.builder->convert(id, dtype_of<Index>) : absent);
    return shape;
  }

  static constexpr List<int> ids(Builder& builder, const Shape& shape) {
    List<int> all;
    for (const Extent& extent : shape.extents_) all.push(extent.id_in(builder));
    return all;
  }

  static constexpr FixedShape freeze(ShapeContext& context, const Shape& shape) {
    FixedShape fixed;
    if (shape.rank() > max_rank) {
      context.misfit = true;
      return fixed;
    }
    for (const Extent& extent : shape.extents_) {
      if (extent.fixed_ > size_limit || (extent.fixed_ < 0 && !extent.bound_)) context.misfit = true;
      fixed.extents[fixed.rank++] = extent.fixed_;
    }
    return fixed;
  }

 private:
  static constexpr Extent bound(ShapeContext& context, Index fixed, int id) {
    Extent extent(fixed);
    extent.id_ = id;
    extent.context_ = &context;
    extent.bound_ = true;
    return extent;
  }
};

}  // namespace detail
}  // namespace constgrad
