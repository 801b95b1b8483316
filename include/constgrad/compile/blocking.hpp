// Cache blocking, or loop tiling: a sum over samples runs a block of them at a time, with its value and its gradient
// together. Its temporaries then stay in the cache, and do not grow with the data.
//
//   t0: [n, k] = tanh(matmul(x, w))              for each block xs of the rows of x:
//   t1: [d, k] = matmul(x^T, t0)        ==>        t0 = tanh(matmul(xs, w))
//   t2 = sum(t0)                                   t1 += matmul(xs^T, t0);  t2 += sum(t0)
//
// It comes after the passes, as it only changes how the optimised Program runs.
#pragma once
#include <constgrad/compile/block_loop.hpp>
#include <constgrad/passes/rewrite.hpp>
#include <constgrad/passes/separable_axis.hpp>

namespace constgrad::detail {

/// A Program, split around the part that runs by blocks along the axis whose extent is the node `count`.
class BlockSplit {
 public:
  /// The extent to block along, or `absent`.
  static constexpr int choose_axis(const Program& program) {
    if (program.size > cost::most_blocked_nodes || !has_wide_value(program)) return absent;
    const List<int> classes = extent_classes(program);
    for (int id = 0, tried = 0; id < program.size && tried < cost::most_blocked_axes; ++id) {
      if (program.role(id) != Role::extent || classes[id] != id) continue;
      ++tried;
      const SeparableAxis found(program, classes, id);
      if (found.is_separable && pays(program, found)) return id;
    }
    return absent;
  }

  constexpr BlockSplit(const Program& program, int count)
      : from_(program), classes_(extent_classes(program)), samples_(program, classes_, count), count_(count) {
    List<bool> is_continued(program.size);
    for (int id = 0; id < program.size; ++id)
      if (samples_.stage[id] == SeparableAxis::scattered) is_continued[program.input(id, 0)] = true;
    for (int id = 0; id < program.size; ++id) {
      if (samples_.stage[id] == SeparableAxis::scattered && !is_continued[id]) scatters.push(id);
      if (samples_.stage[id] == SeparableAxis::summed) sums_.push(id);
      if (samples_.is_in_block(id)) find_inputs(id);
    }
  }

  /// For each input of the BlockLoop.
  constexpr List<int> axes() const {
    List<int> all;
    for (const int id : inputs_) all.push(samples_.axis[id]);
    return all;
  }

  constexpr void record_body(Builder& to) const {
    List<int> new_id(from_.size, absent);
    const int length = to.argument(scatters.size, dtype_of<Index>), first_input = scatters.size + 1;
    // Extents are inputs too, and not read from the arrays, so that those which were found equal are one node.
    const auto extents_of = [&](int id) {
      List<int> extents;
      for (int axis = 0; axis < from_.nodes[id].rank; ++axis) {
        const int extent = classes_[from_.extent(id, axis)];
        extents.push(extent == count_ ? length : new_id[extent]);
      }
      return extents;
    };
    const auto declare = [&](int id, int position) {
      return to.add(op_info<Argument>, from_.nodes[id].dtype, {}, extents_of(id), position);
    };
    for (int id = 0; id < from_.size; ++id)
      if (from_.role(id) == Role::literal) new_id[id] = to.copy(from_, id, new_id.data);
    for (int k = 0; k < inputs_.size; ++k) new_id[inputs_[k]] = declare(inputs_[k], first_input + k);

    for (int id = 0; id < from_.size; ++id) {
      if (!samples_.is_in_block(id)) continue;
      const GradientScope scope(to, from_.nodes[id].in_gradient);
      List<int> operands = from_.inputs_of(id);
      for (int& x : operands) x = from_.role(x) == Role::shape_of ? to.shape_node(extents_of(x)) : new_id[x];
      for (int k = 0; k < scatters.size; ++k)
        if (first_scatter(scatters[k]) == id) operands[0] = declare(id, k);
      new_id[id] = to.rebuild(from_.nodes[id], operands, extents_of(id));
    }
    for (const int id : results()) to.outputs.push(new_id[id]);
  }

  /// The rest of the Program, around a node of the op `block_loop`.
  constexpr void record_rest(Builder& to, const OpInfo* block_loop) const {
    List<int> new_id(from_.size, absent);
    for (int id = 0; id < from_.size; ++id) {
      if (samples_.stage[id] == SeparableAxis::before) new_id[id] = to.copy(from_, id, new_id.data);
      // Nothing reads it, but the planner checks that its size is not absurd, which no block would show.
      if (samples_.is_in_block(id) && from_.role(id) == Role::broadcast)
        to.filled(0, from_.nodes[id].dtype, from_.mapped_extents(id, new_id.data));
    }

    List<int> operands{new_id[count_], entries_per_sample(to, new_id)};
    for (const int id : scatters) operands.push(new_id[from_.input(first_scatter(id), 0)]);
    for (const int id : inputs_) operands.push(new_id[id]);
    const List<int> totals = results();
    List<DType> dtypes;
    List<List<int>> extents;
    for (const int id : totals) {
      dtypes.push(from_.nodes[id].dtype);
      extents.push(from_.mapped_extents(id, new_id.data));
    }
    const int first = to.add_results(block_loop, operands, dtypes.data, extents);
    for (int k = 0; k < totals.size; ++k) new_id[totals[k]] = first + k;

    for (int id = 0; id < from_.size; ++id)
      if (samples_.stage[id] == SeparableAxis::afterwards) new_id[id] = to.copy(from_, id, new_id.data);
    copy_outputs(from_, to, new_id);
  }

  List<int> scatters;  ///< the last of each chain of them

