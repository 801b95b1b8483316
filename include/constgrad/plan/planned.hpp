// A Plan as a constant.
#pragma once
#include <constgrad/ir/stored_program.hpp>
#include <constgrad/plan/planner.hpp>

namespace constgrad::detail {

template <Layout... L> struct Layouts {
  static constexpr Layout values[sizeof...(L) + 1] = {L..., Layout{}};
};

constexpr int array_count(const Program& program) {
  int arrays = 0;
  for (int id = 0; id < program.size; ++id) arrays += program.nodes[id].rank > 0 ? 1 : 0;
  return arrays;
}

/// Capacities that most Plans of this Program fit in, so that the planner runs once.
constexpr PlanSizes likely_plan_sizes(const Program& program) {
  const int arrays = array_count(program);
  const int steps = program.size + 2 * arrays + 1, body_steps = 4 * arrays;
  const int operands = program.link_count + program.output_count + 3 * arrays;
  const int accesses = 4 * arrays, exprs = 16 * arrays, formulas = 2 * arrays;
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

template <StaticProgram P, class Arguments, bool Fusion, int... Inner> constexpr int trial_plan() {
  const int output_inner[] = {Inner..., 0};
  return Planner(P::program, Arguments::values, output_inner, Fusion)
      .draft.template store<likely_plan_sizes(P::program)>()
      .steps.size;
}

/// Whether the planner ends within the compiler's budget. Past it, naming the Plan would be an error and not ours.
/// Finding out takes a second run, so a Program that is far from the budget is trusted.
template <class Plan> inline constexpr bool can_plan = true;

template <StaticProgram P, class Arguments, int... Inner, bool Fusion>
  requires(P::program.size > cost::most_trusted_arrays && array_count(P::program) > cost::most_trusted_arrays)
inline constexpr bool can_plan<Planned<P, Arguments, Ints<Inner...>, Fusion>> =
    requires { typename std::integral_constant<int, trial_plan<P, Arguments, Fusion, Inner...>()>; };

}  // namespace constgrad::detail
