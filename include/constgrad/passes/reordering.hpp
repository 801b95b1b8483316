// What the passes share that add edges to a Program: they edit its graph, and it is then put in order again.
//
// A node that must wait is put off, with all that depends on it. Nothing moves ahead of a check, as a check depends
// only on what the nodes that it guards depend on.
#pragma once
#include <algorithm>
#include <constgrad/ir/in_place.hpp>
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

class Reordering {
 public:
  constexpr explicit Reordering(const Program& from)
      : program(from),
        live(from.live_nodes()),
        links_(from.link_count),
        stand_in_(consecutive(0, from.size)),
        waits_(from.size),
        is_awaited_(from.size) {
    for (int at = 0; at < from.link_count; ++at) links_.data[at] = from.links[at];
    program.links = links_.data;
  }
  Reordering(const Reordering&) = delete;
  Reordering& operator=(const Reordering&) = delete;
  constexpr ~Reordering() = default;

  constexpr void set_operand(Use use, int id) {
    links_[program.nodes[use.user].first_input + use.k] = id;
    note_awaited(id);
  }

  /// The node is left out, and its users read the other one.
  constexpr void replace(int id, int other) {
    stand_in_[id] = other;
    note_awaited(other);
  }

  constexpr void put_after(int id, int other) {
    waits_[id].push(other);
    note_awaited(other);
  }

  /// Whether the node `id` cannot come before the node `other`. It is a depth-first search.
  constexpr bool needs(int id, int other) const {
    List<bool> seen(program.size);
    List<int> stack{id};
    while (stack.size > 0) {
      const int at = stack.data[--stack.size];
      if (at == other) return true;
      if (seen.data[at]) continue;
      seen.data[at] = true;
      stack.append(predecessors(at));
    }
    return false;
  }

  constexpr void copy_to(Builder& to) const {
    List<int> new_id(program.size, absent), put_off;
    List<bool> done(program.size);
    for (int id = 0; id < program.size; ++id) {
      if (!live.data[id] || is_copied_with_its_op(id)) continue;
      if (!try_to_copy(id, to, new_id, done)) {
        put_off.push(id);
      } else if (is_awaited_.data[id]) {
        resume(put_off, to, new_id, done);
      }
    }
    copy_outputs(program, to, new_id);
  }

  Program program;  ///< with the new operands
  List<bool> live;

 private:
  constexpr void note_awaited(int id) {
    is_awaited_[id] = true;
    if (program.role(id) == Role::result) is_awaited_[program.input(id, 0)] = true;
  }

  constexpr bool is_copied_with_its_op(int id) const {
    return program.role(id) == Role::result && stand_in_.data[id] == id;
  }

  /// Those of an op include the extents of its results.
  constexpr List<int> predecessors(int id) const {
    if (stand_in_.data[id] != id) return {stand_in_.data[id]};
    List<int> all = program.inputs_of(id);
    all.append(waits_.data[id]);
    if (program.nodes[id].op->category == Category::elementwise || program.role(id) == Role::result) return all;
    for (const int result : program.results_of(id))
      for (int axis = 0; axis < program.nodes[result].rank; ++axis) all.push(program.extent(result, axis));
    return all;
  }

  constexpr bool try_to_copy(int id, Builder& to, List<int>& new_id, List<bool>& done) const {
    for (const int before : predecessors(id))
      if (!done.data[before]) return false;
    done.data[id] = true;
    if (stand_in_.data[id] != id) {
      new_id.data[id] = new_id.data[stand_in_.data[id]];
      return true;
    }
    new_id.data[id] = to.copy(program, id, new_id.data);
    for (int k = 0; program.nodes[id].op->results > 1 && k < program.nodes[id].op->results; ++k) {
      new_id[id + 1 + k] = to.copy(program, id + 1 + k, new_id.data);
      done[id + 1 + k] = true;
    }
    return true;
  }

  /// Starts again after each awaited node, so that the rest keep their order.
  constexpr void resume(List<int>& put_off, Builder& to, List<int>& new_id, List<bool>& done) const {
    for (int at = 0; at < put_off.size; ++at)
      if (!done[put_off[at]] && try_to_copy(put_off[at], to, new_id, done) && is_awaited_[put_off[at]]) at = -1;
    put_off.size = static_cast<int>(std::remove_if(put_off.begin(), put_off.end(), [&](int id) { return done[id]; }) -
                                    put_off.begin());
  }

  List<int> links_;
  List<int> stand_in_;     ///< by node: itself, unless it was replaced
  List<List<int>> waits_;  ///< by node: what else it comes after
  List<bool> is_awaited_;  ///< by node: whether an earlier one may be waiting for it
};

}  // namespace constgrad::detail
