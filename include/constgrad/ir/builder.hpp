// Builds a Program: one function for each sort of node, and inlining of other Programs.
// Each returns a node's id. It may be that of an older node, or of a folded constant.
#pragma once
#include <constgrad/ir/node_table.hpp>
#include <constgrad/ir/primitives.hpp>

namespace constgrad::detail {

template <int... D> constexpr const OpInfo* implicit_cast_info(DType to, Ints<D...> /*dtypes*/) {
  const OpInfo* const infos[] = {op_info<op::Cast, D, 0>...};
  return infos[to];
}

template <int... What> constexpr const OpInfo* extent_arithmetic_info(Index what, Ints<What...> /*operations*/) {
  const OpInfo* const infos[] = {op_info<ExtentArithmetic, What>...};
  return infos[what];
}

/// The check, on behalf of the op O, that two extents are equal.
template <class O> inline constexpr const OpInfo* equality_check = op_info<Check<O, Relation::equal>>;

class Builder : public NodeTable {
 public:
  using NodeTable::add;
  using NodeTable::NodeTable;

  /// An op that is not elementwise, and has one result. Node says what a payload can be.
  constexpr int add(const OpInfo* op, DType type, const List<int>& operands, const List<int>& shape,
                    long double payload = 0) {
    const int known = nodes.size;
    const int id =
        add({.op = op, .dtype = type, .arity = operands.size, .rank = shape.size, .payload = payload}, operands.data);
    if (id < known) return id;
    nodes.data[id].first_extent = links.size;
    if (links.size + shape.size > links.capacity) links.reserve(4 * links.capacity + shape.size);
    for (int axis = 0; axis < shape.size; ++axis) links.data[links.size++] = shape.data[axis];
    return id;
  }

  /// An op with any number of results. Returns the first, whose id the others follow.
  constexpr int add_results(const OpInfo* op, const List<int>& operands, const DType* types,
                            const List<List<int>>& shapes) {
    if (op->results == 1) return add(op, types[0], operands, shapes[0]);
    const int id = add(op, dtype_of<NoValue>, operands, {});
    for (int k = 0; k < op->results; ++k) add(op_info<ResultPart>, types[k], {id}, shapes[k], k);
    return id + 1;
  }

  // Constants, shapes and arguments.

  constexpr int literal(long double constant, DType type) {
    return add({.op = op_info<Literal>, .dtype = type, .payload = constant}, nullptr);
  }
  /// Each op on fixed shapes asks for a few small ones, so those skip the hash table.
  constexpr int index(Index constant) {
    if (constant < 0 || constant >= cached_indices) return literal(static_cast<long double>(constant), dtype_of<Index>);
    if (index_after_[constant] == 0)
      index_after_[constant] = 1 + literal(static_cast<long double>(constant), dtype_of<Index>);
    return index_after_[constant] - 1;
  }

  constexpr int shape_node(const List<int>& shape) { return add(op_info<ShapeOf>, dtype_of<NoValue>, shape, shape); }
  constexpr int shape_node_of(int id) { return shape_node(extents(id)); }

  /// `fixed` has a number for each axis, which is negative if only the run knows the extent.
  constexpr int argument(int position, DType type, const Index* fixed = nullptr, int axes = 0) {
    List<int> shape(axes);
    for (int axis = 0; axis < axes; ++axis)
      shape[axis] = fixed[axis] >= 0 ? index(fixed[axis]) : argument_extent(position, axis);
    return add(op_info<Argument>, type, {}, shape, position);
  }

  /// An argument like the node `id` of `model`. Halves cross a body's edge as float.
  constexpr int argument_like(int position, const Program& model, int id) {
    Index fixed[max_rank + 1]{};
    for (int axis = 0; axis < model.nodes[id].rank; ++axis) fixed[axis] = model.fixed_extent(id, axis);
    return argument(position, computed(model.nodes[id].dtype), fixed, model.nodes[id].rank);
  }

  // Elementwise ops.

  /// The shape is that of the first operand that is not a scalar. `operands` may be reordered.
  constexpr int elementwise(const OpInfo* op, DType type, int* operands, int arity, bool from_rule = false) {
    if (nodes.data[operands[0]].op->has_square) {
      const int smooth = as_square(op, type, operands, from_rule);
      if (smooth != absent) return smooth;
    }
    // a * b and b * a are one node.
    if (op->commutes && operands[1] < operands[0]) std::swap(operands[0], operands[1]);
    const Node* like = nodes.data + operands[0];
    for (int k = 1; like->rank == 0 && k < arity; ++k) like = nodes.data + operands[k];
    return add({.op = op,
                .dtype = type,
                .arity = arity,
                .rank = like->rank,
                .first_extent = like->first_extent,
                .in_gradient = from_rule},
               operands);
  }

