// The op protocol, and how a Program names an op by an address.
#pragma once
#include <concepts>
#include <constgrad/core/config.hpp>
#include <constgrad/core/extents.hpp>
#include <constgrad/core/list.hpp>
#include <constgrad/ir/strides.hpp>
#include <initializer_list>
#include <string_view>

namespace constgrad {

/// An op's flags and axes. An op that declares `attributed` gets them first in each of its functions and rules.
template <Index... Values> struct Attributes {
  static constexpr int size = sizeof...(Values);
  static constexpr Index values[sizeof...(Values) + 1] = {Values..., 0};
};

namespace detail {

class Builder;
class Magnitudes;
struct EntryMatrix;
struct OpInfo;
struct Program;

/// How an op is evaluated. The evaluator acts on this alone.
enum class Category {
  terminal,     ///< arguments, constants, shapes, and the results of an op that has several
  check,        ///< raises an error, and is never dead
  elementwise,  ///< `eval(x...)` on entries
  view,         ///< `view(ViewContext)`: its first operand under other strides
  reduction,    ///< `combine`s its first operand's entries over the axes that its result lacks, or has as 1
  update,       ///< adds its second operand to a `view` of its first, or stores it there
  opaque,       ///< `eval(results..., operands...)` on whole values
};

/// The few ops that the engine and the passes must recognise. No layer below ops/ can name their types.
enum class Role {
  none,
  // Terminals, and the check that two extents are equal.
  argument,
  extent,
  literal,
  shape_of,
  result,
  match,
  unspecified,
  // Elementwise.
  identity,
  cast,
  add,
  sub,
  mul,
  div,
  neg,
  square,
  pow,
  sqrt,
  pow_slope,
  pow_curvature_lost,
  mul_no_nan,
  mul_either_zero,
  mul_masked,
  mask_of_seed,
  mask_of_sum,
  mask_of,
  with_mask,
  kink_product,
  kink_slope,
  div_guarded,
  where,
  min,
  max,
  compare,
  extent_arithmetic,
  norm_pullback,
  largest_lane,
  live_lane,
  // On whole values.
  broadcast,
  reshape,
  transpose,
  sum,
  add_to_slice,
  set_slice,
  overhang,
  matmul,
  norm,
  gather,
  search,
  address,
  from_elements,
  uninitialised,
  report,
  custom_gradient,
  untraced,
  // With a body.
  closure_call,
  block_loop,
  batch,
  forward_loop,
  backward_loop,
  while_loop,
};

/// The four operations, and negation.
constexpr bool is_arithmetic(Role role) {
  return role == Role::add || role == Role::sub || role == Role::mul || role == Role::div || role == Role::neg;
}

/// A loop whose number of steps is known when it starts.
constexpr bool is_counted_loop(Role role) { return role == Role::forward_loop || role == Role::backward_loop; }

/// How an opaque op wants its operands laid out. Any that is not gets copied.
enum class Needs {
  dense,        ///< column-major up to rank 2, and row-major above
  unit_stride,  ///< along one of the last two axes, as BLAS does
  anything,
};

/// Whether the op is abs, copysign, relu, min or max, and which side of its kink a second derivative takes. See
/// trace/kinks.hpp.
enum class Kink { none, rising, falling };

/// The defaults of the protocol.
struct OpDefaults {
  static constexpr Role role = Role::none;
  static constexpr Needs needs = Needs::dense;
  static constexpr int results = 1;
  static constexpr int body_size = 0;                   ///< of a loop, in nodes
  static constexpr const Program* loop_body = nullptr;  ///< the body of a loop that has a count
  static constexpr int carries = 0;                     ///< of a loop
  /// Up to this order of its first operand, `unrolled(attributes, builder, operands)` gives its entries from theirs.
  static constexpr int unrolled_order = 0;
  static constexpr int unrolled_rank = 2;  ///< of that operand
  static constexpr bool attributed = false;
  static constexpr bool packed = false;    ///< `eval` also takes SIMD packs
  static constexpr bool floating = false;  ///< integer operands become floating first
  static constexpr bool logical = false;   ///< bool operands stay bool, and do not become int
  static constexpr bool commutes = false;
  static constexpr bool holomorphic = false;     ///< `partials` also holds for complex dtypes
  static constexpr bool can_fail = false;        ///< `eval` may raise an error, so it runs before any output is written
  static constexpr bool steep = true;            ///< its slope may be infinite where its operands are finite
  static constexpr bool moves_entries = false;   ///< each entry of its results is a sum of entries of its operands
  static constexpr bool masks = false;           ///< the cotangents that `vjp` returns may be masked
  static constexpr bool overwrites = false;      ///< of an update: it stores, and does not add
  static constexpr bool selective = false;       ///< the rules first get an Activity, which says what is asked of them
  static constexpr bool has_body = false;        ///< its Gradient has a `Diagnostic` for the functions inside it
  static constexpr bool runs_bodies = false;     ///< `eval` runs Programs, which `WithBodies` replaces
  static constexpr bool takes_threads = false;   ///< `eval` has a form that first gets a Threads
  static constexpr bool uses_workspace = false;  ///< `eval` first gets the Workspace
  static constexpr bool promotes_scalars = false;  ///< narrow integer scalars become int first
  /// It is the slope of a norm, or its body has one. See autodiff/strict_slopes.hpp.
  static constexpr bool holds_norm_slope = false;
  static constexpr bool holds_kink_product = false;  ///< it is a KinkProduct, or its body has one
  static constexpr Kink kink = Kink::none;
  /// For its results, `vjp` gets a pair: their values, and masks that are 0 at the entries that nothing reads.
  static constexpr bool takes_usage = false;
  /// Its first results are those of the op `extends`. See passes/extension_merging.hpp.
  static constexpr bool extends_another = false;
  static constexpr const OpInfo* extends = nullptr;

