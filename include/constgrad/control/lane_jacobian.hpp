// Vector mode: a Jacobian of small fixed values as one sweep, with a row or a column in each SIMD lane.
// The function itself, and each partial derivative, is computed once.
#pragma once
#include <constgrad/control/cond_rules.hpp>
#include <constgrad/control/jacobian_sweeps.hpp>
#include <constgrad/control/lane_plan.hpp>
#include <constgrad/exec/flat_run.hpp>

namespace constgrad {
namespace detail {

/// Operands: `true`, and the arguments. Results: the blocks of the Jacobian of the Differentiation S, row by row, and
/// WithValue then its outputs. To be transformed, it becomes a branch that holds the same Jacobian as plain sweeps.
template <class S, Mode M, bool WithValue> struct LaneJacobian : BodyOp {
  using Plain = BuiltProgram<JacobianBody<S, M, WithValue>>;
  template <template <class> class Map> using WithBodies = Cond<Map<Plain>, Map<Plain>>;

  static constexpr std::string_view name = "LaneJacobian";
  static constexpr bool can_fail = false;
  static constexpr int rows = S::main_leaves, columns = static_cast<int>(S::chosen.size());
  static constexpr int results = rows * columns + (WithValue ? S::P::program.output_count : 0);
  static constexpr bool holds_norm_slope = [] {
    const ActiveProgram& source = S::template Analysis<M>::result;
    for (int id = 0; id < source.program.size; ++id)
      if (source.program.nodes[id].op->holds_norm_slope || source.program.nodes[id].op->is_magnitude) return true;
    return M == Mode::forward && may_have_kink(source.program);
  }();

  static constexpr bool holds_kink_product = may_have_kink(S::P::program);

  template <class... X> static void eval(Workspace& workspace, X&... x) {
    const Scratch scratch(workspace);
    const boost::hana::basic_tuple<X*...> all{&x...};
    if constexpr (sizeof(Derivatives) * packs <= cost::stack_budget / 4) {
      Derivatives derivatives[packs];
      run(all, derivatives, Count<Planning::segment_count>{});
    } else {
      run(all, scratch.take_measured<Derivatives>(packs), Count<Planning::segment_count>{});
    }
  }

  static constexpr List<int> record(Builder& builder, const List<int>& arguments) {
    const auto extents_of = [&](int id) {
      List<int> extents;
      for (int axis = 0; axis < program.nodes[id].rank; ++axis)
        extents.push(builder.index(program.fixed_extent(id, axis)));
      return extents;
    };
    // The function's checks stay with the caller.
    List<bool> checks(program.size);
    program.mark_live(checks.data);
    builder.inline_nodes(program, arguments.data, checks);

    List<DType> dtypes;
    List<List<int>> extents;
    for (int k = 0; k < results; ++k) {
      const bool is_block = k < rows * columns;
      const int output = program.outputs[is_block ? k / columns : k - rows * columns];
      dtypes.push(program.nodes[output].dtype);
      extents.push(extents_of(output));
      if (is_block) extents[k].append(extents_of(column_node(k % columns)));
    }
    const List<int> operands = prepended(builder.literal(1, dtype_of<bool>), arguments);
    return consecutive(builder.add_results(op_info<LaneJacobian>, operands, dtypes.data, extents), results);
  }

 private:
  static constexpr bool reverse = M == Mode::reverse;
  static constexpr Program program = S::P::program;
  static constexpr DType dtype = program.nodes[program.outputs[0]].dtype;
  using T = TypeOf<dtype>;
  using Planning = LanePlan<S, M, WithValue>;
  using Values = Banks<Lanes<void>, Planning::frame.dtypes, Planning::frame.value_count + 1>;

  static constexpr int column_node(int k) { return program.argument(S::chosen[static_cast<std::size_t>(k)]); }

  /// A result or a chosen argument.
  struct Leaf {
    int size = 0;
    int derivative = absent;  ///< its offset in the frame, if it is active
    int first_lane = 0;       ///< if the sweep starts from it
  };
  static constexpr Leaf leaf(bool is_row, int k) {
    Leaf found;
    for (int at = 0; at <= k; ++at) {
      const int id = is_row ? program.outputs[at] : column_node(at);
      found = {small_size(program, id), Planning::frame.derivatives[id], found.first_lane + found.size};
    }
    return found;
  }
  template <bool IsRow, int K> static constexpr Leaf leaf_at = leaf(IsRow, K);

  static constexpr int source_count = reverse ? rows : columns;
  static constexpr Leaf last_source = leaf(reverse, source_count - 1);
  static constexpr int directions = last_source.first_lane + last_source.size;
  using L = Lanes<std::conditional_t<(simd::lanes<T> > 1), T, void>, simd::lanes_for<T>(directions)>;
  using Derivatives = Banks<L, 1U << dtype, Planning::frame.derivative_count + 1>;
  static constexpr int packs = (directions + L::width - 1) / L::width;

  CONSTGRAD_INLINE static T lane_of(Derivatives* derivatives, int offset, int lane) {
    const auto at = static_cast<unsigned>(lane);  // which divides by a shift
    const auto& pack = derivatives[at / L::width].template at<dtype>(offset);
    if constexpr (L::width > 1) {
      return pack[static_cast<int>(at % L::width)];
    } else {
      return pack;
    }
  }

  /// Calls `visit(entry)` in row-major order.
  template <class X> CONSTGRAD_INLINE static void for_each_entry(X& x, const auto& visit) {
    if constexpr (Scalar<std::remove_const_t<X>>) {
      visit(x);
    } else {
      for_each_offset<X::rank>([&](Index at) { visit(x.data[at]); }, X::fixed_extents(), x.strides);
    }
  }

  template <int K, class X> CONSTGRAD_INLINE static void read_argument(Values& values, const X& x) {
    constexpr int id = program.argument(K);
    int next = constant_of<Planning::frame.values[id]>;
    for_each_entry(x, [&](auto entry) { values.template at<program.nodes[id].dtype>(next++) = entry; });
  }

  /// The rows of an identity matrix. One node may be several results, and so they are added.
  template <int... K> static void seed(Derivatives* derivatives, Ints<K...> /*sources*/) {
    static constexpr Leaf sources[] = {leaf_at<reverse, K>...};
    // A window onto this is a pack with at most one 1.
    static constexpr auto impulse = [] {
      std::array<T, 2 * L::width> entries{};
      entries[L::width - 1] = 1;
      return entries;
    }();
    for (const Leaf& source : sources)
      for (int pack = 0; pack < packs && source.derivative != absent; ++pack)
        for (int i = 0; i < source.size; ++i)
          derivatives[pack].template at<dtype>(source.derivative + i) = L::repeat(T(0));
    for (const Leaf& source : sources) {
      for (int i = 0; i < source.size && source.derivative != absent; ++i) {
        const int lane = source.first_lane + i;
        auto& entry = derivatives[lane / L::width].template at<dtype>(source.derivative + i);
        entry = entry + L::load(impulse.data() + L::width - 1 - lane % L::width, 1, L::width);
      }
    }
  }

  /// A guard only turns a NaN into 0, and the sweep is linear. So if no result is NaN, no guard was needed.
  template <int... K> static bool has_nan(Derivatives* derivatives, Ints<K...> /*targets*/) {
    static constexpr Leaf targets[] = {leaf_at<!reverse, K>...};
    auto found = L::repeat(false);
    for (const Leaf& target : targets)
      for (int pack = 0; pack < packs && target.derivative != absent; ++pack)
        for (int i = 0; i < target.size; ++i)
          found = found || simd::isnan(derivatives[pack].template at<dtype>(target.derivative + i));
    return simd::any(found);
  }

  /// Blocks of one type share this code.
  template <class Z> [[gnu::noinline]] static void write_block(Z& z, Derivatives* derivatives, Leaf row, Leaf column) {
    const Leaf source = reverse ? row : column, target = reverse ? column : row;
    if (target.derivative == absent) return for_each_entry(z, [](T& entry) { entry = 0; });
    int i = 0, j = 0;
    for_each_entry(z, [&](T& entry) {
      entry = lane_of(derivatives, target.derivative + (reverse ? j : i), source.first_lane + (reverse ? i : j));
      if (++j < column.size) return;
      j = 0;
      ++i;
    });
  }

  template <int K, class Z>
  CONSTGRAD_INLINE static void write_result([[maybe_unused]] Values& values, [[maybe_unused]] Derivatives* derivatives,
                                            Z& z) {
    if constexpr (K < rows * columns) {
      write_block(z, derivatives, leaf_at<true, K / columns>, leaf_at<false, K % columns>);
    } else {
      constexpr int id = program.outputs[K - rows * columns];
      int next = constant_of<Planning::frame.values[id]>;
      for_each_entry(z, [&](auto& entry) { entry = values.template at<program.nodes[id].dtype>(next++); });
    }
  }

  template <int K, bool IsSweep> using Segment = FlatRunner<typename Planning::template Code<K, IsSweep>, L>;
  static constexpr int in_sweep_order(int k) { return reverse ? Planning::segment_count - 1 - k : k; }

  template <class All, int... K>
  CONSTGRAD_INLINE static void run(const All& all, Derivatives* derivatives, Ints<K...> /*segments*/) {
    using boost::hana::at_c;
    Values values;
    [&]<int... A>(Ints<A...>) {
      (read_argument<A>(values, *at_c<results + 1 + A>(all)), ...);
    }(Count<S::argument_leaves>{});
    (Segment<K, false>::run(values, derivatives, 0), ...);

    seed(derivatives, Count<source_count>{});
    (Segment<in_sweep_order(K), true>::run(values, derivatives, packs), ...);
    if (has_nan(derivatives, Count<(reverse ? columns : rows)>{})) [[unlikely]] {
      seed(derivatives, Count<source_count>{});
      (Segment<in_sweep_order(K), true>::run_guarded(values, derivatives, packs), ...);
    }
    [&]<int... R>(Ints<R...>) {
      [[maybe_unused]] const Done done[] = {(write_result<R>(values, derivatives, *at_c<R>(all)), Done{})...};
    }(Count<results>{});
  }
};

}  // namespace detail

template <class S, detail::Mode M, bool WithValue>
struct Gradient<detail::LaneJacobian<S, M, WithValue>>
    : Gradient<detail::Cond<typename detail::LaneJacobian<S, M, WithValue>::Plain,
                            typename detail::LaneJacobian<S, M, WithValue>::Plain>> {};

}  // namespace constgrad
