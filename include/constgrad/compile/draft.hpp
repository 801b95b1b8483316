// The trace of a function with bodies that capture is only a *draft*. An op's body is part of its type, and a body
// that captures is known only once it has run. So the draft has a placeholder for the op, and the bodies beside it.
//
//   %3 = ClosureCall of body 1, on %0 and the captured %2          body 1:  %0 = Argument 0
//   %4: int64 = CallExtent of %3, result 0, axis 0                          %1 = Argument 1      captured
//   %5: float64[%4] = CallResult 0 of %3                                    ...
#pragma once
#include <constgrad/trace/trace.hpp>

namespace constgrad::detail {

/// Payload: which result of its operand.
struct CallResult : OpOf<Category::terminal> {
  static constexpr std::string_view name = "CallResult";
};
/// Payload: as of an ArgumentExtent, with a result in place of the argument.
struct CallExtent : OpOf<Category::terminal> {
  static constexpr std::string_view name = "CallExtent";
};

/// By node: whether it depends on an Unspecified.
constexpr List<bool> unspecified_nodes(const Program& program) {
  List<bool> found(program.size);
  for (int id = 0; id < program.size; ++id) {
    const Node& node = program.nodes[id];
    bool depends = node.op->role == Role::unspecified;
    for (int k = 0; k < node.arity; ++k) depends = depends || found.data[program.links[node.first_input + k]];
    found.data[id] = depends;
  }
  return found;
}

constexpr bool has_unspecified_output(const Program& program) {
  const List<bool> found = unspecified_nodes(program);
  return std::any_of(program.outputs, program.outputs + program.output_count, [&](int id) { return found[id]; });
}

/// A Merkle hash of the outputs, which does not depend on the order of the nodes, or on what a ClosureCall's bodies do
/// or capture.
constexpr std::uint64_t fingerprint(const Trace& trace) {
  const auto mixed = [](std::uint64_t hash, std::uint64_t more) {
    hash = (hash ^ more) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 29;
  };
  List<std::uint64_t> hashes(trace.nodes.size);
  for (int id = 0; id < hashes.size; ++id) {
    const Node& node = trace.nodes.data[id];
    const Role role = node.op->role;
    int arity = node.arity;
    long double payload = node.payload;
    if (role == Role::closure_call) {
      arity = static_cast<int>(node.op->attributes[0]);
      payload = 0;
    } else if (role == Role::argument || role == Role::extent) {
      const int k = (role == Role::argument ? node.position() : node.extent_argument()) - trace.parameters;
      if (trace.has_outer && k >= 0)
        payload = -1 - trace.captured[k] * max_rank - (role == Role::extent ? node.extent_axis() : 0);
    }
    const bool commutes = node.op->commutes || role == Role::extent_arithmetic;
    std::uint64_t operands = 0;
    for (int k = 0; k < arity; ++k) {
      const std::uint64_t operand = hashes.data[trace.links.data[node.first_input + k]];
      operands = commutes ? operands + operand : mixed(operands, operand);
    }
    hashes.data[id] = mixed(mixed(node.op->hash, NodeTable::hash_of(payload)), operands);
  }
  std::uint64_t total = 0;
  for (const int output : trace.outputs) total = mixed(total, hashes[output]);
  return total;
}

/// A draft is stored as one Program: the nodes and links of the function and of each body in turn. Its outputs are a
/// directory, with these fields and then the outputs for each of them.
struct DraftLayout {
  enum Field { first_node, node_count, first_link, has_linear_index, jacobians, output_count, field_count };

  /// Appends the bodies to the function's own trace, which can then only be stored.
  static constexpr void flatten(Trace& function) {
    List<int> directory;
    describe(directory, function, 0, 0);
    for (const Trace* const body : function.parts) {
      describe(directory, *body, function.nodes.size, function.links.size);
      function.nodes.append(body->nodes);
      function.links.append(body->links);
    }
    function.outputs = directory;
  }

  /// The function is part 0, and its bodies follow.
  static constexpr Program part(const Program& draft, int position) {
    const int* entry = draft.outputs;
    for (int k = 0; k < position; ++k) entry += field_count + entry[output_count];
    return {.nodes = draft.nodes + entry[first_node],
            .links = draft.links + entry[first_link],
            .outputs = entry + field_count,
            .size = entry[node_count],
            .output_count = entry[output_count],
            .has_linear_index = entry[has_linear_index] != 0,
            .jacobians = static_cast<unsigned>(entry[jacobians])};
  }

 private:
  static constexpr void describe(List<int>& directory, const Trace& trace, int node, int link) {
    directory.append({node, trace.nodes.size, link, trace.has_linear_index ? 1 : 0, static_cast<int>(trace.jacobians),
                      trace.outputs.size});
    directory.append(trace.outputs);
  }
};

template <ProgramSizes Sizes> constexpr StoredProgram<Sizes> store_draft(Trace& function) {
  function.first_fault();
  if (has_unspecified_output(function.view())) function.report(TraceFault::write_to_capture);
  DraftFacts facts{true, function.has_transpose, fingerprint(function)};
  for (const Trace* const body : function.parts) facts.has_transpose = facts.has_transpose || body->has_transpose;
  DraftLayout::flatten(function);
  StoredProgram<Sizes> stored = function.store<Sizes>(function.fault);
  stored.draft = facts;
  return stored;
}

}  // namespace constgrad::detail
