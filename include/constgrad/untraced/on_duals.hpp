// The derivatives of a kernel in forward mode: in one direction, in all of them, and in all of them twice.
#pragma once
#include <constgrad/dual/eigen.hpp>
#include <constgrad/untraced/kernel.hpp>

namespace constgrad::detail::untraced {

/// The tangents of the Asked outputs. Those of the Active inputs follow K's inputs.
template <class K, class Active, class Asked> struct OneDirection;

template <class K, int... A, int... R> struct OneDirection<K, Ints<A...>, Ints<R...>> {
  using Plain = typename K::Plain;
  using Inputs = typename Concatenated<typename K::Inputs, Types<InputOf<K, A>...>>::type;
  using Outputs = Types<OutputOf<K, R>...>;
  using Extends = void;
  static constexpr Carrier carrier = Carrier::duals;
  static constexpr int dual_levels = K::dual_levels + 1;

  template <class T> CONSTGRAD_HOST_INLINE static void run(const auto& in, const auto& out) {
    using D = Dual<T, 1>;
    const auto get = [&]<int I>(Position<I> input, Index k) CONSTGRAD_INLINE_LAMBDA {
      if constexpr (!InputOf<K, I>::varies) {
        return in.get(input, k);
      } else {
        D x(in.get(input, k));
        constexpr int place = place_in<I>(Ints<A...>{});
        if constexpr (place != absent) x.v[0] = in.get(Position<K::Inputs::size + place>{}, k);
        return x;
      }
    };
    const auto announce = [&]<int Row>(Position<Row>, const auto& extents) CONSTGRAD_INLINE_LAMBDA {
      constexpr int place = place_in<Row>(Ints<R...>{});
      if constexpr (place != absent) out.announce(Position<place>{}, extents);
    };
    const auto set = [&]<int Row>(Position<Row>, Index k, const auto& y) CONSTGRAD_INLINE_LAMBDA {
      constexpr int place = place_in<Row>(Ints<R...>{});
      if constexpr (place != absent) out.set(Position<place>{}, k, y.v[0]);
    };
    K::template run<D>(Reader{in.extents, get}, Writer{announce, set});
  }
};

template <class... P> constexpr Index largest_fixed_size(Types<P...> /*ports*/) {
  return std::max({Index{1}, (P::varies ? P::size : 0)...});
}

/// How many of `count` directions one run of K carries, among `levels` levels of duals in all. The work of a run grows
/// with the product of the widths, and once that has left the registers more runs cost no more than wider ones.
template <class K> constexpr int chunk_width(Index count, int levels) {
  constexpr Index most_by_levels[] = {32, 12, 4}, most_of_run_time_count[] = {8, 4, 4};
  Index most = (count == dyn ? most_of_run_time_count : most_by_levels)[std::min(levels, 3) - 1];

  // An argument of fixed size must stay within Eigen's limit for the stack. A dual takes at most two more packs.
  const Index entries = std::max(largest_fixed_size(typename K::Inputs{}), largest_fixed_size(typename K::Outputs{}));
  const auto fits = [&](Index width) {
    std::size_t bytes = sizeof(typename K::Plain);
    for (int level = 0; level < levels; ++level) bytes *= static_cast<std::size_t>(width > 3 ? width + 16 : width + 2);
    return fits_stack(bytes, entries);
  };
  while (most > 1 && !fits(most)) most /= 2;

  if (count == dyn) return static_cast<int>(most);
  const Index chunks = std::max<Index>(1, (count + most - 1) / most);
  return static_cast<int>(std::max<Index>(1, (count + chunks - 1) / chunks));
}

/// K's outputs, and its Jacobian in the Active inputs.
template <class K, class Active, class Asked> struct AllDirections : Blocks<K, Active, Asked> {
  static constexpr Carrier carrier = Carrier::duals;
  static constexpr int dual_levels = K::dual_levels + 1;

  template <class T> CONSTGRAD_HOST_INLINE static void run(const auto& in, const auto& out) {
    using Layout = Blocks<K, Active, Asked>;
    constexpr int width = chunk_width<K>(Directions<K, Active>::fixed_count, dual_depth<T> + dual_levels);
    using D = Dual<T, width>;
    const Directions<K, Active> directions(in);

    directions.template for_each_chunk<width>([&](Index start) CONSTGRAD_INLINE_LAMBDA {
      const auto get = [&]<int I>(Position<I> input, Index k) CONSTGRAD_INLINE_LAMBDA {
        if constexpr (place_in<I>(Active{}) != absent) {
          return D(in.get(input, k), duals::Tangents<T, width>::unit(directions.first(input) + k - start));
        } else if constexpr (InputOf<K, I>::varies) {
          return D(in.get(input, k));
        } else {
          return in.get(input, k);
        }
      };
      const auto announce = [&](auto output, const auto& extents)
                                CONSTGRAD_INLINE_LAMBDA { Layout::announce(out, directions, output, extents); };
      const auto set = [&]<int Row>(Position<Row> output, Index entry, const auto& y) CONSTGRAD_INLINE_LAMBDA {
        if constexpr (OutputOf<K, Row>::varies) {
          out.set(output, entry, y.a);
        } else {
          out.set(output, entry, y);
        }
        if constexpr (Layout::template is_asked<Row>) {
          directions.template for_each_in_chunk<width>(
              start, [&]<int I>(Position<I> input, Index k, Index lane) CONSTGRAD_INLINE_LAMBDA {
                out.set(Position<Layout::template block<Row, I>>{}, entry * directions.size(input) + k, y.v[lane]);
              });
        }
      };
      K::template run<D>(Reader{in.extents, get}, Writer{announce, set});
    });
  }
};

/// A Jacobian of a Jacobian in the same inputs is symmetric. Only the pairs of chunks in its lower half are run. Within
/// a chunk on the diagonal only the lower half is read, so the optimiser drops the packs of the other.
template <class K, class Active, class InnerAsked, class Asked>
struct AllDirections<AllDirections<K, Active, InnerAsked>, Active, Asked>
    : Blocks<AllDirections<K, Active, InnerAsked>, Active, Asked> {
  static constexpr Carrier carrier = Carrier::duals;
  static constexpr int dual_levels = K::dual_levels + 2;

  template <class T> CONSTGRAD_HOST_INLINE static void run(const auto& in, const auto& out) {
    constexpr int width = chunk_width<K>(Directions<K, Active>::fixed_count, dual_depth<T> + dual_levels);
    const Directions<K, Active> directions(in);
    directions.template for_each_chunk<width>([&](Index row_start) CONSTGRAD_INLINE_LAMBDA {
      directions.template for_each_chunk<width>([&](Index column_start) CONSTGRAD_INLINE_LAMBDA {
        if (column_start <= row_start) run_chunks<T, width>(in, out, directions, row_start, column_start);
      });
    });
  }

 private:
  using Once = AllDirections<K, Active, InnerAsked>;
  using Inner = Blocks<K, Active, InnerAsked>;
  using Outer = Blocks<Once, Active, Asked>;

  /// The outer level of the duals carries the rows, and the inner one the columns.
  template <class T, int Width>
  CONSTGRAD_HOST_INLINE static void run_chunks(const auto& in, const auto& out, const Directions<K, Active>& directions,
                                               Index row_start, Index column_start) {
    using First = Dual<T, Width>;
    using Second = Dual<First, Width>;

    const auto get = [&]<int I>(Position<I> input, Index k) CONSTGRAD_INLINE_LAMBDA {
      if constexpr (place_in<I>(Active{}) != absent) {
        const Index direction = directions.first(input) + k;
        return Second(First(in.get(input, k), duals::Tangents<T, Width>::unit(direction - column_start)),
                      duals::Tangents<First, Width>::unit(direction - row_start));
      } else if constexpr (InputOf<K, I>::varies) {
        return Second(First(in.get(input, k)));
      } else {
        return in.get(input, k);
      }
    };
    const auto announce = [&](auto output, const auto& extents) CONSTGRAD_INLINE_LAMBDA {
      const Directions<Once, Active> again(in);
      const auto with_blocks = [&](auto each, const auto& its_extents)
                                   CONSTGRAD_INLINE_LAMBDA { Outer::announce(out, again, each, its_extents); };
      Inner::announce(Writer{with_blocks, Empty{}}, directions, output, extents);
    };
    const auto set = [&]<int Row>(Position<Row> output, Index entry, const auto& y) CONSTGRAD_INLINE_LAMBDA {
      if constexpr (OutputOf<K, Row>::varies) {
        out.set(output, entry, y.a.a);
        if (row_start == column_start) set_slopes<Row, Width>(out, directions, entry, y.a, column_start);
        if constexpr (Inner::template is_asked<Row>)
          set_curvatures<Row, Width>(out, directions, entry, y, row_start, column_start);
      } else {
        out.set(output, entry, y);
      }
    };
    K::template run<Second>(Reader{in.extents, get}, Writer{announce, set});
  }

  /// Either level may ask for the first derivatives of an output.
  template <int Row, int Width>
  CONSTGRAD_HOST_INLINE static void set_slopes(const auto& out, const Directions<K, Active>& directions, Index entry,
                                               const auto& y, Index start) {
    directions.template for_each_in_chunk<Width>(
        start, [&]<int I>(Position<I> input, Index k, Index lane) CONSTGRAD_INLINE_LAMBDA {
          [[maybe_unused]] const Index at = entry * directions.size(input) + k;
          if constexpr (Inner::template is_asked<Row>)
            out.set(Position<Inner::template block<Row, I>>{}, at, y.v[lane]);
          if constexpr (Outer::template is_asked<Row>)
            out.set(Position<Outer::template block<Row, I>>{}, at, y.v[lane]);
        });
  }

  template <int Row, int Width>
  CONSTGRAD_HOST_INLINE static void set_curvatures(const auto& out, const Directions<K, Active>& directions,
                                                   Index entry, const auto& y, Index row_start, Index column_start) {
    const auto set = [&]<int I, int J>(Position<I> a, Index i, Position<J> b, Index j, const auto& value)
                         CONSTGRAD_INLINE_LAMBDA {
                           constexpr int slopes = Inner::template block<Row, I>;
                           if constexpr (Outer::template is_asked<slopes>)
                             out.set(Position<Outer::template block<slopes, J>>{},
                                     (entry * directions.size(a) + i) * directions.size(b) + j, value);
                         };
    directions.template for_each_in_chunk<Width>(row_start, [&](auto a, Index i, Index row) CONSTGRAD_INLINE_LAMBDA {
      directions.template for_each_in_chunk<Width>(column_start,
                                                   [&](auto b, Index j, Index column) CONSTGRAD_INLINE_LAMBDA {
                                                     if (column_start + column > row_start + row) return;
                                                     const auto value = y.v[row].v[column];
                                                     set(a, i, b, j, value);
                                                     set(b, j, a, i, value);
                                                   });
    });
  }
};

}  // namespace constgrad::detail::untraced
