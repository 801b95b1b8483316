// An operation from real scalar Vars to another. Its partials are found at once, and stored in one statement.
#pragma once
#include <constgrad/core/unroll.hpp>
#include <constgrad/tape/adjoints.hpp>
#include <constgrad/tape/linearised.hpp>

namespace constgrad::detail {

template <class X> using ByValueIfScalar = std::conditional_t<Scalar<X>, X, const X&>;

/// Fn on X, for a result of the plain type Z. The operands at K are the Vars, and Rank counts them.
template <class Fn, Options O, class Z, class Inputs, class Ranks, class... X> class ScalarCall;

template <class Fn, Options O, class Z, int... K, int... Rank, class... X>
class ScalarCall<Fn, O, Z, Ints<K...>, Ints<Rank...>, X...> {
  static constexpr int count = sizeof...(K);
  using Wanted = Ints<is_var<X>...>;
  template <class G> using LinearisedAs = Linearised<G, Wanted, HandlesFor<Fn, X>...>;
  using L = LinearisedAs<Fn>;

 public:
  /// Of a function with kinks, second partials are kept only if it is linear between them.
  template <int Order> static constexpr bool has_order() {
    if constexpr (Order == 2) {
      if constexpr (count <= cost::most_curved_operands && (std::is_same_v<BaseOf<Nth<K, X...>>, Z> && ...))
        if constexpr ((std::is_void_v<typename LinearisedAs<Partial<Rank>>::Analysis::template Diagnostic<>> && ...))
          if constexpr ((LinearisedAs<Partial<Rank>>::has_partials() && ...))
            return !may_have_kink(L::P::program) || (is_linear_in<Rank>() && ...);
      return false;
    }
    return true;
  }

  CONSTGRAD_HOST_INLINE static Var<Z> record(const X&... x) {
    if ((VarAccess::id(nth<K>(x...)) | ...) == 0) return VarAccess::make(value(detail::base(x)...), {});
    if constexpr (L::P::program.size > cost::most_eager_block_nodes) {
      const Link links[] = {VarAccess::link(nth<K>(x...))...};
      if (Recording::of(links, count) == nullptr)
        return VarAccess::make(value(detail::base(x)...), Recording::unrecorded(links, count));
    }
    return record(x..., Repeat<double, Ints<K>>{}...);
  }

  /// On Vars of Vars. Unless their tape keeps curvatures, it is `otherwise(x...)`.
  CONSTGRAD_HOST_INLINE static Var<Var<Z>> record_curved(auto otherwise, const X&... x) {
    const std::uint64_t ids = (VarAccess::id(nth<K>(x...)) | ...);
    if ((VarAccess::id(VarAccess::value(nth<K>(x...))) | ...) == 0) [[likely]] {
      if (ids == 0) return constant(value(detail::base(x)...), {});
      if (Recording* const recording = Recording::usual<2>(ids, count)) [[likely]]
        return curved_on(*recording, x...);
    }
    Var<Var<Z>> result;
    if (!curved_elsewhere(result, otherwise, x...)) Deferred::rethrow();
    return result;
  }

 private:
  using Seeded = typename L::template FlatVjp<true>;

  // GCC inlines nothing else into a function that is always inlined, so these three are not. They become a few
  // instructions first, and the Vars around them can stay in registers.

  [[gnu::flatten]] static Z value(ByValueIfScalar<BaseOf<X>>... x) {
    if constexpr (L::P::program.size > cost::most_eager_block_nodes) {
      return std::get<0>(on_plain<Fn, O>(Types<Z>{}, x...));
    } else {
      [[maybe_unused]] double unused[count];  // it saves compiling a second Program
      return pulled<Seeded>(Z(1.0F), x..., unused[Rank]...);
    }
  }

  /// Returns the value, and sets the partials times the seed.
  template <class Vjp>
  [[gnu::flatten]] static Z pulled(Z seed, ByValueIfScalar<BaseOf<X>>... x, Repeat<double&, Ints<K>>... partials) {
    auto both = on_plain<Vjp, O>(Types<Z, BaseOf<Nth<K, X...>>...>{}, seed, x...);
    ((partials = to_double(std::get<1 + Rank>(both))), ...);
    return std::get<0>(both);
  }

