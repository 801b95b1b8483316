// The invariants of a Program, which every pass may assume and must keep.
// The tests define CONSTGRAD_VERIFY, which checks them after each pass. Nothing else reads this header.
#pragma once
#include <constgrad/ir/program.hpp>
#include <string_view>

namespace constgrad::detail {

/// The first invariant that a Program breaks. The text is empty if there is none.
struct Violation {
  constexpr explicit operator bool() const { return !text.empty(); }

  std::string_view text;
  int node = absent;
};

class Verifier {
 public:
  constexpr explicit Verifier(const Program& program) : program_(program) {}

  constexpr Violation run() {
    for (int id = 0; id < program_.size; ++id) {
      const char* const broken = check_node(id);
      if (broken != nullptr) return {broken, id};
    }
    for (int k = 0; k < program_.output_count; ++k) {
      const int id = program_.outputs[k];
      if (id < 0 || id >= program_.size) return {"an output is a node", id};
      if (program_.nodes[id].op->category == Category::check) return {"a check is no output", id};
    }
    return {};
  }

 private:
  // Each of these returns the invariant that the node breaks, or null. They run for each node of each Program of the
  // tests, so they call little.

  constexpr const char* check_node(int id) {
    const Node& node = program_.nodes[id];
    if (node.first_input + node.arity > program_.link_count ||
        (node.rank > 0 && node.first_extent + node.rank > program_.link_count))
      return "a node's links lie within the Program's";
    for (int k = 0; k < node.arity; ++k) {
      const int operand = program_.links[node.first_input + k];
      if (operand < 0 || operand >= id) return "an operand comes before its user";
      if (program_.nodes[operand].op->category == Category::check) return "nothing reads a check";
      if (program_.nodes[operand].op->results > 1 && node.op->role != Role::result)
        return "an op with several results is read through its ResultParts";
    }
    if (node.op->category == Category::elementwise) return check_elementwise(node);
    for (int axis = 0; axis < node.rank; ++axis) {
      const int extent = program_.links[node.first_extent + axis];
      if (extent < 0 || extent >= id) return "an extent comes before its user";
      if (!is_index(extent)) return "an extent is a scalar of the dtype Index";
    }
    switch (node.op->category) {
      case Category::terminal: return check_terminal(id);
      case Category::check: return check_check(id);
      case Category::opaque: return check_results(id);
      default: return check_rearrangement(id);
    }
  }

  constexpr const char* check_elementwise(const Node& node) const {
    const Node* first_array = nullptr;
    bool has_array = false;
    for (int k = node.arity; k-- > 0;) {
      const Node& operand = program_.nodes[program_.links[node.first_input + k]];
      if (operand.dtype == dtype_of<NoValue>) return "an elementwise op's operands have entries";
      if (operand.rank == 0) continue;
      if (operand.rank != node.rank) return "an elementwise op's operands are scalars, or have its rank";
      first_array = &operand;
      has_array = true;
    }
    if (node.rank > 0 && !has_array) return "an elementwise op on scalars is a scalar";
    for (int axis = 0; axis < node.rank; ++axis)
      if (program_.links[node.first_extent + axis] != program_.links[first_array->first_extent + axis])
        return "an elementwise op has the extents of its first array operand";
    return nullptr;
  }

  constexpr const char* check_terminal(int id) {
    const Node& node = program_.nodes[id];
    switch (node.op->role) {
      case Role::shape_of:
        for (int axis = 0; axis < node.rank; ++axis)
          if (node.arity != node.rank || program_.input(id, axis) != program_.extent(id, axis))
            return "a shape's operands are its extents";
        return nullptr;
      case Role::result:
        if (node.arity != 1 || program_.result(program_.input(id, 0), node.position()) != id)
          return "result k of an op follows it by k + 1 nodes";
        return nullptr;
      case Role::argument:
        for (const int position : argument_positions_)
          if (position == node.position()) return "no two arguments have one position";
        argument_positions_.push(node.position());
        return nullptr;
      default:
        return node.arity == 0 && node.rank == 0 ? nullptr : "a literal or an extent is a scalar with no operand";
    }
  }

  constexpr const char* check_check(int id) const {
    const bool fits = program_.nodes[id].arity == 5 && is_index(program_.input(id, 0)) &&
                      is_index(program_.input(id, 1)) && is_index(program_.input(id, 2)) &&
                      program_.role(program_.input(id, 3)) == Role::shape_of &&
                      program_.role(program_.input(id, 4)) == Role::shape_of;
    return fits ? nullptr : "a check has three integers and two shapes";
  }

  constexpr const char* check_results(int id) const {
    const int results = program_.nodes[id].op->results;
    for (int k = 0; results > 1 && k < results; ++k) {
      const int part = program_.result(id, k);
      if (part >= program_.size || program_.role(part) != Role::result || program_.input(part, 0) != id)
        return "an op with several results is followed by a ResultPart for each";
    }
    return nullptr;
  }

  /// A view, a reduction or an update.
  constexpr const char* check_rearrangement(int id) const {
    const Node& node = program_.nodes[id];
    const bool is_update = node.op->category == Category::update;
    if (node.arity < (is_update ? 2 : 1)) return "a view or a reduction has a value to read, and an update has two";
    const Node& first = program_.nodes[program_.input(id, 0)];
    if (first.dtype != node.dtype || (is_update && program_.nodes[program_.input(id, 1)].dtype != node.dtype))
      return "a view, a reduction or an update keeps the dtype of what it reads";
    if (is_update && first.rank != node.rank) return "an update has the rank of its base";
    if (node.op->category == Category::reduction && node.rank > first.rank) return "a reduction adds no axis";
    return nullptr;
  }

  constexpr bool is_index(int id) const {
    return program_.nodes[id].rank == 0 && program_.nodes[id].dtype == dtype_of<Index>;
  }

  Program program_;
  List<int> argument_positions_;
};

constexpr Violation verify(const Program& program) { return Verifier(program).run(); }

}  // namespace constgrad::detail
