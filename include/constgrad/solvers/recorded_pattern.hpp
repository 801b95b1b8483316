// Which entries of a Jacobian or a Hessian can be nonzero along the path that a recording took. Sets of columns go
// forward through its statements, and for a Hessian then back (Griewank and Walther, "Evaluating Derivatives",
// section 7.4). An edge counts even if a mask cut it, and each output of a node depends on all its inputs, in any way.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <constgrad/sparsity/column_sets.hpp>
#include <constgrad/tape/adjoints.hpp>

namespace constgrad::detail {

/// The sources are the `columns` slots from `first` on.
struct RecordedMap {
  Recording& recording;
  Slot first;
  int columns;
  std::span<const Slot> targets;
};

/// By slot, the columns that it depends on.
inline std::vector<int> dependences(const RecordedMap& map, ColumnSets& sets) {
  std::vector<int> by_slot(map.recording.slots(), ColumnSets::nothing);
  for (int column = 0; column < map.columns; ++column)
    by_slot[map.first + static_cast<Slot>(column)] = sets.add_set({column});
  map.recording.walk_forward(
      Empty{}, [&](Empty /*state*/, const Edge& edge) { sets.include(by_slot[edge.operand_even_if_cut()]); },
      [&](std::size_t slot, Empty /*state*/) { by_slot[slot] = sets.united(); },
      [&](std::size_t number) {
        const TapeNode& node = map.recording.node(number);
        for (const Slot input : node.inputs) sets.include(by_slot[input]);
        std::fill_n(by_slot.begin() + node.first, node.outputs, sets.united());
      });
  return by_slot;
}

/// The set of each row of the Jacobian.
inline List<int> jacobian_row_sets(const RecordedMap& map, ColumnSets& sets) {
  const std::vector<int> by_slot = dependences(map, sets);
  List<int> rows;
  for (const Slot target : map.targets) rows.push(by_slot[target]);
  return rows;
}

/// The same for the Hessian of any weighted sum of the targets. The recording keeps curvatures.
inline List<int> hessian_row_sets(const RecordedMap& map, ColumnSets& sets) {
  const std::vector<int> depends_on = dependences(map, sets);
  constexpr int unreached = -1;
  std::vector<int> by_slot(map.recording.slots(), unreached);  // the columns that its cotangent depends on
  const auto add = [&](Slot slot, int set) {
    sets.include(std::max(by_slot[slot], ColumnSets::nothing));
    sets.include(set);
    by_slot[slot] = sets.united();
  };
  for (const Slot target : map.targets) add(target, ColumnSets::nothing);

  std::span terms = map.recording.curvatures();
  const auto begin = [&](std::size_t slot) {
    for (; !terms.empty() && terms.back().result >= slot; terms = terms.first(terms.size() - 1)) {
      const Curvature term = terms.back();
      if (term.result != slot) continue;
      add(term.a, depends_on[term.b]);
      add(term.b, depends_on[term.a]);
    }
    return by_slot[slot];
  };
  const auto through_node = [&](std::size_t number) {
    const TapeNode& node = map.recording.node(number);
    const std::span outputs(by_slot.data() + node.first, node.outputs);
    if (std::ranges::max(outputs) == unreached) return;
    sets.include(depends_on[node.first]);
    for (const int set : outputs) sets.include(std::max(set, ColumnSets::nothing));
    const int all = sets.united();
    for (const Slot input : node.inputs) add(input, all);
  };
  map.recording.walk_back([&](std::size_t slot) { return by_slot[slot] != unreached; }, begin,
                          [&](int set, const Edge& edge) {
                            if (const Slot operand = edge.operand_even_if_cut()) add(operand, set);
                          },
                          through_node);
  List<int> rows;
  for (const int set : std::span(by_slot).subspan(map.first, static_cast<std::size_t>(map.columns)))
    rows.push(std::max(set, ColumnSets::nothing));
  return rows;
}

/// All that those two read. Equal outlines have equal patterns, and are much cheaper to find.
inline void write_outline(const RecordedMap& map, std::vector<Slot>& outline) {
  outline.assign(map.targets.begin(), map.targets.end());
  outline.push_back(static_cast<Slot>(map.targets.size()));
  constexpr Slot result = Slot{1} << 31U;
  map.recording.walk_forward(
      Empty{}, [&](Empty /*state*/, const Edge& edge) { outline.push_back(edge.operand_even_if_cut()); },
      [&](std::size_t slot, Empty /*state*/) { outline.push_back(result | static_cast<Slot>(slot)); },
      [&](std::size_t number) {
        const TapeNode& node = map.recording.node(number);
        outline.insert(outline.end(), node.inputs.begin(), node.inputs.end());
        outline.insert(outline.end(), {result | node.first, result | (node.first + node.outputs)});
      });
  for (const Curvature term : map.recording.curvatures()) outline.insert(outline.end(), {term.result, term.a, term.b});
}

}  // namespace constgrad::detail

#include <constgrad/core/restore_macros.hpp>
