// Turns a loop over a batch into array ops with one more axis. A body that was split into scalars becomes one fused
// loop with a batch element in each SIMD lane, and a product with a shared matrix becomes one GEMM.
#pragma once
#include <constgrad/ops/matmul.hpp>
#include <constgrad/passes/scalarisation.hpp>

namespace constgrad::detail {

/// Memory that updates are about to fill completely. Its operand is its shape, and its literal keeps it distinct.
struct Uninitialised : OpaqueOp {
  static constexpr std::string_view name = "Blank";
  static constexpr Role role = Role::uninitialised;
  static constexpr Needs needs = Needs::anything;
  static constexpr void eval(const auto& /*z*/) {}
};

/// A body on a whole batch. Its first `sequences` arguments have the batch on axis 0, and the others are shared.
class Batcher {
 public:
  constexpr Batcher(Trace& to, const Program& body, int count, int sequences)
      : to_(to), body_(body), count_(count), sequences_(sequences), map_(body.size, -1), batched_(body.size) {
    for (int id = 0; id < body.size; ++id) {
      const Node& node = body.nodes[id];
      batched_[id] = node.op->role == Role::argument && body.position(id) < sequences;
      for (int k = 0; k < node.arity; ++k) batched_[id] = batched_[id] || batched_[body.input(id, k)];
    }
  }

  /// False if a shape, an index or a check varies over the batch, or if an op has no batched form.
  constexpr bool possible() const {
    for (int id = 0; id < body_.size; ++id) {
      const Node& node = body_.nodes[id];
      const Category category = node.op->category;
      for (int axis = 0; axis < node.rank; ++axis)
        if (batched_[body_.extent(id, axis)]) return false;
      if (!batched_[id] || category == Category::elementwise || node.op->role == Role::argument) continue;
      if (node.op->role == Role::matmul || node.op->role == Role::norm || node.op->role == Role::from_elements)
        continue;
      if (category <= Category::check || category == Category::opaque) return false;
      for (int k = category == Category::update ? 2 : 1; k < node.arity; ++k)
        if (batched_[body_.input(id, k)]) return false;
    }
    return true;
  }

  /// The outputs: the first `summed` added up over the batch, and the others stacked.
  constexpr List<int> run(const int* arguments, int summed) {
    for (int id = 0; id < body_.size; ++id) {
      const Node& node = body_.nodes[id];
      to_.in_gradient = node.in_gradient;
      if (node.op->role == Role::extent) {
        const int position = body_.position(id) / max_rank;
        map_[id] = to_.extent(arguments[position], body_.position(id) % max_rank + (position < sequences_ ? 1 : 0));
      } else {
        map_[id] =
            batched_[id] && node.op->role != Role::argument ? lift(id) : to_.call_node(body_, id, map_.data, arguments);
      }
    }
    List<int> outputs;
    for (int k = 0; k < body_.output_count; ++k)
      outputs.push(k < summed ? total(body_.outputs[k]) : full(body_.outputs[k]));
    return outputs;
  }

 private:
  constexpr int rank(int id) const { return body_.nodes[id].rank; }

  /// The node's extents, after the batch axis if `with_batch`, and after enough ones to make `padded` of its own.
  constexpr List<int> shape(int id, bool with_batch = true, int padded = 0) const {
    List<int> extents;
    if (with_batch) extents.push(count_);
    for (int axis = rank(id); axis < padded; ++axis) extents.push(to_.index(1));
    for (int axis = 0; axis < rank(id); ++axis) extents.push(map_[body_.extent(id, axis)]);
    return extents;
  }

  /// The node, so that it broadcasts against a batch of values of rank `padded`.
  constexpr int aligned(int id, int padded) {
    return batched_[id] && rank(id) < padded ? to_.with_shape<op::Reshape>(map_[id], shape(id, true, padded))
                                             : map_[id];
  }

  constexpr int full(int id) { return batched_[id] ? map_[id] : to_.with_shape<op::Broadcast>(map_[id], shape(id)); }

