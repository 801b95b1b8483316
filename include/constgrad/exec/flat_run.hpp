// Runs a FlatPlan: as straight-line code without its guards, or with them, from a table.
#pragma once
#include <bit>
#include <constgrad/exec/registers.hpp>
#include <constgrad/plan/flat_code.hpp>

namespace constgrad::detail {

/// The registers of one part of a FlatPlan, and the side of the frame that it reads and writes.
template <class L, unsigned DTypes, int Size, class Memory> struct FlatState {
  Banks<L, DTypes, Size> registers;
  Memory* memory;
};

/// A load, a store, or the copy into each lane of a value in the frame or in an outer register.
template <class L, Step::Kind Kind, DType D> struct FlatMove {
  template <class State, class Outer>
  CONSTGRAD_INLINE static Done run(State& state, [[maybe_unused]] Outer& outer, SlotList slots) {
    if constexpr (Kind == Step::load) {
      state.registers.template at<D>(slot_in(slots, 0)) = state.memory->template at<D>(slot_in(slots, 1));
    } else if constexpr (Kind == Step::store) {
      state.memory->template at<D>(slot_in(slots, 1)) = state.registers.template at<D>(slot_in(slots, 0));
    } else if constexpr (Kind == Step::argument) {
      state.registers.template at<D>(slot_in(slots, 0)) = L::repeat(outer.memory->template at<D>(slot_in(slots, 1)));
    } else {
      state.registers.template at<D>(slot_in(slots, 0)) = L::repeat(outer.registers.template at<D>(slot_in(slots, 1)));
    }
    return {};
  }
};

/// The steps of `P::plan` that run InLanes of L, or the others.
template <class P, class L, bool InLanes> class FlatSteps {
  static constexpr const auto* part = InLanes ? &P::plan.each : &P::plan.once;
  static constexpr const Step* steps = part->codes.data;
  static constexpr const int* code_of = part->code_of.data;
  static constexpr const SlotList* slots = part->slots.data;

  static consteval SlotList slots_of(int s) { return slots[s]; }

  template <int S> struct Constant {
    template <class State, class Outer> CONSTGRAD_INLINE static Done run(State& state, Outer& /*outer*/, SlotList at) {
      state.registers.template at<steps[S].dtype>(slot_in(at, 0)) = literal_of<TypeOf<steps[S].dtype>>(steps[S]);
      return {};
    }
  };

  template <int C, bool Relax> static constexpr auto pick() {
    constexpr const Step* step = steps + C;
    if constexpr (step->kind == Step::literal) {
      return Constant<C>{};
    } else if constexpr (step->kind != Step::compute) {
      return FlatMove<L, step->kind, step->dtype>{};
    } else if constexpr (step->is_wide()) {
      return AsStep<WideComputing<L, step->op, step->dtype, P, step->first, step->count>>{};
    } else {
      return AsStep<Computing<L, step->op, step->signature, Relax && step->op->has_unguarded>>{};
    }
  }
  /// Only what depends on a derivative is relaxed.
  template <int C> struct Fast {
    using type = decltype(pick<C, InLanes>());
  };

  template <int C, class State, class Outer> static void call_guarded(State& state, Outer& outer, SlotList at) {
    decltype(pick<C, false>())::run(state, outer, at);
  }

  template <class State, class Outer, int... S>
  CONSTGRAD_INLINE static void run_all([[maybe_unused]] State& state, [[maybe_unused]] Outer& outer,
                                       Ints<S...> /*all*/) {
    [[maybe_unused]] const Done done[] = {Fast<code_of[S]>::type::run(state, outer, slots_of(S))..., Done{}};
  }

  template <class State, class Outer, int... C>
  static void interpret(State& state, Outer& outer, Ints<C...> /*codes*/) {
    using Call = void (*)(State&, Outer&, SlotList);
    static constexpr Call calls[] = {&call_guarded<C, State, Outer>..., nullptr};
    static constexpr auto order = part->code_of;
    static constexpr auto places = part->slots;
    for (int s = 0; s < order.size; ++s) calls[order[s]](state, outer, places[s]);
  }

 public:
  // A round size lets more segments share their steps.
  template <class Memory>
  using State =
      FlatState<L, part->dtypes, static_cast<int>(std::bit_ceil(static_cast<unsigned>(part->registers) | 15U)), Memory>;

  template <class State, class Outer> CONSTGRAD_INLINE static void run(State& state, Outer& outer) {
    run_all(state, outer, Count<part->slots.size>{});
  }

  /// Threaded code, as a second straight-line copy would double the time to compile.
  template <class State, class Outer> static void run_guarded(State& state, Outer& outer) {
    interpret(state, outer, Count<part->codes.size>{});
  }
};

/// P has a FlatPlan, whose packs are those of the Lanes L.
template <class P, class L> class FlatRunner {
  using Once = FlatSteps<P, Lanes<void>, false>;
  using Each = FlatSteps<P, L, true>;

 public:
  template <class Values, class Derivatives>
  [[gnu::noinline]] static void run(Values& values, Derivatives* derivatives, int packs) {
    typename Once::template State<Values> scalars;
    scalars.memory = &values;
    Once::run(scalars, scalars);
    for (int pack = 0; pack < packs; ++pack) {
      typename Each::template State<Derivatives> lanes;
      lanes.memory = derivatives + pack;
      Each::run(lanes, scalars);
    }
  }

  template <class Values, class Derivatives>
  CONSTGRAD_COLD static void run_guarded(Values& values, Derivatives* derivatives, int packs) {
    typename Once::template State<Values> scalars;
    scalars.memory = &values;
    Once::run_guarded(scalars, scalars);
    for (int pack = 0; pack < packs; ++pack) {
      typename Each::template State<Derivatives> lanes;
      lanes.memory = derivatives + pack;
      Each::run_guarded(lanes, scalars);
    }
  }
};

}  // namespace constgrad::detail
