// A stencil in gather form. Adding a shifted part into a vector takes a pass over memory for each shift. Where the
// parts cover all but the ends, each entry of the result reads its own terms instead, and so all is one loop.
//
//   t0 = a * b                        inside = overhang(true, 1)
//   t1 = embed(u, t0, 1)     ==>      t0 = overhang(a, 1) * overhang(b, 1)
//                                     t1 = where(inside, u + t0, u)
#pragma once
#include <constgrad/ir/in_place.hpp>
#include <constgrad/ops/select.hpp>
#include <constgrad/ops/slice.hpp>
#include <constgrad/passes/dead_code.hpp>
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

/// Operands: a vector, a longer shape, and a constant start. The vector from that start on, with zeros around it.
/// Only a fused loop can read it. See exec/segmented_loop.hpp.
struct Overhang : OpOf<Category::view> {
  static constexpr std::string_view name = "Overhang";
  static constexpr Role role = Role::overhang;

  static constexpr bool view(const ViewContext& v) {
    v.to.offset = v.pool.add(v.to.offset, v.pool.mul({-v.integers[0].value}, v.from.strides[0]));
    v.to.strides[0] = v.from.strides[0];
    return true;
  }
};

class ShiftFusion {
 public:
  static constexpr bool grows = true;

  static constexpr bool applies(const Program& program) {
    if (program.size > cost::most_fused_nodes || !program.has(Role::add_to_slice)) return false;
    for (const bool is_fused : fused_shifts(program))
      if (is_fused) return true;
    return false;
  }

  static constexpr void run(const Program& from, Builder& to) {
    const List<bool> is_fused = fused_shifts(from);
    rewrite(from, to, [&](int id, const int* new_id) {
      return is_fused[id] ? gathered(from, id, to, new_id) : to.copy(from, id, new_id);
    });
  }

 private:
  /// An integer, as a node plus a constant. The node is `absent` if it is all constant.
  struct Affine {
    int root = absent;
    long double offset = 0;
  };

  static constexpr Affine affine(const Program& program, int id) {
    const Node& node = program.nodes[id];
    if (node.op->role == Role::literal) return {absent, node.value()};
    const auto is = [&](Role role, Index what) {
      return node.op->role == role || (node.op->role == Role::extent_arithmetic && node.op->attributes[0] == what);
    };
    const bool adds = is(Role::add, ExtentArithmetic::add);
    if (node.dtype != dtype_of<Index> || (!adds && !is(Role::sub, ExtentArithmetic::sub))) return {id};
    const Affine a = affine(program, program.input(id, 0)), b = affine(program, program.input(id, 1));
    if (b.root == absent) return {a.root, adds ? a.offset + b.offset : a.offset - b.offset};
    if (adds && a.root == absent) return {b.root, a.offset + b.offset};
    return !adds && a.root == b.root ? Affine{absent, a.offset - b.offset} : Affine{id};
  }

  /// Whether the node puts a part into a vector of run-time length, at a constant start, and leaves only its ends.
  /// Any vector's length less a few is taken to be such, as the body of a loop does not know which lengths are equal.
  static constexpr bool is_shift(const Program& program, int id) {
    using Part = Call<op::Slice, 0>;
    const Node& node = program.nodes[id];
    if (node.rank != 1 || node.op->role != Role::add_to_slice || node.batch_axes() != 0 || !is_floating(node.dtype) ||
        !(same(node.op, op_info<AddToSlice<Part, false>>) || same(node.op, op_info<AddToSlice<Part, true>>)))
      return false;
    const Affine start = affine(program, program.input(id, 2)), whole = affine(program, program.extent(id, 0)),
                 part = affine(program, program.extent(program.input(id, 1), 0));
    if (start.root != absent || whole.root == absent || part.root == absent) return false;
    const long double ends = whole.offset - part.offset;
    const bool are_lengths = program.role(whole.root) == Role::extent && program.role(part.root) == Role::extent;
    return (whole.root == part.root || are_lengths) && ends > 0 && ends <= cost::widest_fused_stencil &&
           start.offset >= 0 && start.offset <= ends;
  }

  /// Whether the node is computed again at each shift. It then also runs on the zeros past the ends, so only the ops
  /// that the engine knows will do.
  static constexpr bool is_recomputed(const Node& node) {
    return node.rank > 0 && node.op->category == Category::elementwise && node.op->role != Role::none &&
           !node.op->can_fail;
  }