 private:
  /// A value that is computed, and has a run-time extent and another long axis.
  static constexpr bool is_wide(const Program& program, int id) {
    const Node& node = program.nodes[id];
    if (node.rank < 2 || !node.op->computes_values || node.op->category == Category::view) return false;
    int long_axes = 0;
    bool is_fixed = true;
    for (int axis = 0; axis < node.rank; ++axis) {
      long_axes += program.fixed_extent(id, axis) != 1 ? 1 : 0;
      is_fixed = is_fixed && program.fixed_extent(id, axis) != dyn;
    }
    return long_axes > 1 && !is_fixed;
  }

  static constexpr bool has_wide_value(const Program& program) {
    for (int id = 0; id < program.size; ++id)
      if (program.nodes[id].rank > 1 && is_wide(program, id)) return true;
    return false;
  }

  /// One fused loop stores nothing, and so gains nothing.
  static constexpr bool pays(const Program& program, const SeparableAxis& samples) {
    bool has_wide_sample = false, has_several_passes = false;
    for (int id = 0; id < program.size; ++id) {
      if (!samples.is_in_block(id)) continue;
      const Category category = program.nodes[id].op->category;
      const bool is_by_sample = samples.stage[id] == SeparableAxis::by_sample;
      has_wide_sample = has_wide_sample || (is_by_sample && is_wide(program, id));
      has_several_passes =
          has_several_passes || category == Category::opaque || (is_by_sample && category == Category::reduction);
    }
    return has_wide_sample && has_several_passes;
  }

  constexpr int first_scatter(int id) const {
    while (samples_.stage[from_.input(id, 0)] == SeparableAxis::scattered) id = from_.input(id, 0);
    return id;
  }

  constexpr List<int> results() const {
    List<int> all = scatters;
    all.append(sums_);
    return all;
  }

  constexpr void find_inputs(int id) {
    add_extents(id);
    const int first = samples_.stage[id] == SeparableAxis::scattered ? 1 : 0;
    for (int k = first; k < from_.nodes[id].arity; ++k) {
      const int x = from_.input(id, k);
      if (samples_.is_in_block(x)) continue;
      add_extents(x);
      if (from_.role(x) != Role::shape_of) add_input(x);
    }
  }

  constexpr void add_extents(int id) {
    for (int axis = 0; axis < from_.nodes[id].rank; ++axis)
      if (!samples_.is_count(from_.extent(id, axis))) add_input(classes_[from_.extent(id, axis)]);
  }

  constexpr void add_input(int id) {
    if (from_.role(id) != Role::literal && std::find(inputs_.begin(), inputs_.end(), id) == inputs_.end())
      inputs_.push(id);
  }

  /// Of the temporary that looks the widest by its type.
  constexpr int entries_per_sample(Builder& to, const List<int>& new_id) const {
    int widest = absent;
    long double most = 0;
    for (int id = 0; id < from_.size; ++id) {
      if (samples_.stage[id] != SeparableAxis::by_sample || !is_wide(from_, id)) continue;
      long double guess = 1;
      for (int axis = 0; axis < from_.nodes[id].rank; ++axis) {
        const Index extent = from_.fixed_extent(id, axis);
        guess *= static_cast<long double>(extent == dyn ? cost::entries_of_unknown_extent : extent);
      }
      if (widest != absent && guess <= most) continue;
      widest = id;
      most = guess;
    }
    int entries = to.index(1);
    for (int axis = 0; axis < from_.nodes[widest].rank; ++axis)
      if (axis != samples_.axis[widest])
        entries = to.extent_arithmetic(ExtentArithmetic::mul, entries, new_id[from_.extent(widest, axis)]);
    return entries;
  }

  Program from_;
  List<int> classes_;
  SeparableAxis samples_;
  int count_;
  List<int> sums_, inputs_;
};

/// How many samples a block has, if the widest temporary has this many entries for each.
struct CacheBlock {
  template <bool HasProduct, bool CutsRows> CONSTGRAD_INLINE static Index length(Index entries) {
    constexpr Index least = HasProduct || CutsRows ? cost::shortest_long_block : cost::block_unit;
    const Index fitting = cost::block_entries / (entries > 0 ? entries : 1);
    if (fitting > cost::longest_block) return cost::longest_block;
    return fitting < least ? least : fitting / cost::block_unit * cost::block_unit;
  }
};

/// The pass that blocks P along this extent.
template <StaticProgram P, int Extent> class Blocking {
  struct Body {
    static constexpr void make(Builder& builder) { BlockSplit(P::program, Extent).record_body(builder); }
  };
  struct Signature {
    int scatters;
    FixedList<int, P::program.size> axes;
  };
  static constexpr Signature signature = [] {
    const BlockSplit split(P::program, Extent);
    return Signature{split.scatters.size, split.axes()};
  }();

  template <int... K> static constexpr const OpInfo* block_loop(Ints<K...> /*inputs*/) {
    return op_info<BlockLoop<BuiltProgram<Body>, CacheBlock, signature.scatters, 0, signature.axes[K]...>>;
  }

 public:
  static constexpr void run(const Program& from, Builder& to) {
    BlockSplit(from, Extent).record_rest(to, block_loop(Count<signature.axes.size>{}));
  }
};

template <StaticProgram P> inline constexpr int blocked_extent = BlockSplit::choose_axis(P::program);

/// The optimised Program P, in blocks if that is On and pays.
template <StaticProgram P, bool On> struct Blocked {
  using type = P;
};
template <StaticProgram P>
  requires(blocked_extent<P> != absent)
struct Blocked<P, true> {
  using type = Rewritten<Blocking<P, blocked_extent<P>>, P>;
};

}  // namespace constgrad::detail
