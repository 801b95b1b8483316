// Registers, and the steps that compute one from others.
// A function for each step would dominate the compile time. So steps that differ only in their slots share one.
#pragma once
#include <constgrad/exec/lanes.hpp>
#include <constgrad/plan/plan.hpp>

namespace constgrad::detail {

/// What a step returns. Throughout exec/, `const Done done[] = {step<K>()...};` runs a pack of steps in order. Unlike
/// recursion or a fold it meets no limit of the compiler, and unlike an array of bool it leaves no stores behind.
struct Done {};

/// Slots are constants and nothing takes a bank's address, so the compiler keeps the entries in registers.
template <class T, int N> struct Bank {
  T slots[static_cast<unsigned>(N)];
};
template <int> struct NoBank {};

template <class L, unsigned DTypes, int N, DType D> struct BankIfUsed {
  using type = NoBank<D>;
};
template <class L, unsigned DTypes, int N, DType D>
  requires((DTypes >> D & 1U) != 0 && D != dtype_of<NoValue>)
struct BankIfUsed<L, DTypes, N, D> {
  using type = Bank<typename L::template Of<D>, N>;
};

/// N slots of the Lanes L for each dtype that has a bit in DTypes.
template <class L, unsigned DTypes, int N, class = Count<dtype_count>> struct Banks;
template <class L, unsigned DTypes, int N, int... D>
struct Banks<L, DTypes, N, Ints<D...>> : BankIfUsed<L, DTypes, N, D>::type... {
  template <DType Of> CONSTGRAD_INLINE constexpr typename L::template Of<Of>& at(int slot) {
    return static_cast<Bank<typename L::template Of<Of>, N>&>(*this).slots[slot];
  }
};

template <class C> struct Unguarded {
  template <class T, class... Rest> CONSTGRAD_INLINE static constexpr T eval(T a, Rest... rest) {
    return C::Op::unguarded(a, rest...);
  }
};

/// The compute steps of one op and one Signature. If Relaxed, the op runs without its guard.
template <class L, const OpInfo* Op, Signature S, bool Relaxed> struct Computing {
  template <class R> CONSTGRAD_INLINE static constexpr Done run(R& registers, SlotList slots) {
    if constexpr (Op->has_sincos_pair && arity_in(S) == 2) {
      constexpr DType dtype = dtype_in(S, 0);
      L::template apply_sincos<CallAt<Op>, dtype>(registers.template at<dtype>(slot_in(slots, 0)),
                                                  registers.template at<dtype>(slot_in(slots, 2)),
                                                  registers.template at<dtype>(slot_in(slots, 1)));
    } else {
      apply(registers, slots, Count<arity_in(S)>{});
    }
    return {};
  }

 private:
  template <class R, int... K>
  CONSTGRAD_INLINE static constexpr void apply(R& registers, SlotList slots, Ints<K...> /*operands*/) {
    using C = CallAt<Op>;
    registers.template at<dtype_in(S, 0)>(slot_in(slots, 0)) =
        L::template apply<std::conditional_t<Relaxed, Unguarded<C>, C>, C::Op::packed, dtype_in(S, 0),
                          dtype_in(S, K + 1)...>(registers.template at<dtype_in(S, K + 1)>(slot_in(slots, K + 1))...);
  }
};

/// A compute step with more operands than a SlotList holds. They begin at First in the plan of P.
template <class L, const OpInfo* Op, DType Out, class P, int First, int Arity> struct WideComputing {
  template <class R> CONSTGRAD_INLINE static constexpr Done run(R& registers, SlotList slots) {
    apply(registers, slots, Count<Arity>{});
    return {};
  }

 private:
  template <class R, int... K>
  CONSTGRAD_INLINE static constexpr void apply(R& registers, SlotList slots, Ints<K...> /*operands*/) {
    using C = CallAt<Op>;
    registers.template at<Out>(slot_in(slots, 0)) =
        L::template apply<C, C::Op::packed, Out, P::plan.operands[First + K].dtype...>(
            registers.template at<P::plan.operands[First + K].dtype>(constant_of<P::plan.operands[First + K].slot>)...);
  }
};

/// Computing, with the parameters of the other steps of a Plan or of a loop.
template <class Compute> struct AsStep {
  template <class State, class Results, class... Position>
  CONSTGRAD_INLINE static constexpr Done run(State& state, Results& /*results*/, SlotList slots, Position... /*at*/) {
    return Compute::run(state.registers, slots);
  }
};

/// The code of `Owner::steps[I]`, a compute step in the plan of P. An alias costs the compiler far less than a class
/// for each step.
template <class L, class P, class Owner, bool Wide> struct PickComputing {
  template <int I, bool Relax>
  using Of = AsStep<Computing<L, Owner::steps[I].op, Owner::steps[I].signature, Relax && Owner::steps[I].relaxed>>;
};
template <class L, class P, class Owner> struct PickComputing<L, P, Owner, true> {
  template <int I, bool>
  using Of = AsStep<
      WideComputing<L, Owner::steps[I].op, Owner::steps[I].dtype, P, Owner::steps[I].first, Owner::steps[I].count>>;
};

/// Whether any of these slots holds a NaN. One comparison tests two.
template <class L, DType D, const auto* Slots, class R, int... K>
CONSTGRAD_INLINE bool any_nan(R& registers, Ints<K...> /*pairs*/) {
  auto found = L::repeat(false);
  [[maybe_unused]] const bool tested[] = {
      (found = found || simd::unordered(registers.template at<D>(constant_of<Slots->data[K]>),
                                        registers.template at<D>(constant_of<Slots->data[Slots->size - 1 - K]>)),
       true)...};
  return simd::any(found);
}

}  // namespace constgrad::detail