  /// An elementwise op whose result has the dtype of its last operand.
  template <class O, std::same_as<int>... Id> constexpr int emit(Id... ids) {
    int operands[] = {ids...};
    return elementwise(op_info<O>, nodes.data[operands[sizeof...(Id) - 1]].dtype, operands, sizeof...(Id));
  }

  /// The conversion that an operand undergoes by itself. A complex value keeps its real part.
  constexpr int convert(int id, DType to) {
    if (nodes.data[id].dtype == to) return id;
    if (is_literal(id) && (is_floating(to) || (!is_floating(dtype(id)) && to == dtype_of<Index> && value(id) < 1e18L)))
      return literal(value(id), to);
    return elementwise(implicit_cast_info(to, Count<dtype_count>{}), to, &id, 1);
  }

  /// The value of the node if it is a constant, even and positive, and otherwise 0.
  constexpr long double even_exponent(int id) const {
    const long double power = is_literal(id) ? value(id) : 0;
    return power >= 2 && power <= 1e6L && power == 2.0L * static_cast<int>(power / 2) ? power : 0;
  }

  // Shapes.

  /// An op of a value and a shape, whose result has that shape.
  template <class O> constexpr int with_shape(int id, const List<int>& shape) {
    return with_shape_node<O>(id, shape_node(shape));
  }
  template <class O> constexpr int with_shape_node(int id, int target) {
    if (same_shape(id, target)) return id;
    const int operands[] = {id, target};
    const Node& like = nodes.data[target];
    return add({.op = op_info<O>,
                .dtype = nodes.data[id].dtype,
                .arity = 2,
                .rank = like.rank,
                .first_extent = like.first_extent},
               operands);
  }

  constexpr int filled(long double constant, DType type, const List<int>& shape) {
    return with_shape<op::Broadcast>(literal(constant, type), shape);
  }
  constexpr int zeros_like(int id) { return filled(0, dtype(id), extents(id)); }

  /// Extents are compared by their ids, so folding here is what saves checks at run time.
  constexpr int extent_arithmetic(Index what, int a, int b) {
    using E = ExtentArithmetic;
    if (is_literal(a) && is_literal(b)) {
      const Index folded = E::fold(what, static_cast<Index>(value(a)), static_cast<Index>(value(b)));
      if (folded >= -size_limit && folded <= size_limit) return index(folded);
    }
    const long double neutral = what == E::add || what == E::sub ? 0 : 1;
    if (what != E::min && is(b, neutral)) return a;
    if ((what == E::add || what == E::mul || what == E::broadcast) && is(a, neutral)) return b;
    if (what == E::min && a == b) return a;
    if (what == E::div && is_literal(b) && !is(b, 0) && same(nodes[a].op, op_info<E, E::mul>)) {
      if (input(a, 0) == b) return input(a, 1);
      if (input(a, 1) == b) return input(a, 0);
    }
    if (what == E::broadcast && covers(a, b)) return a;
    if (what == E::broadcast && covers(b, a)) return b;
    if (what != E::sub && what != E::div && b < a) std::swap(a, b);
    return add(extent_arithmetic_info(what, Count<E::operation_count>{}), dtype_of<Index>, {a, b}, {});
  }

  // Checks.

  /// Adds a Check, unless it is known to hold.
  constexpr void require(const OpInfo* check, const List<int>& operands) {
    const int a = operands.data[0], b = operands.data[1], c = operands.data[2];
    // Only the checks that hold for any two equal extents accept two negative ones.
    if (a == b && check->holds(-1, -1, 0)) return;
    if (is_literal(a) && is_literal(b) && is_literal(c) &&
        check->holds(static_cast<Index>(value(a)), static_cast<Index>(value(b)), static_cast<Index>(value(c))))
      return;
    add(check, dtype_of<NoValue>, operands, {});
  }

  /// Requires that the nodes a and b agree on this axis, on behalf of the op O.
  template <class O> constexpr void require_same_extent(int a, int b, int axis) {
    if (extent(a, axis) == extent(b, axis)) return;
    require(equality_check<O>, {extent(a, axis), extent(b, axis), index(0), shape_node_of(a), shape_node_of(b)});
  }

  template <class O> constexpr void require_same_shape(int a, int b) {
    for (int axis = 0; axis < nodes.data[a].rank; ++axis) require_same_extent<O>(a, b, axis);
  }

  // Copying from another Program.

  /// Adds the node `id` of `from`, whose earlier nodes are here under `new_id`. A check has no value, and gives
  /// `absent`. It runs for each node of each pass, so the commonest nodes have paths that build no List.
  constexpr int copy(const Program& from, int id, const int* new_id) {
    const Node& node = from.nodes[id];
    if (node.in_gradient) current_rule = node.rule_for;
    if (node.op->category != Category::elementwise || node.arity > 2 || node.op->role == Role::extent_arithmetic) {
      if (node.arity > 0 || node.rank > 0) return copy_any(from, id, new_id);
      return add({.op = node.op, .dtype = node.dtype, .payload = node.payload, .in_gradient = node.in_gradient},
                 nullptr);
    }
    int operands[] = {new_id[from.links[node.first_input]], new_id[from.links[node.first_input + node.arity - 1]]};
    return elementwise(node.op, node.dtype, operands, node.arity, node.in_gradient);
  }

