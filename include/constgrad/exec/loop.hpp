// A fused loop: many elementwise nodes, and the reductions and updates that consume them, in one pass over packs.
#pragma once
#include <boost/hana/basic_tuple.hpp>
#include <constgrad/core/cost_model.hpp>
#include <constgrad/exec/loop_body.hpp>

namespace constgrad::detail {

/// Where one run of a loop finds its memory, by access, and its scalars, by their order in the body.
template <int Rank, int Accesses, unsigned DTypes, int Uniforms> struct LoopArguments {
  using Extents = std::array<Index, static_cast<std::size_t>(Rank)>;
  Extents extents;
  void* first[static_cast<unsigned>(Accesses) + 1];
  Extents strides[static_cast<unsigned>(Accesses) + 1];
  Banks<Lanes<void>, DTypes, Uniforms + 1> uniforms;
  Unzeroed unzeroed;
};

/// The code of the loop at position N in the plan of P, and of every later loop with the same body.
template <class P, int N, RowForm For = RowForm::usual> class LoopKernel {
  using Body = LoopBody<P, N, For>;
  using L = typename Body::L;
  using State = typename Body::State;
  using Slots = typename Body::Slots;
  template <Step::Kind Kind> using All = typename Body::template All<Kind>;
  template <int I> using Fold = typename Body::template Fold<I>;
  template <int I> using Entry = TypeOf<Body::steps[I].dtype>;

  static constexpr int rank = Body::loop.rank, width = L::width;
  static constexpr std::size_t last = static_cast<std::size_t>(rank) - 1;
  static constexpr Index fixed_length = Body::length.is_constant() ? Body::length.value : dyn;
  /// A light body waits on the latency of its sums, so it is unrolled, and each copy has totals of its own.
  static constexpr bool light = Body::loop.steps <= cost::most_light_loop_steps && Body::functions.size == 0 &&
                                All<Step::reduce>::size() > 0 && width > 1 && !Body::speculates &&
                                (fixed_length < 0 || fixed_length > 4 * width);

  static consteval int access(int i) { return Body::steps[i].access(); }

 public:
  using Arguments = LoopArguments<rank, Body::loop.accesses, Body::loop.dtypes, All<Step::uniform>::size()>;

  CONSTGRAD_INLINE static void run(const Arguments& given) {
    const Index n = fixed_length >= 0 && last > 0 ? fixed_length : given.extents[last];
    Index rows = n > 0 ? 1 : 0;
    for (std::size_t axis = 0; axis != last; ++axis) rows *= given.extents[axis];
    State state;
    set_constants(state, given, All<Step::literal>{}, All<Step::uniform>{}, Count<All<Step::uniform>::size()>{});
    typename Arguments::Extents index{};
    Unzeroed unzeroed = given.unzeroed;
    if constexpr (!Body::tiled) zero_the_rest(unzeroed);
    for (Index row = 0; row < rows; ++row) {
      if (!is_masked_out(given, index)) {
        begin_row(state, given, index, IntsOf<&Body::touching>{}, IntsOf<&Body::invariant>{});
        run_row(state, n, unzeroed, All<Step::reduce>{});
      }
      for (std::size_t axis = last; axis-- != 0 && ++index[axis] == given.extents[axis];) index[axis] = 0;
    }
    zero_the_rest(unzeroed);
  }

  [[gnu::noinline]] CONSTGRAD_DEVICE static void run_out_of_line(const Arguments& given) { run(Arguments(given)); }

 private:
  CONSTGRAD_INLINE static void zero_the_rest([[maybe_unused]] Unzeroed& unzeroed) {
    if constexpr (Body::loop.zeroing != absent)
      unzeroed.zero_up_to(static_cast<Entry<Body::template OfKind<Step::accumulate>::steps[0]>*>(unzeroed.end));
  }

  template <int... C, int... U, int... K>
  CONSTGRAD_INLINE static void set_constants([[maybe_unused]] State& state, [[maybe_unused]] const Arguments& given,
                                             Ints<C...> /*literals*/, Ints<U...> /*uniforms*/, Ints<K...> /*order*/) {
    [[maybe_unused]] auto uniforms = given.uniforms;
    [[maybe_unused]] const Done set[] = {
        (state.registers.template at<Body::steps[C].dtype>(C) = L::repeat(literal_of<Entry<C>>(Body::steps[C])),
         Done{})...,
        (state.registers.template at<Body::steps[U].dtype>(U) =
             L::repeat(uniforms.template at<Body::steps[U].dtype>(K)),
         Done{})...,
        Done{}};
  }

  template <class T>
  CONSTGRAD_INLINE static T* row_of(const Arguments& given, int access, const typename Arguments::Extents& index) {
    T* row = static_cast<T*>(given.first[access]);
    for (std::size_t axis = 0; axis != last; ++axis) row += index[axis] * given.strides[access][axis];
    return row;
  }

  CONSTGRAD_INLINE static bool is_masked_out([[maybe_unused]] const Arguments& given,
                                             [[maybe_unused]] const typename Arguments::Extents& index) {
    if constexpr (Body::gate != absent) {
      return *row_of<Entry<Body::gate>>(given, access(Body::gate), index) == Entry<Body::gate>(0);
    } else {
      return false;
    }
  }

  template <int... I, int... S>
  CONSTGRAD_INLINE static void begin_row(State& state, const Arguments& given, const typename Arguments::Extents& index,
                                         Ints<I...> /*touching*/, Ints<S...> /*invariant*/) {
    [[maybe_unused]] const Done set[] = {
        (state.row[I] = row_of<Entry<I>>(given, access(I), index), Done{})...,
        (state.stride[I] = given.strides[access(I)][last], Done{})...,
        (state.registers.template at<Body::steps[S].dtype>(S) = L::repeat(*static_cast<Entry<S>*>(state.row[S])),
         Done{})...,
        Done{}};
  }

  template <int... R>
  CONSTGRAD_INLINE static void run_row(State& state, Index n, [[maybe_unused]] Unzeroed& unzeroed,
                                       Ints<R...> reductions) {
    Slots totals;
    [[maybe_unused]] const Done cleared[] = {Fold<R>::clear(totals, R)..., Done{}};
    if constexpr (Body::tiled) {
      run_tiles(state, totals, n, unzeroed, IntsOf<&Body::touching>{}, All<Step::accumulate>{},
                Count<All<Step::accumulate>::size()>{});
    } else if constexpr (For == RowForm::turned) {
      // One copy of the body is enough, as the loads and stores take the time.
      for (Index i = 0; i < n; i += width) Body::run(state, totals, i, n - i < width ? static_cast<int>(n - i) : width);
    } else {
      run_packs(state, totals, n, reductions);
    }
    [[maybe_unused]] const Done finished[] = {Fold<R>::finish(state, totals, R)..., Done{}};
  }

  template <int... R>
  CONSTGRAD_INLINE static void run_packs(State& state, Slots& totals, Index n, Ints<R...> /*reductions*/) {
    Index i = 0;
    if constexpr (light) {
      Slots second, third, fourth;
      [[maybe_unused]] const Done cleared[] = {Fold<R>::clear(second, R)..., Fold<R>::clear(third, R)...,
                                               Fold<R>::clear(fourth, R)..., Done{}};
      for (; i <= n - Index{4} * width; i += Index{4} * width) {
        Body::run_full(state, totals, i);
        Body::run_full(state, second, i + width);
        Body::run_full(state, third, i + Index{2} * width);
        Body::run_full(state, fourth, i + Index{3} * width);
      }
      [[maybe_unused]] const Done merged[] = {Fold<R>::merge(totals, second, R)..., Fold<R>::merge(third, fourth, R)...,
                                              Fold<R>::merge(totals, third, R)..., Done{}};
    }
    for (; i < n; i += width) {
      if constexpr (!light)
        while (i <= n - width && Body::run_full(state, totals, i)) i += width;
      if constexpr (width > 1 || Body::speculates)
        if (i < n) Body::run(state, totals, i, n - i < width ? static_cast<int>(n - i) : width);
    }
  }

  template <int I> using Walk = Strided<L, Body::steps[I].dtype, Body::stride(I)>;

  /// Accumulations of one value share the tile of the first of them.
  static consteval int tile_of(int accumulation) {
    const auto& all = Body::template OfKind<Step::accumulate>::steps;
    int first = 0;
    while (slot_in(Body::steps[all[first]].slots, 1) != slot_in(Body::steps[accumulation].slots, 1)) ++first;
    return first;
  }

  template <int... I, int... A, int... K>
  CONSTGRAD_INLINE static void run_tiles(State& whole, Slots& totals, Index n, [[maybe_unused]] Unzeroed& unzeroed,
                                         Ints<I...> /*touching*/, Ints<A...> /*accumulations*/, Ints<K...> /*order*/) {
    using boost::hana::at_c;
    constexpr Index length = Tile<L, Body::lane>::length;
    boost::hana::basic_tuple<Tile<L, Body::steps[A].dtype>...> tiles;
    for (Index start = 0; start < n; start += length) {
      const Index count = n - start < length ? n - start : length;
      void* const rows[] = {whole.row[I]...};
      void* const windows[] = {Walk<A>::entry(whole, A, start)...};
      [[maybe_unused]] const Done moved[] = {(whole.row[I] = Walk<I>::entry(whole, I, start), Done{})...,
                                             (whole.row[A] = at_c<tile_of(A)>(tiles).terms, Done{})...};
      // Reads and writes take turns, so without this the memory would be idle half of the time.
      for (std::uintptr_t byte = 0; byte < sizeof(at_c<0>(tiles)); byte += cache_line) {
        prefetch(windows[0], prefetch_distance + byte);
        prefetch(whole.row[Body::touching[0]], prefetch_distance + byte);
      }
      run_packs(whole, totals, count, All<Step::reduce>{});
      int next = 0;
      [[maybe_unused]] const Done restored[] = {(whole.row[I] = rows[next++], Done{})...};
      if constexpr (Body::loop.zeroing != absent) {
        (at_c<tile_of(A)>(tiles).add_to(static_cast<Entry<A>*>(windows[K]), count, unzeroed), ...);
      } else {
        [[maybe_unused]] const Done added[] = {
            (at_c<tile_of(A)>(tiles).add_to(static_cast<Entry<A>*>(windows[K]), Walk<A>::stride(whole, A), count),
             Done{})...};
      }
    }
  }
};

}  // namespace constgrad::detail
