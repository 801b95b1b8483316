// A fused loop: many elementwise nodes, and the reductions and updates that consume them, in one pass over packs.
#pragma once
#include <constgrad/eval/frame.hpp>
#include <constgrad/eval/lanes.hpp>

namespace constgrad::detail {

template <class O> struct Combining {
  template <class T> CONSTGRAD_INLINE static T eval(T a, T b) { return O::combine(a, b); }
};
struct Adding {
  template <class T> CONSTGRAD_INLINE static T eval(T a, T b) { return static_cast<T>(a + b); }
};

template <class T> struct Uninitialised {
  Uninitialised() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be zeroed
  alignas(buffer_alignment) T value;
};

/// The dtype whose packs a loop runs on, or that of NoValue if it is better off one entry at a time.
constexpr DType lane_dtype(unsigned dtypes, Term length) {
  const auto holds = [&](DType dtype) { return (dtypes >> dtype & 1U) != 0; };
  const bool wide = holds(dtype_of<double>);
  const int width = wide ? simd::lanes<double> : holds(dtype_of<float>) ? simd::lanes<float> : 1;
  const bool ragged = length.is_constant() && length.value < 2 * width && length.value % width != 0;
  const bool scalar =
      holds(dtype_of<std::complex<double>>) || holds(dtype_of<std::complex<float>>) || holds(dtype_of<long double>);
  return width == 1 || ragged || scalar ? dtype_of<NoValue> : wide ? dtype_of<double> : dtype_of<float>;
}

/// Part of a loop: a range of its slowest axis, and for each step the total to reduce into instead, or null.
struct Piece {
  Index first, count;
  void* const* totals;
};
struct WholeLoop {};

/// The loop at position N in the plan of P.
template <class P, int N> class LoopRunner {
  static constexpr Loop loop = P::plan.loops[N];
  static constexpr int last = loop.rank - 1;
  static constexpr Term length = P::plan.terms[loop.extents + last];
  static constexpr DType lane = lane_dtype(loop.dtypes, length);
  using L = Lanes<std::conditional_t<lane == dtype_of<NoValue>, void, TypeOf<lane>>>;
  using Slots = Banks<L::template Of, loop.dtypes, loop.steps>;
  using Steps = Count<loop.steps>;

  /// A light body waits on the latency of its sums, so it is unrolled, and each copy has totals of its own.
  static constexpr bool light =
      loop.steps <= 12 && L::width > 1 && !(length.is_constant() && length.value <= 4 * L::width);
  /// A heavy body is not worth a second copy for the tail.
  static constexpr bool heavy = loop.steps > 48;

  static constexpr int count_accumulating() {
    int count = 0;
    for (int i = 0; i < loop.steps; ++i) count += P::plan.bodies[loop.first_step + i].kind == Step::accumulate ? 1 : 0;
    return count;
  }
  /// Adding packs into windows that overlap, as a stencil's gradient does, would stall each load on the last store.
  /// So the terms wait in tiles, and are added one window at a time while all is still in the nearest cache.
  static constexpr bool tiled = L::width > 1 && count_accumulating() > 1;
  static constexpr Index tile_length = 256;

  // The compiler keeps a struct in registers only if every index into it is a constant. Rows has the others.
  struct State {
    Slots slots;
    void* row[loop.accesses + 1];
    Index stride[loop.accesses + 1];
    void* tiles[loop.accesses + 1];
    Index tile_start;
  };
  struct Rows {
    void* first[loop.accesses + 1];
    std::array<Index, loop.rank> strides[loop.accesses + 1];
    std::array<Index, loop.rank> index{};
  };

  static constexpr Step step(int i) { return P::plan.bodies[loop.first_step + i]; }

  template <DType D> CONSTGRAD_INLINE static auto& at(Slots& slots, int slot) {
    return static_cast<typename Slots::template Part<D>&>(slots).slots[slot];
  }

  /// The stride of an access along a row, as far as the plan knows it.
  template <int A>
  static constexpr Term row_stride = P::plan.terms[P::plan.accesses[loop.first_access + A].strides + last];

  template <int A> CONSTGRAD_INLINE static Index stride(const State& state) {
    if constexpr (row_stride<A>.is_constant()) return row_stride<A>.value;
    return state.stride[A];
  }

  template <int I, class F, class Part>
  CONSTGRAD_INLINE static bool begin_loop(State& state, [[maybe_unused]] Rows& rows, F& frame,
                                          [[maybe_unused]] Part part) {
    constexpr Step s = step(I);
    if constexpr (s.kind == Step::literal) {
      constexpr auto value = from_literal<TypeOf<s.dtype>>(s.value);
      at<s.dtype>(state.slots, I) = L::repeat(value);
    } else if constexpr (s.kind == Step::uniform) {
      at<s.dtype>(state.slots, I) = L::repeat(frame.template scalar<s.dtype>(s.index));
    } else if constexpr (s.kind != Step::compute) {
      constexpr int access = loop.first_access + s.index;
      auto* first = const_cast<TypeOf<s.dtype>*>(frame.template address<access>());
      if constexpr (std::is_same_v<Part, Piece>) {
        first += part.first * frame.template term<P::plan.terms[P::plan.accesses[access].strides]>();
        if (s.kind == Step::reduce && part.totals[I] != nullptr) first = static_cast<TypeOf<s.dtype>*>(part.totals[I]);
      }
      rows.first[s.index] = first;
      if constexpr (last > 0)
        rows.strides[s.index] = frame.template terms<P::plan.accesses[access].strides>(Count<loop.rank>{});
      state.stride[s.index] = frame.template term<row_stride<s.index>>();
    }
    return true;
  }

  template <int I>
  CONSTGRAD_INLINE static bool begin_row([[maybe_unused]] State& state, [[maybe_unused]] Slots& totals,
                                         [[maybe_unused]] const Rows& rows) {
    constexpr Step s = step(I);
    using T = TypeOf<s.dtype>;
    if constexpr (s.kind != Step::literal && s.kind != Step::uniform && s.kind != Step::compute) {
      T* row = static_cast<T*>(rows.first[s.index]);
      if constexpr (last > 0)
        for (std::size_t axis = 0; axis != last; ++axis) row += rows.index[axis] * rows.strides[s.index][axis];
      state.row[s.index] = row;
      if constexpr (s.kind == Step::load && row_stride<s.index>.is(0)) at<s.dtype>(state.slots, I) = L::repeat(*row);
      clear<I>(totals);
    }
    return true;
  }

  template <int I> CONSTGRAD_INLINE static bool clear([[maybe_unused]] Slots& totals) {
    constexpr Step s = step(I);
    if constexpr (s.kind == Step::reduce)
      at<s.dtype>(totals, I) = L::repeat(CallAt<s.op>::Op::template identity<TypeOf<s.dtype>>());
    return true;
  }

  template <int I> CONSTGRAD_INLINE static bool merge([[maybe_unused]] Slots& totals, [[maybe_unused]] Slots& more) {
    constexpr Step s = step(I);
    if constexpr (s.kind == Step::reduce)
      at<s.dtype>(totals, I) = combine<I>(at<s.dtype>(totals, I), at<s.dtype>(more, I));
    return true;
  }

  template <int I, int... K> CONSTGRAD_INLINE static auto compute(State& state, Ints<K...> /*operands*/) {
    constexpr Step s = step(I);
    constexpr Operand in[] = {P::plan.operands[s.first + K]...};
    using C = CallAt<s.op>;
    return L::template apply<C, C::Op::packed, s.dtype, in[K].dtype...>(
        at<in[K].dtype>(state.slots, std::integral_constant<int, in[K].slot>::value)...);
  }

  template <int I>
  CONSTGRAD_INLINE static bool run_step(State& state, [[maybe_unused]] Slots& totals, [[maybe_unused]] Index i,
                                        [[maybe_unused]] int count) {
    constexpr Step s = step(I);
    using T = TypeOf<s.dtype>;
    if constexpr (s.kind == Step::compute) {
      at<s.dtype>(state.slots, I) = compute<I>(state, Count<s.count>{});
    } else if constexpr (s.kind != Step::literal && s.kind != Step::uniform) {
      const Index by = stride<s.index>(state);
      T* const entry = static_cast<T*>(state.row[s.index]) + i * by;
      if constexpr (s.kind == Step::load) {
        if constexpr (!row_stride<s.index>.is(0)) at<s.dtype>(state.slots, I) = L::load(entry, by, count);
      } else {
        constexpr int source = P::plan.operands[s.first].slot;
        const auto& value = at<s.dtype>(state.slots, source);
        if constexpr (s.kind == Step::store) {
          L::store(entry, by, count, value);
        } else if constexpr (s.kind == Step::accumulate && tiled) {
          L::store(static_cast<T*>(state.tiles[s.index]) + (i - state.tile_start), 1, L::width, value);
        } else if constexpr (s.kind == Step::accumulate) {
          add_into<s.dtype>(entry, by, count, value);
        } else if (by == 0) {
          auto& total = at<s.dtype>(totals, I);
          total = combine<I>(total, L::first(value, count, CallAt<s.op>::Op::template identity<T>()));
        } else {
          L::store(entry, by, count, combine<I>(L::load(entry, by, count), value));
        }
      }
    }
    return true;
  }

  template <DType D> CONSTGRAD_INLINE static void add_into(TypeOf<D>* entry, Index by, int count, const auto& value) {
    L::store(entry, by, count, L::template apply<Adding, true, D, D, D>(L::load(entry, by, count), value));
  }

  template <int I, class V> CONSTGRAD_INLINE static V combine(const V& a, const V& b) {
    constexpr Step s = step(I);
    using O = typename CallAt<s.op>::Op;
    return L::template apply<Combining<O>, O::packed, s.dtype, s.dtype, s.dtype>(a, b);
  }

  template <int I> CONSTGRAD_INLINE static bool end_row([[maybe_unused]] State& state, [[maybe_unused]] Slots& totals) {
    constexpr Step s = step(I);
    if constexpr (s.kind == Step::reduce) {
      using T = TypeOf<s.dtype>;
      using O = typename CallAt<s.op>::Op;
      T& result = *static_cast<T*>(state.row[s.index]);
      if (stride<s.index>(state) == 0)
        result = O::combine(result, L::template fold<Combining<O>, T>(at<s.dtype>(totals, I)));
    }
    return true;
  }

  template <int... I>
  CONSTGRAD_INLINE static void body(State& state, Slots& totals, Index i, int count, Ints<I...> /*steps*/) {
    [[maybe_unused]] const bool done[] = {run_step<I>(state, totals, i, count)...};
  }

  template <int... I>
  CONSTGRAD_INLINE static void run_row(State& state, Slots& totals, Index i, Index n, Ints<I...> steps) {
    constexpr int width = L::width;
    if constexpr (light) {
      Slots second, third, fourth;
      [[maybe_unused]] const bool cleared[] = {(clear<I>(second) && clear<I>(third) && clear<I>(fourth))...};
      for (; i + Index{4} * width <= n; i += Index{4} * width) {
        body(state, totals, i, width, steps), body(state, second, i + width, width, steps);
        body(state, third, i + Index{2} * width, width, steps), body(state, fourth, i + Index{3} * width, width, steps);
      }
      [[maybe_unused]] const bool merged[] = {
          (merge<I>(totals, second) && merge<I>(third, fourth) && merge<I>(totals, third))...};
    }
    if constexpr (light || heavy) {
      for (; i < n; i += width) body(state, totals, i, n - i < width ? static_cast<int>(n - i) : width, steps);
    } else {
      for (; i + width <= n; i += width) body(state, totals, i, width, steps);
      if (width > 1 && i < n) body(state, totals, i, static_cast<int>(n - i), steps);
    }
  }

  template <int I> using Tile = std::array<TypeOf<step(I).dtype>, step(I).kind == Step::accumulate ? tile_length : 0>;

  template <int I>
  CONSTGRAD_INLINE static bool open_tile([[maybe_unused]] State& state, [[maybe_unused]] Tile<I>& tile) {
    if constexpr (step(I).kind == Step::accumulate)
      state.tiles[std::integral_constant<int, step(I).index>::value] = tile.data();
    return true;
  }

  template <int I> CONSTGRAD_INLINE static bool add_tile([[maybe_unused]] State& state, [[maybe_unused]] Index n) {
    constexpr Step s = step(I);
    if constexpr (s.kind == Step::accumulate) {
      using T = TypeOf<s.dtype>;
      const Index by = stride<s.index>(state);
      T* const row = static_cast<T*>(state.row[s.index]) + state.tile_start * by;
      const T* const tile = static_cast<const T*>(state.tiles[s.index]);
      Index i = 0;
      for (; i + L::width <= n; i += L::width)
        add_into<s.dtype>(row + i * by, by, L::width, L::load(tile + i, 1, L::width));
      for (; i < n; ++i) row[i * by] = Adding::eval(row[i * by], tile[i]);
    }
    return true;
  }

  template <int... I> CONSTGRAD_INLINE static void run_tiles(State& state, Slots& totals, Index n, Ints<I...> steps) {
    boost::hana::basic_tuple<Uninitialised<Tile<I>>...> tiles;
    [[maybe_unused]] const bool opened[] = {open_tile<I>(state, boost::hana::at_c<I>(tiles).value)...};
    for (state.tile_start = 0; state.tile_start < n; state.tile_start += tile_length) {
      const Index end = n - state.tile_start < tile_length ? n : state.tile_start + tile_length;
      run_row(state, totals, state.tile_start, end, steps);
      [[maybe_unused]] const bool added[] = {add_tile<I>(state, end - state.tile_start)...};
    }
  }

  template <class F, class Part, int... I>
  CONSTGRAD_INLINE static void run_rows(F& frame, Part part, Ints<I...> steps) {
    auto extents = frame.template terms<loop.extents>(Count<loop.rank>{});
    if constexpr (std::is_same_v<Part, Piece>) extents[0] = part.count;
    const Index n = length.is_constant() && last > 0 ? length.value : extents[last];
    Index count = 1;
    if constexpr (last > 0)
      for (std::size_t axis = 0; axis != last; ++axis) count *= extents[axis];
    if (n <= 0 || count <= 0) return;
    State state;
    Rows rows;
    [[maybe_unused]] const bool begun[] = {begin_loop<I>(state, rows, frame, part)...};
    for (Index row = 0; row < count; ++row) {
      Slots totals;
      [[maybe_unused]] const bool opened[] = {begin_row<I>(state, totals, rows)...};
      if constexpr (tiled) {
        run_tiles(state, totals, n, steps);
      } else {
        run_row(state, totals, 0, n, steps);
      }
      [[maybe_unused]] const bool closed[] = {end_row<I>(state, totals)...};
      if constexpr (last > 0)
        for (std::size_t axis = last; axis-- > 0 && ++rows.index[axis] == extents[axis];) rows.index[axis] = 0;
    }
  }

  template <class F> static void run_apart(F& frame) { run_rows(frame, WholeLoop{}, Steps{}); }

 public:
  static constexpr bool is_tiny() {
    Index size = 1;
    for (int axis = 0; axis < loop.rank; ++axis)
      size *= P::plan.terms[loop.extents + axis].is_constant() ? P::plan.terms[loop.extents + axis].value : 1000;
    return size <= 64;
  }

  template <class F> static void run_piece(F& frame, Piece piece) { run_rows(frame, piece, Steps{}); }

  /// A tiny loop is inlined, so that the compiler unrolls it into the scalar code around it.
  template <class F> CONSTGRAD_INLINE static void run(F& frame) {
    if constexpr (loop.rank <= 4 && is_tiny()) {
      run_rows(frame, WholeLoop{}, Steps{});
    } else {
      run_apart(frame);
    }
  }
};

}  // namespace constgrad::detail
