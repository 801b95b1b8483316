// Runs a Plan. Each step is its own instantiation, so the whole becomes straight-line code.
#pragma once
#include <constgrad/eval/boundary.hpp>
#include <constgrad/eval/parallel.hpp>
#include <constgrad/eval/planner.hpp>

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
  template <int K> static constexpr Operand output = P::plan.operands[P::plan.facts.outputs + K];

  /// The buffer that may be the storage of output K itself, or -1.
  template <int K>
  static constexpr int output_buffer = [] {
    for (int buffer = 0; buffer < P::plan.buffers.size; ++buffer)
      if (P::plan.buffers[buffer].output == K) return buffer;
    return -1;
  }();

  template <int N> static constexpr bool is_parallel() {
    if constexpr (ThreadCount != unthreaded) return ParallelLoop<P, N>::is_possible();
    return false;
  }

  struct Outputs {
    const Sinks& sinks;
    bool in_place[output_count + 1]{};
  };

  template <int S> CONSTGRAD_INLINE static constexpr bool step(F& frame, [[maybe_unused]] Outputs& outputs) {
    constexpr Step s = P::plan.steps[S];
    if constexpr (s.kind == Step::compute) {
      compute<S>(frame, Count<s.count>{});
    } else if constexpr (s.kind == Step::literal) {
      constexpr auto value = from_literal<TypeOf<s.dtype>>(s.value);
      frame.template scalar<s.dtype>(s.slot) = value;
    } else if constexpr (s.kind == Step::argument) {
      frame.template scalar<s.dtype>(s.slot) = boost::hana::at_c<s.index>(frame.sources).value;
    } else if constexpr (s.kind == Step::extent) {
      frame.template scalar<s.dtype>(s.slot) =
          boost::hana::at_c<s.index / max_rank>(frame.sources).extents[s.index % max_rank];
    } else if constexpr (s.kind == Step::load) {
      frame.template scalar<s.dtype>(s.slot) = *frame.template address<s.index>();
    } else if constexpr (s.kind == Step::check) {
      check<S>(frame, Count<s.index>{}, Count<s.count - 3 - s.index>{});
    } else if constexpr (s.kind == Step::kernel) {
      kernel<S>(frame, Count<s.count>{});
    } else if constexpr (s.kind == Step::allocate) {
      allocate<s.index>(frame);
    } else if constexpr (s.kind == Step::bind) {
      bind(frame, outputs, Count<output_count>{});
    } else if constexpr (s.kind == Step::fill) {
      const auto view = frame.template view<s.index, false>();
      for (Index i = 0, size = view.size(); i < size; ++i)
        view.data[i] = CallAt<s.op>::Op::template identity<TypeOf<s.dtype>>();
    } else if constexpr (is_parallel<s.index>()) {
      ParallelLoop<P, s.index>::run(ThreadCount, frame);
    } else {
      LoopRunner<P, s.index>::run(frame);
    }
    return true;
  }

  template <int S, int... K> CONSTGRAD_INLINE static constexpr void compute(F& frame, Ints<K...> /*operands*/) {
    constexpr Step s = P::plan.steps[S];
    constexpr Operand in[] = {P::plan.operands[s.first + K]...};
    frame.template scalar<s.dtype>(s.slot) = Lanes<void>::apply<CallAt<s.op>, false, s.dtype, in[K].dtype...>(
        frame.template scalar<in[K].dtype>(std::integral_constant<int, in[K].slot>::value)...);
  }

  template <int At> CONSTGRAD_INLINE static constexpr Index integer(F& frame) {
    constexpr int slot = P::plan.operands[At].slot;
    return frame.template scalar<dtype_of<Index>>(slot);
  }

  template <int S, int... A, int... B>
  CONSTGRAD_INLINE static constexpr void check(F& frame, Ints<A...> /*left*/, Ints<B...> /*right*/) {
    constexpr Step s = P::plan.steps[S];
    using O = typename CallAt<s.op>::Op;
    const Index a = integer<s.first>(frame), b = integer<s.first + 1>(frame), c = integer<s.first + 2>(frame);
    if (!O::holds(a, b, c)) [[unlikely]]
      O::fail(a, b, c, std::array<Index, sizeof...(A)>{integer<s.first + 3 + A>(frame)...},
              std::array<Index, sizeof...(B)>{integer<s.first + 3 + s.index + B>(frame)...});
  }

  template <int At, bool ReadOnly, Needs N> CONSTGRAD_INLINE static constexpr decltype(auto) operand(F& frame) {
    constexpr Operand o = P::plan.operands[At];
    if constexpr (o.access < 0 && ReadOnly) {
      return TypeOf<o.dtype>(frame.template scalar<o.dtype>(o.slot));
    } else if constexpr (o.access < 0) {
      return frame.template scalar<o.dtype>(o.slot);
    } else if constexpr (N == Needs::dense) {
      return as_map(frame.template view<o.access, ReadOnly>());
    } else {
      return frame.template view<o.access, ReadOnly>();
    }
  }

  template <int S, int... K> CONSTGRAD_INLINE static constexpr void kernel(F& frame, Ints<K...> /*operands*/) {
    constexpr Step s = P::plan.steps[S];
    using C = CallAt<s.op>;
    if constexpr (C::Op::takes_threads && ThreadCount != unthreaded) {
      C::eval(Threads{ThreadCount}, operand<s.first + K, (K >= s.index), C::Op::needs>(frame)...);
    } else if constexpr (C::Op::uses_workspace) {
      C::eval(frame.scratch.workspace(), operand<s.first + K, (K >= s.index), C::Op::needs>(frame)...);
    } else {
      C::eval(operand<s.first + K, (K >= s.index), C::Op::needs>(frame)...);
    }
  }

  template <int B> CONSTGRAD_INLINE static void allocate(F& frame) {
    constexpr Buffer b = P::plan.buffers[B];
    if constexpr (b.stack >= 0) {
      frame.buffers[B] = frame.stack->bytes + b.stack;
    } else {
      frame.buffers[B] = frame.scratch.template take<TypeOf<b.dtype>>(frame.template extents<b.access>());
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
    if constexpr (output<K>.access >= 0) {
      const auto& sink = boost::hana::at_c<K>(outputs.sinks);
      sink.check(frame.template extents<output<K>.access>());
      if constexpr (output_buffer<K> >= 0) {
        checked_size("result", frame.template extents<output<K>.access>(), sizeof(TypeOf<output<K>.dtype>));
        outputs.in_place[K] = sink.takes_in_place(frame.sources);
        if (!outputs.in_place[K]) allocate<output_buffer<K>>(frame);
      }
    }
    return true;
  }

  template <int K>
  CONSTGRAD_INLINE static constexpr bool open([[maybe_unused]] F& frame, [[maybe_unused]] Outputs& outputs) {
    if constexpr (output_buffer<K> >= 0) {
      if (outputs.in_place[K])
        frame.buffers[output_buffer<K>] =
            boost::hana::at_c<K>(outputs.sinks).prepare(frame.template extents<output<K>.access>());
    }
    return true;
  }

  template <int K> CONSTGRAD_INLINE static constexpr bool finish(F& frame, Outputs& outputs) {
    if (!outputs.in_place[K])
      boost::hana::at_c<K>(outputs.sinks).write(operand<P::plan.facts.outputs + K, true, Needs::anything>(frame));
    return true;
  }

  // An array initialiser runs in order, and unlike recursion or a fold it meets no compiler limit.
  template <int... S, int... K>
  CONSTGRAD_INLINE static constexpr void run_steps(F& frame, Outputs& outputs, Ints<S...> /*steps*/,
                                                   Ints<K...> /*outputs*/) {
    [[maybe_unused]] const bool done[] = {step<S>(frame, outputs)..., finish<K>(frame, outputs)...};
  }

 public:
  CONSTGRAD_INLINE static constexpr void run(Workspace& workspace, const Sinks& sinks, const Sources& sources) {
    typename F::Memory memory;
    F frame(workspace, sources, memory);
    Outputs outputs{sinks};
    run_steps(frame, outputs, Count<P::plan.steps.size>{}, Count<output_count>{});
  }
};

template <Holder H, bool Fusion, class Sinks, class Sources> struct PlanLookup;
template <Holder H, bool Fusion, class... Out, class... In>
struct PlanLookup<H, Fusion, boost::hana::basic_tuple<Out...>, boost::hana::basic_tuple<In...>> {
  using type = Planned<H, Layouts<In::layout...>, Ints<Out::inner...>, Fusion>;
};
template <Holder H, bool Fusion, class Sinks, class Sources>
using PlanOf = typename PlanLookup<H, Fusion, Sinks, Sources>::type;

/// Evaluates the optimised Program of H, from a tuple of sources into a tuple of Sinks.
template <Holder H, bool Fusion, int ThreadCount = unthreaded, class Sinks, class Sources>
CONSTGRAD_INLINE constexpr void run(Workspace& workspace, const Sinks& sinks, const Sources& sources) {
  Runner<PlanOf<H, Fusion, Sinks, Sources>, Sources, Sinks, ThreadCount>::run(workspace, sinks, sources);
}

}  // namespace constgrad::detail
