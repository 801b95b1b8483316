// A Program as text, one node to a line, for tests and debuggers. Users have `cg::explain`, which writes formulas.
#pragma once
#include <constgrad/ir/program.hpp>
#include <sstream>
#include <string>

namespace constgrad::detail {

/// Writes `%3, %4`.
inline void print_ids(std::ostream& out, const int* ids, int count) {
  for (int k = 0; k < count; ++k) out << (k == 0 ? "%" : ", %") << ids[k];
}

/// Writes the op's name and its attributes, as in `MatMul<0, 1>`.
inline void print_op(std::ostream& out, const OpInfo& op) {
  out << op.name;
  for (int k = 0; k < op.attribute_count; ++k) out << (k == 0 ? "<" : ", ") << op.attributes[k];
  if (op.attribute_count > 0) out << '>';
}

inline void print_payload(std::ostream& out, const Node& node) {
  switch (node.op->role) {
    case Role::literal: out << ' ' << node.value(); break;
    case Role::argument: out << ' ' << node.position(); break;
    case Role::result: out << ' ' << node.position() << " of"; break;
    case Role::extent: out << " of argument " << node.extent_argument() << ", axis " << node.extent_axis(); break;
    case Role::uninitialised: break;
    default:
      if (node.batch_axes() > 0) out << " past " << node.batch_axes() << " batch axes";
  }
}

inline void print_node(std::ostream& out, const Program& program, int id) {
  const Node& node = program.nodes[id];
  out << '%' << id;
  if (node.dtype != dtype_of<NoValue>) {
    out << ": " << dtype_name(node.dtype);
    if (node.rank > 0) {
      out << '[';
      print_ids(out, program.links + node.first_extent, node.rank);
      out << ']';
    }
  }
  out << " = ";
  print_op(out, *node.op);
  print_payload(out, node);
  if (node.arity > 0) out << ' ';
  print_ids(out, program.links + node.first_input, node.arity);
}

inline std::string to_text(const Program& program) {
  std::ostringstream out;
  for (int id = 0; id < program.size; ++id) {
    print_node(out, program, id);
    out << '\n';
  }
  out << "return ";
  print_ids(out, program.outputs, program.output_count);
  out << '\n';
  return out.str();
}

}  // namespace constgrad::detail
