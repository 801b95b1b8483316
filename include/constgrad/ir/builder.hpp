// A Program under construction.
#pragma once
#include <constgrad/ir/primitives.hpp>
#include <constgrad/ir/program.hpp>
#include <constgrad/trace/aliases.hpp>

namespace constgrad::detail {

template <int... D> constexpr const OpInfo* implicit_cast_info(DType to, Ints<D...> /*dtypes*/) {
  const OpInfo* const infos[] = {op_info<op::Cast, D, 0>...};
  return infos[to];
}

/// Not constexpr. It ends a trace that would only run on until the compiler's budget did.
inline void far_past_the_node_limit_use_cg_repeat() {}

/// Equal nodes are stored once. Clang allows a million statements for a constant evaluation, so `add` is terse.
class Trace {
 public:
  constexpr explicit Trace(int expected = 16) : table_(4 * expected + 1) {
    nodes.reserve(expected + 1), links.reserve(3 * expected + 1), outputs.reserve(1);
  }
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  constexpr ~Trace() = default;

  constexpr Program view() const {
    return {nodes.data, links.data, outputs.data, nodes.size, links.size, outputs.size, aliases.has_lost_write};
  }
  template <ProgramSizes Sizes> constexpr StoredProgram<Sizes> store() const {
    return {nodes, links, outputs, nodes.size + (array_weight - 1) * arrays_, aliases.has_lost_write};
  }

  constexpr int input(int id, int k) const { return links.data[nodes.data[id].inputs + k]; }
  constexpr int extent(int id, int axis) const { return links.data[nodes.data[id].extents + axis]; }
  constexpr Role role(int id) const { return nodes.data[id].op->role; }
  constexpr DType dtype(int id) const { return nodes.data[id].dtype; }
  constexpr int rank(int id) const { return nodes.data[id].rank; }
  constexpr long double value(int id) const { return nodes.data[id].literal; }
  constexpr bool is_literal(int id) const { return nodes.data[id].op->role == Role::literal; }
  constexpr bool is(int id, long double constant) const {
    return nodes.data[id].op->role == Role::literal && nodes.data[id].literal == constant;
  }

  constexpr List<int> extents(int id) const {
    List<int> all(rank(id));
    for (int axis = 0; axis < all.size; ++axis) all[axis] = extent(id, axis);
    return all;
  }

  constexpr bool same_shape(int a, int b) const {
    if (rank(a) != rank(b)) return false;
    for (int axis = 0; axis < rank(a); ++axis)
      if (extent(a, axis) != extent(b, axis)) return false;
    return true;
  }

  /// `node.inputs` is ignored: the operands are `inputs`, which must not point into this trace.
  constexpr int add(const Node& node, const int* inputs) {
    // nvcc cannot order a NaN while compiling.
    unsigned hash = node.op->hash + (node.literal == node.literal && node.literal < 1e6L && node.literal > -1e6L
                                         ? static_cast<unsigned>(static_cast<int>(node.literal * 1021))
                                         : 0U);
    for (int k = 0; k < node.arity; ++k) hash = (hash + static_cast<unsigned>(inputs[k])) * 2654435761U;
    int& bucket = table_.data[hash % static_cast<unsigned>(table_.size)];
    for (int at = bucket; at != 0; at = chain_.data[at - 1].next)
      if (chain_.data[at - 1].hash == hash && equal(nodes.data[at - 1], node, inputs)) return at - 1;
    const int id = nodes.push(node);
    nodes.data[id].inputs = links.size, nodes.data[id].in_gradient = node.in_gradient || in_gradient,
    nodes.data[id].rule_of = rule_of;
    if (links.size + node.arity > links.capacity) links.reserve(4 * links.capacity + node.arity);
    for (int k = 0; k < node.arity; ++k) links.data[links.size++] = inputs[k];
    chain_.push({hash, bucket, (node.op->is_magnitude || magnitude_ >= 0) && note_magnitude(id)}), bucket = id + 1;
    if (node.rank > 0) ++arrays_;
    if (nodes.size > table_.size) rehash();
    return id;
  }

  constexpr int add(const OpInfo* op, DType type, const List<int>& inputs, const List<int>& shape,
                    long double literal = 0) {
    const int known = nodes.size;
    const int id = add({op, type, inputs.size, 0, shape.size, 0, literal}, inputs.data);
    if (id < known) return id;
    nodes[id].extents = links.size;
    for (const int axis : shape) links.push(axis);
    return id;
  }