  /// By node: whether the part is made from it.
  static constexpr List<bool> cone_of(const Program& program, int part) {
    List<bool> is_in_cone(part + 1);
    is_in_cone[part] = true;
    for (int id = part; id >= 0; --id)
      for (int k = 0; is_in_cone.data[id] && is_recomputed(program.nodes[id]) && k < program.nodes[id].arity; ++k)
        is_in_cone[program.input(id, k)] = true;
    return is_in_cone;
  }

  /// Of computing the part. It is past the limit if some of it would have to be stored first.
  static constexpr int work_of(const Program& program, int part) {
    const List<bool> is_in_cone = cone_of(program, part);
    int work = 0;
    for (int id = 0; id <= part; ++id) {
      const Node& node = program.nodes[id];
      if (!is_in_cone[id] || node.rank == 0 || node.op->category != Category::elementwise) continue;
      if (!is_recomputed(node)) return cost::most_stencil_work + 1;
      work += node.op->floating || node.op->role == Role::div ? cost::stencil_work_of_function : 1;
    }
    return work;
  }

  /// A chain of shifts, each into the last, is fused as a whole, and only where a pass over all of the vector is made
  /// anyway. Otherwise it is an update in place, which costs no more than its parts, and can join the loop of a sum
  /// over them.
  static constexpr List<bool> fused_shifts(const Program& program) {
    const List<int> uses = use_counts(program);
    List<bool> is_link(program.size), is_continued(program.size), is_read_by_loop(program.size);
    List<bool> is_reduced(program.size);  // by extent
    for (int id = 0; id < program.size; ++id) {
      const Node& node = program.nodes[id];
      if (uses[id] == 0) continue;
      if (node.op->category == Category::reduction && program.nodes[program.input(id, 0)].rank == 1)
        is_reduced[program.extent(program.input(id, 0), 0)] = true;
      if (node.rank != 1) continue;
      is_link[id] = is_shift(program, id);
      if (node.op->category == Category::update) is_continued[program.input(id, 0)] = true;
      for (int k = 0; node.op->category == Category::elementwise && k < node.arity; ++k)
        is_read_by_loop[program.input(id, k)] = true;
    }

    List<bool> is_fused(program.size);
    for (int last = 0; last < program.size; ++last) {
      if (!is_link[last] || is_continued[last]) continue;
      int base = last, work = 0;
      for (; is_link[base]; base = program.input(base, 0)) work += work_of(program, program.input(base, 1));
      const bool is_new =
          program.role(base) == Role::broadcast || program.nodes[base].op->category == Category::elementwise;
      const bool saves_a_pass =
          is_read_by_loop[last] || (is_new && !is_reduced[program.extent(program.input(last, 1), 0)]);
      if (work > cost::most_stencil_work || !saves_a_pass) continue;
      for (int id = last; id != base; id = program.input(id, 0)) is_fused[id] = true;
    }
    return is_fused;
  }

  static constexpr int gathered(const Program& from, int shift, Builder& to, const int* new_id) {
    const int base = new_id[from.input(shift, 0)], part = from.input(shift, 1);
    const List<int> whole = to.extents(base);
    const int shape = to.shape_node(whole);
    const int start = to.index(static_cast<Index>(affine(from, from.input(shift, 2)).offset));
    const auto overhang = [&](int id) { return to.add(op_info<Overhang>, to.dtype(id), {id, shape, start}, whole); };

    const List<bool> is_in_cone = cone_of(from, part);
    List<int> shifted(part + 1);
    for (int id = 0; id <= part; ++id) {
      const Node& node = from.nodes[id];
      if (!is_in_cone[id]) continue;
      if (!is_recomputed(node)) {
        shifted[id] = node.rank == 0 ? new_id[id] : overhang(new_id[id]);
        continue;
      }
      List<int> operands = from.inputs_of(id);
      for (int& operand : operands) operand = shifted[operand];
      shifted[id] = to.elementwise(node.op, node.dtype, operands.data, node.arity, node.in_gradient);
    }

    const GradientScope scope(to, from.nodes[shift].in_gradient);
    const int inside = overhang(to.filled(1, dtype_of<bool>, to.extents(new_id[part])));
    const int changed = from.nodes[shift].op->overwrites ? shifted[part] : to.emit<op::Add>(base, shifted[part]);
    return to.emit<op::Where>(inside, changed, base);
  }
};

template <StaticProgram P, bool On> struct AfterShiftFusion : std::type_identity<P> {};
template <StaticProgram P>
  requires(ShiftFusion::applies(P::program))
struct AfterShiftFusion<P, true> : std::type_identity<Rewritten<DeadCodeElimination, Rewritten<ShiftFusion, P>>> {};

}  // namespace constgrad::detail
