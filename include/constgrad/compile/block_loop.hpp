// The op that cache blocking makes. It runs a body on each block of the samples, and adds up what that gives.
#pragma once
#include <constgrad/exec/body_arguments.hpp>
#include <constgrad/exec/run.hpp>
#include <constgrad/ir/built_program.hpp>

namespace constgrad::detail {

/// `length` entries of a view along Axis, from `start` on. With `absent` for Axis, the whole operand.
template <int Axis, class X>
CONSTGRAD_INLINE auto block_source(const X& x, [[maybe_unused]] Index start, [[maybe_unused]] Index length) {
  if constexpr (Axis == absent) {
    return body_source(x);
  } else {
    constexpr int slowest = X::layout.inner == 0 && X::rank > 1 ? 1 : 0;
    constexpr Layout layout{X::layout.inner, X::layout.dense && Axis == slowest};
    return [&]<class T, Layout L, Index... E>(const View<T, L, E...>& whole) {
      View<const T, layout, E...> block{whole.data + start * whole.stride(Axis), whole.extents, whole.strides};
      block.extents[Axis] = length;
      return block;
    }(x);
  }
}

/// Operands: the number of samples, the entries of one sample of the widest temporary, the bases of the scatters, and
/// the inputs. Each input has the samples on its Axis, or is shared if that is `absent`.
/// Body is optimised already. It maps (the bases, a block's length, the inputs) to (the bases, the block's sums).
template <StaticProgram Body, int Scatters, int... Axis> struct BlockLoop : OpaqueOp {
  static constexpr std::string_view name = "BlockLoop";
  static constexpr Needs needs = Needs::anything;
  static constexpr int results = Body::program.output_count;
  static constexpr bool uses_workspace = true, updates_operands = Scatters > 0;
  static constexpr bool can_fail = nodes_flagged(Body::program, &OpInfo::can_fail).size > 0;
  static constexpr int updated_operand(int result) { return result < Scatters ? first_base + result : absent; }

  template <class... X> CONSTGRAD_DEVICE static void eval(Workspace& workspace, X&... x) {
    loop(workspace, boost::hana::basic_tuple<X*...>{&x...}, Count<Scatters>{}, Count<results - Scatters>{},
         Count<sizeof...(Axis)>{});
  }

 private:
  static constexpr int first_base = 2;
  static constexpr bool has_product = Body::program.has(Role::matmul);

  /// Whether a block of the input would be short pieces of its rows.
  template <int At, class X> static constexpr bool cuts_rows() {
    if constexpr (At != absent) return X::rank > 1 && X::layout.inner == At;
    return false;
  }

  /// It depends on the sizes alone, so that results repeat.
  template <bool NeedsLongBlocks> CONSTGRAD_INLINE static Index block_length(Index entries_per_sample) {
    constexpr Index least = NeedsLongBlocks ? cost::shortest_long_block : cost::block_unit;
    const Index fitting = cost::block_entries / (entries_per_sample > 0 ? entries_per_sample : 1);
    if (fitting > cost::longest_block) return cost::longest_block;
    return fitting < least ? least : fitting / cost::block_unit * cost::block_unit;
  }

  /// Where the sums of the blocks after the first wait, to be added to the result.
  template <class Z> CONSTGRAD_INLINE static Z room_like([[maybe_unused]] const Scratch& scratch, const Z& z) {
    if constexpr (Scalar<Z>) {
      return Z();
    } else {
      return {scratch.take_measured<typename Z::Scalar>(z.size()), z.extents, z.strides};
    }
  }

  template <class Z, class Part> CONSTGRAD_INLINE static void add_up(Z& z, const Part& part, bool is_first) {
    if constexpr (Scalar<Z>) {
      z = is_first ? part : Addition::combine(z, part);
    } else {
      for (Index i = 0, size = is_first ? 0 : z.size(); i < size; ++i)
        z.data[i] = Addition::combine(z.data[i], part.data[i]);
    }
  }

  template <class Z> CONSTGRAD_INLINE static std::remove_const_t<Z> first_part(const Z& z) {
    if constexpr (Scalar<Z>) return Z();
    return z;
  }

  template <class All, int... S, int... Y, int... X>
  CONSTGRAD_INLINE static void loop(Workspace& workspace, const All& all, Ints<S...> /*scatters*/, Ints<Y...> /*sums*/,
                                    Ints<X...> /*inputs*/) {
    using boost::hana::at_c;
    constexpr int first_input = results + first_base + Scatters;
    constexpr bool needs_long_blocks =
        has_product || (cuts_rows<Axis, std::remove_cvref_t<decltype(*at_c<first_input + X>(all))>>() || ...);
    const Index count = *at_c<results>(all), longest = block_length<needs_long_blocks>(*at_c<results + 1>(all));
    (start_from<is_large_argument<Body, S>>(*at_c<S>(all), *at_c<results + first_base + S>(all)), ...);

    // The first block's sums go straight to the results. With no samples, it is empty.
    const Scratch scratch(workspace);
    [[maybe_unused]] auto parts = tuple_of(first_part(*at_c<Scatters + Y>(all))...);
    for (Index start = 0; start == 0 || start < count; start += longest) {
      if (start == longest) parts = tuple_of(room_like(scratch, at_c<Y>(parts))...);
      const Index length = count - start < longest ? count - start : longest;
      auto sources = tuple_of(shared_source<S, is_large_argument<Body, S>>(*at_c<S>(all))..., Single<Index>{length},
                              block_source<Axis>(*at_c<first_input + X>(all), start, length)...);
      run<Body, true>(workspace, step_sinks<Scatters>(Count<results>{}, *at_c<S>(all)..., at_c<Y>(parts)...), sources);
      (add_up(*at_c<Scatters + Y>(all), at_c<Y>(parts), start == 0), ...);
    }
  }
};

}  // namespace constgrad::detail
