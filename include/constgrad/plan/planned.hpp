// A Plan as a constant.
#pragma once
#include <constgrad/ir/stored_program.hpp>
#include <constgrad/plan/planner.hpp>

namespace constgrad::detail {

template <Layout... L> struct Layouts {
  static constexpr Layout values[sizeof...(L) + 1] = {L..., Layout{}};
};

/// Capacities that most Plans of this Program fit in, so that the planner runs once.
constexpr PlanSizes likely_plan_sizes(const Program& program) {
  int arrays = 0;
  for (int id = 0; id < program.size; ++id) arrays += program.nodes[id].rank > 0 ? 1 : 0;
  const int steps = program.size + 2 * arrays + 1, body_steps = 4 * arrays;
  const int operands = program.link_count + program.output_count + 3 * arrays;
  const int accesses = 3 * arrays, exprs = 16 * arrays, formulas = 2 * arrays;
  return {steps, body_steps, operands, accesses, exprs, formulas, arrays, arrays};
}

/// The Plan of P for these Layouts of its arguments, and these fastest axes of its outputs.
template <StaticProgram P, class Arguments, class Outputs, bool Fusion> struct Planned;

template <StaticProgram P, class Arguments, int... Inner, bool Fusion>
struct Planned<P, Arguments, Ints<Inner...>, Fusion> {
  struct Task {
    template <PlanSizes Sizes> static constexpr auto run() {
      const int output_inner[] = {Inner..., 0};
      return Planner(P::program, Arguments::values, output_inner, Fusion).draft.template store<Sizes>();
    }
  };

  static constexpr const auto& plan = result_of_task<Task, sizes_that_fit<Task, likely_plan_sizes(P::program)>()>;
};

}  // namespace constgrad::detail
