// The batching rules: one body, on a whole batch at once.
#pragma once
#include <algorithm>
#include <constgrad/ir/in_place.hpp>
#include <constgrad/ir/views.hpp>
#include <constgrad/ops/internal/elements.hpp>
#include <constgrad/ops/matmul.hpp>
#include <constgrad/ops/rearrange.hpp>
#include <constgrad/ops/sum.hpp>

namespace constgrad::detail {

/// The body's first `sequences` arguments have the batch on axis 0, and the others are shared. A node is *batched* if
/// it depends on a sequence, and then gets that axis too. Any other is computed once.
class Batcher {
 public:
  /// `count` is the node of the batch's length.
  constexpr Batcher(Builder& to, const Program& body, int count, int sequences)
      : Batcher(to, body, count, List<bool>(sequences, true), List<bool>(body.size)) {
    for (int id = 0; id < body.size; ++id) {
      const Node& node = body.nodes[id];
      batched_[id] = node.op->role == Role::argument && node.position() < sequences;
      for (int k = 0; k < node.arity; ++k) batched_[id] = batched_[id] || batched_[body.input(id, k)];
    }
  }

  /// False if a shape, an index or a check varies over the batch, if an op has no batched form, or if one of the first
  /// `summed` outputs would store a matrix for each element.
  constexpr bool is_possible(int summed) const {
    for (int id = 0; id < body_.size; ++id) {
      for (int axis = 0; axis < rank(id); ++axis)
        if (batched_[body_.extent(id, axis)]) return false;
      if (batched_[id] && !has_batched_form(id)) return false;
    }
    return summed == 0 || !sums_stored_matrices(summed);
  }

  /// After `run`: the sum of an output that was stacked, if it is a large matrix. Otherwise `absent`.
  constexpr int sum_of_matrices(int output) {
    return is_large_matrix(body_.outputs[output]) ? sum_over_batch(body_.outputs[output]) : absent;
  }

  /// The outputs: the first `summed` added up over the batch, and the others stacked.
  constexpr List<int> run(const int* arguments, int summed) {
    const GradientScope scope(to_, false);
    for (int id = 0; id < body_.size; ++id) visit(id, arguments);
    List<int> outputs;
    for (int k = 0; k < body_.output_count; ++k)
      outputs.push(k < summed ? sum_over_batch(body_.outputs[k]) : with_batch_axis(body_.outputs[k]));
    return outputs;
  }

 protected:
  /// `is_sequence` is by position, for the first few arguments. `batched` is by node.
  constexpr Batcher(Builder& to, const Program& body, int count, const List<bool>& is_sequence,
                    const List<bool>& batched)
      : to_(to),
        body_(body),
        count_(count),
        is_sequence_(is_sequence),
        new_id_(body.size, absent),
        sum_(body.size, absent),
        batched_(batched) {}

  constexpr void visit(int id, const int* arguments) {
    const Node& node = body_.nodes[id];
    to_.in_gradient = node.in_gradient;
    if (node.op->role == Role::extent) {
      const int batch_axes = node.extent_argument() < is_sequence_.size && is_sequence_[node.extent_argument()] ? 1 : 0;
      new_id_[id] = to_.extent(arguments[node.extent_argument()], batch_axes + node.extent_axis());
    } else if (batched_[id] && node.op->role != Role::argument) {
      new_id_[id] = batched_node(id);
    } else {
      new_id_[id] = to_.inline_node(body_, id, new_id_.data, arguments);
    }
  }

  /// The axis of a product's operand that is summed over, or the one that its result keeps.
  enum class ProductAxis { summed, kept };

  constexpr int rank(int id) const { return body_.nodes[id].rank; }

  constexpr bool has_batched_form(int id) const {
    const Node& node = body_.nodes[id];
    const Role role = node.op->role;
    if (role == Role::extent_arithmetic || role == Role::largest_lane || role == Role::live_lane) return false;
    if (node.op->category == Category::elementwise || role == Role::argument || role == Role::matmul ||
        role == Role::norm || role == Role::from_elements)
      return true;
    if (!node.op->computes_values || node.op->category == Category::opaque) return false;
    for (int k = first_view_parameter(node); k < node.arity; ++k)
      if (batched_[body_.input(id, k)]) return false;
    return true;
  }

