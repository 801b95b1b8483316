// The batched forms of the ops on whole values. A small factorisation runs as straight-line code on packs, and any
// other kernel on each lane in turn.
#pragma once
#include <constgrad/control/lane_batcher.hpp>
#include <constgrad/control/scan_op.hpp>
#include <constgrad/core/simd/fields.hpp>
#include <constgrad/exec/flat_run.hpp>

namespace constgrad::detail {

/// The Call C, on each lane by itself. All its results and operands have the lanes on axis 0.
template <class C, class O = typename C::Op> struct InEachLane : OpaqueOp {
  static constexpr std::string_view name = "InEachLane";
  static constexpr Needs needs = Needs::anything;
  static constexpr int results = O::results;
  static constexpr bool can_fail = O::can_fail, uses_workspace = true, updates_operands = O::updates_operands;
  static constexpr int updated_operand(int result) { return O::updated_operand(result); }
  static constexpr bool accumulates(int result) { return O::accumulates(result); }

  CONSTGRAD_DEVICE static void eval([[maybe_unused]] Workspace& workspace, const auto& first, const auto&... rest) {
    for (Index lane = 0; lane < first.extent(0); ++lane) {
      if constexpr (O::uses_workspace) {
        C::eval(workspace, slice_of(first, lane), slice_of(rest, lane)...);
      } else {
        C::eval(slice_of(first, lane), slice_of(rest, lane)...);
      }
    }
  }
};

/// The unrolled form of the Call C, whose operands have Rows and these Columns. It gets only the operands that it
/// `reads`, and so not the factors that the kernel of C would. They have the lanes on axis 0, as its result has.
template <class C, DType D, int Rows, int... Columns> struct InPacks : OpaqueOp {
  static constexpr std::string_view name = "InPacks";
  static constexpr Needs needs = Needs::anything;

  /// The frame has the entries of each operand in row-major order, and then those of the result.
  static constexpr int inputs = Rows * (Columns + ...);

  static constexpr void make(Builder& builder) {
    List<EntryMatrix> operands;
    int next = 0;
    for (const int columns : {Columns...}) {
      EntryMatrix matrix{Rows, columns, List<int>(Rows * columns)};
      for (int& entry : matrix.entries) entry = builder.argument(FramePlace{next++, true}.position(), D);
      operands.push(matrix);
    }
    builder.outputs = Hooks<C>::unrolled(builder, operands);
  }

  /// Of the operands that it reads, in order: where each begins in the frame.
  static constexpr List<int> offsets() { return read_operands(true); }
  static constexpr List<int> reads() { return read_operands(false); }

  template <class Z, class... X> static void eval(const Z& z, const X&... x) {
    static constexpr FixedList<int, sizeof...(X)> first = offsets();
    Banks<Lanes<void>, 0, 1> no_values;
    Banks<L, 1U << D, inputs + static_cast<int>(Z::fixed[1] * Z::fixed[2])> frame;
    for (Index lane = 0; lane < z.extent(0); lane += L::width) {
      const int count = static_cast<int>(std::min<Index>(L::width, z.extent(0) - lane));
      int k = 0;
      (move<true>(x, lane, count, &frame.template at<D>(first[k++])), ...);
      FlatRunner<Code<>, L>::run(no_values, &frame, 1);
      move<false>(z, lane, count, &frame.template at<D>(inputs));
    }
  }

 private:
  using L = Lanes<std::conditional_t<(simd::lanes<TypeOf<D>> > 1), TypeOf<D>, void>>;

  static constexpr List<int> read_operands(bool as_offsets) {
    const Program& program = BuiltProgram<InPacks>::program;
    const List<bool> live = program.live_nodes();  // the arguments are its first nodes
    List<int> found;
    int k = 0, first = 0;
    for (const int columns : {Columns...}) {
      const int end = first + Rows * columns;
      if (std::count(live.data + first, live.data + end, true) > 0) found.push(as_offsets ? first : k);
      first = end;
      ++k;
    }
    return found;
  }

  /// Loads or stores a pack for each entry, from `count` lanes.
  template <bool Loads, class X> static void move(const X& x, Index lane, int count, auto* packs) {
    constexpr Index rows = X::fixed[1], columns = X::fixed[2];
    if constexpr (L::width > 1 && X::layout.dense && X::layout.inner > 0 && rows * columns >= L::width) {
      if (count == L::width) return move_squares<Loads>(x, lane, packs, Count<L::width>{});
    }
    for (Index i = 0; i < rows * columns; ++i) {
      auto* const entry = &x(lane, i / columns, i % columns);
      if constexpr (Loads) {
        packs[i] = L::load(entry, x.stride(0), count);
      } else {
        L::store(entry, x.stride(0), count, packs[i]);
      }
    }
  }

  /// The same for whole packs of dense matrices, by transposing squares. The last square may overlap the one before.
  template <bool Loads, class X, int... K>
  CONSTGRAD_INLINE static void move_squares(const X& x, Index lane, auto* packs, Ints<K...> /*fields*/) {
    constexpr Index rows = X::fixed[1], columns = X::fixed[2], size = rows * columns;
    const auto place = [](Index field) { return X::layout.inner == 2 ? field : field % rows * columns + field / rows; };
    for (Index next = 0; next < size; next += L::width) {
      const Index field = std::min(next, size - L::width);
      if constexpr (Loads) {
        simd::load_fields(x.data + lane * size + field, size, packs[place(field + K)]...);
      } else {
        simd::store_fields(x.data + lane * size + field, size, packs[place(field + K)]...);
      }
    }
  }

  template <class Flat = BuiltProgram<InPacks>> struct Code {
    struct Task {
      template <FlatSizes Sizes> static constexpr auto run() {
        const List<int> places = consecutive(0, inputs);
        return FlatPlan<Sizes>(FlatCode(Flat::program, {places.data, places.data},
                                        consecutive(inputs, Flat::program.output_count), FlatCode::Writes::packs));
      }
    };
    static constexpr FlatSizes guess{64, Flat::program.size + Flat::program.output_count + 64, 1};
    static constexpr const auto& plan = result_of_task<Task, sizes_that_fit<Task, guess>()>;
  };
};

/// For the node Id of P.
template <StaticProgram P, int Id> constexpr LaneKernel lane_kernel() {
  constexpr Program program = P::program;
  using C = CallAt<program.nodes[Id].op>;
  if constexpr (can_unroll_in_packs(program, Id)) {
    return []<int... K>(Ints<K...>) {
      constexpr int rows = static_cast<int>(order_of_matrix(P::program, Id));
      using O =
          InPacks<C, P::program.nodes[Id].dtype, rows, (small_size(P::program, P::program.input(Id, K)) / rows)...>;
      return LaneKernel{op_info<O>, O::reads()};
    }(Count<program.nodes[Id].arity>{});
  } else {
    return {op_info<InEachLane<C>>, consecutive(0, program.nodes[Id].arity)};
  }
}

}  // namespace constgrad::detail