  constexpr int lift(int id) {
    const Node& node = body_.nodes[id];
    const int x = body_.input(id, 0);
    List<int> inputs(node.arity);
    for (int k = 0; k < node.arity; ++k) inputs[k] = map_[body_.input(id, k)];
    if (node.op->category == Category::elementwise) {
      for (int k = 0, from = 0; k < node.arity && node.rank > 0; ++k)
        if (from = body_.input(id, k); batched_[from] ? rank(from) == 0 : rank(from) > 0)
          inputs[k] = to_.with_shape<op::Broadcast>(aligned(from, node.rank), shape(id));
      return to_.elementwise(node.op, node.dtype, inputs.data, node.arity);
    }
    switch (node.op->role) {
      case Role::broadcast: return to_.with_shape<op::Broadcast>(aligned(x, node.rank), shape(id));
      case Role::reshape: return to_.with_shape<op::Reshape>(inputs[0], shape(id));
      case Role::from_elements: return stacked(id);
      case Role::matmul: return product(id);
      default: break;
    }
    if (node.op->category == Category::reduction || node.op->role == Role::norm) {
      const List<int> kept = shape(id, true, rank(x));
      const int second = node.op->role == Role::norm ? to_.with_shape<op::Reshape>(full(body_.input(id, 1)), kept)
                                                     : to_.shape_node(kept);
      return to_.with_shape<op::Reshape>(to_.add(node.op, node.dtype, {full(x), second}, kept), shape(id));
    }
    inputs[0] = full(x);
    if (node.op->category == Category::update) inputs[1] = full(body_.input(id, 1));
    return to_.add(node.op, node.dtype, inputs, shape(id), node.literal + 1);
  }

  /// Each entry is written to its place in every element of the batch.
  constexpr int stacked(int id) {
    const List<int> extents = shape(id);
    int all =
        to_.add(op_info<Uninitialised>, body_.nodes[id].dtype, {to_.shape_node(extents)}, extents, to_.nodes.size);
    for (int entry = 0; entry + 1 < body_.nodes[id].arity; ++entry) {
      List<int> inputs(rank(id) + 3, to_.index(0));
      inputs[0] = all, inputs[1] = full(body_.input(id, entry));
      for (int axis = rank(id), rest = entry; axis-- > 0; rest /= static_cast<int>(body_.fixed_extent(id, axis)))
        inputs[axis + 3] = to_.index(rest % body_.fixed_extent(id, axis));
      all = to_.add(op_info<AddToSlice<Call<op::Slice, ~Index{1}>, true>>, to_.dtype(all), inputs, extents);
    }
    return all;
  }

  constexpr bool adjoint(int id, int k) const { return body_.nodes[id].op->attributes[k] != 0; }

  /// Whether operand k of a product of matrices has an extent of 1 by type, on the axis that is summed or on the other.
  constexpr bool is_thin(int id, int k, bool summed_axis) const {
    const int x = body_.input(id, k);
    const bool plain = rank(id) == 2 && rank(body_.input(id, 0)) == 2 && rank(body_.input(id, 1)) == 2;
    return plain && batched_[x] && body_.fixed_extent(x, ((k == 0) != adjoint(id, k)) == summed_axis ? 1 : 0) == 1;
  }

  /// Such an operand, as a matrix with a row for each element of the batch.
  constexpr int rows(int id, int k) {
    const int x = body_.input(id, k);
    const int length = map_[body_.extent(x, body_.fixed_extent(x, 0) == 1 ? 1 : 0)];
    const int matrix = to_.with_shape<op::Reshape>(map_[x], {count_, length});
    return adjoint(id, k) && is_complex(to_.dtype(matrix)) ? to_.emit<op::Conj>(matrix) : matrix;
  }

  constexpr int transposed(int x) {
    return to_.add(op_info<op::Transpose, 1, 0>, to_.dtype(x), {x}, {to_.extent(x, 1), to_.extent(x, 0)});
  }

  constexpr int gemm(int a, int b, bool adjoint_b, const List<int>& extents) {
    return to_.add(adjoint_b ? op_info<op::MatMul, 0, 1> : op_info<op::MatMul, 0, 0>, to_.dtype(a),
                   {a, b, to_.shape_node(extents)}, extents);
  }