  /// The batch's length, enough ones to make `padded` more axes, and the node's own extents.
  constexpr List<int> batched_shape(int id, int padded = 0) const {
    List<int> extents{count_};
    for (int axis = rank(id); axis < padded; ++axis) extents.push(to_.index(1));
    for (int axis = 0; axis < rank(id); ++axis) extents.push(new_id_[body_.extent(id, axis)]);
    return extents;
  }

  /// The node, so that it broadcasts against a batch of values of rank `padded`.
  constexpr int aligned(int id, int padded) {
    if (!batched_[id] || rank(id) >= padded) return new_id_[id];
    return to_.with_shape<op::Reshape>(new_id_[id], batched_shape(id, padded));
  }

  constexpr int with_batch_axis(int id) {
    return batched_[id] ? new_id_[id] : to_.with_shape<op::Broadcast>(new_id_[id], batched_shape(id));
  }

  constexpr int batched_node(int id) {
    const Node& node = body_.nodes[id];
    const int x = body_.input(id, 0);
    if (node.op->category == Category::elementwise) return batched_elementwise(id);
    if (node.op->category == Category::reduction || node.op->role == Role::norm) return batched_reduction(id);
    switch (node.op->role) {
      case Role::broadcast: return to_.with_shape<op::Broadcast>(aligned(x, node.rank), batched_shape(id));
      case Role::reshape: return to_.with_shape<op::Reshape>(new_id_[x], batched_shape(id));
      case Role::from_elements: return batched_elements(id);
      case Role::matmul: return batched_product(id);
      default: return batched_view(id);
    }
  }

  constexpr int batched_elementwise(int id) {
    const Node& node = body_.nodes[id];
    List<int> operands(node.arity);
    for (int k = 0; k < node.arity; ++k) {
      const int operand = body_.input(id, k);
      // A batched scalar lacks the node's own axes, and a shared tensor lacks the batch's.
      const bool lacks_axes = node.rank > 0 && (batched_[operand] ? rank(operand) == 0 : rank(operand) > 0);
      operands[k] =
          lacks_axes ? to_.with_shape<op::Broadcast>(aligned(operand, node.rank), batched_shape(id)) : new_id_[operand];
    }
    return to_.elementwise(node.op, node.dtype, operands.data, node.arity);
  }

  constexpr int batched_reduction(int id) {
    const Node& node = body_.nodes[id];
    const int x = body_.input(id, 0);
    const List<int> kept = batched_shape(id, rank(x));
    const int second = node.op->role == Role::norm
                           ? to_.with_shape<op::Reshape>(with_batch_axis(body_.input(id, 1)), kept)
                           : to_.shape_node(kept);
    const int reduced = to_.add(node.op, node.dtype, {with_batch_axis(x), second}, kept);
    return to_.with_shape<op::Reshape>(reduced, batched_shape(id));
  }

  /// A view or an update keeps its rule, which is told to skip one more axis.
  constexpr int batched_view(int id) {
    const Node& node = body_.nodes[id];
    List<int> operands = body_.inputs_of(id);
    for (int k = 0; k < node.arity; ++k)
      operands[k] = k < first_view_parameter(node) ? with_batch_axis(operands[k]) : new_id_[operands[k]];
    return to_.add(node.op, node.dtype, operands, batched_shape(id), node.batch_axes() + 1);
  }

  /// Each entry is written to its place in every element of the batch.
  constexpr int batched_elements(int id) {
    List<int> columns;
    for (int entry = 0; entry + 1 < body_.nodes[id].arity; ++entry)
      columns.push(with_batch_axis(body_.input(id, entry)));
    return from_columns(to_, columns, batched_shape(id));
  }

  // Products. A batch of vectors is a matrix, so a product with a shared matrix becomes one GEMM.

  constexpr bool is_adjoint(int id, int k) const { return body_.nodes[id].op->attributes[k] != 0; }

