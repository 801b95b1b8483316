// The ops that a Builder inserts by itself. Their gradients are in ops/.
#pragma once
#include <complex>
#include <constgrad/core/checked_size.hpp>
#include <constgrad/core/dtype.hpp>
#include <constgrad/core/simd/complex_pack.hpp>
#include <constgrad/ir/op_info.hpp>

namespace constgrad {
namespace detail {

template <class T> inline constexpr bool is_pack = false;
template <class T, int W> inline constexpr bool is_pack<simd::Pack<T, W>> = true;
template <class T> inline constexpr bool is_complex_pack = false;
template <class T, int W> inline constexpr bool is_complex_pack<simd::ComplexPack<T, W>> = true;
template <class T> inline constexpr bool is_mask = false;
template <class T, int W> inline constexpr bool is_mask<simd::Mask<T, W>> = true;

// What a kernel can be given: one entry, or a pack of them.
template <class T>
concept Real = std::floating_point<T> || is_pack<T>;
template <class T>
concept Complex = is_complex_v<T>;
template <class T>
concept ComplexLanes = is_complex_pack<T>;
template <class T>
concept AnyComplex = Complex<T> || ComplexLanes<T>;
template <class T>
concept Inexact = Real<T> || AnyComplex<T>;
template <class T>
concept Ordered = Real<T> || std::integral<T>;
template <class T>
concept Numeric = Inexact<T> || std::integral<T>;
template <class T>
concept Logical = std::same_as<T, bool> || is_mask<T>;

template <Role R> struct TerminalOp : OpOf<Category::terminal> {
  static constexpr Role role = R;
};
struct Argument : TerminalOp<Role::argument> {
  static constexpr std::string_view name = "Argument";
};
/// The length of an axis of an argument, which only the run knows.
struct ArgumentExtent : TerminalOp<Role::extent> {
  static constexpr std::string_view name = "Extent";
};
struct Literal : TerminalOp<Role::literal> {
  static constexpr std::string_view name = "Literal";
};
/// A shape with no entries. An op takes one in place of a value that it needs only the extents of.
struct ShapeOf : TerminalOp<Role::shape_of> {
  static constexpr std::string_view name = "Shape";
};
struct ResultPart : TerminalOp<Role::result> {
  static constexpr std::string_view name = "Result";
};

/// How a sum combines two entries, and how an update adds to one.
struct Addition {
  template <class T> CONSTGRAD_INLINE static constexpr T combine(T a, T b) { return static_cast<T>(a + b); }
};

/// Arithmetic on extents, which reports overflow.
struct ExtentArithmetic : ElementwiseOp {
  enum : Index { add, sub, mul, div, min, broadcast };
  static constexpr int operation_count = 6;
  static constexpr std::string_view name = "ExtentArithmetic";
  static constexpr Role role = Role::extent_arithmetic;
  static constexpr bool attributed = true;

  CONSTGRAD_DEVICE static constexpr Index apply(Index what, Index a, Index b) {
    Index z = 0;
    if (what == div) return b == 0 ? 0 : a / b;
    if (what == min) return a < b ? a : b;
    if (what == broadcast) return a == 1 ? b : a;
    if (what == add ? add_overflows(a, b, z) : what == sub ? sub_overflows(a, b, z) : mul_overflows(a, b, z))
      raise_overflow("shape");
    return z;
  }

  /// The same on constants, `capped`.
  static constexpr Index fold(Index what, Index a, Index b) {
    const auto x = static_cast<long double>(a), y = static_cast<long double>(b);
    switch (what) {
      case add: return capped(x + y);
      case sub: return capped(x - y);
      case mul: return capped(x * y);
      default: return apply(what, a, b);
    }
  }
  template <Index What> CONSTGRAD_DEVICE static constexpr Index eval(Attributes<What> /*what*/, Index a, Index b) {
    return apply(What, a, b);
  }
};

enum class Relation { equal, broadcasts, stretches, nonnegative, within };

/// A run-time check on behalf of the op O. Its operands are three integers, and two shapes for the message.
template <class O, Relation R> struct Check : OpOf<Category::check> {
  using Culprit = O;
  static constexpr std::string_view name = "Check";
  static constexpr Role role = R == Relation::equal ? Role::match : Role::none;

  CONSTGRAD_INLINE static constexpr bool holds(Index a, Index b, Index c) {
    switch (R) {
      case Relation::equal: return a == b;
      case Relation::broadcasts: return a == b || a == 1 || b == 1;
      case Relation::stretches: return a == b || a == 1;
      case Relation::nonnegative: return a >= 0 && a <= size_limit;
      default: return a >= 0 && b >= 0 && a <= c && b <= c - a;
    }
  }

  [[noreturn]] CONSTGRAD_DEVICE static void fail(Index a, Index b, Index c, ExtentSpan left, ExtentSpan right) {
    if (R == Relation::within) raise_out_of_range(O::name, a, b, c);
    if (R == Relation::nonnegative) raise_bad_extent(O::name, a);
    raise_misfit(O::name, left, right, a, R == Relation::equal ? Text(" is not ") : Text(" does not broadcast to "), b);
  }
};

}  // namespace detail

namespace op {

/// Attributes: the dtype, and whether a half or bfloat16 result must be rounded even in the middle of a program.
struct Cast : ElementwiseOp {
  static constexpr std::string_view name = "Cast";
  static constexpr detail::Role role = detail::Role::cast;
  static constexpr bool attributed = true, packed = true;

