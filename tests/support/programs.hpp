// Programs that are built by hand at run time, for the tests of one pass or one stage of planning.
#pragma once
#include <constgrad/ir/print.hpp>
#include <constgrad/ir/verify.hpp>
#include <constgrad/ops/all.hpp>
#include <string>

#include "support/catch.hpp"

namespace test {

using namespace constgrad::detail;
namespace op = constgrad::op;
using constgrad::dyn, constgrad::Index;

inline constexpr DType f64 = dtype_of<double>;

/// A Builder with short names for what these tests need.
struct Sketch : Builder {
  /// The next argument. An extent of `dyn` is known only at run time.
  int given(const List<Index>& shape = {}, DType type = f64) {
    return argument(next_position++, type, shape.data, shape.size);
  }

  int number(double constant) { return literal(constant, f64); }
  int sum(int x) { return with_shape<op::Sum>(x, {}); }

  /// `count` entries of a vector, from the node `start`.
  int segment(int x, int start, int count) {
    return add(op_info<op::Slice, 0>, dtype(x), {x, shape_node({count}), start}, {count});
  }

  int transposed(int x) { return add(op_info<op::Transpose, 1, 0>, dtype(x), {x}, {extent(x, 1), extent(x, 0)}); }

  int product(int a, int b) {
    const List<int> shape{extent(a, 0), extent(b, 1)};
    return add(op_info<op::MatMul, 0, 0>, dtype(a), {a, b, shape_node(shape)}, shape);
  }

  /// The vector `base`, with `part` added from the entry `start` on.
  int added_at(int base, int part, Index start) {
    return add(op_info<AddToSlice<Call<op::Slice, 0>, false>>, dtype(base), {base, part, index(start)}, extents(base));
  }

  Program returning(const List<int>& results) {
    outputs = results;
    return view();
  }

  int next_position = 0;
};

/// The invariant that the Program breaks, or nothing.
inline std::string violation(const Program& program) { return std::string(verify(program).text); }

/// The node as one nested formula, such as `Add(x0, Sin(x1))`, so that a test need not know the ids.
inline std::string formula(const Program& program, int id) {
  const Node& node = program.nodes[id];
  std::ostringstream out;
  switch (node.op->role) {
    case Role::literal: out << node.value(); break;
    case Role::argument: out << 'x' << node.position(); break;
    case Role::extent: out << 'x' << node.extent_argument() << ".extent" << node.extent_axis(); break;
    case Role::result: out << formula(program, program.input(id, 0)) << '.' << node.position(); break;
    default: {
      const bool is_shape = node.op->role == Role::shape_of;
      out << (is_shape ? "[" : std::string(node.op->name) + "(");
      for (int k = 0; k < node.arity; ++k) out << (k == 0 ? "" : ", ") << formula(program, program.input(id, k));
      out << (is_shape ? ']' : ')');
    }
  }
  return out.str();
}

/// The outputs as formulas, separated by semicolons. The Program must keep its invariants.
inline std::string formulas(const Program& program) {
  REQUIRE(violation(program) == "");
  std::string all;
  for (int k = 0; k < program.output_count; ++k) all += (k == 0 ? "" : "; ") + formula(program, program.outputs[k]);
  return all;
}

/// The formulas after the Pass, which must apply.
template <class Pass> std::string after(const Program& program) {
  REQUIRE(violation(program) == "");
  REQUIRE(Pass::applies(program));
  Builder rewritten;
  Pass::run(program, rewritten);
  return formulas(rewritten.view());
}

}  // namespace test
