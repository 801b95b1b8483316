// Scalarisation across the edge of a loop in a batch's body. Each entry of a small value that varies becomes a scalar
// of its own, so the batch holds it as a structure of arrays, whatever the layout of its arguments.
//
//   s: [2] = repeat(n, f, x)      ==>      (a, b) = repeat(n, (a, b) -> entries of f([a, b]), (x[0], x[1]))
//                                          s = [a, b]
#pragma once
#include <constgrad/control/divergence.hpp>

namespace constgrad::detail {

/// For a loop whose lanes agree. Its body has the Arguments and the Outputs that vary, and the first Carries of each
/// are its state.
template <StaticProgram Body, class Arguments, class Outputs, int Carries, int Sequences> class SplitState {
  /// Into how many scalars the node goes, or 0 if it stays as it is.
  static constexpr int pieces(int id, bool varies) {
    const int size = small_size(Body::program, id);
    return varies && Body::program.nodes[id].rank > 0 && size <= cost::most_split_state_entries ? size : 0;
  }
  static constexpr int of_argument(int k) { return pieces(Body::program.argument(k), Flags<Arguments>::values[k]); }
  static constexpr int of_output(int k) { return pieces(Body::program.outputs[k], Flags<Outputs>::values[k]); }

  static constexpr int new_position(int argument) {
    int position = 0;
    for (int k = 0; k < argument; ++k) position += std::max(of_argument(k), 1);
    return position;
  }

  static constexpr List<int> fixed_shape(Builder& builder, int id) {
    List<int> shape;
    for (int axis = 0; axis < Body::program.nodes[id].rank; ++axis)
      shape.push(builder.index(Body::program.fixed_extent(id, axis)));
    return shape;
  }

  static constexpr void append_entries(Builder& builder, List<int>& all, int x, int count) {
    for (int i = 0; i < count; ++i) all.push(element_at(builder, x, indices_of_entry(builder, builder.extents(x), i)));
    if (count == 0) all.push(x);
  }

  static constexpr List<int> declare(Builder& builder) {
    BodyArguments next{builder, Body::program};
    List<int> all;
    for (int k = 0; k < Flags<Arguments>::size; ++k) {
      const int id = Body::program.argument(k);
      List<int> entries(of_argument(k));
      for (int& entry : entries) entry = builder.argument(next.position++, Body::program.nodes[id].dtype);
      all.push(entries.size == 0 ? next.for_argument(k) : from_elements(builder, entries, fixed_shape(builder, id)));
    }
    return all;
  }

 public:
  static constexpr int carries = new_position(Carries), sequences = new_position(Carries + Sequences) - carries;

  static constexpr bool applies = [] {
    bool found = false;
    for (int k = 0; k < Flags<Arguments>::size; ++k) found = found || of_argument(k) > 0;
    for (int k = 0; k < Body::program.output_count; ++k) found = found || of_output(k) > 0;
    return found;
  }();

  struct EachStep {
    static constexpr void make(Builder& builder) {
      const List<int> outputs = builder.call(Body::program, declare(builder).data);
      for (int k = 0; k < outputs.size; ++k) append_entries(builder, builder.outputs, outputs[k], of_output(k));
    }
  };

  /// The test of a `while_loop`, on the same arguments.
  template <StaticProgram Test> struct Condition {
    static constexpr void make(Builder& builder) {
      builder.outputs = builder.call(Test::program, declare(builder).data);
    }
  };

  /// From the old op's operands. It leaves out the first.
  static constexpr List<int> operands(Builder& builder, const List<int>& old) {
    List<int> all;
    for (int k = 0; k + 1 < old.size; ++k) {
      if (k >= Carries && k < Carries + Sequences && of_argument(k) > 0) {
        for (int i = 0; i < of_argument(k); ++i) all.push(column_at(builder, old[k + 1], i));
      } else {
        append_entries(builder, all, old[k + 1], of_argument(k));
      }
    }
    return all;
  }

  /// The old op's results, from the new one's.
  static constexpr List<int> results(Builder& builder, const List<int>& split) {
    List<int> all;
    for (int k = 0, next = 0; k < Body::program.output_count; ++k) {
      const List<int> entries = split.slice(next, next + std::max(of_output(k), 1));
      next += entries.size;
      if (of_output(k) == 0) {
        all.push(entries[0]);
        continue;
      }
      const List<int> shape = fixed_shape(builder, Body::program.outputs[k]);
      all.push(k < Carries ? from_elements(builder, entries, shape)
                           : from_columns(builder, entries, prepended(builder.extent(entries[0], 0), shape)));
    }
    return all;
  }
};

/// If `applies`, then `record(builder, operands)` gives the results of the op O with its small values split.
template <class O, class Operands> struct Splitting {
  static constexpr bool applies = false;
};

template <class Body, int Carries, int Sequences, bool Backward, int... On>
struct Splitting<Scan<Body, Carries, Sequences, Backward>, Ints<0, On...>> {
  using Results = typename VaryingResults<Scan<Body, Carries, Sequences, Backward>, Ints<0, On...>>::type;
  using Split =
      SplitState<Body, typename StepFlags<Carries, Results, Ints<0, On...>>::type, Results, Carries, Sequences>;
  static constexpr bool applies = Split::applies;

  static constexpr List<int> record(Builder& builder, const List<int>& operands) {
    return Split::results(
        builder, record_scan<BuiltProgram<typename Split::EachStep>, Split::carries, Split::sequences, Backward>(
                     builder, operands[0], Split::operands(builder, operands)));
  }
};

template <class Test, class Body, int Carries, class Operands> struct Splitting<While<Test, Body, Carries>, Operands> {
  static constexpr int carries = Carries;
  using Results = typename VaryingResults<While<Test, Body, Carries>, Operands>::type;
  using Split = SplitState<Body, typename StepFlags<carries, Results, Operands>::type, Results, carries, 0>;
  static constexpr bool applies = !Flags<Results>::values[carries] && Split::applies;

  static constexpr List<int> record(Builder& builder, const List<int>& operands) {
    const List<int> split =
        record_while<BuiltProgram<typename Split::template Condition<Test>>, BuiltProgram<typename Split::EachStep>>(
            builder, Split::operands(builder, operands));
    List<int> results = Split::results(builder, split);
    results.push(count_of_while(split));
    return results;
  }
};

}  // namespace constgrad::detail
