// What every pass shares. A pass reads one Program and builds another. It has
//
//   applies(program)        whether it could change anything. Or `applies<P>()`, as below
//   run(program, builder)   or `run<P>(builder)` for a StaticProgram P, if it needs the types of the ops
//   grows                   if declared, the result may be much larger than the source
//   repeats                 if declared, it runs again for as long as it applies
#pragma once
#include <constgrad/ir/builder.hpp>
#ifdef CONSTGRAD_VERIFY
#include <constgrad/ir/verify.hpp>
#endif

namespace constgrad::detail {

constexpr void copy_outputs(const Program& from, Builder& to, const List<int>& new_id) {
  to.has_linear_index = from.has_linear_index;
  for (int k = 0; k < from.output_count; ++k) to.outputs.push(new_id[from.outputs[k]]);
}

/// Builds `to` node by node. `step(id, new_id)` returns what the node `id` of `from` becomes.
template <std::invocable<int, const int*> Step> constexpr void rewrite(const Program& from, Builder& to, Step step) {
  List<int> new_id(from.size);
  for (int id = 0; id < from.size; ++id) new_id.data[id] = step(id, new_id.data);
  copy_outputs(from, to, new_id);
}

/// P after the Pass. Each pass is a constant evaluation of its own, and so has its own budget of steps.
template <class Pass, StaticProgram P> struct Rewritten {
  struct Task {
    template <ProgramSizes Sizes> static constexpr auto run() {
      Builder builder(guess[0]);
      builder.jacobians = P::program.jacobians;
      if constexpr (requires { Pass::run(P::program, builder); }) {
        Pass::run(P::program, builder);
      } else {
        Pass::template run<P>(builder);
      }
      return builder.store<Sizes>();
    }
  };
  static constexpr ProgramSizes guess{P::program.size * 5 / 4 + 16, P::program.link_count * 5 / 4 + 48,
                                      P::program.output_count};
  static constexpr bool grows = requires { Pass::grows; };
  static constexpr Program program =
      result_of_task<Task, sizes_that_fit<Task, grows ? first_room(guess) : guess>()>.view();

#ifdef CONSTGRAD_VERIFY
  static_assert(!verify(program), "constgrad: this pass left a Program that breaks an invariant of ir/verify.hpp.");
#endif
};

}  // namespace constgrad::detail
