// Buffer rotation: large carries that change places at each step exchange their addresses, and not their entries.
//
//   loop { a[i] *= b[i];  (a, b) = (b, a) }      ==>      loop { a[i] *= b[i];  swap(&a, &b) }
//                                                         if the count was odd, swap the entries once
#pragma once
#include <algorithm>
#include <constgrad/control/body.hpp>

namespace constgrad::detail {

/// A permutation of a loop's carries, as its cycles and as a run of exchanges.
template <int Carries> struct CarryCycles {
  /// The cycles among the carries that `step` makes by updating another. Those of one cycle have equal `types`.
  constexpr CarryCycles(const Program& step, const int* types) {
    List<int> source(Carries, absent);
    for (int k = 0; k < Carries; ++k) {
      const int updated = updated_argument(step, k);
      if (updated != absent && updated < Carries && types[updated] == types[k]) source[k] = updated;
      output_of[k] = k;
    }
    for (int k = 0; k < Carries; ++k)
      if (source[k] == absent && is_taken(source, k)) source[k] = spare_operand(step, k, source, types);
    for (int first = 0; first < Carries; ++first) {
      int length = 1, k = source[first];
      for (; k != absent && k > first && length <= Carries; k = source[k]) ++length;
      if (k != first) continue;
      for (int passed = 1; passed <= length; ++passed, k = source[k]) {
        output_of[source[k]] = k;
        if (passed < length) exchanges[count++] = {k, source[k], length};
      }
    }
  }

  struct Exchange {
    int a = 0, b = 0, cycle_length = 0;
  };

  int output_of[Carries + 1] = {};  ///< by carry: the output that stays in its memory
  Exchange exchanges[Carries + 1] = {};
  int count = 0;

 private:
  static constexpr bool is_taken(const List<int>& source, int carry) {
    return std::find(source.begin(), source.end(), carry) != source.end();
  }

  /// A carry that no output has taken, and from whose entries output k is computed one by one. Otherwise `absent`.
  static constexpr int spare_operand(const Program& step, int k, const List<int>& source, const int* types) {
    List<bool> is_read(step.outputs[k] + 1);
    is_read[step.outputs[k]] = true;
    for (int id = step.outputs[k]; id >= 0; --id) {
      const Node& node = step.nodes[id];
      if (!is_read[id] || !is_large(step, id)) continue;
      const int carry = node.op->role == Role::argument ? node.position() : Carries;
      if (carry < Carries && types[carry] == types[k] && !is_taken(source, carry)) return carry;
      for (int i = 0; node.op->category == Category::elementwise && i < node.arity; ++i)
        is_read[step.input(id, i)] = true;
    }
    return absent;
  }
};

/// For a loop that keeps its carries in a tuple of the type State.
template <StaticProgram Body, class State> class CarryRotation;

template <StaticProgram Body, class... X> class CarryRotation<Body, boost::hana::basic_tuple<X...>> {
  using State = boost::hana::basic_tuple<X...>;
  using Step = OptimisedStep<Body>;
  static constexpr int carries = sizeof...(X);

  template <class T> static constexpr int first_of_type() {
    constexpr bool matches[] = {std::is_same_v<T, X>...};
    int k = 0;
    while (!matches[k]) ++k;
    return k;
  }
  static constexpr int types[] = {first_of_type<X>()..., absent};
  static constexpr CarryCycles<carries> cycles{Step::program, types};
  template <int K> static constexpr int a = cycles.exchanges[K].a;
  template <int K> static constexpr int b = cycles.exchanges[K].b;
  template <int K> static constexpr int cycle_length = cycles.exchanges[K].cycle_length;
  using Exchanges = Count<cycles.count>;

  /// The step, with each output in the place of the carry that it updates.
  struct Aligned {
    static constexpr void make(Builder& builder) {
      const Program& step = Step::program;
      List<int> new_id(step.size);
      for (int id = 0; id < step.size; ++id) new_id[id] = builder.copy(step, id, new_id.data);
      for (int k = 0; k < step.output_count; ++k)
        builder.outputs.push(new_id[step.outputs[k < carries ? cycles.output_of[k] : k]]);
    }
  };

 public:
  using Run = std::conditional_t<cycles.count == 0, Step, BuiltProgram<Aligned>>;

  /// After each step.
  CONSTGRAD_INLINE static void advance(State& state) { advance(state, Exchanges{}); }

  /// After the last of `count` steps: moves each carry's entries back to the memory that it started in.
  CONSTGRAD_INLINE static void restore(State& state, Index count) { restore(state, count, Exchanges{}); }

 private:
  template <int... K> CONSTGRAD_INLINE static void advance([[maybe_unused]] State& state, Ints<K...> /*exchanges*/) {
    (exchange<false>(boost::hana::at_c<a<K>>(state), boost::hana::at_c<b<K>>(state)), ...);
  }

  // Exchanging both the entries and the addresses keeps each carry's value, and turns its cycle on.
  template <int... K>
  CONSTGRAD_INLINE static void restore([[maybe_unused]] State& state, [[maybe_unused]] Index count,
                                       Ints<K...> /*exchanges*/) {
    if constexpr (sizeof...(K) > 0) {
      for (Index turn = 0; turn < carries; ++turn) {
        const auto is_due = [&](Index length) { return count % length != 0 && count % length + turn < length; };
        ((is_due(cycle_length<K>) ? exchange<true>(boost::hana::at_c<a<K>>(state), boost::hana::at_c<b<K>>(state))
                                  : void()),
         ...);
      }
    }
  }

  template <bool WithEntries, class V> CONSTGRAD_INLINE static void exchange(V& x, V& y) {
    for (std::size_t axis = 0; axis != x.extents.size(); ++axis)
      if (x.extents[axis] != y.extents[axis])
        raise_misfit("Scan", x.extents, y.extents, x.extents[axis], " is not ", y.extents[axis]);
    if constexpr (WithEntries)
      for_each_offset<V::rank>([&](Index i, Index j) { std::swap(x.data[i], y.data[j]); }, x.extents, x.strides,
                               y.strides);
    std::swap(x, y);
  }
};

}  // namespace constgrad::detail
