// All that is found while compiling for a Jacobian in lanes: the segments, the frame between them, and their code.
#pragma once
#include <constgrad/control/sweep_segments.hpp>
#include <constgrad/ir/built_program.hpp>

namespace constgrad::detail {

/// The pass that turns a segment into scalars, with an output for each entry.
struct Flattening {
  static constexpr bool grows = true;
  static constexpr void run(const Program& from, Builder& to) { Scalarisation::run_to_entries(from, to); }
};

/// For the sweep in the mode M of the Differentiation S. WithValue, the frame also holds every output.
template <class S, Mode M, bool WithValue> class LanePlan {
  static constexpr const ActiveProgram* source = &S::template Analysis<M>::result;
  static constexpr Program program = source->program;
  static constexpr FixedList<int, program.size + 1> bounds = SweepSegments::bounds(program);

  static constexpr SweepSegments segments() { return {*source, M, S::main_leaves}; }

  template <int K> struct SweepMaker {
    static constexpr void make(Builder& builder) { segments().record_sweep(builder, bounds[K], bounds[K + 1]); }
  };

 public:
  static constexpr int segment_count = bounds.size - 1;

  struct FrameLayout {
    bool is_kept[program.size + 1]{};
    /// By node: where its entries begin, or `absent`.
    int values[program.size + 1]{}, derivatives[program.size + 1]{};
    int value_count = 0, derivative_count = 0;
    unsigned dtypes = 0;  ///< of the values
  };

 private:
  template <int... K> static constexpr FrameLayout lay_out(Ints<K...> /*segments*/) {
    List<bool> is_kept = SweepSegments::values_passed_on(program, List<int>{bounds[K]..., program.size});
    for (const Program& sweep : {BuiltProgram<SweepMaker<K>>::program...}) {
      const List<bool> live = sweep.live_nodes();
      for (int id = 0; id < sweep.size; ++id) {
        if (!live.data[id] || sweep.nodes[id].op->role != Role::argument) continue;
        const FramePlace place = FramePlace::at(sweep.position(id));
        if (!place.is_derivative) is_kept[place.node] = true;
      }
    }
    for (int k = 0; WithValue && k < program.output_count; ++k) is_kept[program.outputs[k]] = true;

    FrameLayout found;
    const SweepSegments parts = segments();
    for (int id = 0, segment = 0; id < program.size; ++id) {
      if (id == bounds[segment + 1]) ++segment;
      found.is_kept[id] = is_kept.data[id];
      found.values[id] = found.derivatives[id] = absent;
      if (is_kept.data[id] || program.role(id) == Role::argument) {
        found.values[id] = found.value_count;
        found.value_count += small_size(program, id);
        found.dtypes |= 1U << program.nodes[id].dtype;
      }
      if (parts.passes_derivative(id, bounds[segment + 1])) {
        found.derivatives[id] = found.derivative_count;
        found.derivative_count += small_size(program, id);
      }
    }
    return found;
  }

 public:
  static constexpr FrameLayout frame = lay_out(Count<segment_count>{});

 private:
  template <int K> struct ValueMaker {
    static constexpr void make(Builder& builder) {
      SweepSegments::record_values(builder, program, bounds[K], bounds[K + 1], frame.is_kept);
    }
  };

  /// The offset of each entry that a segment writes.
  static constexpr List<int> targets(int segment, bool is_sweep) {
    List<int> nodes, all;
    if (is_sweep) nodes = segments().derivatives_written(bounds[segment], bounds[segment + 1]);
    for (int id = bounds[segment]; !is_sweep && id < bounds[segment + 1]; ++id)
      if (frame.is_kept[id] && program.role(id) != Role::argument) nodes.push(id);
    for (const int id : nodes)
      all.append(consecutive(is_sweep ? frame.derivatives[id] : frame.values[id], small_size(program, id)));
    return all;
  }

 public:
  /// The code of segment K, for the values or for the sweep.
  template <int K, bool IsSweep> struct Code {
    using Flat = Rewritten<Flattening, BuiltProgram<std::conditional_t<IsSweep, SweepMaker<K>, ValueMaker<K>>>>;
    struct Task {
      template <FlatSizes Sizes> static constexpr auto run() {
        return FlatPlan<Sizes>(FlatCode(Flat::program, {frame.values, frame.derivatives}, targets(K, IsSweep),
                                        IsSweep ? FlatCode::Writes::derivatives : FlatCode::Writes::values));
      }
    };
    static constexpr FlatSizes guess{64, 2 * (Flat::program.size + Flat::program.output_count), 64};
    static constexpr const auto& plan = result_of_task<Task, sizes_that_fit<Task, guess>()>;
  };

  /// False if a rule used an op that has no scalar form.
  static constexpr bool is_complete() {
    return []<int... K>(Ints<K...>) {
      return frame.value_count < slot_limit && frame.derivative_count < slot_limit &&
             ((Code<K, true>::plan.is_complete && Code<K, false>::plan.is_complete) && ...);
    }(Count<segment_count>{});
  }
};

}  // namespace constgrad::detail
