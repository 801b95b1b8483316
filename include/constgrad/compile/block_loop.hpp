// The op that runs a body on each block of some samples, for cache blocking and for a batch in lanes. It adds up or
// stacks what that gives. Threads share the blocks.
#pragma once
#include <constgrad/compile/run_program.hpp>
#include <constgrad/exec/body_arguments.hpp>
#include <constgrad/exec/thread_workspaces.hpp>
#include <constgrad/ir/built_program.hpp>

namespace constgrad::detail {

template <int Axis, class T, Layout L, Index... E, int... A>
CONSTGRAD_INLINE auto block_of(const View<T, L, E...>& whole, Index start, Index length, Ints<A...> /*axes*/) {
  constexpr int slowest = L.inner == 0 && sizeof...(E) > 1 ? 1 : 0;
  constexpr Layout layout{L.inner, L.dense && Axis == slowest};
  View<T, layout, (A == Axis ? dyn : E)...> block{whole.data + start * whole.stride(Axis), whole.extents,
                                                  whole.strides};
  block.extents[Axis] = length;
  return block;
}

/// `length` entries of a view along Axis, from `start` on.
template <int Axis, class X> CONSTGRAD_INLINE auto block_of(const X& whole, Index start, Index length) {
  return block_of<Axis>(whole, start, length, Count<X::rank>{});
}

/// The same of an operand. With `absent` for Axis, all of it.
template <int Axis, class X>
CONSTGRAD_INLINE auto block_source(const X& x, [[maybe_unused]] Index start, [[maybe_unused]] Index length) {
  if constexpr (Axis == absent) {
    return body_source(x);
  } else {
    return body_source(block_of<Axis>(x, start, length));
  }
}

/// Operands: the number of samples, the entries that one sample holds, the bases of the scatters, and the inputs. Each
/// input has the samples on its Axis, or is shared if that is `absent`.
/// Body is optimised already. It maps (the bases, a block's length, the inputs) to (the bases, the block's sums, its
/// part of each of the Stacks). `Length::length` depends on the sizes alone, so that results repeat.
template <StaticProgram Body, class Length, int Scatters, int Stacks, int... Axis> struct BlockLoop : OpaqueOp {
  static constexpr std::string_view name = "BlockLoop";
  static constexpr Role role = Role::block_loop;
  static constexpr Needs needs = Needs::anything;
  static constexpr int results = Body::program.output_count;
  static constexpr bool uses_workspace = true, takes_threads = true, updates_operands = Scatters > 0;
  static constexpr bool can_fail = nodes_flagged(Body::program, &OpInfo::can_fail).size > 0 ||
                                   nodes_flagged(Body::program, &OpInfo::has_effect).size > 0;
  static constexpr int updated_operand(int result) { return result < Scatters ? first_base + result : absent; }
  static constexpr bool accumulates(int /*result*/) { return true; }

  template <class... X> CONSTGRAD_DEVICE static void eval(Workspace& workspace, X&... x) {
    const Blocks<X...> blocks{tuple_of(&x...)};
    blocks.run_all(workspace, Count<totals>{}, Count<Scatters>{});
  }

  template <class... X> static void eval(Threads threads, Workspace& workspace, X&... x) {
    const Blocks<X...> blocks{tuple_of(&x...)};
    blocks.share(threads, workspace, Count<totals>{}, Count<Scatters>{});
  }

 private:
  static constexpr int first_base = 2, totals = results - Stacks, first_input = results + first_base + Scatters;

  /// Whether a block of the input would be short pieces of its rows.
  template <int At, class X> static constexpr bool cuts_rows() {
    if constexpr (At != absent) return X::rank > 1 && X::layout.inner == At;
    return false;
  }

  template <class Z> CONSTGRAD_INLINE static Index size_of([[maybe_unused]] const Z& z) {
    if constexpr (Scalar<Z>) {
      return 1;
    } else {
      return z.size();
    }
  }

  template <class Z> CONSTGRAD_INLINE static auto* room_for(const Scratch& scratch, const Z& z, Index copies) {
    if constexpr (Scalar<Z>) {
      return scratch.take_measured<Z>(copies);
    } else {
      return scratch.take_measured<typename Z::Scalar>(copies * z.size());
    }
  }

  /// Copy k, of those in `room`.
  template <class Z> CONSTGRAD_INLINE static decltype(auto) copy_in(auto* room, [[maybe_unused]] const Z& z, Index k) {
    if constexpr (Scalar<Z>) {
      return (room[k]);
    } else {
      return Z{room + k * z.size(), z.extents, z.strides};
    }
  }

  /// Where the sums of the blocks after the first wait, to be added to the result.
  template <class Z> CONSTGRAD_INLINE static Z room_like([[maybe_unused]] const Scratch& scratch, const Z& z) {
    if constexpr (Scalar<Z>) {
      return Z();
    } else {
      return copy_in(room_for(scratch, z, 1), z, 0);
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

  template <class Z> CONSTGRAD_INLINE static void clear(Z&& z) {
    if constexpr (Scalar<std::remove_cvref_t<Z>>) {
      z = {};
    } else {
      std::fill_n(z.data, z.size(), typename std::remove_cvref_t<Z>::Scalar{});
    }
  }

  template <class Z> CONSTGRAD_INLINE static std::remove_const_t<Z> first_part(const Z& z) {
    if constexpr (Scalar<Z>) return Z();
    return z;
  }

  /// One call of the op, whose results and operands have the types X.
  template <class... X> struct Blocks {
    template <int K> CONSTGRAD_INLINE auto& at() const { return *boost::hana::at_c<K>(all); }
    CONSTGRAD_INLINE Index count() const { return at<results>(); }

    template <int... I> CONSTGRAD_INLINE Index length(Ints<I...> /*inputs*/) const {
      constexpr bool cuts = (cuts_rows<Axis, std::remove_cvref_t<decltype(at<first_input + I>())>>() || ...);
      return Length::template length<Body::program.has(Role::matmul), cuts>(at<results + 1>());
    }

    template <int... T, int... S>
    CONSTGRAD_INLINE void run_all(Workspace& workspace, Ints<T...> /*totals*/, Ints<S...> /*scatters*/) const {
      (start_from<is_large_argument<Body, S>>(at<S>(), at<results + first_base + S>()), ...);
      run_range(workspace, 0, count(), at<T>()...);
    }

    /// The blocks are dealt out to pieces, which each have their own totals. Those are then added up in order.
    template <int... T, int... S>
    void share(Threads threads, Workspace& workspace, Ints<T...> /*totals*/, Ints<S...> /*scatters*/) const {
      const Index longest = length(Count<sizeof...(Axis)>{}), blocks = (count() + longest - 1) / longest;
      const Index affordable = cost::most_piece_total_entries / (Index{1} + ... + size_of(at<T>()));
      const Index pieces = std::min(blocks, std::clamp(affordable, cost::fewest_block_pieces, cost::most_loop_pieces));
      if (pieces <= 1) return run_all(workspace, Ints<T...>{}, Ints<S...>{});

      const Scratch scratch(workspace);
      [[maybe_unused]] const auto rooms = tuple_of(room_for(scratch, at<T>(), pieces)...);
      ThreadWorkspaces& workspaces = ThreadWorkspaces::of(scratch, threads.count);
      run_pieces(threads.count, pieces, [&](Index piece) {
        (clear(copy_in(boost::hana::at_c<S>(rooms), at<S>(), piece)), ...);
        const Index first = blocks * piece / pieces * longest, last = blocks * (piece + 1) / pieces * longest;
        [&](auto&&... total) {
          run_range(workspaces.mine(), first, std::min(last, count()), total...);
        }(copy_in(boost::hana::at_c<T>(rooms), at<T>(), piece)...);
      });

      (start_from<is_large_argument<Body, S>>(at<S>(), at<results + first_base + S>()), ...);
      [&]<int... Y>(Ints<Y...>) { (clear(at<Scatters + Y>()), ...); }(Count<totals - Scatters>{});
      for (Index piece = 0; piece < pieces; ++piece)
        (add_up(at<T>(), copy_in(boost::hana::at_c<T>(rooms), at<T>(), piece), false), ...);
    }

    /// The samples from `first` up to `last`. It continues the scatters among the totals, and overwrites the sums.
    template <class... Total>
    [[gnu::noinline]] CONSTGRAD_DEVICE void run_range(Workspace& workspace, Index first, Index last,
                                                      Total&... total) const {
      loop(workspace, first, last, boost::hana::basic_tuple<Total*...>{&total...}, Count<Scatters>{},
           Count<totals - Scatters>{}, Count<Stacks>{}, Count<sizeof...(Axis)>{});
    }

    template <class Totals, int... S, int... Y, int... K, int... I>
    CONSTGRAD_INLINE void loop(Workspace& workspace, Index first, Index last, [[maybe_unused]] const Totals& total,
                               Ints<S...> /*scatters*/, Ints<Y...> /*sums*/, Ints<K...> /*stacks*/,
                               Ints<I...> inputs) const {
      using boost::hana::at_c;
      if (first == last) return (clear(*at_c<Scatters + Y>(total)), ...);
      const Index longest = length(inputs);

      // The first block's sums go straight to the totals.
      const Scratch scratch(workspace);
      [[maybe_unused]] auto parts = tuple_of(first_part(*at_c<Scatters + Y>(total))...);
      for (Index start = first; start < last; start += longest) {
        if (start == first + longest) parts = tuple_of(room_like(scratch, at_c<Y>(parts))...);
        const Index size = last - start < longest ? last - start : longest;
        auto sources = tuple_of(shared_source<S, is_large_argument<Body, S>>(*at_c<S>(total))..., Single<Index>{size},
                                block_source<Axis>(at<first_input + I>(), start, size)...);
        [[maybe_unused]] auto stacks = tuple_of(block_of<0>(at<totals + K>(), start, size)...);
        run<Body, true>(
            workspace,
            step_sinks<Scatters>(Count<results>{}, *at_c<S>(total)..., at_c<Y>(parts)..., at_c<K>(stacks)...), sources);
        (add_up(*at_c<Scatters + Y>(total), at_c<Y>(parts), start == first), ...);
      }
    }

    boost::hana::basic_tuple<X*...> all;
  };
};

}  // namespace constgrad::detail
