// The steps of a loop's body that touch memory. As with Computing, those that differ only in their slots share code.
#pragma once
#include <constgrad/core/cost_model.hpp>
#include <constgrad/core/simd/fields.hpp>
#include <constgrad/exec/registers.hpp>
#include <constgrad/exec/workspace.hpp>

namespace constgrad::detail {

template <class O> struct Combining {
  template <class T> CONSTGRAD_INLINE static T eval(T a, T b) { return O::combine(a, b); }
};
/// What a loop keeps in registers, by slot. Every index into it is a constant.
template <class L, unsigned DTypes, int Size> struct LoopState {
  using Slots = Banks<L, DTypes, Size>;
  Slots registers;
  void* row[static_cast<unsigned>(Size)];
  Index stride[static_cast<unsigned>(Size)];
};

inline constexpr std::uintptr_t cache_line = 64;
/// How many bytes ahead of its use memory is asked for.
inline constexpr std::uintptr_t prefetch_distance = 2048;

/// The address may lie past the end of its array, where no pointer may be formed.
CONSTGRAD_INLINE void prefetch([[maybe_unused]] const void* base, [[maybe_unused]] std::uintptr_t bytes) {
#ifndef __CUDA_ARCH__
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + bytes));
#endif
}

/// Stands for a stride that only the run knows.
inline constexpr Index unknown_stride = std::numeric_limits<Index>::min();

template <class L, DType D, Index Stride> struct Strided {
  using T = TypeOf<D>;
  template <class State>
  CONSTGRAD_INLINE static Index stride([[maybe_unused]] const State& state, [[maybe_unused]] int slot) {
    if constexpr (Stride != unknown_stride)
      return Stride;
    else
      return state.stride[slot];
  }
  template <class State> CONSTGRAD_INLINE static T* entry(const State& state, int slot, Index i) {
    return static_cast<T*>(state.row[slot]) + i * stride(state, slot);
  }
  CONSTGRAD_INLINE static void add_into(T* to, Index by, int count, const typename L::template Of<D>& value) {
    L::store(to, by, count, L::template apply<Combining<Addition>, true, D, D, D>(L::load(to, by, count), value));
  }
};

/// A load, a store or an accumulation of `count` entries from the i-th of a row.
template <class L, Step::Kind Kind, DType D, Index Stride> struct Moving : Strided<L, D, Stride> {
  template <class State>
  CONSTGRAD_INLINE static Done run(State& state, typename State::Slots& /*totals*/, SlotList slots, Index i,
                                   int count) {
    const int slot = slot_in(slots, 0);
    auto* const entry = Moving::entry(state, slot, i);
    const Index by = Moving::stride(state, slot);
    if constexpr (Kind == Step::load) {
      state.registers.template at<D>(slot) = L::template load_at<Stride>(entry, by, count);
    } else if constexpr (Kind == Step::store) {
      L::store(entry, by, count, state.registers.template at<D>(slot_in(slots, 1)));
    } else {
      Moving::add_into(entry, by, count, state.registers.template at<D>(slot_in(slots, 1)));
    }
    return {};
  }
};

/// A reduction. Along a row it gathers in `totals`, and across rows in memory.
template <class L, const OpInfo* Op, DType D, Index Stride> struct Folding : Strided<L, D, Stride> {
  using T = TypeOf<D>;
  using V = typename L::template Of<D>;
  using O = typename CallAt<Op>::Op;

  template <class Slots> CONSTGRAD_INLINE static Done clear(Slots& totals, int slot) {
    totals.template at<D>(slot) = L::repeat(O::template identity<T>());
    return {};
  }

  template <class State>
  CONSTGRAD_INLINE static Done run(State& state, typename State::Slots& totals, SlotList slots, Index i, int count) {
    const int slot = slot_in(slots, 0);
    const V& value = state.registers.template at<D>(slot_in(slots, 1));
    const Index by = Folding::stride(state, slot);
    if (by == 0) {
      V& total = totals.template at<D>(slot);
      total = combine(total, L::first(value, count, O::template identity<T>()));
    } else {
      T* const entry = Folding::entry(state, slot, i);
      L::store(entry, by, count, combine(L::load(entry, by, count), value));
    }
    return {};
  }

  template <class Slots> CONSTGRAD_INLINE static Done merge(Slots& totals, Slots& more, int slot) {
    totals.template at<D>(slot) = combine(totals.template at<D>(slot), more.template at<D>(slot));
    return {};
  }

  template <class State> CONSTGRAD_INLINE static Done finish(State& state, typename State::Slots& totals, int slot) {
    T& result = *Folding::entry(state, slot, 0);
    if (Folding::stride(state, slot) == 0)
      result = O::combine(result, L::template fold<Combining<O>, O::packed, T>(totals.template at<D>(slot)));
    return {};
  }

 private:
  CONSTGRAD_INLINE static V combine(const V& a, const V& b) {
    return L::template apply<Combining<O>, O::packed, D, D, D>(a, b);
  }
};