  /// Returns the value, and sets the partials and then the second partials, row by row.
  template <int... At>
  [[gnu::flatten]] static Z expanded(Ints<At...> /*places*/, ByValueIfScalar<BaseOf<X>>... x,
                                     Repeat<double&, Ints<At>>... partials) {
    auto all = on_plain<Expansion, O>(Types<Z, Repeat<Z, Ints<At>>...>{}, x...);
    ((partials = to_double(std::get<1 + At>(all))), ...);
    return std::get<0>(all);
  }

  template <int R> static constexpr Slope slope() {
    const Program& program = Invocation<Seeded, O, Z, BaseOf<X>...>::template Final<>::program;
    int id = program.outputs[1 + R];
    if (!L::passes_to(std::array{K...}[R])) return Slope::none;
    if (program.role(id) == Role::neg) id = program.input(id, 0);
    return program.role(id) == Role::argument && program.position(id) == 0 ? Slope::unit : Slope::scaled;
  }

  /// A zero that a mask made must also stop an infinite cotangent. Any other zero must not.
  static std::array<Slope, count> probed_slopes(ByValueIfScalar<BaseOf<X>>... x) {
    double probe[count];
    pulled<Seeded>(Z(std::numeric_limits<float>::quiet_NaN()), x..., probe[Rank]...);
    return {(probe[Rank] == 0 ? Slope::none : Slope::scaled)...};
  }

  CONSTGRAD_HOST_INLINE static Var<Z> record(const X&... x, Repeat<double, Ints<K>>... partials) {
    const Z z = pulled<Seeded>(Z(1.0F), detail::base(x)..., partials...);
    if constexpr (L::may_mask()) {
      if (!((partials != 0) && ...)) {
        const std::array slopes = probed_slopes(detail::base(x)...);
        return VarAccess::make(
            z, Recording::record_at_run_time<Ints<K>...>(slopes.data(), VarAccess::link(nth<K>(x...))..., partials...));
      }
    }
    return VarAccess::make(z,
                           Recording::record(Dependency<slope<Rank>()>{VarAccess::operand(nth<K>(x...)), partials}...));
  }

  // Second order.

  using Places = Count<count + count * count>;
  static constexpr Expr<Z, ScalarShape> one() { return Expr<Z, ScalarShape>(1); }

  template <int R> struct Partial : BuiltIn {
    constexpr auto operator()(const auto&... x) const { return std::get<R>(std::get<1>(Seeded{}(one(), x...))); }
  };

  /// The value, the partials, and the rows of second partials.
  struct Expansion : BuiltIn {
    constexpr auto operator()(const auto&... x) const {
      const auto [z, partials] = Seeded{}(one(), x...);
      return std::tuple_cat(std::tuple{z}, partials, row<Rank>(x...)...);
    }
    template <int R> static constexpr auto row(const auto&... x) {
      return std::get<1>(typename LinearisedAs<Partial<R>>::template FlatVjp<true>{}(one(), x...));
    }
  };

  static constexpr bool is_zero(int row, int column) {
    const Program& program = Invocation<Expansion, O, BaseOf<X>...>::template Final<>::program;
    const Node& node = program.nodes[program.outputs[1 + count + row * count + column]];
    return node.op->role == Role::literal && node.value() == 0;
  }
  template <int R> static constexpr bool is_linear_in() { return (is_zero(R, Rank) && ...); }

  CONSTGRAD_HOST_INLINE static Var<Var<Z>> constant(Z z, Link link) {
    return VarAccess::make(VarAccess::make(z, {}), link);
  }

  CONSTGRAD_HOST_INLINE static Var<Var<Z>> curved_on(Recording& recording, const X&... x) {
    return curved_on(recording, Places{}, x...);
  }
  template <int... At>
  CONSTGRAD_HOST_INLINE static Var<Var<Z>> curved_on(Recording& recording, Ints<At...> places, const X&... x) {
    return curved_with<At...>(recording, places, x..., Repeat<double, Ints<At>>{}...);
  }