  /// A node like `node`, with other operands and extents.
  constexpr int rebuild(const Node& node, List<int>& operands, const List<int>& shape) {
    if (node.op->role == Role::extent_arithmetic)
      return extent_arithmetic(node.op->attributes[0], operands[0], operands[1]);
    if (node.op->category == Category::elementwise)
      return elementwise(node.op, node.dtype, operands.data, operands.size);
    if (node.op->category != Category::check) return add(node.op, node.dtype, operands, shape, node.payload);
    require(node.op, operands);
    return absent;
  }

  /// Like `copy`, when `from` is called on `arguments`.
  constexpr int inline_node(const Program& from, int id, const int* new_id, const int* arguments) {
    const Node& node = from.nodes[id];
    if (node.op->role != Role::argument && node.op->role != Role::extent) return copy(from, id, new_id);
    if (node.op->role == Role::argument) return arguments[node.position()];
    return extent(arguments[node.extent_argument()], node.extent_axis());
  }

  /// Takes over what `from` has noted of itself, when it runs on `arguments`.
  constexpr void note_call(const Program& from, const int* arguments) {
    jacobians |= from.jacobians;
    if (from.has_linear_index) note_call(from, arguments, from.live_nodes(Effects::ignore));
  }
  constexpr void note_call(const Program& from, const int* arguments, const List<bool>& live) {
    for (int id = 0; from.has_linear_index && id < from.size; ++id)
      if (live.data[id] && from.role(id) == Role::argument) note_linear_index(arguments[from.position(id)]);
    jacobians |= from.jacobians;
  }

  /// Inlines the `live` nodes of `from`, called on `arguments`. Returns where each of them is here.
  constexpr List<int> inline_nodes(const Program& from, const int* arguments, const List<bool>& live) {
    note_call(from, arguments, live);
    List<int> new_id(from.size);
    for (int id = 0; id < from.size; ++id)
      new_id.data[id] = live.data[id] ? inline_node(from, id, new_id.data, arguments) : absent;
    return new_id;
  }

  /// Inlines a call of `from`, and returns its outputs.
  constexpr List<int> call(const Program& from, const int* arguments) {
    const List<int> new_id = inline_nodes(from, arguments, from.live_nodes());
    List<int> results(from.output_count);
    for (int k = 0; k < results.size; ++k) results[k] = new_id[from.outputs[k]];
    return results;
  }

 private:
  constexpr int argument_extent(int position, int axis) {
    return add(op_info<ArgumentExtent>, dtype_of<Index>, {}, {}, position * max_rank + axis);
  }

  constexpr int copy_any(const Program& from, int id, const int* new_id) {
    const Node& node = from.nodes[id];
    const GradientScope scope(*this, in_gradient || node.in_gradient);
    List<int> operands(node.arity);
    for (int k = 0; k < node.arity; ++k) operands.data[k] = new_id[from.links[node.first_input + k]];
    return rebuild(node, operands, from.mapped_extents(id, new_id));
  }

  /// Whether the extent `a` is already broadcast against `b`.
  constexpr bool covers(int a, int b) const {
    if (a == b) return true;
    if (!is_broadcast_extent(a)) return false;
    if (is_broadcast_extent(b)) return covers(a, input(b, 0)) && covers(a, input(b, 1));
    return covers(input(a, 0), b) || covers(input(a, 1), b);
  }
  constexpr bool is_broadcast_extent(int id) const {
    return role(id) == Role::extent_arithmetic && nodes[id].op->attributes[0] == ExtentArithmetic::broadcast;
  }

  /// An even power of a norm is smooth at 0, but the norm is not, so it is built without it. `absent` for any other op.
  constexpr int as_square(const OpInfo* op, DType type, const int* operands, bool from_rule) {
    const bool is_square = op->role == Role::square || (op->role == Role::mul && operands[0] == operands[1]);
    const long double power = is_square ? 2 : op->role == Role::pow ? even_exponent(operands[1]) : 0;
    if (power == 0) return absent;
    const GradientScope scope(*this, in_gradient || from_rule);
    const int square = nodes[operands[0]].op->square(*this, operands[0]);
    if (power == 2 || square == absent) return square;
    int base_and_exponent[] = {square, literal(power / 2, type)};
    return elementwise(op, type, base_and_exponent, 2);
  }

  static constexpr Index cached_indices = 16;
  int index_after_[cached_indices]{};  ///< by value: its literal's id plus 1, once it has one
};

}  // namespace constgrad::detail
