// The first derivatives of a kernel in forward mode: in one direction, and in all of them.
#pragma once
#include <constgrad/dual/chunk.hpp>
#include <constgrad/dual/eigen.hpp>
#include <constgrad/untraced/kernel.hpp>

namespace constgrad::detail::untraced {

/// The tangents of the Asked outputs. Those of the Active inputs follow K's inputs, and are marked: see MarkMask.
template <class K, class Active, class Asked> struct OneDirection;

template <class K, int... A, int... R> struct OneDirection<K, Ints<A...>, Ints<R...>> {
  using Plain = typename K::Plain;
  using Inputs = typename Concatenated<typename K::Inputs, Types<InputOf<K, A>...>>::type;
  using Outputs = Types<OutputOf<K, R>...>;
  using Extends = void;
  static constexpr Carrier carrier = Carrier::duals;
  static constexpr int dual_levels = K::dual_levels + 1;
  static constexpr int order(int output) { return K::order(std::array{R...}[static_cast<std::size_t>(output)]) + 1; }

  template <class T, class In, class Out> CONSTGRAD_HOST_INLINE static void run(const In& in, const Out& out) {
    K::template run<Dual<T, 1>>(TangentReader<T, In>{in}, TangentWriter<Out>{out});
  }

 private:
  /// Gives each entry with its tangent.
  template <class T, class In> struct TangentReader {
    CONSTGRAD_HOST_INLINE auto extents(auto input) const { return in.extents(input); }

    template <int I> CONSTGRAD_HOST_INLINE auto get(Position<I> input, Index entry) const {
      if constexpr (!InputOf<K, I>::varies) {
        return in.get(input, entry);
      } else {
        Dual<T, 1> x(in.get(input, entry));
        constexpr int place = place_in<I>(Ints<A...>{});
        if constexpr (place != absent) seed(x, in.get(Position<K::Inputs::size + place>{}, entry));
        return x;
      }
    }

    CONSTGRAD_HOST_INLINE static void seed(Dual<T, 1>& x, const T& tangent) {
      if (!duals::is_speculating() && std::signbit(duals::plain_value(tangent))) {
        x.v[0] = tangent;
      } else {
        x.v.set_unmasked(0, tangent);
      }
    }

    const In& in;
  };

  /// Keeps only the tangents of the Asked outputs.
  template <class Out> struct TangentWriter {
    template <int Row> static constexpr int place = place_in<Row>(Ints<R...>{});

    template <int Row> CONSTGRAD_HOST_INLINE void announce(Position<Row>, [[maybe_unused]] const auto& extents) const {
      if constexpr (place<Row> != absent) out.announce(Position<place<Row>>{}, extents);
    }
    template <int Row>
    CONSTGRAD_HOST_INLINE void set(Position<Row>, [[maybe_unused]] Index entry, [[maybe_unused]] const auto& y) const {
      if constexpr (place<Row> != absent) out.set(Position<place<Row>>{}, entry, y.v[0]);
    }

    const Out& out;
  };
};

template <class... P> constexpr Index largest_fixed_size(Types<P...> /*ports*/) {
  return std::max({Index{1}, (P::varies ? P::size : 0)...});
}

/// How many of `count` directions one run of K carries, among `levels` levels of duals in all.
template <class K> constexpr int chunk_width(Index count, int levels) {
  const int level = std::min(levels, int{std::size(cost::widest_chunk)}) - 1;
  Index most = count == dyn ? cost::widest_chunk_of_unknown_count[level] : cost::widest_chunk[level];

  // An argument of fixed size must stay within Eigen's limit for the stack. A dual takes at most two more packs.
  const Index entries = std::max(largest_fixed_size(typename K::Inputs{}), largest_fixed_size(typename K::Outputs{}));
  const auto fits = [&](Index width) {
    const Index padded = width > cost::most_unpacked_tangents ? width + 16 : width + 2;
    std::size_t bytes = sizeof(typename K::Plain);
    for (int k = 0; k < levels; ++k) bytes *= static_cast<std::size_t>(padded);
    return fits_stack(bytes, entries);
  };
  while (most > 1 && !fits(most)) most /= 2;

  if (count == dyn) return static_cast<int>(most);
  const Index chunks = std::max<Index>(1, (count + most - 1) / most);
  return static_cast<int>(std::max<Index>(1, (count + chunks - 1) / chunks));
}

/// Reads the entries of `in` as duals of T, and those of the Active inputs as the variables of a chunk.
template <class K, class Active, class T, int Width, class In> struct SeedingReader {
  CONSTGRAD_HOST_INLINE auto extents(auto input) const { return in.extents(input); }

  template <int I> CONSTGRAD_HOST_INLINE auto get(Position<I> input, Index entry) const {
    if constexpr (place_in<I>(Active{}) != absent) {
      return chunk.template variable<T>(in.get(input, entry), directions.first(input) + entry);
    } else if constexpr (InputOf<K, I>::varies) {
      return Dual<T, Width>(in.get(input, entry));
    } else {
      return in.get(input, entry);
    }
  }

  const In& in;
  const Directions<K, Active>& directions;
  duals::Chunk<Width, Directions<K, Active>::fixed_count> chunk;
};

/// K's outputs, and its Jacobian in the Active inputs.
template <class K, class Active, class Asked> struct AllDirections : Blocks<K, Active, Asked> {
  static constexpr Carrier carrier = Carrier::duals;
  static constexpr int dual_levels = K::dual_levels + 1;

  template <class T, class In, class Out> CONSTGRAD_HOST_INLINE static void run(const In& in, const Out& out) {
    constexpr int width = chunk_width<K>(Columns::fixed_count, dual_depth<T> + dual_levels);
    using Chunk = duals::Chunk<width, Columns::fixed_count>;
    const Columns columns(in);
    Chunk chunk;
    do {
      K::template run<Dual<T, width>>(SeedingReader<K, Active, T, width, In>{in, columns, chunk},
                                      JacobianWriter<Chunk, Out>{out, columns, chunk});
    } while (chunk.advance(columns.count()));
  }

 private:
  using Layout = Blocks<K, Active, Asked>;
  using Columns = Directions<K, Active>;

  /// Writes each value, and the chunk's part of its row of the Jacobian.
  template <class Chunk, class Out> struct JacobianWriter {
    CONSTGRAD_HOST_INLINE void announce(auto output, const auto& extents) const {
      Layout::announce(out, columns, output, extents);
    }

    template <int Row> CONSTGRAD_HOST_INLINE void set(Position<Row> output, Index entry, const auto& y) const {
      if constexpr (OutputOf<K, Row>::varies) {
        out.set(output, entry, y.a);
      } else {
        out.set(output, entry, y);
      }
      if constexpr (Layout::template is_asked<Row>) {
        columns.for_each_in(chunk, [&]<int I>(Position<I> input, Index k, Index lane) CONSTGRAD_INLINE_LAMBDA {
          out.set(Position<Layout::template block<Row, I>>{}, entry * columns.size(input) + k, y.v[lane]);
        });
      }
    }

    const Out& out;
    const Columns& columns;
    Chunk chunk;
  };
};

}  // namespace constgrad::detail::untraced