  /// Whether a result may be given the memory of an operand. The kernel of an opaque op must then copy only if it was
  /// not.
  static constexpr bool updates_operands = false;
  /// That operand, or `absent`.
  static constexpr int updated_operand(int result) { return result == 0 ? 0 : absent; }
  /// Whether the result is that operand plus something that does not depend on it.
  static constexpr bool accumulates(int /*result*/) { return false; }
};

/// Marks a norm, hypot or abs. See ops/even_powers.hpp.
struct Magnitude {};

/// The attribute of a norm's slope: at the origin it is 0 by convention, or else NaN.
enum : Index { zero_at_origin, strict_at_origin };

/// The attribute of an untraced op: how many sweeps of one Jacobian pass through it.
enum : Index { for_one_sweep, for_many_sweeps };

template <Category C> struct OpOf : OpDefaults {
  static constexpr Category category = C;
  static constexpr bool updates_operands = C == Category::update;
};

}  // namespace detail

/// Base of an op that maps entries to entries. It gives `name` and `eval(x...)`.
struct ElementwiseOp : detail::OpOf<detail::Category::elementwise> {};

/// Base of an op on whole values. It gives `name`, `shape(shapes...)` and `eval(results..., operands...)`.
struct OpaqueOp : detail::OpOf<detail::Category::opaque> {};

template <class O>
concept Operation = std::derived_from<O, detail::OpDefaults> && requires {
  { O::name } -> std::convertible_to<std::string_view>;
};

namespace detail {

/// An op with its attributes.
template <class O, Index... A> struct Call {
  using Op = O;
  using Attrs = Attributes<A...>;

#define CONSTGRAD_WITH_ATTRIBUTES(function)                                                           \
  template <class... X, class P = O>                                                                  \
    requires(O::attributed)                                                                           \
  CONSTGRAD_INLINE static constexpr auto function(X&&... x) -> decltype(P::function(Attrs{}, x...)) { \
    return O::function(Attrs{}, x...);                                                                \
  }                                                                                                   \
  template <class... X, class P = O>                                                                  \
    requires(!O::attributed)                                                                          \
  CONSTGRAD_INLINE static constexpr auto function(X&&... x) -> decltype(P::function(x...)) {          \
    return O::function(x...);                                                                         \
  }
  CONSTGRAD_WITH_ATTRIBUTES(eval)
  CONSTGRAD_WITH_ATTRIBUTES(shape)
  CONSTGRAD_WITH_ATTRIBUTES(view)
#undef CONSTGRAD_WITH_ATTRIBUTES
};

/// What constant evaluation can know of a Call. A flag that has no comment is that of OpDefaults.
struct OpInfo {
  std::string_view name;
  unsigned hash;
  Category category;
  Role role;
  Needs needs;
  int results, body_size, carries, unrolled_order, unrolled_rank;
  const Program* loop_body;
  bool floating, commutes, can_fail, overwrites, selective, runs_bodies, holds_norm_slope, takes_usage;
  bool masks, steep, moves_entries, holds_kink_product;
  Kink kink;
  bool computes_values;   ///< it is no terminal and no check
  bool works_on_arrays;   ///< a view, a reduction, an update or an opaque op: even its scalar may come from an array
  bool has_effect;        ///< a check or a watch's report, which is live although nothing reads it
  bool has_square;        ///< `square` below may find a smooth form
  bool has_unguarded;     ///< `unguarded` equals `eval` wherever it is not NaN, but for the sign of zero
  bool has_sincos_pair;   ///< `sincos_pair(x)` gives its own value and that of the other op with this flag
  bool is_magnitude;      ///< a norm, hypot or abs
  bool passes_magnitude;  ///< it scales, chooses or rearranges its operands' entries
  bool is_untraced;
  bool extends_another, updates_operands;
  int (*updated_operand)(int result);
  bool (*accumulates)(int result);
  const OpInfo* extends;
  const char* family;  ///< the same for every Call of one op
  const Index* attributes;
  int attribute_count;
  bool (*view)(const ViewContext&);           ///< false if the operand must be made row-major first
  bool (*holds)(Index a, Index b, Index c);   ///< of a check
  int (*square)(Builder&, int node);          ///< the node's square as a smooth expression, or `absent`
  int (*smoothed)(Magnitudes&, int product);  ///< of a magnitude: a smooth form of a product that may hold it twice
  List<int> (*unrolled)(Builder&, const List<EntryMatrix>& operands);
};

template <class O> inline constexpr char family_key = 0;

/// The functions of an OpInfo, for an op that has them.
template <class C> struct Hooks {
  static constexpr bool view(const ViewContext& context) { return C::view(context); }
  static constexpr bool holds(Index a, Index b, Index c) { return C::Op::holds(a, b, c); }
  static constexpr int square(Builder& builder, int node) { return C::Op::square(builder, node); }
  static constexpr int smoothed(Magnitudes& known, int product) { return C::Op::smoothed(known, product); }
  static constexpr List<int> unrolled(Builder& builder, const List<EntryMatrix>& operands) {
    return C::Op::unrolled(typename C::Attrs{}, builder, operands);
  }
};

/// The other ops share these, so that the compiler instantiates nothing for them.
struct NoHooks {
  static constexpr bool view(const ViewContext& /*context*/) { return false; }
  static constexpr bool holds(Index /*a*/, Index /*b*/, Index /*c*/) { return true; }
  static constexpr int square(Builder& /*builder*/, int /*node*/) { return absent; }
  static constexpr int smoothed(Magnitudes& /*known*/, int product) { return product; }
  static constexpr List<int> unrolled(Builder& /*builder*/, const List<EntryMatrix>& /*operands*/) { return {}; }
};

template <bool Has, class C> using HooksIf = std::conditional_t<Has, Hooks<C>, NoHooks>;

template <class O>
concept HasSquare = requires(Builder& builder) { O::square(builder, 0); };
template <class O>
concept HasUnguarded = requires { &O::template unguarded<double>; };
template <class O>
concept HasSincosPair = requires { O::sincos_pair(0.0); };

constexpr bool passes_magnitude(Category category, Role role) {
  return category == Category::view || role == Role::gather || role == Role::cast || role == Role::mul ||
         role == Role::div || role == Role::neg || role == Role::where || role == Role::min || role == Role::max;
}

constexpr bool moves_entries(Category category, Role role) {
  return category == Category::view || category == Category::update || role == Role::sum || role == Role::gather ||
         role == Role::from_elements;
}

constexpr bool has_bounded_slope(Category category, Role role) {
  if (category == Category::terminal || category == Category::check || category == Category::reduction) return true;
  for (const Role bounded : {Role::identity, Role::cast, Role::add, Role::sub, Role::mul, Role::neg, Role::square,
                             Role::mul_no_nan, Role::mul_either_zero, Role::mul_masked, Role::where,
                             Role::norm_pullback, Role::matmul, Role::norm, Role::report})
    if (role == bounded) return true;
  return moves_entries(category, role);
}

constexpr unsigned hash_of(std::string_view name, const Index* attributes, int count) {
  unsigned hash = 0;
  for (const char letter : name) hash = hash * 131U + static_cast<unsigned>(letter);
  for (int i = 0; i < count; ++i) hash = hash * 131U + static_cast<unsigned>(attributes[i]);
  return hash;
}

template <class C, class O = typename C::Op, class A = typename C::Attrs>
inline constexpr OpInfo info_key{
    .name = O::name,
    .hash = hash_of(O::name, A::values, A::size),
    .category = O::category,
    .role = O::role,
    .needs = O::needs,
    .results = O::results,
    .body_size = O::body_size,
    .carries = O::carries,
    .unrolled_order = O::unrolled_order,
    .unrolled_rank = O::unrolled_rank,
    .loop_body = O::loop_body,
    .floating = O::floating,
    .commutes = O::commutes,
    .can_fail = O::can_fail,
    .overwrites = O::overwrites,
    .selective = O::selective,
    .runs_bodies = O::runs_bodies,
    .holds_norm_slope = O::holds_norm_slope,
    .takes_usage = O::takes_usage,
    .masks = O::masks,
    .steep = O::steep && !O::moves_entries && O::kink == Kink::none && !has_bounded_slope(O::category, O::role),
    .moves_entries = O::moves_entries || moves_entries(O::category, O::role),
    .holds_kink_product = O::holds_kink_product,
    .kink = O::kink,
    .computes_values = O::category != Category::terminal && O::category != Category::check,
    .works_on_arrays =
        O::category != Category::terminal && O::category != Category::check && O::category != Category::elementwise,
    .has_effect = O::category == Category::check || O::role == Role::report,
    .has_square = HasSquare<O>,
    .has_unguarded = HasUnguarded<O>,
    .has_sincos_pair = HasSincosPair<O>,
    .is_magnitude = std::is_base_of_v<Magnitude, O>,
    .passes_magnitude = passes_magnitude(O::category, O::role),
    .is_untraced = O::role == Role::untraced,
    .extends_another = O::extends_another,
    .updates_operands = O::updates_operands,
    .updated_operand = &O::updated_operand,
    .accumulates = &O::accumulates,
    .extends = O::extends,
    .family = &family_key<O>,
    .attributes = A::values,
    .attribute_count = A::size,
    .view = &HooksIf<(O::category == Category::view || O::category == Category::update), C>::view,
    .holds = &HooksIf<(O::category == Category::check), C>::holds,
    .square = &HooksIf<HasSquare<O>, C>::square,
    .smoothed = &HooksIf<std::is_base_of_v<Magnitude, O>, C>::smoothed,
    .unrolled = &HooksIf<(O::unrolled_order > 0), C>::unrolled,
};

/// Whether two addresses are equal. Under GCC's -fsanitize=undefined, only equal ones compare as a constant.
template <class T> constexpr bool same(const T* a, const T* b) {
  return CONSTGRAD_WHILE_COMPILING ? __builtin_constant_p(a == b) && a == b : a == b;
}

/// Whether it is a Call of O, with any attributes.
template <class O> constexpr bool is_op(const OpInfo& info) { return same(info.family, &family_key<O>); }

}  // namespace detail
}  // namespace constgrad