  // Between the truth values, the reals and the complex numbers of one kind of pack.
  template <Index D, class T, int W>
  CONSTGRAD_INLINE static auto eval([[maybe_unused]] Attributes<D, 0> to, detail::simd::Pack<T, W> x) {
    if constexpr (D == detail::dtype_of<bool>) {
      return x != 0;
    } else if constexpr (detail::is_complex(D)) {
      return detail::simd::ComplexPack<T, W>(x, 0);
    } else {
      return x;
    }
  }
  template <Index D, class T, int W>
  CONSTGRAD_INLINE static auto eval(Attributes<D, 0> to, detail::simd::Mask<T, W> x) {
    return eval(to, detail::simd::select(x, detail::simd::Pack<T, W>(1), detail::simd::Pack<T, W>(0)));
  }
  template <Index D, class T, int W>
  CONSTGRAD_INLINE static auto eval([[maybe_unused]] Attributes<D, 0> to, detail::simd::ComplexPack<T, W> x) {
    if constexpr (detail::is_complex(D)) {
      return x;
    } else {
      return eval(to, x.real());
    }
  }

  template <Index D, Index Rounds, Scalar From>
  CONSTGRAD_INLINE static constexpr auto eval(Attributes<D, Rounds> /*to*/, From x) {
    using To = detail::TypeOf<D>;
    if constexpr (detail::Complex<From> && !detail::Complex<To>) {
      return eval(Attributes<D, Rounds>{}, x.real());
    } else if constexpr (detail::is_half(detail::dtype_of<From>) || detail::is_half(D)) {
      return To(static_cast<float>(x));
    } else if constexpr (detail::Complex<To> && !detail::Complex<From>) {
      return To(static_cast<typename To::value_type>(x));
    } else {
      return static_cast<To>(x);
    }
  }
};

struct Complex : ElementwiseOp {
  static constexpr std::string_view name = "Complex";
  static constexpr bool floating = true, steep = false, packed = true;
  template <class T, int W>
  CONSTGRAD_INLINE static detail::simd::ComplexPack<T, W> eval(detail::simd::Pack<T, W> x, detail::simd::Pack<T, W> y) {
    return {x, y};
  }
  template <class T>
    requires(std::same_as<T, float> || std::same_as<T, double>)
  CONSTGRAD_DEVICE static constexpr std::complex<T> eval(T x, T y) {
    return {x, y};
  }
};

/// Operands: a value, and the shape to stretch it to. The caller has checked that it can be.
struct Broadcast : detail::OpOf<detail::Category::view> {
  static constexpr std::string_view name = "Broadcast";
  static constexpr detail::Role role = detail::Role::broadcast;

  static constexpr auto shape(const auto& /*x*/, const auto& target) { return target; }
  static constexpr bool view(const detail::ViewContext& v) {
    v.from.stretch_to(v.pool, v.to);
    return true;
  }
};

/// Operands: a value, and a shape of as many entries. Entries keep their row-major order.
struct Reshape : detail::OpOf<detail::Category::view> {
  static constexpr std::string_view name = "Reshape";
  static constexpr detail::Role role = detail::Role::reshape;

  static constexpr auto shape(const auto& /*x*/, const auto& target) { return target; }

  static constexpr bool view(const detail::ViewContext& v) {
    if (keeps_long_axes(v)) return true;
    if (v.from.rank() > 0 && !v.from.is_dense(v.pool, v.from.rank() - 1)) return false;
    v.to.pack(v.pool, v.to.rank() - 1);
    return true;
  }

  static constexpr int square(auto& builder, int id) {
    const int x = builder.input(id, 0);
    const int smooth = builder.nodes[x].op->square(builder, x);
    return smooth == detail::absent ? smooth : builder.template with_shape<Reshape>(smooth, builder.extents(id));
  }

 private:
  // Adding and dropping axes of 1 works under any strides.
  static constexpr bool keeps_long_axes(const detail::ViewContext& v) {
    for (int from = 0, to = 0;; ++from, ++to) {
      while (from < v.from.rank() && v.from.extents[from].is(1)) ++from;
      while (to < v.to.rank() && v.to.extents[to].is(1)) ++to;
      if (from == v.from.rank() || to == v.to.rank()) return from == v.from.rank() && to == v.to.rank();
      if (v.from.extents[from] != v.to.extents[to]) return false;
      v.to.strides[to] = v.from.strides[from];
    }
  }
};

struct Identity : ElementwiseOp {
  static constexpr std::string_view name = "Identity";
  static constexpr detail::Role role = detail::Role::identity;
  static constexpr bool packed = true, holomorphic = true, logical = true;
  template <class T> CONSTGRAD_INLINE static constexpr T eval(T x) { return x; }
};

}  // namespace op

namespace detail {

/// Of a Cast: whether it is the user's own, to a half or a bfloat16.
constexpr bool is_rounding_cast(const OpInfo& cast) { return cast.attributes[1] != 0; }

}  // namespace detail
}  // namespace constgrad
