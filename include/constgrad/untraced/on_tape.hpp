// The derivatives of a kernel in reverse mode, by a tape of their own: for one cotangent, and for each row.
#pragma once
#include <constgrad/tape/eigen.hpp>
#include <constgrad/tape/gradient_tape.hpp>
#include <constgrad/untraced/on_curvatures.hpp>
#include <vector>

namespace constgrad::detail::untraced {

/// One run of K on Vars of T. The sources are the entries of the Active inputs.
template <class K, class Active, class T> struct TapedRun {
  using Scalar = decltype(std::declval<GradientTape&>().watch(std::declval<const T&>()));

  TapedRun(const auto& in, const auto& out) : tape(OnlyArguments{}, in.tape_memory), directions(in) {
    sources.reserve(static_cast<std::size_t>(directions.count()));
    for_each_of(Active{}, [&](auto input) {
      for (Index k = 0; k < directions.size(input); ++k) sources.push_back(tape.watch(in.get(input, k)));
    });
    const auto get = [&]<int I>(Position<I> input, Index k) {
      if constexpr (place_in<I>(Active{}) != absent) {
        return sources[static_cast<std::size_t>(directions.first(input) + k)];
      } else if constexpr (InputOf<K, I>::varies) {
        return Scalar(in.get(input, k));
      } else {
        return in.get(input, k);
      }
    };
    [[maybe_unused]] const OneThread serial;
    TapeMemory* const inner = K::carrier == Carrier::tape ? &tape.recording_->memory.inner() : nullptr;
    K::template run<Scalar>(Reader{[&](auto input) { return in.extents(input); }, get, inner}, out);
  }

  Recording& recording() const { return *tape.recording_; }

  GradientTape tape;
  Directions<K, Active> directions;
  std::vector<Scalar> sources;
};

/// The cotangents of the Active inputs. Those of the Asked outputs follow K's inputs, and are marked: see MarkMask.
template <class K, class Active, class Asked> struct OneCotangent;

template <class K, int... A, int... R> struct OneCotangent<K, Ints<A...>, Ints<R...>> {
  using Plain = typename K::Plain;
  using Inputs = typename Concatenated<typename K::Inputs, Types<OutputOf<K, R>...>>::type;
  using Outputs = Types<InputOf<K, A>...>;
  using Extends = void;
  static constexpr Carrier carrier = Carrier::tape;

  template <int Output> static constexpr int input_of = Nth<Output, Position<A>...>::value;
  template <class Active> using Curved = CurvedRun<K, Ints<A...>, Ints<R...>, Active>;

  template <class T> static void run(const auto& in, const auto& out) {
    if constexpr (HasCurvedRun<K, T, Ints<A...>>)
      if (hessian_product<K>(Ints<A...>{}, Ints<R...>{}, in, out)) return;
    using Run = TapedRun<K, Ints<A...>, T>;
    std::vector<typename Run::Scalar> targets;
    std::vector<T> seeds;
    const auto announce = [&]<int Row>(Position<Row>, const auto& extents) {
      constexpr int place = place_in<Row>(Ints<R...>{});
      if constexpr (place != absent) require_extents(extents, in.extents(Position<K::Inputs::size + place>{}));
    };
    const auto set = [&]<int Row>(Position<Row>, Index entry, const auto& y) {
      constexpr int place = place_in<Row>(Ints<R...>{});
      if constexpr (place != absent) {
        const T seed = in.get(Position<K::Inputs::size + place>{}, entry);
        // Every zero of a tape's seed is a mask, so any other zero goes in as a factor.
        const bool is_limit = detail::base(seed) == 0 && !std::signbit(detail::base(seed));
        targets.push_back(is_limit ? typename Run::Scalar(y) * seed : typename Run::Scalar(y));
        seeds.push_back(is_limit ? T(1) : seed);
      }
    };
    Run taped(in, Writer{announce, set});

    const std::vector<T> cotangents = taped.tape.vjp(seeds, targets, taped.sources, unconnected_zero);
    for_each_of(Ints<A...>{}, [&]<int I>(Position<I> input) {
      const Position<place_in<I>(Ints<A...>{})> output;
      const T* const first = cotangents.data() + taped.directions.first(input);
      out.announce(output, in.extents(input));
      for (Index k = 0; k < taped.directions.size(input); ++k) out.set(output, k, first[k]);
    });
  }
};

/// K's outputs, and its Jacobian in the Active inputs: one recording, and a sweep of it for each row.
template <class K, class Active, class Asked> struct AllRows : Blocks<K, Active, Asked> {
  static constexpr Carrier carrier = Carrier::tape;

  template <class T> static void run(const auto& in, const auto& out) {
    if constexpr (HasCurvedRun<K, T, Active>)
      if (hessian_rows<K, Active, Asked>(in, out)) return;
    using Layout = Blocks<K, Active, Asked>;
    using Run = TapedRun<K, Active, T>;
    const Directions<K, Active> directions(in);
    std::vector<typename Run::Scalar> targets;
    std::vector<std::pair<int, Index>> places;  // of each target: its output and its entry

    const auto announce = [&](auto output, const auto& extents) { Layout::announce(out, directions, output, extents); };
    const auto set = [&]<int Row>(Position<Row> output, Index entry, const auto& y) {
      if constexpr (OutputOf<K, Row>::varies) {
        out.set(output, entry, VarAccess::value(y));
      } else {
        out.set(output, entry, y);
      }
      if constexpr (Layout::template is_asked<Row>) {
        targets.push_back(y);
        places.emplace_back(Row, entry);
      }
    };
    Run taped(in, Writer{announce, set});

    const auto write_row = [&](std::size_t row, const auto& slope) {
      for_each_of(Asked{}, [&]<int Row>(Position<Row>) {
        if (places[row].first != Row) return;
        for_each_of(Active{}, [&]<int I>(Position<I> input) {
          const Index size = directions.size(input), start = places[row].second * size, first = directions.first(input);
          for (Index k = 0; k < size; ++k)
            out.set(Position<Layout::template block<Row, I>>{}, start + k, slope(static_cast<std::size_t>(first + k)));
        });
      });
    };
    Reversal<depth_of<typename Run::Scalar>> reversal(taped.recording(), true);
    reversal.keep(taped.sources);
    for_each_row(reversal, targets, taped.sources, write_row);
  }
};

}  // namespace constgrad::detail::untraced
