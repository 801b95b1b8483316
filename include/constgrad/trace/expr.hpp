// The handle that a traced function computes with.
#pragma once
#include <constgrad/core/refusals.hpp>
#include <constgrad/core/storage.hpp>
#include <constgrad/trace/insertion_point.hpp>
#include <constgrad/trace/shape.hpp>

namespace constgrad::detail {

// Handles live here with their operators and <cmath> names, so that lookup finds those for nothing else.
namespace handles {
template <class T, class F> class Expr;
/// The Eigen-style members, which ops/ defines.
template <class Self> class Members;
}  // namespace handles
using handles::Expr;

template <class X>
concept Number = Scalar<X> && !is_half(dtype_of<X>);

template <class X>
concept Traceable = Handle<X> || Number<X>;

/// The operands of an operator on handles.
template <class... X>
concept Operands = (Traceable<X> && ...) && (Handle<X> || ...);

template <class X> struct OperandTraits {
  using Element = typename X::Scalar;
  using ShapeType = typename X::ShapeType;
};
template <Number X> struct OperandTraits<X> {
  using Element = std::conditional_t<std::is_integral_v<X>, X, std::conditional_t<is_complex_v<X>, WeakComplex, Weak>>;
  using ShapeType = ScalarShape;
};
template <class X> using ElementOf = typename OperandTraits<X>::Element;
template <class X> using StaticShapeOf = typename OperandTraits<X>::ShapeType;
template <class X> inline constexpr int rank_of = StaticShapeOf<X>::rank;
template <class X> inline constexpr Kind kind_of = StaticShapeOf<X>::kind;
/// An Eigen column, which counts as n x 1 where a matrix is wanted.
template <class X> inline constexpr bool is_column = rank_of<X> == 1 && kind_of<X> != Kind::tensor;
template <class X>
inline constexpr bool is_row = kind_of<X> != Kind::tensor && rank_of<X> == 2 && StaticShapeOf<X>::extents[0] == 1;

template <class X, int Axis>
inline constexpr Index extent_of = StaticShapeOf<X>::extents[Axis < 0 ? Axis + rank_of<X> : Axis];

template <class X>
inline constexpr OperandType type_of{kind_of<X>, rank_of<X>, StaticShapeOf<X>::extents,
                                     family(dtype_of<ElementOf<X>>) == Family::integer};

/// What a refused operation returns. Every op and transform accepts it in silence, so one mistake gives one error.
template <class Dependent = void> using Refused = Expr<std::conditional_t<never<Dependent>, void, Poison>, ScalarShape>;

/// A traced integer. The parameter delays the instantiation until Members is defined.
template <class Dependent> using Integer = Expr<std::conditional_t<never<Dependent>, void, Index>, ScalarShape>;

template <class X>
concept IsRefused = Handle<X> && std::is_same_v<typename X::Scalar, Poison>;

template <class Refusal> constexpr auto refuse() {
  if (false) Refusal::say();
  return Refused<Refusal>();
}

/// The node of `x` at `point`, in the dtype To.
template <class To, Traceable X> constexpr int node_at(InsertionPoint& point, const X& x) {
  constexpr DType to = dtype_of<Stored<To>>, from = dtype_of<Stored<ElementOf<X>>>;
  if constexpr (Handle<X>) {
    if constexpr (from == to) return point.id(x.ref(), from);
    return point.trace().convert(point.id(x.ref(), from), to);
  } else if constexpr (is_complex_v<X>) {
    int parts[] = {point.trace().literal(x.real(), real_of(to)), point.trace().literal(x.imag(), real_of(to))};
    return point.trace().elementwise(op_info<op::Complex>, to, parts, 2);
  } else {
    return point.trace().literal(
        static_cast<long double>(static_cast<std::conditional_t<std::is_integral_v<To>, To, X>>(x)), to);
  }
}

struct Assignment {
  static constexpr std::string_view name = "assignment";
};

template <class To, class From> constexpr bool shapes_can_match() {
  if (To::rank != From::rank) return false;
  for (int axis = 0; axis < To::rank; ++axis)
    if (To::extents[axis] >= 0 && From::extents[axis] >= 0 && To::extents[axis] != From::extents[axis]) return false;
  return true;
}

/// Whether a From becomes a To by itself, as when it is assigned to one.
template <class To, class From>
inline constexpr bool widens_to =
    (std::is_integral_v<To> && std::is_integral_v<From>) || common_dtype<To, From>() == dtype_of<To> ||
    stored(dtype_of<To>) == stored(dtype_of<From>);

/// `x` as a handle of dtype T and form F. Extents that only F fixes are checked at run time.
template <class T, class F, class X> constexpr Ref conformed(const X& x) {
  if constexpr (std::is_same_v<T, Poison> || IsRefused<X>) {
    return Ref();
  } else if constexpr (!widens_to<T, ElementOf<X>>) {
    return refuse<MixedPrecision<T, ElementOf<X>>>().ref();
  } else if constexpr (!shapes_can_match<F, StaticShapeOf<X>>()) {
    return refuse<ShapeMisfit<Assignment, F, StaticShapeOf<X>>>().ref();
  } else if constexpr (std::is_arithmetic_v<X>) {
    return Ref(static_cast<long double>(static_cast<std::conditional_t<std::is_integral_v<T>, T, X>>(x)));
  } else {
    InsertionPoint point(x);
    const int id = node_at<T>(point, x);
    Trace& trace = point.trace();
    List<int> wanted = trace.extents(id);
    for (int axis = 0; axis < F::rank; ++axis)
      if (F::extents[axis] >= 0) wanted[axis] = trace.index(F::extents[axis]);
    for (int axis = 0; axis < F::rank; ++axis)
      if (wanted[axis] != trace.extent(id, axis))
        trace.require(equality_check<Assignment>, {wanted[axis], trace.extent(id, axis), trace.index(0),
                                                   trace.shape_node(wanted), trace.shape_node_of(id)});
    return point.ref(id);
  }
}

// ops/assignment.hpp defines these two.
template <class T, class F, class X> constexpr Expr<T, F> assigned_to_part(const Expr<T, F>& part, const X& x);
template <class = void> constexpr void assign_to_handle(Ref& target, const Ref& value, DType dtype);

template <class T> constexpr Ref empty_or_zeros(ScalarShape /*shape*/) { return Ref(); }
template <class T, class F> constexpr Ref empty_or_zeros(F /*shape*/) {
  InsertionPoint point;
  Trace& trace = point.trace();
  List<int> extents;
  for (int axis = 0; axis < F::rank; ++axis) extents.push(trace.index(F::extents[axis] < 0 ? 0 : F::extents[axis]));
  return point.ref(trace.filled(0, stored(dtype_of<T>), extents));
}

/// As Eigen's constructors: a fixed vector from its entries, or zeros from the sizes. ops/predefined.hpp defines it.
template <class M, class... X> constexpr Ref constructed(const X&... x);

/// Whether the constructor of a handle of the shape F takes these for its entries or its sizes.
template <class F, class... X>
concept EntriesOrSizes = F::rank > 0 && sizeof...(X) > 0 && (Traceable<X> && ...) && ((rank_of<X> == 0) && ...) &&
                         (sizeof...(X) > 1 || (!F::fixed && (std::is_integral_v<ElementOf<X>> && ...)));

template <class F> constexpr int eigen_extent(int axis) {
  return axis >= F::rank ? 1 : F::extents[axis] < 0 ? Eigen::Dynamic : static_cast<int>(F::extents[axis]);
}

namespace handles {

/// A value in a traced function. Its type has its dtype T, and its kind and extents F.
template <class T, class F> class Expr : public Members<Expr<T, F>> {
 public:
  using HandleType = Expr;
  using Scalar = T;
  using ShapeType = F;
  using RealScalar = RealOf<T>;
  using Index = constgrad::Index;
  static constexpr int RowsAtCompileTime = eigen_extent<F>(0), ColsAtCompileTime = eigen_extent<F>(1);
  static constexpr int SizeAtCompileTime = F::fixed ? static_cast<int>(F::size) : Eigen::Dynamic;

  constexpr Expr() : ref_(empty_or_zeros<T>(F{})) {}
  template <class... X>
    requires EntriesOrSizes<F, X...>
  constexpr explicit(sizeof...(X) == 1) Expr(const X&... x) : ref_(constructed<Expr>(x...)) {}
  constexpr explicit Expr(const Ref& node) : ref_(node) {}
  constexpr Expr(const Expr& other) : ref_(other.ref_) {}
  template <Traceable X>
    requires(F::rank == 0 || (Handle<X> && !EntriesOrSizes<F, X>))
  constexpr Expr(const X& x) : ref_(conformed<T, F>(x)) {}
  constexpr ~Expr() = default;

  constexpr Expr& operator=(const Expr& other) & {
    assign(other.ref_);
    return *this;
  }
  template <Traceable X> constexpr Expr& operator=([[maybe_unused]] const X& x) & {
    if constexpr ((is_row<Expr> && is_column<X>) || (is_column<Expr> && is_row<X>)) {
      *this = x.transpose();
    } else if constexpr (!IsRefused<X>) {
      assign(conformed<T, F>(x));
    }
    return *this;
  }
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  template <EigenDense X> constexpr auto operator=(const X& /*x*/) const& { return refuse<EigenInTrace<X>>(); }
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): a part is a temporary
  template <Traceable X> constexpr Expr operator=(const X& x) && { return assigned_to_part(*this, x); }