  /// Whether operand k of a product of matrices is batched, and has an extent of 1 by type on this axis.
  constexpr bool is_batch_of_vectors(int id, int k, ProductAxis unit_axis) const {
    const int x = body_.input(id, k);
    if (!batched_[x] || rank(id) != 2 || rank(body_.input(id, 0)) != 2 || rank(body_.input(id, 1)) != 2) return false;
    const bool sums_over_columns = (k == 0) != is_adjoint(id, k);
    return body_.fixed_extent(x, sums_over_columns == (unit_axis == ProductAxis::summed) ? 1 : 0) == 1;
  }

  /// Such an operand, as a matrix with a row for each element of the batch.
  constexpr int as_rows(int id, int k) {
    const int x = body_.input(id, k);
    const int length = new_id_[body_.extent(x, body_.fixed_extent(x, 0) == 1 ? 1 : 0)];
    const int matrix = to_.with_shape<op::Reshape>(new_id_[x], {count_, length});
    return is_adjoint(id, k) && is_complex(to_.dtype(matrix)) ? to_.emit<op::Conj>(matrix) : matrix;
  }

  constexpr int transposed(int x) {
    return to_.add(op_info<op::Transpose, 1, 0>, to_.dtype(x), {x}, {to_.extent(x, 1), to_.extent(x, 0)});
  }

  constexpr int gemm(int a, int b, bool adjoint_b, const List<int>& extents) {
    return to_.add(adjoint_b ? op_info<op::MatMul, 0, 1> : op_info<op::MatMul, 0, 0>, to_.dtype(a),
                   {a, b, to_.shape_node(extents)}, extents);
  }

  constexpr int product_rank(int id) const {
    return std::max({rank(id), rank(body_.input(id, 0)), rank(body_.input(id, 1))});
  }

  /// MatMul broadcasts its leading axes, and sums over those that `extents` lacks.
  constexpr int broadcast_product(int id, const List<int>& extents) {
    const int a = aligned(body_.input(id, 0), product_rank(id));
    const int b = aligned(body_.input(id, 1), product_rank(id));
    return to_.add(body_.nodes[id].op, body_.nodes[id].dtype, {a, b, to_.shape_node(extents)}, extents);
  }

  constexpr int batched_product(int id) {
    const int a = body_.input(id, 0), b = body_.input(id, 1);
    const bool a_is_rows = is_batch_of_vectors(id, 0, ProductAxis::kept);
    const bool b_is_columns = is_batch_of_vectors(id, 1, ProductAxis::kept);
    const List<int> result = batched_shape(id);
    int product = absent;
    if (a_is_rows && !batched_[b]) {
      product = gemm(as_rows(id, 0), new_id_[b], is_adjoint(id, 1), {count_, result[2]});
    } else if (b_is_columns && !batched_[a]) {
      product = gemm(as_rows(id, 1), transposed(new_id_[a]), is_adjoint(id, 0), {count_, result[1]});
    } else if (a_is_rows && b_is_columns) {
      product = to_.with_shape<op::Sum>(to_.emit<op::Mul>(as_rows(id, 0), as_rows(id, 1)), {count_, to_.index(1)});
    } else {
      product = broadcast_product(id, batched_shape(id, product_rank(id)));
    }
    return to_.with_shape<op::Reshape>(product, result);
  }

  // Sums over the batch.

  constexpr bool is_large_matrix(int id) const {
    int long_axes = 0;
    for (int axis = 0; axis < rank(id); ++axis) long_axes += body_.fixed_extent(id, axis) != 1 ? 1 : 0;
    return long_axes > 1 && is_large(body_, id);
  }

  /// Whether a sum of the node is that op on the sums of its terms, and it is large enough for that to matter.
  constexpr bool commutes_with_sum(int id) const {
    const Node& node = body_.nodes[id];
    if (!batched_[id] || !node.op->computes_values || !is_large(body_, id)) return false;
    const Role role = node.op->role;
    if (!has_batched_form(id)) return false;
    if (node.op->category == Category::update) return true;
    if (!is_large_matrix(id)) return false;
    const auto is_shared = [&](int k) { return !batched_[body_.input(id, k)]; };
    if (node.op->category == Category::view || role == Role::sum || role == Role::neg) return true;
    if (role == Role::add || role == Role::sub) return rank(body_.input(id, 0)) == rank(body_.input(id, 1));
    if (role == Role::mul || role == Role::matmul || role == Role::mul_either_zero) return is_shared(0) || is_shared(1);
    if (role == Role::mul_no_nan || role == Role::mul_masked || role == Role::where) return is_shared(0);
    return (role == Role::div || role == Role::div_guarded) && is_shared(1);
  }

