// The body of a fused loop: which of its steps run when, and in what form.
#pragma once
#include <bit>
#include <constgrad/exec/loop_steps.hpp>
#include <constgrad/plan/interleaving.hpp>
#include <constgrad/plan/row_skipping.hpp>

namespace constgrad::detail {

/// The packs that a loop runs on. The default is one entry at a time.
struct LaneChoice {
  DType dtype = dtype_of<NoValue>;
  int width = 1;
};

/// A short row that would leave a pack partly empty takes narrower packs, or none.
template <class T> constexpr LaneChoice lanes_along(IndexExpr length, bool is_short) {
  for (const int width : {is_short ? simd::narrow_lanes<T> : simd::lanes<T>, simd::narrow_lanes<T>}) {
    const bool ragged = length.is_constant() && length.value < 2 * width && length.value % width != 0;
    if (width > 1 && !ragged) return {dtype_of<T>, width};
  }
  return {};
}

constexpr LaneChoice choose_lanes(unsigned dtypes, IndexExpr length, bool is_short) {
  const auto holds = [&](DType dtype) { return (dtypes >> dtype & 1U) != 0; };
  if (holds(dtype_of<long double>)) return {};
  if (holds(dtype_of<double>) || holds(dtype_of<std::complex<double>>)) return lanes_along<double>(length, is_short);
  return holds(dtype_of<float>) || holds(dtype_of<std::complex<float>>) ? lanes_along<float>(length, is_short)
                                                                        : LaneChoice{};
}

/// The rows that a copy of a loop's code is for.
enum class RowForm : std::uint8_t {
  usual,
  narrow,  ///< that turn out to be too short for the widest packs
  single,  ///< of so few entries that they are taken one at a time
  turned,  ///< along another axis than the plan's, so that only the run knows their strides
};

/// The loop at position N in the plan of P.
template <class P, int N, RowForm For = RowForm::usual> struct LoopBody {
  static constexpr Loop loop = P::plan.loops[N];
  static constexpr const Step* steps = P::plan.bodies.data + loop.first_step;
  static constexpr IndexExpr length = P::plan.exprs[loop.extents + loop.rank - 1];
  static constexpr LaneChoice choice =
      For == RowForm::single ? LaneChoice{} : choose_lanes(loop.dtypes, length, For == RowForm::narrow);
  static constexpr DType lane = choice.dtype;
  using L = Lanes<std::conditional_t<lane == dtype_of<NoValue>, void, TypeOf<lane>>, choice.width>;
  // A round size lets more loops share their steps.
  using State = LoopState<L, loop.dtypes, static_cast<int>(std::bit_ceil(static_cast<unsigned>(loop.steps) | 15U))>;
  using Slots = typename State::Slots;

  /// The stride of step i along a row.
  static constexpr Index stride(int i) {
    if (!steps[i].touches_memory()) return 0;
    if (For == RowForm::turned) return unknown_stride;
    const IndexExpr along_row =
        P::plan.exprs[P::plan.accesses[loop.first_access + steps[i].access()].strides + loop.rank - 1];
    return along_row.is_constant() ? along_row.value : unknown_stride;
  }

  static constexpr List<int> select(auto wanted) {
    List<int> chosen;
    for (int i = 0; i < loop.steps; ++i)
      if (wanted(steps[i], i)) chosen.push(i);
    return chosen;
  }
  using StepList = FixedList<int, loop.steps>;
  template <Step::Kind Kind> struct OfKind {
    static constexpr StepList steps = select([](const Step& s, int) { return s.kind == Kind; });
  };
  template <Step::Kind Kind> using All = IntsOf<&OfKind<Kind>::steps>;

  static constexpr StepList touching = select([](const Step& s, int) { return s.touches_memory(); });
  /// The steps that take a function such as `exp`.
  static constexpr StepList functions =
      select([](const Step& s, int) { return s.kind == Step::compute && s.op->floating && s.op->role == Role::none; });
  /// The loads that do not move along a row.
  static constexpr StepList invariant =
      select([](const Step& s, int i) { return s.kind == Step::load && stride(i) == 0; });
  /// One of those that makes a row pointless if it is zero, or `absent`.
  static constexpr int gate = [] {
    for (int k = 0; loop.rank > 1 && k < invariant.size; ++k)
      if (vanishes_with(steps, loop.steps, P::plan.operands.data, invariant[k])) return invariant[k];
    return absent;
  }();
  /// The loads and stores that move as square blocks of fields.
  static constexpr FixedList<int, 2 * loop.accesses> blocks = interleaved_blocks(P::plan, loop, lane, L::width);
  static constexpr bool tiled = L::width > 1 && OfKind<Step::accumulate>::steps.size > 1;
  static constexpr bool speculates = loop.probes != dtype_of<NoValue> && (loop.probes == lane || L::width == 1);

  template <int I> using Fold = Folding<L, steps[I].op, steps[I].dtype, stride(I)>;

  /// `count` entries from the i-th, for any count.
  CONSTGRAD_INLINE static void run(State& state, Slots& totals, Index i, int count) {
    run_steps<false>(state, totals, i, count, IntsOf<&repeatable>{});
    run_steps<false>(state, totals, i, count, IntsOf<&adding>{});
  }

  /// A full pack. Returns false if it needs the guards after all, having done nothing that `run` will not do again.
  CONSTGRAD_INLINE static bool run_full(State& state, Slots& totals, Index i) {
    run_steps<speculates>(state, totals, i, L::width, IntsOf<&repeatable_in_blocks>{});
    if constexpr (speculates)
      if (any_nan<L, loop.probes, &probed>(state.registers, Count<(probed.size + 1) / 2>{})) [[unlikely]]
        return false;
    run_steps<false>(state, totals, i, L::width, IntsOf<&adding>{});
    return true;
  }

 private:
  static constexpr List<int> select_repeatable() {
    return select([](const Step& s, int i) {
      return s.kind == Step::compute || s.kind == Step::store || (s.kind == Step::load && stride(i) != 0);
    });
  }
  static constexpr StepList repeatable = select_repeatable();
  static constexpr StepList adding =
      select([](const Step& s, int) { return s.kind == Step::accumulate || s.kind == Step::reduce; });
  static constexpr StepList probed = select([](const Step& s, int) { return s.probed; });
  static constexpr StepList repeatable_in_blocks =
      with_blocks(select_repeatable(), steps, blocks.data, blocks.size, L::width);

  /// Step i, or the first of the block that it marks.
  static constexpr int leader(int i) { return is_block_marker(i) ? blocks[marked_block(i) * L::width] : i; }
  static consteval SlotList slots(int i) { return steps[leader(i)].slots; }

  template <int First, int... K>
  static auto block_of(Ints<K...>)
      -> BlockMoving<L, steps[blocks[First]].kind == Step::load, lane, stride(blocks[First]),
                     Ints<slot_in(steps[blocks[First + K]].slots, steps[blocks[First]].kind == Step::load ? 0 : 1)...>>;

  /// `Of<I, Relax>` is the code of step I. A block of fields counts as a step of the kind `loop`.
  template <Step::Kind Kind, bool Wide, class = void> struct Pick {
    // While tiled, an accumulation's row is its tile.
    template <int I, bool>
    using Of = std::conditional_t<Kind == Step::accumulate && tiled, Moving<L, Step::store, steps[I].dtype, 1>,
                                  Moving<L, Kind, steps[I].dtype, stride(I)>>;
  };
  template <class V> struct Pick<Step::reduce, false, V> {
    template <int I, bool> using Of = Fold<I>;
  };
  template <bool Wide, class V> struct Pick<Step::compute, Wide, V> : PickComputing<L, P, LoopBody, Wide> {};
  template <class V> struct Pick<Step::loop, false, V> {
    template <int I, bool> using Of = decltype(block_of<marked_block(I) * L::width>(Count<L::width>{}));
  };

  template <bool Relax, int... I>
  CONSTGRAD_INLINE static void run_steps([[maybe_unused]] State& state, [[maybe_unused]] Slots& totals,
                                         [[maybe_unused]] Index i, [[maybe_unused]] int count, Ints<I...> /*steps*/) {
    [[maybe_unused]] const Done done[] = {
        Pick<(is_block_marker(I) ? Step::loop : steps[leader(I)].kind),
             steps[leader(I)].is_wide()>::template Of<I, Relax>::run(state, totals, slots(I), i, count)...,
        Done{}};
  }
};

}  // namespace constgrad::detail