  template <class U>
    requires(std::is_arithmetic_v<U> && !std::is_same_v<T, Poison>)
  constexpr explicit operator U() const {
    if (false) BranchOnValue<Expr>::say();
    return U{};
  }

  template <class U>
    requires(std::is_same_v<T, Poison> && !Handle<U> && !std::is_same_v<U, Ref> && std::is_default_constructible_v<U>)
  constexpr operator U() const {
    return U{};
  }

  /// `mark(ref)` notes what the new handle is a part or an expression of, which a copy would forget.
  template <std::invocable<Ref&> Mark> constexpr Expr(const Ref& node, const Mark& mark) : ref_(node) { mark(ref_); }

  constexpr const Ref& ref() const { return ref_; }
  constexpr Ref& writable_ref() { return ref_; }

 private:
  constexpr void assign(const Ref& value) {
    if (value.id != absent && value.trace->aliases.changes > 0) value.note_read();
    if (F::rank == 0 && !ref_.is_reference) return ref_.take(value);
    if constexpr (!std::is_same_v<T, Poison>) assign_to_handle<Repeat<void, T>>(ref_, value, dtype_of<Stored<T>>);
  }

  Ref ref_;
};

}  // namespace handles

/// `x` as a handle.
template <Traceable X> constexpr auto lift(const X& x) { return Expr<ElementOf<X>, StaticShapeOf<X>>(x); }

}  // namespace constgrad::detail