  /// Of such a node: whether operand k is a term, and not a factor, a mask or an index.
  constexpr bool is_term(int id, int k) const {
    const OpInfo& op = *body_.nodes[id].op;
    if (op.category == Category::update) return k < 2;
    return op.role == Role::add || op.role == Role::sub || (op.role == Role::where && k > 0) ||
           batched_[body_.input(id, k)];
  }

  /// A product's result is stored, so one that a sum cannot reach takes memory for each element.
  constexpr bool sums_stored_matrices(int summed) const {
    List<bool> is_summed(body_.size), is_built(body_.size);
    for (int k = 0; k < summed; ++k) is_summed[body_.outputs[k]] = true;
    for (int id = body_.size; id-- > 0;) {
      if (!batched_[id] || !(is_summed[id] || is_built[id])) continue;
      if (is_built[id] && body_.role(id) == Role::matmul && is_large_matrix(id)) return true;
      const bool passes_sum = is_summed[id] && commutes_with_sum(id);
      for (int k = 0; k < body_.nodes[id].arity; ++k) {
        is_summed[body_.input(id, k)] |= passes_sum;
        is_built[body_.input(id, k)] |= is_built[id] || !passes_sum;
      }
    }
    return false;
  }

  constexpr int sum_over_batch(int id, int depth = 0) {
    if (sum_[id] != absent) return sum_[id];
    const Node& node = body_.nodes[id];
    if (commutes_with_sum(id)) {
      List<int> operands = body_.inputs_of(id);
      for (int k = 0; k < node.arity; ++k)
        operands[k] = is_term(id, k) ? sum_over_batch(operands[k], depth) : new_id_[operands[k]];
      sum_[id] = to_.rebuild(node, operands, body_.mapped_extents(id, new_id_.data));
    } else {
      sum_[id] = is_zero_fill(body_, id) ? new_id_[id] : plain_sum(id, depth);
    }
    return sum_[id];
  }

  /// The sum moves inward a few levels here too, where that saves building the batch first.
  constexpr int plain_sum(int id, int depth) {
    const Node& node = body_.nodes[id];
    const List<int> extents = body_.mapped_extents(id, new_id_.data);
    const auto sum_of_operand = [&](int k) { return sum_over_batch(body_.input(id, k), depth + 1); };
    const Role role = batched_[id] && depth < cost::deepest_batch_sum ? node.op->role : Role::none;
    if (role == Role::reshape) return to_.with_shape<op::Reshape>(sum_of_operand(0), extents);
    if (role == Role::add && node.rank > 0 && rank(body_.input(id, 0)) == rank(body_.input(id, 1))) {
      const int first = sum_of_operand(0);
      return to_.emit<op::Add>(first, sum_of_operand(1));
    }
    if (role == Role::from_elements) {
      List<int> entries;
      for (int k = 0; k + 1 < node.arity; ++k) entries.push(sum_of_operand(k));
      return from_elements(to_, entries, extents);
    }
    if (role == Role::matmul) {
      const bool is_outer_product =
          is_batch_of_vectors(id, 0, ProductAxis::summed) && is_batch_of_vectors(id, 1, ProductAxis::summed);
      if (is_outer_product) return gemm(transposed(as_rows(id, 0)), as_rows(id, 1), false, extents);
      return broadcast_product(id, extents);
    }
    return to_.with_shape<op::Sum>(with_batch_axis(id), extents);
  }

  Builder& to_;
  Program body_;
  int count_;
  List<bool> is_sequence_;
  List<int> new_id_, sum_;
  List<bool> batched_;
};

}  // namespace constgrad::detail