  constexpr int literal(long double constant, DType type) {
    return add({op_info<Literal>, type, 0, 0, 0, 0, constant}, nullptr);
  }
  constexpr int index(Index constant) { return literal(static_cast<long double>(constant), dtype_of<Index>); }
  constexpr int shape_node(const List<int>& shape) { return add(op_info<ShapeOf>, dtype_of<NoValue>, shape, shape); }
  constexpr int shape_node_of(int id) { return shape_node(extents(id)); }

  /// `fixed` has a number or a negative value for each axis.
  constexpr int argument(int position, DType type, const Index* fixed, int axes) {
    List<int> shape(axes);
    for (int axis = 0; axis < axes; ++axis)
      shape[axis] = fixed[axis] >= 0
                        ? index(fixed[axis])
                        : add(op_info<ArgumentExtent>, dtype_of<Index>, {}, {}, position * max_rank + axis);
    return add(op_info<Argument>, type, {}, shape, position);
  }

  /// An argument like the node `id` of `model`. Halves cross a body's edge as float.
  constexpr int argument_like(int position, const Program& model, int id) {
    Index fixed[max_rank + 1]{};
    for (int axis = 0; axis < model.nodes[id].rank; ++axis) fixed[axis] = model.fixed_extent(id, axis);
    return argument(position, computed(model.nodes[id].dtype), fixed, model.nodes[id].rank);
  }

  /// The shape is that of the first operand that is not a scalar. `inputs` may be reordered.
  constexpr int elementwise(const OpInfo* op, DType type, int* inputs, int arity) {
    if (nodes.data[inputs[0]].op->has_square)
      if (const int smooth = as_square(op, type, inputs); smooth >= 0) return smooth;
    if (op->commutes && inputs[1] < inputs[0]) std::swap(inputs[0], inputs[1]);
    const Node* like = nodes.data + inputs[0];
    for (int k = 1; like->rank == 0 && k < arity; ++k) like = nodes.data + inputs[k];
    return add({op, type, arity, 0, like->rank, like->extents}, inputs);
  }

  /// Whether the node is a real magnitude, perhaps scaled, chosen from or rearranged.
  constexpr bool holds_magnitude(int id) const { return chain_.data[id].holds_magnitude; }

  /// Whether the node is a product or a square, both of whose factors hold one.
  constexpr bool multiplies_magnitudes(int id) const {
    return (role(id) == Role::mul || role(id) == Role::square) && holds_magnitude(input(id, 0)) &&
           holds_magnitude(input(id, nodes[id].arity - 1));
  }

  /// The node, or a smooth form of it if it is an even power of a scaled magnitude. That form may hold the node
  /// itself, so this is asked once, when the user's function makes the node, and not when it is copied.
  constexpr int smoothed(int id) {
    return magnitude_ >= 0 && (multiplies_magnitudes(id) || (role(id) == Role::pow && holds_magnitude(input(id, 0))))
               ? nodes[magnitude_].op->smoothed(*this, id)
               : id;
  }

  /// The value of the node if it is a constant, even and positive, and otherwise 0.
  constexpr long double even_exponent(int id) const {
    const long double power = is_literal(id) ? value(id) : 0;
    return power >= 2 && power <= 1e6L && power == 2.0L * static_cast<int>(power / 2) ? power : 0;
  }

  /// An elementwise op whose result has the dtype of its last operand.
  template <class O, class... Id> constexpr int emit(Id... operands) {
    int inputs[] = {operands...};
    return elementwise(op_info<O>, nodes.data[inputs[sizeof...(Id) - 1]].dtype, inputs, sizeof...(Id));
  }

  /// The conversion that an operand undergoes by itself. A complex value keeps its real part.
  constexpr int convert(int id, DType to) {
    if (nodes.data[id].dtype == to) return id;
    if (is_literal(id) && (is_floating(to) || (!is_floating(dtype(id)) && to == dtype_of<Index> && value(id) < 1e18L)))
      return literal(value(id), to);
    return elementwise(implicit_cast_info(to, Count<dtype_count>{}), to, &id, 1);
  }

  /// An op of a value and a shape, whose result has that shape.
  template <class O> constexpr int with_shape(int id, const List<int>& shape) {
    const int target = shape_node(shape);
    return same_shape(id, target) ? id : add(op_info<O>, dtype(id), {id, target}, shape);
  }

  constexpr int filled(long double constant, DType type, const List<int>& shape) {
    return with_shape<op::Broadcast>(literal(constant, type), shape);
  }
  constexpr int zeros_like(int id) { return filled(0, dtype(id), extents(id)); }

