// Computes half and bfloat16 in float. They are rounded only where the user casts, and in the results.
#pragma once
#include <constgrad/core/constant_math.hpp>
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

struct Widening {
  static constexpr bool applies(const Program& program) {
    for (int id = 0; id < program.size; ++id)
      if (is_half(program.nodes[id].dtype)) return true;
    return false;
  }

  static constexpr void run(const Program& from, Trace& to) {
    rewrite(from, to, [&](int id, const int* map) { return widened(from, to, id, map); });
    for (int k = 0; k < from.output_count; ++k) {
      const DType dtype = from.nodes[from.outputs[k]].dtype;
      if (is_half(dtype))
        to.outputs[k] = to.elementwise(implicit_cast_info(dtype, Count<dtype_count>{}), dtype, &to.outputs[k], 1);
    }
  }

 private:
  static constexpr int widened(const Program& from, Trace& to, int id, const int* map) {
    Node node = from.nodes[id];
    const bool rounds = node.op->role == Role::cast && node.op->attributes[1] != 0;
    if (rounds || (node.op->role == Role::argument && is_half(node.dtype)))
      return to.convert(to.copy(from, id, map), dtype_of<float>);
    if (node.op->role == Role::cast) return to.convert(map[from.input(id, 0)], computed(node.dtype));

    List<int> inputs(node.arity), shape(node.rank);
    for (int axis = 0; axis < node.rank; ++axis) shape[axis] = map[from.extent(id, axis)];
    for (int k = 0; k < node.arity; ++k) {
      const Node& input = from.nodes[from.input(id, k)];
      // x == 0.1 holds for the half that is nearest to 0.1.
      const bool compared = node.op->role == Role::compare && input.op->role == Role::literal && is_half(input.dtype);
      inputs[k] = compared ? to.literal(nearest(input.literal, input.dtype), dtype_of<float>) : map[from.input(id, k)];
    }
    node.dtype = computed(node.dtype);
    to.in_gradient = node.in_gradient, to.rule_of = node.rule_of;
    return to.rebuild(node, inputs, shape);
  }

  /// Rounds to the precision of a half or a bfloat16, with ties to even.
  static constexpr long double nearest(long double value, DType dtype) {
    const long double size = value < 0 ? -value : value;
    if (!(size > 0 && size < 1e38L)) return value;
    const bool half = dtype == dtype_of<Eigen::half>;
    long double step = half ? 0x1p-24L : 0x1p-133L;
    while (size >= step * (half ? 2048 : 256)) step *= 2;
    const long double steps = size / step;
    auto whole = static_cast<int>(constant::round(steps));
    if (whole - steps == 0.5L) whole -= whole % 2;
    return (value < 0 ? -step : step) * whole;
  }
};

}  // namespace constgrad::detail
