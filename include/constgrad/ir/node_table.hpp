// The nodes of a Program under construction. They are hash-consed: adding a node that exists returns the old one, so
// common subexpressions never arise, and equal ids mean equal values.
#pragma once
#include <algorithm>
#include <constgrad/ir/stored_program.hpp>
#include <cstdint>

namespace constgrad::detail {

/// Not constexpr. It ends a trace that would only run on until the compiler's budget did. At run time there is no
/// limit.
inline void far_past_the_node_limit_use_cg_repeat() {}

/// The members of a Node that its maker chooses.
struct NewNode {
  const OpInfo* op = nullptr;
  DType dtype = 0;
  int arity = 0, rank = 0, first_extent = 0;
  long double payload = 0;
  bool in_gradient = false;
};

class NodeTable {
 public:
  constexpr explicit NodeTable(int expected = 16) : buckets_(uses_slabs ? most_constant_nodes + 1 : 4 * expected + 1) {
    nodes.reserve(expected + 1);
    hashed_.reserve(expected + 1);
    links.reserve(3 * expected + 1);
    outputs.reserve(1);
  }
  NodeTable(const NodeTable&) = delete;
  NodeTable& operator=(const NodeTable&) = delete;
  constexpr ~NodeTable() = default;

  /// Valid until the next node is added.
  constexpr Program view() const {
    return {nodes.data, links.data, outputs.data, nodes.size, links.size, outputs.size, has_linear_index, jacobians};
  }
  template <ProgramSizes Sizes> constexpr StoredProgram<Sizes> store(TraceFault fault = TraceFault::none) const {
    return {nodes, links, outputs, nodes.size + (array_weight - 1) * array_count_, has_linear_index, jacobians, fault};
  }

  constexpr int input(int id, int k) const { return links.data[nodes.data[id].first_input + k]; }
  constexpr int extent(int id, int axis) const { return links.data[nodes.data[id].first_extent + axis]; }
  constexpr Role role(int id) const { return nodes.data[id].op->role; }
  constexpr DType dtype(int id) const { return nodes.data[id].dtype; }
  constexpr int rank(int id) const { return nodes.data[id].rank; }
  constexpr long double value(int id) const { return nodes.data[id].payload; }
  constexpr bool is_literal(int id) const { return nodes.data[id].op->role == Role::literal; }
  constexpr bool is(int id, long double constant) const {
    return nodes.data[id].op->role == Role::literal && nodes.data[id].payload == constant;
  }

  constexpr List<int> extents(int id) const {
    List<int> all(nodes.data[id].rank);
    for (int axis = 0; axis < all.size; ++axis) all.data[axis] = links.data[nodes.data[id].first_extent + axis];
    return all;
  }

  constexpr bool same_shape(int a, int b) const {
    const Node &left = nodes.data[a], &right = nodes.data[b];
    if (left.rank != right.rank) return false;
    for (int axis = 0; axis < left.rank; ++axis)
      if (links.data[left.first_extent + axis] != links.data[right.first_extent + axis]) return false;
    return true;
  }

  /// Returns the id of a node like `node` on these operands, which must not point into this table.
  /// It runs for each node of each pass, so it calls as little as it can.
  constexpr int add(const NewNode& node, const int* operands) {
    unsigned hash = node.op->hash + (node.payload == 0 ? 0U : hash_of(node.payload));
    for (int k = 0; k < node.arity; ++k) hash = (hash + static_cast<unsigned>(operands[k])) * hash_multiplier;
    int& bucket = buckets_.data[hash % static_cast<unsigned>(buckets_.size)];
    for (int known = bucket - 1; known != absent; known = hashed_.data[known].next)
      if (hashed_.data[known].hash == hash && equal(nodes.data[known], node, operands)) return known;

    if (nodes.size == nodes.capacity || links.size + node.arity > links.capacity) grow(node.arity);
    const int id = nodes.size++;
    nodes.data[id] = {node.op,     node.dtype,        node.arity,   links.size,
                      node.rank,   node.first_extent, node.payload, node.in_gradient || in_gradient,
                      current_rule};
    for (int k = 0; k < node.arity; ++k) links.data[links.size++] = operands[k];
    hashed_.data[hashed_.size++] = {hash, bucket - 1};
    bucket = id + 1;
    if (node.rank > 0) ++array_count_;
    if (nodes.size > buckets_.size) rehash();
    return id;
  }

