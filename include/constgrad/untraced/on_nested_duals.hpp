// The second derivatives of a kernel in forward mode, on duals of duals.
#pragma once
#include <constgrad/untraced/on_duals.hpp>

namespace constgrad::detail::untraced {

/// A Jacobian of a Jacobian in the same inputs is symmetric. Only the pairs of chunks in its lower half are run. Within
/// a chunk on the diagonal only the lower half is read, so the optimiser drops the packs of the other.
template <class K, class Active, class InnerAsked, class Asked>
struct AllDirections<AllDirections<K, Active, InnerAsked>, Active, Asked>
    : Blocks<AllDirections<K, Active, InnerAsked>, Active, Asked> {
  static constexpr Carrier carrier = Carrier::duals;
  static constexpr int dual_levels = K::dual_levels + 2;

  /// The outer level of the duals carries the rows, and the inner one the columns.
  template <class T, class In, class Out> CONSTGRAD_HOST_INLINE static void run(const In& in, const Out& out) {
    constexpr int width = chunk_width<K>(Entries::fixed_count, dual_depth<T> + dual_levels);
    using Chunk = duals::Chunk<width, Entries::fixed_count>;
    using ColumnReader = SeedingReader<K, Active, T, width, In>;
    using RowReader = SeedingReader<K, Active, Dual<T, width>, width, ColumnReader>;

    const Entries directions(in);
    const Directions<Once, Active> again(in);
    Chunk rows;
    do {
      Chunk columns;
      do {
        const duals::Setting symmetry(duals::kinks::is_symmetric, rows.start() == columns.start());
        const ColumnReader inner{in, directions, columns};
        K::template run<Dual<Dual<T, width>, width>>(
            RowReader{inner, directions, rows}, HessianWriter<Chunk, Out>{{out, again}, directions, rows, columns});
      } while (columns.advance(rows.start() + 1));
    } while (rows.advance(directions.count()));
  }

 private:
  using Once = AllDirections<K, Active, InnerAsked>;
  using Inner = Blocks<K, Active, InnerAsked>;
  using Outer = Blocks<Once, Active, Asked>;
  using Entries = Directions<K, Active>;

  /// Announces each output of the first derivative with its own blocks.
  template <class Out> struct OuterAnnouncer {
    CONSTGRAD_HOST_INLINE void announce(auto output, const auto& extents) const {
      Outer::announce(out, directions, output, extents);
    }

    const Out& out;
    const Directions<Once, Active>& directions;
  };

  /// Writes each value, and what a pair of chunks has of its first and second derivatives.
  template <class Chunk, class Out> struct HessianWriter {
    CONSTGRAD_HOST_INLINE void announce(auto output, const auto& extents) const {
      Inner::announce(outer, directions, output, extents);
    }

    template <int Row> CONSTGRAD_HOST_INLINE void set(Position<Row> output, Index entry, const auto& y) const {
      if constexpr (OutputOf<K, Row>::varies) {
        outer.out.set(output, entry, y.a.a);
        if (rows.start() == columns.start()) set_slopes<Row>(entry, y.a);
        if constexpr (Inner::template is_asked<Row>) set_curvatures<Row>(entry, y);
      } else {
        outer.out.set(output, entry, y);
      }
    }

    /// Either level may ask for the first derivatives of an output.
    template <int Row> CONSTGRAD_HOST_INLINE void set_slopes(Index entry, const auto& y) const {
      directions.for_each_in(columns, [&]<int I>(Position<I> input, Index k, Index lane) CONSTGRAD_INLINE_LAMBDA {
        [[maybe_unused]] const Index at = entry * directions.size(input) + k;
        if constexpr (Inner::template is_asked<Row>)
          outer.out.set(Position<Inner::template block<Row, I>>{}, at, y.v[lane]);
        if constexpr (Outer::template is_asked<Row>)
          outer.out.set(Position<Outer::template block<Row, I>>{}, at, y.v[lane]);
      });
    }

    template <int Row> CONSTGRAD_HOST_INLINE void set_curvatures(Index entry, const auto& y) const {
      directions.for_each_in(rows, [&](auto a, Index i, Index row) CONSTGRAD_INLINE_LAMBDA {
        directions.for_each_in(columns, [&](auto b, Index j, Index column) CONSTGRAD_INLINE_LAMBDA {
          if (columns.start() + column > rows.start() + row) return;
          const auto curvature = y.v[row].v[column];
          set_curvature<Row>(entry, a, i, b, j, curvature);
          set_curvature<Row>(entry, b, j, a, i, curvature);
        });
      });
    }

    /// In the entry i of the input a, and the entry j of the input b.
    template <int Row, int I, int J>
    CONSTGRAD_HOST_INLINE void set_curvature(Index entry, Position<I> a, Index i, Position<J> b, Index j,
                                             [[maybe_unused]] const auto& curvature) const {
      constexpr int slopes = Inner::template block<Row, I>;
      [[maybe_unused]] const Index at = (entry * directions.size(a) + i) * directions.size(b) + j;
      if constexpr (Outer::template is_asked<slopes>)
        outer.out.set(Position<Outer::template block<slopes, J>>{}, at, curvature);
    }

    OuterAnnouncer<Out> outer;
    const Entries& directions;
    Chunk rows, columns;
  };
};

}  // namespace constgrad::detail::untraced
