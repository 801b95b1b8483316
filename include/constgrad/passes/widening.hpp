// Type promotion: half and bfloat16 are computed in float. They are rounded only where the user casts, and in the
// results. No kernel takes them, so this pass is always on.
//
//   t0: half = x * x            t0: float = cast(x)
//   t1: half = t0 + x    ==>    t1: float = t0 * t0
//   return t1                   t2: float = t1 + t0
//                               return cast<half>(t2)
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

  static constexpr void run(const Program& from, Builder& to) {
    rewrite(from, to, [&](int id, const int* new_id) { return widened(from, to, id, new_id); });
    for (int k = 0; k < from.output_count; ++k) {
      const DType dtype = from.nodes[from.outputs[k]].dtype;
      if (is_half(dtype))
        to.outputs[k] = to.elementwise(implicit_cast_info(dtype, Count<dtype_count>{}), dtype, &to.outputs[k], 1);
    }
  }

 private:
  static constexpr int widened(const Program& from, Builder& to, int id, const int* new_id) {
    Node node = from.nodes[id];
    const bool is_cast = node.op->role == Role::cast;
    const bool stays_half =
        is_cast ? is_rounding_cast(*node.op) : node.op->role == Role::argument && is_half(node.dtype);
    if (stays_half) return to.convert(to.copy(from, id, new_id), dtype_of<float>);
    if (is_cast) return to.convert(new_id[from.input(id, 0)], computed(node.dtype));

    List<int> operands = from.inputs_of(id);
    for (int& operand : operands) {
      const Node& old = from.nodes[operand];
      // x == 0.1 holds for the half that is nearest to 0.1.
      const bool is_compared = node.op->role == Role::compare && old.op->role == Role::literal && is_half(old.dtype);
      operand = is_compared ? to.literal(nearest(old.value(), old.dtype), dtype_of<float>) : new_id[operand];
    }
    node.dtype = computed(node.dtype);
    const GradientScope scope(to, node.in_gradient);
    to.current_rule = node.rule_for;
    return to.rebuild(node, operands, from.mapped_extents(id, new_id));
  }

  /// Rounds to the precision of a half or a bfloat16, with ties to even.
  static constexpr long double nearest(long double value, DType dtype) {
    const long double size = value < 0 ? -value : value;
    if (!(size > 0 && size < 1e38L)) return value;
    const bool is_ieee_half = dtype == dtype_of<Eigen::half>;
    const long double significands = is_ieee_half ? 2048 : 256;
    long double ulp = is_ieee_half ? 0x1p-24L : 0x1p-133L;
    while (size >= ulp * significands) ulp *= 2;
    const long double ulps = size / ulp;
    auto whole = static_cast<int>(constant::round(ulps));
    if (whole - ulps == 0.5L) whole -= whole % 2;
    return (value < 0 ? -ulp : ulp) * whole;
  }
};

}  // namespace constgrad::detail
