// What every pass shares.
#pragma once
#include <constgrad/ir/builder.hpp>

namespace constgrad::detail {

/// Builds `to` node by node. `step(id, map)` returns what the node `id` of `from` becomes.
constexpr void rewrite(const Program& from, Trace& to, auto step) {
  List<int> map(from.size);
  for (int id = 0; id < from.size; ++id) map.data[id] = step(id, map.data);
  for (int k = 0; k < from.output_count; ++k) to.outputs.push(map[from.outputs[k]]);
}

/// The Program of H after Pass, which has `applies(program)` and `run(program, trace)` or `run<H>(trace)`.
/// Each pass is a constant evaluation of its own, and so has its own budget of steps.
template <class Pass, StaticProgram H> struct Rewritten {
  struct Builder {
    template <ProgramSizes Sizes> static constexpr auto build() {
      Trace trace(H::program.size + 16);
      if constexpr (requires { Pass::run(H::program, trace); }) {
        Pass::run(H::program, trace);
      } else {
        Pass::template run<H>(trace);
      }
      return trace.store<Sizes>();
    }
  };
  static constexpr ProgramSizes guess{H::program.size + 16, H::program.link_count + 48, H::program.output_count};
  static constexpr bool grows = requires { Pass::grows; };
  static constexpr Program program =
      built<Builder, sizes_to_build<Builder, grows ? first_room(guess) : guess>()>.view();
};

}  // namespace constgrad::detail