/// A full pack from each of the neighbouring fields in Slots, or to them. `slots` names the step of the first.
template <class L, bool Loads, DType D, Index Stride, class Slots> struct BlockMoving;
template <class L, bool Loads, DType D, Index Stride, int... Slot>
struct BlockMoving<L, Loads, D, Stride, Ints<Slot...>> {
  template <class State>
  CONSTGRAD_INLINE static Done run(State& state, typename State::Slots& /*totals*/, SlotList slots, Index i,
                                   int /*count*/) {
    auto* const first = Strided<L, D, Stride>::entry(state, slot_in(slots, 0), i);
    // Several records at a time is a pattern that the processor's own prefetcher follows badly.
    constexpr std::uintptr_t record = Stride * sizeof(TypeOf<D>),
                             ahead = (prefetch_distance / (record * L::width) + 1) * L::width;
    for (std::uintptr_t lane = 0; lane < L::width; lane += (cache_line - 1 + record) / record)
      prefetch(first, (ahead + lane) * record);
    if constexpr (Loads) {
      simd::load_fields(first, Stride, state.registers.template at<D>(Slot)...);
    } else {
      simd::store_fields(first, Stride, state.registers.template at<D>(Slot)...);
    }
    return {};
  }
};

/// What is left of the memory that a loop zeroes as it goes.
struct Unzeroed {
  template <class T> CONSTGRAD_INLINE void zero_up_to(T* limit) {
    T* const first = static_cast<T*>(begin);
    for (Index i = 0, count = limit - first; i < count; ++i) first[i] = T(0);
    if (limit > first) begin = limit;
  }
  void *begin, *end;
};

/// Adding packs into windows that overlap, as a stencil's gradient does, would stall each load on the last store.
/// So the terms wait in a tile, which is added to its window while both are still in the nearest cache.
template <class L, DType D> struct Tile {
  using T = TypeOf<D>;
  static constexpr Index length = cost::tile_entries;

  CONSTGRAD_INLINE Tile() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be zeroed

  /// Like `add_to`, but what lies past the zeroed part is written, and so need not be zeroed.
  CONSTGRAD_INLINE void add_to(T* row, Index n, Unzeroed& unzeroed) const {
    unzeroed.zero_up_to(row);
    const Index known = static_cast<T*>(unzeroed.begin) - row;
    add_to(row, 1, known < n ? known : n);
    if (known >= n) return;
    if (n - known < L::width) {
      for (Index i = known; i < n; ++i) row[i] = terms[i];
    } else {
      for (Index i = known; i < n - L::width; i += L::width)
        L::store(row + i, 1, L::width, L::load(terms + i, 1, L::width));
      L::store(row + n - L::width, 1, L::width, L::load(terms + n - L::width, 1, L::width));
    }
    unzeroed.begin = row + n;
  }

  CONSTGRAD_INLINE void add_to(T* row, Index by, Index n) const {
    Index i = 0;
    for (const Index last = n - L::width; i <= last; i += L::width)
      Strided<L, D, 1>::add_into(row + i * by, by, L::width, L::load(terms + i, 1, L::width));
    for (; i < n; ++i) row[i * by] = Addition::combine(row[i * by], terms[i]);
  }

  alignas(buffer_alignment) T terms[length];
};

}  // namespace constgrad::detail