  constexpr int product(int id) {
    const int a = body_.input(id, 0), b = body_.input(id, 1);
    const List<int> result = shape(id);
    int z = -1;
    if (!batched_[b] && is_thin(id, 0, false)) {
      z = gemm(rows(id, 0), map_[b], adjoint(id, 1), {count_, result[2]});
    } else if (!batched_[a] && is_thin(id, 1, false)) {
      z = gemm(rows(id, 1), transposed(map_[a]), adjoint(id, 0), {count_, result[1]});
    } else if (is_thin(id, 0, false) && is_thin(id, 1, false)) {
      z = to_.with_shape<op::Sum>(to_.emit<op::Mul>(rows(id, 0), rows(id, 1)), {count_, to_.index(1)});
    } else {
      const int padded = std::max({rank(id), rank(a), rank(b)});
      const List<int> extents = shape(id, true, padded);
      z = to_.add(body_.nodes[id].op, body_.nodes[id].dtype,
                  {aligned(a, padded), aligned(b, padded), to_.shape_node(extents)}, extents);
    }
    return to_.with_shape<op::Reshape>(z, result);
  }

  /// The node's sum over the batch. It moves inward where that saves building the batch first.
  constexpr int total(int id, int depth = 0) {
    const Node& node = body_.nodes[id];
    const List<int> extents = shape(id, false);
    const auto part = [&](int k) { return total(body_.input(id, k), depth + 1); };
    if (batched_[id] && depth < 4) {
      if (node.op->role == Role::reshape) return to_.with_shape<op::Reshape>(part(0), extents);
      if (node.op->role == Role::add && node.rank > 0 && rank(body_.input(id, 0)) == rank(body_.input(id, 1))) {
        const int first = part(0);
        return to_.emit<op::Add>(first, part(1));
      }
      if (node.op->role == Role::from_elements) {
        List<int> inputs;
        for (int k = 0; k + 1 < node.arity; ++k) inputs.push(part(k));
        return inputs.push(to_.shape_node(extents)), to_.add(node.op, node.dtype, inputs, extents);
      }
      if (node.op->role == Role::matmul) {
        if (is_thin(id, 0, true) && is_thin(id, 1, true))
          return gemm(transposed(rows(id, 0)), rows(id, 1), false, extents);
        const int a = body_.input(id, 0), b = body_.input(id, 1), padded = std::max({rank(id), rank(a), rank(b)});
        return to_.add(node.op, node.dtype, {aligned(a, padded), aligned(b, padded), to_.shape_node(extents)}, extents);
      }
    }
    return to_.with_shape<op::Sum>(full(id), extents);
  }

  Trace& to_;
  Program body_;
  int count_, sequences_;
  List<int> map_;
  List<bool> batched_;
};

/// An op with the batch role has `sequences`, `summed`, and its optimised `body()`. Its first operand is the count.
struct Batching {
  static constexpr bool grows = true;
  static constexpr bool applies(const Program& program) { return program.has(Role::batch); }

  template <StaticProgram H> static constexpr void run(Trace& to) {
    constexpr FixedList<int, H::program.size> loops = live_batches(H::program);
    [&]<int... K>(Ints<K...>) {
      const Batch batches[] = {describe<typename CallAt<H::program.nodes[loops[K]].op>::Op>()..., Batch{}};
      inline_batches(H::program, to, batches);
    }(Count<loops.size>{});
  }

 private:
  struct Batch {
    Program body;
    int sequences = 0, summed = 0;
  };

  template <class O> static constexpr Batch describe() { return {O::body(), O::sequences, O::summed}; }

  static constexpr List<int> live_batches(const Program& program) {
    const List<bool> live = program.live_nodes();
    List<int> ids;
    for (int id = 0; id < program.size; ++id)
      if (live[id] && program.role(id) == Role::batch) ids.push(id);
    return ids;
  }

  static constexpr void inline_batches(const Program& from, Trace& to, const Batch* next) {
    const List<bool> live = from.live_nodes();
    List<int> results;
    rewrite(from, to, [&](int id, const int* map) {
      if (!live[id]) return -1;
      if (from.role(id) == Role::result && from.role(from.input(id, 0)) == Role::batch && results.size > 0)
        return results[from.position(id)];
      if (from.role(id) != Role::batch) return to.copy(from, id, map);
      const Batch& batch = *next++;
      Batcher batcher(to, batch.body, map[from.input(id, 0)], batch.sequences);
      results.size = 0;
      if (!batcher.possible()) return to.copy(from, id, map);
      List<int> arguments;
      for (int k = 1; k < from.nodes[id].arity; ++k) arguments.push(map[from.input(id, k)]);
      results = batcher.run(arguments.data, batch.summed);
      return to.in_gradient = false, results[0];
    });
  }
};

}  // namespace constgrad::detail