  constexpr int extent_arithmetic(Index what, int a, int b) {
    using E = ExtentArithmetic;
    if (is_literal(a) && is_literal(b)) {
      const Index z = E::fold(what, static_cast<Index>(value(a)), static_cast<Index>(value(b)));
      if (z >= -size_limit && z <= size_limit) return index(z);
    }
    const long double neutral = what == E::add || what == E::sub ? 0 : 1;
    if (what != E::min && is(b, neutral)) return a;
    if ((what == E::add || what == E::mul || what == E::broadcast) && is(a, neutral)) return b;
    if (what == E::min && a == b) return a;
    if (what == E::div && is_literal(b) && !is(b, 0) && same(nodes[a].op, op_info<E, E::mul>))
      for (int k = 0; k < 2; ++k)
        if (input(a, k) == b) return input(a, 1 - k);
    if (what == E::broadcast && (covers(a, b) || covers(b, a))) return covers(a, b) ? a : b;
    const OpInfo* const ops[] = {op_info<E, E::add>, op_info<E, E::sub>, op_info<E, E::mul>,
                                 op_info<E, E::div>, op_info<E, E::min>, op_info<E, E::broadcast>};
    const bool swap = what != E::sub && what != E::div && b < a;
    return add(ops[what], dtype_of<Index>, {swap ? b : a, swap ? a : b}, {});
  }

  /// Adds a Check, unless it is known to hold.
  constexpr void require(const OpInfo* check, const List<int>& inputs) {
    const int a = inputs[0], b = inputs[1], c = inputs[2];
    // Only the checks that hold for any two equal extents accept two negative ones.
    if (a == b && check->holds(-1, -1, 0)) return;
    if (is_literal(a) && is_literal(b) && is_literal(c) &&
        check->holds(static_cast<Index>(value(a)), static_cast<Index>(value(b)), static_cast<Index>(value(c))))
      return;
    add(check, dtype_of<NoValue>, inputs, {});
  }

  /// Adds the node `id` of `from`, whose earlier nodes are here under the ids in `map`.
  constexpr int copy(const Program& from, int id, const int* map) {
    const Node& node = from.nodes[id];
    const int* const links_at = from.links + node.inputs;
    const bool outer = in_gradient;
    in_gradient = outer || node.in_gradient, rule_of = node.in_gradient ? node.rule_of : rule_of;
    int copied = -1;
    if (node.op->category == Category::elementwise && node.arity <= 2 && node.op->role != Role::extent_arithmetic) {
      int inputs[] = {map[links_at[0]], map[links_at[node.arity - 1]]};
      copied = elementwise(node.op, node.dtype, inputs, node.arity);
    } else if (node.arity == 0 && node.rank == 0) {
      copied = add(node, nullptr);
    } else {
      List<int> inputs(node.arity), shape(node.rank);
      for (int k = 0; k < node.arity; ++k) inputs.data[k] = map[links_at[k]];
      for (int axis = 0; axis < node.rank; ++axis) shape.data[axis] = map[from.links[node.extents + axis]];
      copied = rebuild(node, inputs, shape);
    }
    return in_gradient = outer, copied;
  }

  /// A node like `node`, with other operands and extents.
  constexpr int rebuild(const Node& node, List<int>& inputs, const List<int>& shape) {
    if (node.op->role == Role::extent_arithmetic)
      return extent_arithmetic(node.op->attributes[0], inputs[0], inputs[1]);
    if (node.op->category == Category::elementwise) return elementwise(node.op, node.dtype, inputs.data, inputs.size);
    if (node.op->category == Category::check) return require(node.op, inputs), -1;
    return add(node.op, node.dtype, inputs, shape, node.literal);
  }

  /// The node that stands for `id` of `from` when `from` is called on `arguments`.
  constexpr int call_node(const Program& from, int id, const int* map, const int* arguments) {
    const Node& node = from.nodes[id];
    if (node.op->role == Role::argument) return arguments[static_cast<int>(node.literal)];
    if (node.op->role != Role::extent) return copy(from, id, map);
    return extent(arguments[from.position(id) / max_rank], from.position(id) % max_rank);
  }

  /// Calls `from` on `arguments`, for its `live` nodes. Returns where each of them is here.
  constexpr List<int> splice(const Program& from, const int* arguments, const List<bool>& live) {
    aliases.has_lost_write = aliases.has_lost_write || from.has_lost_write;
    List<int> map(from.size);
    for (int id = 0; id < from.size; ++id) map.data[id] = live.data[id] ? call_node(from, id, map.data, arguments) : -1;
    return map;
  }

