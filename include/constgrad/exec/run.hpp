// Runs a Plan. Each step is its own instantiation, so the whole becomes straight-line code.
#pragma once
#include <constgrad/core/refusals.hpp>
#include <constgrad/exec/body_arguments.hpp>
#include <constgrad/exec/parallel.hpp>
#include <constgrad/plan/planned.hpp>

namespace constgrad::detail {

/// A dense view as the object that a user's op is given: an Eigen map up to rank 2, and a TensorMap above.
template <class T, Layout L, Index... E> CONSTGRAD_INLINE auto as_map(const View<T, L, E...>& view) {
  if constexpr (sizeof...(E) == 1) {
    return view.vector();
  } else if constexpr (sizeof...(E) == 2) {
    return View<T, Layout{0, true}, E...>::dense(view.data, view.extents).matrix();
  } else {
    return std::apply([&](auto... extents) { return TensorMap<T, E...>(view.data, extents...); }, view.extents);
  }
}

template <class P, class Sources, class Sinks, int ThreadCount> class Runner {
  using F = Frame<P, Sources>;
  static constexpr int output_count = decltype(boost::hana::length(std::declval<Sinks>()))::value;
  template <int K> static constexpr Operand output = P::plan.operands[P::plan.facts.first_output + K];

  /// The buffer that may be the storage of output K itself, or `absent`.
  template <int K>
  static constexpr int output_buffer = [] {
    for (int buffer = 0; buffer < P::plan.buffers.size; ++buffer)
      if (P::plan.buffers[buffer].output == K) return buffer;
    return absent;
  }();

  template <int N> static constexpr bool is_parallel() {
    if constexpr (ThreadCount != unthreaded) return ParallelLoop<P, N>::is_possible();
    return false;
  }

  struct Outputs {
    const Sinks& sinks;
    bool in_place[output_count + 1]{};
  };

  template <class, class, class, bool> friend struct PickComputing;
  static constexpr const Step* steps = P::plan.steps.data;
  template <int S> using OpAt = typename CallAt<steps[S].op>::Op;

  /// A step that is not a compute step.
  template <int S, Step::Kind Kind = steps[S].kind, DType D = steps[S].dtype, int Slot = steps[S].slot> struct Other {
    CONSTGRAD_INLINE static constexpr Done run([[maybe_unused]] F& frame, [[maybe_unused]] Outputs& outputs,
                                               SlotList /*slots*/) {
      using boost::hana::at_c;
      if constexpr (Kind == Step::literal) {
        frame.template scalar<D>(Slot) = literal_of<TypeOf<D>>(steps[S]);
      } else if constexpr (Kind == Step::argument) {
        frame.template scalar<D>(Slot) = at_c<steps[S].position()>(frame.sources).value;
      } else if constexpr (Kind == Step::extent) {
        frame.template scalar<D>(Slot) =
            at_c<steps[S].extent_argument()>(frame.sources).extents[constant_of<steps[S].extent_axis()>];
      } else if constexpr (Kind == Step::load) {
        frame.template scalar<D>(Slot) = *frame.template address<steps[S].access()>();
      } else if constexpr (Kind == Step::check) {
        constexpr int left = steps[S].left_rank(), right = steps[S].count - 3 - left;
        check<S, steps[S].first, left>(frame, Count<left>{}, Count<right>{});
      } else if constexpr (Kind == Step::measure) {
        checked_size(OpAt<S>::name, frame.template indices<steps[S].first>(Count<steps[S].count>{}),
                     constant_of<steps[S].entry_bytes()>);
      } else if constexpr (Kind == Step::kernel) {
        kernel<S, steps[S].first, steps[S].result_count()>(frame, Count<steps[S].count>{});
      } else if constexpr (Kind == Step::allocate) {
        allocate<steps[S].buffer()>(frame);
      } else if constexpr (Kind == Step::bind) {
        bind(frame, outputs, Count<output_count>{});
      } else if constexpr (Kind == Step::fill) {
        const auto view = frame.template view<steps[S].access(), false>();
        for (Index i = 0, size = view.size(); i < size; ++i) view.data[i] = OpAt<S>::template identity<TypeOf<D>>();
      } else if constexpr (is_parallel<steps[S].loop_index()>()) {
        ParallelLoop<P, steps[S].loop_index()>::run(ThreadCount, frame);
      } else {
        LoopRunner<P, steps[S].loop_index()>::template run<are_step_sinks<Sinks>>(frame);
      }
      return {};
    }
  };

  struct Nothing {
    CONSTGRAD_INLINE static constexpr Done run(F& /*frame*/, Outputs& /*outputs*/, SlotList /*slots*/) { return {}; }
  };

  /// `Of<S, Relax>` is the code of step S.
  template <Step::Kind Kind, bool Wide, class = void> struct Pick {
    template <int S, bool> using Of = std::conditional_t<Kind == Step::nothing, Nothing, Other<S>>;
  };
  template <bool Wide, class V> struct Pick<Step::compute, Wide, V> : PickComputing<Lanes<void>, P, Runner, Wide> {};

  static consteval SlotList slots(int s) { return steps[s].slots; }

  template <int At> CONSTGRAD_INLINE static constexpr Index integer(F& frame) {
    constexpr int slot = P::plan.operands[At].slot;
    return frame.template scalar<dtype_of<Index>>(slot);
  }

  template <int S, int First, int Rank, int... A, int... B>
  CONSTGRAD_INLINE static constexpr void check(F& frame, Ints<A...> /*left*/, Ints<B...> /*right*/) {
    using O = OpAt<S>;
    const Index a = integer<First>(frame), b = integer<First + 1>(frame), c = integer<First + 2>(frame);
    if (!O::holds(a, b, c)) [[unlikely]]
      O::fail(a, b, c, std::array<Index, sizeof...(A)>{integer<First + 3 + A>(frame)...},
              std::array<Index, sizeof...(B)>{integer<First + 3 + Rank + B>(frame)...});
  }

  template <int At, bool ReadOnly, Needs N> CONSTGRAD_INLINE static constexpr decltype(auto) operand(F& frame) {
    constexpr Operand o = P::plan.operands[At];
    if constexpr (o.access == absent && ReadOnly) {
      return TypeOf<o.dtype>(frame.template scalar<o.dtype>(o.slot));
    } else if constexpr (o.access == absent) {
      return frame.template scalar<o.dtype>(o.slot);
    } else if constexpr (N == Needs::dense) {
      return as_map(frame.template view<o.access, ReadOnly>());
    } else {
      return frame.template view<o.access, ReadOnly>();
    }
  }

  template <int S, int First, int Results, int... K>
  CONSTGRAD_INLINE static constexpr void kernel(F& frame, Ints<K...> /*operands*/) {
    using C = CallAt<steps[S].op>;
    constexpr bool is_shared = C::Op::takes_threads && ThreadCount != unthreaded;
    if constexpr (is_shared && C::Op::uses_workspace) {
      C::eval(Threads{ThreadCount}, frame.scratch.workspace(),
              operand<First + K, (K >= Results), C::Op::needs>(frame)...);
    } else if constexpr (is_shared) {
      C::eval(Threads{ThreadCount}, operand<First + K, (K >= Results), C::Op::needs>(frame)...);
    } else if constexpr (C::Op::uses_workspace) {
      C::eval(frame.scratch.workspace(), operand<First + K, (K >= Results), C::Op::needs>(frame)...);
    } else {
      C::eval(operand<First + K, (K >= Results), C::Op::needs>(frame)...);
    }
  }

  template <int B> CONSTGRAD_INLINE static void allocate(F& frame) {
    constexpr Buffer b = P::plan.buffers[B];
    if constexpr (b.is_on_stack()) {
      frame.buffers[B] = frame.stack->bytes + b.stack_offset;
    } else {
      Index size = 1;
      for (const Index extent : frame.template extents<b.access>()) size *= extent;
      frame.buffers[B] = frame.scratch.template take_measured<TypeOf<b.dtype>>(size);
    }
  }

  /// Checks every output and takes every temporary, and only then resizes one.
  template <int... K>
  CONSTGRAD_INLINE static constexpr void bind([[maybe_unused]] F& frame, [[maybe_unused]] Outputs& outputs,
                                              Ints<K...> /*outputs*/) {
    [[maybe_unused]] const bool reserved[] = {reserve<K>(frame, outputs)..., true};
    [[maybe_unused]] const bool opened[] = {open<K>(frame, outputs)..., true};
  }

  template <int K>
  CONSTGRAD_INLINE static constexpr bool reserve([[maybe_unused]] F& frame, [[maybe_unused]] Outputs& outputs) {
    if constexpr (output<K>.access != absent) {
      const auto& sink = boost::hana::at_c<K>(outputs.sinks);
      sink.check(frame.template extents<output<K>.access>());
      if constexpr (output_buffer<K> != absent) {
        outputs.in_place[K] =
            sink.takes_in_place(frame.sources, constant_of<P::plan.buffers[output_buffer<K>].may_replace_argument>);
        if (!outputs.in_place[K]) allocate<output_buffer<K>>(frame);
      }
    }
    return true;
  }

  template <int K>
  CONSTGRAD_INLINE static constexpr bool open([[maybe_unused]] F& frame, [[maybe_unused]] Outputs& outputs) {
    if constexpr (output_buffer<K> != absent) {
      if (outputs.in_place[K])
        frame.buffers[output_buffer<K>] =
            boost::hana::at_c<K>(outputs.sinks).prepare(frame.template extents<output<K>.access>());
    }
    return true;
  }

  template <int K>
  CONSTGRAD_INLINE static constexpr bool finish([[maybe_unused]] F& frame, [[maybe_unused]] Outputs& outputs) {
    constexpr bool is_donated =
        output<K>.access != absent && P::plan.accesses[output<K>.access].base == Access::argument;
    if constexpr (!is_donated)
      if (!outputs.in_place[K])
        boost::hana::at_c<K>(outputs.sinks)
            .write(operand<P::plan.facts.first_output + K, true, Needs::anything>(frame));
    return true;
  }

  static constexpr bool speculates = P::plan.facts.probes != dtype_of<NoValue>;
  static constexpr FixedList<int, speculates ? P::plan.steps.size : 0> probed = [] {
    List<int> chosen;
    for (int s = 0; speculates && s < P::plan.steps.size; ++s)
      if (steps[s].probed) chosen.push(steps[s].slot);
    return chosen;
  }();

  /// Returns false if it was told to Relax, but needs the guards after all. The arguments are then as they were.
  template <bool Relax, int... S, int... K>
  CONSTGRAD_INLINE static constexpr bool attempt(Workspace& workspace, const Sinks& sinks, const Sources& sources,
                                                 Ints<S...> /*steps*/, Ints<K...> /*outputs*/) {
    typename F::Memory memory;
    const Scratch scratch(workspace);
    F frame(scratch, sources, memory);
    Outputs outputs{sinks};
    [[maybe_unused]] const Done done[] = {
        Pick<steps[S].kind, steps[S].is_wide()>::template Of<S, Relax>::run(frame, outputs, slots(S))...};
    if constexpr (Relax)
      if (any_nan<Lanes<void>, P::plan.facts.probes, &probed>(frame.registers, Count<(probed.size + 1) / 2>{}))
          [[unlikely]]
        return false;
    [[maybe_unused]] const bool finished[] = {finish<K>(frame, outputs)..., true};
    return true;
  }

  static constexpr bool is_long = P::plan.steps.size > cost::most_inlined_steps;
  static constexpr bool is_long_inlined_step =
      are_step_sinks<Sinks> && is_long && P::plan.steps.size <= cost::most_inlined_steps_in_loop;

  // By value, so that only this path needs them in memory.
  CONSTGRAD_COLD CONSTGRAD_DEVICE static constexpr void run_guarded(Sinks sinks, Sources sources) {
    Workspace workspace;
    attempt<false>(workspace, sinks, sources, Count<P::plan.steps.size>{}, Count<output_count>{});
  }

  // The compiler would optimise a large body again in each caller that it is inlined into.
  [[gnu::noinline]] CONSTGRAD_DEVICE static constexpr bool attempt_out_of_line(Workspace& workspace, const Sinks& sinks,
                                                                               const Sources& sources) {
    return attempt<speculates>(workspace, sinks, sources, Count<P::plan.steps.size>{}, Count<output_count>{});
  }

 public:
  CONSTGRAD_INLINE static constexpr void run(Workspace& workspace, const Sinks& sinks, const Sources& sources) {
    [[maybe_unused]] bool done = false;
    if (!speculates || !CONSTGRAD_WHILE_COMPILING) {
      if constexpr (P::plan.facts.is_large && !is_long_inlined_step) {
        done = attempt_out_of_line(workspace, sinks, sources);
      } else {
        done = attempt<speculates>(workspace, sinks, sources, Count<P::plan.steps.size>{}, Count<output_count>{});
      }
    }
    if constexpr (speculates)
      if (!done) run_guarded(sinks, sources);
  }
};

/// Runs the `plan` of P, from a tuple of sources into a tuple of Sinks.
template <class P, int ThreadCount, class Sinks, class Sources>
CONSTGRAD_INLINE constexpr void run_plan([[maybe_unused]] Workspace& workspace, [[maybe_unused]] const Sinks& sinks,
                                         [[maybe_unused]] const Sources& sources) {
  if constexpr (!can_plan<P>) {
    TooManyNodes<Sinks>::say();
  } else if constexpr (P::plan.facts.most_slots > slot_limit) {
    // Registers would alias. Only a pass that grows the Program could get this far past the limit on nodes.
    TooManyNodes<Ints<P::plan.facts.most_slots>>::say();
  } else {
    Runner<P, Sources, Sinks, ThreadCount>::run(workspace, sinks, sources);
  }
}

}  // namespace constgrad::detail
