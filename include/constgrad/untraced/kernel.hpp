// The protocol of a kernel: untraced code, or a derivative of it, as a map from some arrays to others.
//
// A kernel is generic in its scalar, so that a derivative of it is a kernel too, which runs it on duals or on Vars.
//
//   Plain              the floating type of every port that varies
//   Inputs, Outputs    its Ports
//   carrier            what carries the derivatives that it computes
//   dual_levels        how many levels of duals it puts around its scalar
//   order(output)      on duals, how many times that output has been differentiated
//   Extends            the kernel whose outputs are the first of its own, or void
//   run<T>(in, out)    from a reader to a writer, with a T for each entry of a port that varies
#pragma once
#include <constgrad/core/containers.hpp>
#include <constgrad/core/cost_model.hpp>
#include <constgrad/core/unroll.hpp>
#include <constgrad/tape/memory.hpp>
#include <constgrad/trace/leaves.hpp>

namespace constgrad::detail::untraced {

/// A dual cannot hold Vars, nor a Var duals. So every derivative of a kernel has the carrier of its first.
enum class Carrier { none, duals, tape };

/// An input or an output. It varies if a derivative can pass through it.
template <class E, bool Varies, Index... Extent> struct Port {
  using Element = E;
  static constexpr bool varies = Varies;
  static constexpr int rank = sizeof...(Extent);
  static constexpr Index size = StaticShape<Kind::tensor, Extent...>::size;
  static constexpr ExtentArray<rank> fixed_extents{Extent...};
};

template <int K, class... P> auto port_at(Types<P...>) -> Nth<K, P...>;
template <class K, int I> using InputOf = decltype(port_at<I>(typename K::Inputs{}));
template <class K, int R> using OutputOf = decltype(port_at<R>(typename K::Outputs{}));

/// A reader has `extents(input)` and `get(input, entry)`. An input is a Position, and entries count in row-major order.
template <class Extents, class Get> struct Reader {
  Extents extents;
  Get get;
  TapeMemory* tape_memory = nullptr;  ///< for a kernel that opens a tape
};
template <class Extents, class Get, class... Memory> Reader(Extents, Get, Memory...) -> Reader<Extents, Get>;

/// A writer has `announce(output, extents)`, which comes before any `set(output, entry, value)`.
template <class Announce, class Set> struct Writer {
  Announce announce;
  Set set;
};
template <class Announce, class Set> Writer(Announce, Set) -> Writer<Announce, Set>;

/// Where the position K stands in a list, or `absent`.
template <int K, int... Listed> constexpr int place_in(Ints<Listed...> /*list*/) {
  const int place = first_true({K == Listed..., true});
  return place < int{sizeof...(Listed)} ? place : absent;
}

/// The size of a port that has these extents at run time.
template <class P, std::size_t Rank> CONSTGRAD_HOST_INLINE Index size_of(const std::array<Index, Rank>& extents) {
  return P::size >= 0 ? P::size : product_of(extents);
}

/// Calls `f(entry)` for each entry of a port. Seeds are constants in a loop that is expanded.
template <class P, class F> CONSTGRAD_HOST_INLINE void for_each_entry(Index size, const F& f) {
  for_each_index<P::size, cost::most_expanded_entries>(size, f);
}

/// The extents of a result were found by an earlier run, which this one must agree with.
template <std::size_t Rank>
CONSTGRAD_HOST_INLINE void require_extents(const std::array<Index, Rank>& given,
                                           const std::array<Index, Rank>& wanted) {
  for (std::size_t axis = 0; axis < Rank; ++axis)
    if (given[axis] != wanted[axis])
      raise_misfit("untraced", given, wanted, given[axis], " entries in one run of the function, and in another ",
                   wanted[axis]);
}

/// The entries of the Active inputs of the kernel K, end to end. Each is a direction of a derivative.
template <class K, class Active> class Directions;

template <class K, int... A> class Directions<K, Ints<A...>> {
 public:
  static constexpr Index fixed_count = ((InputOf<K, A>::size >= 0) && ...) ? (InputOf<K, A>::size + ...) : dyn;

  template <class In>
  CONSTGRAD_HOST_INLINE explicit Directions(const In& in)
      : sizes_{size_of<InputOf<K, A>>(in.extents(Position<A>{}))...} {}

  template <int I> CONSTGRAD_HOST_INLINE Index size(Position<I> /*input*/) const {
    constexpr int place = place_in<I>(Ints<A...>{});
    return InputOf<K, I>::size >= 0 ? InputOf<K, I>::size : sizes_[place];
  }
  /// The direction of the input's first entry.
  template <int I> CONSTGRAD_HOST_INLINE Index first(Position<I> /*input*/) const {
    return ((A < I ? size(Position<A>{}) : 0) + ...);
  }
  CONSTGRAD_HOST_INLINE Index count() const { return (size(Position<A>{}) + ...); }

  /// Calls `f(input, entry, lane)` for each direction of a duals::Chunk.
  template <class F> CONSTGRAD_HOST_INLINE void for_each_in(const auto& chunk, const F& f) const {
    (chunk.template for_each_lane<InputOf<K, A>::size>(first(Position<A>{}), size(Position<A>{}), OnInput<A, F>{f}),
     ...);
  }

 private:
  template <int I, class F> struct OnInput {
    CONSTGRAD_HOST_INLINE void operator()(Index entry, Index lane) const { f(Position<I>{}, entry, lane); }
    const F& f;
  };

  Index sizes_[sizeof...(A)];
};

/// What the kernels for a whole Jacobian share. After K's outputs come the blocks, by Asked output and then by Active
/// input. A block is a flat array, of rows.
template <class K, class Active, class Asked> struct Blocks;

template <class K, int... A, int... R> struct Blocks<K, Ints<A...>, Ints<R...>> {
 private:
  static constexpr Index area(Index rows, Index columns) { return rows < 0 || columns < 0 ? dyn : rows * columns; }
  template <int Row>
  using BlockRow = Types<Port<typename K::Plain, true, area(OutputOf<K, Row>::size, InputOf<K, A>::size)>...>;

 public:
  using Plain = typename K::Plain;
  using Inputs = typename K::Inputs;
  using Outputs = typename Concatenated<typename K::Outputs, BlockRow<R>...>::type;
  using Extends = K;

  static constexpr int order(int output) {
    constexpr int rows[] = {R...};
    return output < K::Outputs::size ? K::order(output)
                                     : K::order(rows[(output - K::Outputs::size) / int{sizeof...(A)}]) + 1;
  }

  template <int Row> static constexpr bool is_asked = place_in<Row>(Ints<R...>{}) != absent;
  template <int Row, int Column>
  static constexpr int block =
      K::Outputs::size + place_in<Row>(Ints<R...>{}) * int{sizeof...(A)} + place_in<Column>(Ints<A...>{});

  /// Announces an output of K, and its blocks.
  template <int Row, class Out>
  CONSTGRAD_HOST_INLINE static void announce(const Out& out, const Directions<K, Ints<A...>>& directions,
                                             Position<Row> output, const auto& extents) {
    out.announce(output, extents);
    if constexpr (is_asked<Row>)
      (out.announce(Position<block<Row, A>>{}, ExtentArray<1>{product_of(extents) * directions.size(Position<A>{})}),
       ...);
  }
};

}  // namespace constgrad::detail::untraced