  template <int... At>
  CONSTGRAD_HOST_INLINE static Var<Var<Z>> curved_with(Recording& recording, Ints<At...> places, const X&... x,
                                                       Repeat<double, Ints<At>>... partials) {
    const Z z = expanded(places, detail::base(x)..., partials...);
    const Slot result = recording.slots();
    (add_curvature<At / count - 1, At % count>(recording, result, partials, nth<mirrored(At)>(partials...),
                                               VarAccess::link(nth<K>(x...)).slot...),
     ...);
    // A constant's tangent is zero, which must not meet an infinite partial.
    recording.append(0, Dependency<slope<Rank>()>{{0, VarAccess::link(nth<K>(x...)).slot},
                                                  VarAccess::id(nth<K>(x...)) == 0 ? 0 : nth<Rank>(partials...)}...);
    if constexpr (L::may_mask() || may_have_kink(L::P::program)) inspect(recording, detail::base(x)..., {partials...});
    return constant(z, {(VarAccess::id(nth<K>(x...)) | ...), result});
  }

  /// The place of the same second partial, taken in the other order.
  static constexpr int mirrored(int at) { return at < count ? at : count + at % count * count + (at / count - 1); }

  /// Only one half is kept. A convention, such as that of `pow` at a negative base, can make the other differ.
  template <int Row, int Column>
  CONSTGRAD_HOST_INLINE static void add_curvature([[maybe_unused]] Recording& recording, [[maybe_unused]] Slot result,
                                                  [[maybe_unused]] double partial, [[maybe_unused]] double mirror,
                                                  [[maybe_unused]] Repeat<Slot, Ints<K>>... slots) {
    if constexpr (Row >= Column) {
      if constexpr (!is_zero(Row, Column) || !is_zero(Column, Row)) {
        const Slot a = nth<Row>(slots...), b = nth<Column>(slots...);
        if (a == 0 || b == 0) return;
        recording.add_curvature({Row == Column ? partial / 2 : partial, result, a, b});
        constexpr double tolerance = std::is_same_v<Z, double> ? 1e-10 : 1e-4;
        const bool agree = partial == mirror || std::abs(partial - mirror) < tolerance * std::abs(partial);
        if (Row != Column && !agree && !std::isnan(partial)) recording.met_kink = true;
      }
    }
  }

  /// Cuts the masked edges of the last statement, and notes a point at which the second partials do not tell all.
  static void inspect(Recording& recording, ByValueIfScalar<BaseOf<X>>... x,
                      const std::array<double, count + count * count>& partials) noexcept {
    if constexpr (may_have_kink(L::P::program)) {
      double on_one_side[count];
      pulled<typename LinearisedAs<UnderInnerTape<Fn>>::template FlatVjp<true>>(Z(1.0F), x..., on_one_side[Rank]...);
      recording.met_kink = recording.met_kink || ((on_one_side[Rank] != partials[Rank]) || ...);
    }
    if (((partials[Rank] != 0) && ...)) return;
    const std::array slopes = probed_slopes(x...);
    for (std::size_t k = 0; k < count; ++k) {
      if (slopes[k] != Slope::none) continue;
      recording.cut_edge_from_end(count - k);
      recording.met_kink = recording.met_kink || ((partials[count + k * count + Rank] != 0) || ...);
    }
  }

  template <class Otherwise>
  [[gnu::noinline]] static bool curved_elsewhere(Var<Var<Z>>& result, Otherwise otherwise, X... x) noexcept {
    return Deferred::attempt([&] {
      const Link links[] = {VarAccess::link(nth<K>(x...))...};
      Recording* const recording = Recording::of(links, count);
      const bool is_curved = recording != nullptr && recording->keeps_curvatures() &&
                             (VarAccess::id(VarAccess::value(nth<K>(x...))) | ...) == 0 &&
                             (VarAccess::id(nth<K>(x...)) | ...) == recording->id();
      if (is_curved) recording->reserve_curved(count);
      result = is_curved ? curved_on(*recording, x...) : otherwise(x...);
    });
  }
};

}  // namespace constgrad::detail