  /// Notes that one index counts the entries of the node `id`, and finds where that matrix has its order from.
  constexpr void note_linear_index(int id) {
    List<int> sources{2 * id};  // each a node, and in the lowest bit whether an odd number of transposes follow it
    for (int next = 0; next < sources.size; ++next) {
      const Node& node = nodes[sources[next] / 2];
      if (node.rank != 2) continue;
      const int is_turned = sources[next] % 2 ^ (node.op->role == Role::transpose ? 1 : 0);
      bool has_matrix = false;
      for (int k = 0; k < (node.op->updates_operands ? 1 : node.arity); ++k) {
        const int operand = links[node.first_input + k];
        if (nodes[operand].rank != 2 || nodes[operand].op->role == Role::shape_of) continue;
        has_matrix = true;
        if (std::count(sources.begin(), sources.end(), 2 * operand + is_turned) == 0)
          sources.push(2 * operand + is_turned);
      }
      has_linear_index = has_linear_index || node.op->role == Role::argument;
      indexes_transpose = indexes_transpose || (!has_matrix && is_turned != 0);
    }
  }

  static constexpr unsigned hash_of(long double number) {
    // nvcc cannot order a NaN while compiling, and an overflow in the conversion would not be constant.
    if (number != number || number > 1e300L || number < -1e300L) return 0;
    const auto bits = __builtin_bit_cast(std::uint64_t, static_cast<double>(number));
    return static_cast<unsigned>(bits ^ bits >> 32);
  }

  List<Node> nodes;
  List<int> links, outputs;
  bool in_gradient = false;              ///< new nodes are a derivative rule's. See GradientScope
  const OpInfo* current_rule = nullptr;  ///< the op whose rule that is, to name it in errors at run time
  bool has_linear_index = false;         ///< into a matrix that comes from an argument
  bool indexes_transpose = false;
  unsigned jacobians = 0;  ///< as in a Program

 private:
  /// Knuth's multiplicative hash.
  static constexpr unsigned hash_multiplier = 2654435761U;
  static constexpr int most_constant_nodes = node_limit * 3 / 2;

  struct Hashed {
    unsigned hash;
    int next;  ///< in its bucket
  };

  constexpr bool equal(const Node& known, const NewNode& node, const int* operands) const {
    if (known.dtype != node.dtype || known.arity != node.arity || !same(known.op, node.op)) return false;
    for (int k = 0; k < node.arity; ++k)
      if (links.data[known.first_input + k] != operands[k]) return false;
    // 0.0 == -0.0, and NaN != NaN.
    return known.payload == node.payload ? __builtin_copysignl(1, known.payload) == __builtin_copysignl(1, node.payload)
                                         : known.payload != known.payload && node.payload != node.payload;
  }

  /// Makes room for one more node of this arity.
  constexpr void grow(int arity) {
    if (links.size + arity > links.capacity) links.reserve(4 * links.capacity + arity);
    if (nodes.size < nodes.capacity) return;
    nodes.reserve(4 * nodes.capacity + 4);
    hashed_.reserve(nodes.capacity);
  }

  constexpr void rehash() {
    if (nodes.size > most_constant_nodes) far_past_the_node_limit_use_cg_repeat();
    const int larger = 8 * buckets_.size + 1;
    buckets_ =
        List<int>(nodes.size <= most_constant_nodes && larger > most_constant_nodes ? most_constant_nodes : larger);
    for (int id = 0; id < nodes.size; ++id) {
      int& bucket = buckets_.data[hashed_.data[id].hash % static_cast<unsigned>(buckets_.size)];
      hashed_.data[id].next = bucket - 1;
      bucket = id + 1;
    }
  }

  List<int> buckets_;    ///< by hash: the latest node's id plus 1, so that a new table of zeros is empty
  List<Hashed> hashed_;  ///< by node
  int array_count_ = 0;
};

/// While it lasts, new nodes count as part of a derivative, or not.
class GradientScope {
 public:
  constexpr explicit GradientScope(NodeTable& table, bool in_gradient = true)
      : table_(table), outer_(table.in_gradient) {
    table.in_gradient = in_gradient;
  }
  GradientScope(const GradientScope&) = delete;
  GradientScope& operator=(const GradientScope&) = delete;
  constexpr ~GradientScope() { table_.in_gradient = outer_; }

 private:
  NodeTable& table_;
  bool outer_;
};

}  // namespace constgrad::detail
