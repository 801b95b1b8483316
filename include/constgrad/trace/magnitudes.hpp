// Which nodes of a trace are real magnitudes (a norm, hypot or abs), perhaps scaled, chosen from or rearranged.
// ops/even_powers.hpp looks for products of those.
#pragma once
#include <constgrad/ir/builder.hpp>

namespace constgrad::detail {

/// A total that a loop builds up starts from 0, and is a long chain of additions. The search follows that chain, and
/// gives up `depth` operations off it.
constexpr bool is_sum_of_squares(const Builder& builder, int id, int depth = 6) {
  while (builder.role(id) == Role::add && depth > 0) {
    const int total = builder.role(builder.input(id, 1)) == Role::add ? 1 : 0;
    if (!is_sum_of_squares(builder, builder.input(id, 1 - total), depth - 1)) return false;
    id = builder.input(id, total);
  }
  const Node& node = builder.nodes[id];
  if (node.op->role == Role::square || node.op->role == Role::mul)
    return builder.input(id, 0) == builder.input(id, node.arity - 1);
  if (node.op->role != Role::sum && node.op->category != Category::view) return builder.is(id, 0);
  return depth > 0 && is_sum_of_squares(builder, builder.input(id, 0), depth - 1);
}

class Magnitudes {
 public:
  constexpr explicit Magnitudes(Builder& builder) : builder_(builder) {}

  constexpr Builder& builder() const { return builder_; }

  constexpr bool holds(int id) {
    if (id >= seen_) catch_up();
    return id < holds_.size && holds_.data[id];
  }

  /// Whether the node is a product or a square, both of whose factors hold a magnitude.
  constexpr bool are_multiplied_by(int id) {
    const Node& node = builder_.nodes.data[id];
    return (node.op->role == Role::mul || node.op->role == Role::square) && holds(builder_.input(id, 0)) &&
           holds(builder_.input(id, node.arity - 1));
  }

  /// The node, or a smooth form of it if it is an even power of a scaled magnitude. That form may hold the node
  /// itself, so this is asked once, when the user's function makes the node, and not when it is copied.
  constexpr int smoothed(int id) {
    catch_up();
    if (magnitude_ == absent) return id;
    const bool is_candidate = are_multiplied_by(id) || (builder_.role(id) == Role::pow && holds(builder_.input(id, 0)));
    return is_candidate ? builder_.nodes[magnitude_].op->smoothed(*this, id) : id;
  }

 private:
  /// Most traces have no magnitude, and for them this only reads a flag of each new node.
  constexpr void catch_up() {
    for (; seen_ < builder_.nodes.size; ++seen_) {
      const Node& node = builder_.nodes.data[seen_];
      if (!node.op->is_magnitude && magnitude_ == absent) continue;
      bool found = node.op->is_magnitude &&
                   (node.op->role != Role::sqrt || is_sum_of_squares(builder_, builder_.input(seen_, 0)));
      if (found) magnitude_ = seen_;
      for (int k = 0; node.op->passes_magnitude && k < node.arity; ++k) {
        const int operand = builder_.links.data[node.first_input + k];
        found = found || (operand < holds_.size && holds_.data[operand]);
      }
      if (!found || family(node.dtype) != Family::real) continue;
      while (holds_.size < seen_) holds_.push(false);
      holds_.push(true);
    }
  }

  Builder& builder_;
  List<bool> holds_;  ///< by node, up to the last that holds one
  int seen_ = 0;
  int magnitude_ = absent;  ///< the latest
};

}  // namespace constgrad::detail