  constexpr List<int> call(const Program& from, const int* arguments) {
    const List<int> map = splice(from, arguments, from.live_nodes());
    List<int> results(from.output_count);
    for (int k = 0; k < results.size; ++k) results[k] = map[from.outputs[k]];
    return results;
  }

  List<Node> nodes;
  List<int> links, outputs;
  bool in_gradient = false;
  const OpInfo* rule_of = nullptr;
  Aliases aliases;
  int owners = 0;  ///< the handles that keep a trace of constants alive

 private:
  static constexpr int give_up = node_limit * 3 / 2;

  struct Link {
    unsigned hash = 0;
    int next = 0;
    bool holds_magnitude = false;
  };

  /// The search gives up `depth` operations below the node.
  constexpr bool is_sum_of_squares(int id, int depth = 6) const {
    const Role is = role(id);
    if (is == Role::square || is == Role::mul) return input(id, 0) == input(id, nodes[id].arity - 1);
    if (depth == 0 || (is != Role::add && is != Role::sum && nodes[id].op->category != Category::view)) return false;
    return is_sum_of_squares(input(id, 0), depth - 1) &&
           (is != Role::add || is_sum_of_squares(input(id, 1), depth - 1));
  }

  /// Whether the new node `id` holds a magnitude.
  constexpr bool note_magnitude(int id) {
    const Node& node = nodes.data[id];
    bool holds = node.op->is_magnitude && (node.op->role != Role::sqrt || is_sum_of_squares(input(id, 0)));
    if (holds) magnitude_ = id;
    for (int k = 0; node.op->passes_magnitude && k < node.arity; ++k)
      holds = holds || chain_.data[links.data[node.inputs + k]].holds_magnitude;
    return holds && family(node.dtype) == Family::real;
  }

  constexpr bool equal(const Node& known, const Node& node, const int* inputs) const {
    if (known.dtype != node.dtype || known.arity != node.arity || !same(known.op, node.op)) return false;
    for (int k = 0; k < node.arity; ++k)
      if (links.data[known.inputs + k] != inputs[k]) return false;
    // 0.0 == -0.0, and NaN != NaN.
    return known.literal == node.literal ? __builtin_copysignl(1, known.literal) == __builtin_copysignl(1, node.literal)
                                         : known.literal != known.literal && node.literal != node.literal;
  }

  constexpr void rehash() {
    if (nodes.size > give_up) far_past_the_node_limit_use_cg_repeat();
    table_ = List<int>(table_.size > give_up / 8 ? give_up : 8 * table_.size + 1);
    for (int id = 0; id < nodes.size; ++id) {
      int& bucket = table_.data[chain_.data[id].hash % static_cast<unsigned>(table_.size)];
      chain_.data[id].next = bucket, bucket = id + 1;
    }
  }

  /// Whether the extent `a` is already broadcast against `b`.
  constexpr bool covers(int a, int b) const {
    if (a == b) return true;
    if (role(a) != Role::extent_arithmetic || nodes[a].op->attributes[0] != ExtentArithmetic::broadcast) return false;
    if (role(b) == Role::extent_arithmetic && nodes[b].op->attributes[0] == ExtentArithmetic::broadcast)
      return covers(a, input(b, 0)) && covers(a, input(b, 1));
    return covers(input(a, 0), b) || covers(input(a, 1), b);
  }

  /// An even power of a norm is smooth at 0, but the norm is not, so it is traced without it. -1 if this is not one.
  constexpr int as_square(const OpInfo* op, DType type, const int* inputs) {
    const bool squared = op->role == Role::square || (op->role == Role::mul && inputs[0] == inputs[1]);
    const long double power = squared ? 2 : op->role == Role::pow ? even_exponent(inputs[1]) : 0;
    if (power == 0) return -1;
    int smooth[] = {nodes[inputs[0]].op->square(*this, inputs[0]), -1};
    if (power == 2 || smooth[0] < 0) return smooth[0];
    smooth[1] = literal(power / 2, type);
    return elementwise(op, type, smooth, 2);
  }

  List<int> table_;  ///< by hash: the first node of a chain, plus 1
  List<Link> chain_;
  int arrays_ = 0;
  int magnitude_ = -1;  ///< the latest norm, hypot or abs
};

}  // namespace constgrad::detail
