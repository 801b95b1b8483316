// Which entries of a linear map can be nonzero, from the Program that applies it to its first argument.
// A derivative's Program is read, and not the function's, so custom rules and stopped gradients count as they should.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <constgrad/sparsity/dependence.hpp>
#include <vector>

namespace constgrad::detail {

struct ArgumentFact {
  List<Index> extents;
  List<Index> integers;  ///< its entries in row-major order, if they are integers

  friend bool operator==(const ArgumentFact& a, const ArgumentFact& b) {
    return std::ranges::equal(a.extents, b.extents) && std::ranges::equal(a.integers, b.integers);
  }
};

/// What is left out is not known.
using ArgumentFacts = List<ArgumentFact>;

/// The set of each of the map's rows. Its Program takes `columns` entries, and gives `rows`.
constexpr List<int> row_sets(const WithLoops& map, int rows, int columns, const ArgumentFacts& facts,
                             ColumnSets& sets) {
  // An argument that is not read has no node, though its extents may.
  int count = std::max(facts.size, 1);
  for (int id = 0; id < map.program.size; ++id) {
    if (map.program.role(id) == Role::argument) count = std::max(count, map.program.position(id) + 1);
    if (map.program.role(id) == Role::extent) count = std::max(count, map.program.nodes[id].extent_argument() + 1);
  }
  List<Known> values(count);
  List<KnownArgument> arguments(count);
  for (int k = 0; k < count; ++k) {
    arguments[k].value = &values[k];
    if (k >= facts.size) continue;
    arguments[k].extents = facts[k].extents;
    values[k].integers = facts[k].integers;
  }
  for (int column = 0; column < columns; ++column) values[0].sets.push(sets.add_set({column}));

  Known output = Dependence(map, use_counts(map.program), arguments, sets).take_output(0);
  if (output.sets.size == rows) return output.sets;
  return List<int>(rows, Dependence::union_of(output, sets));
}

/// The map's entries, row by row.
constexpr List<MatrixEntry> map_pattern(const WithLoops& map, int rows, int columns, const ArgumentFacts& facts) {
  ColumnSets sets(columns);
  return sets.pattern(row_sets(map, rows, columns, facts, sets));
}

/// How many of them are on and below the diagonal, without making them. It is 0 if they would be too many.
constexpr int lower_count(const WithLoops& map, int order, const ArgumentFacts& facts) {
  ColumnSets sets(order);
  return sets.lower_count(row_sets(map, order, order, facts, sets));
}

/// Whether the types say all that the analysis would use, and its work is small enough for a compiler.
constexpr bool suits_compiler(const Program& program) {
  constexpr Index most_work = cost::most_compiled_pattern_work;
  Index work = 0;
  for (int id = 0; id < program.size; ++id) {
    const Node& node = program.nodes[id];
    if (is_loop_or_batch(node.op->role) || (node.op->role == Role::argument && !is_floating(node.dtype))) return false;
    Index size = 1;
    for (int axis = 0; axis < node.rank; ++axis) {
      const Index extent = program.fixed_extent(id, axis);
      if (extent < 0 || extent > most_work || (size *= extent) > most_work) return false;
    }
    work += node.op->computes_values ? size : 0;
  }
  return work <= most_work;
}

/// The pattern of the Program in H, as the compiler finds it.
template <StaticProgram H, int Rows, int Columns> struct FixedPattern {
  template <int Capacity> static constexpr FixedList<MatrixEntry, Capacity> build() {
    return map_pattern(LoopsOf<H>::value, Rows, Columns, {});
  }
};

/// A compiler that runs out of steps fails this quietly.
template <class H, Index Rows, Index Columns>
concept HasFixedPattern = Rows >= 0 && Columns >= 0 && suits_compiler(H::program) && requires {
  typename std::integral_constant<int, FixedPattern<H, Rows, Columns>::template build<0>().size>;
};

template <class H, Index Rows, Index Columns, class Builder = FixedPattern<H, Rows, Columns>>
inline constexpr auto fixed_pattern = Builder::template build<Builder::template build<0>().size>();

template <class... A> ArgumentFacts facts_of(const A&... arguments) {
  ArgumentFacts facts;
  const auto note = [&]<class X>(const X& leaf) {
    const int position = facts.insert({});
    ArgumentFact& known = facts[position];
    if constexpr (std::is_integral_v<X>) {
      known.integers.push(static_cast<Index>(leaf));
    } else if constexpr (requires { Storage<X>::view(leaf); }) {
      const auto view = Storage<X>::view(leaf);
      for (const Index extent : view.extents) known.extents.push(extent);
      if constexpr (std::is_integral_v<typename Storage<X>::Element>)
        for_each_offset<view.rank>([&](Index at) { known.integers.push(static_cast<Index>(view.data[at])); },
                                   view.extents, view.strides);
    }
  };
  (for_each_leaf(arguments, note), ...);
  return facts;
}

/// Lanes would hide which element of a batch reads what, so a Program that may have some is optimised again without.
template <class G, class... A> constexpr auto program_to_analyse() {
  using Call = Invocation<typename G::Fn, G::options, A...>;
  using Final = typename Call::template Final<>;
  if constexpr (!Final::program.has(Role::block_loop) && !has_inner_bodies<Final>) {
    return std::type_identity<Final>{};
  } else {
    return std::type_identity<typename Pipeline<typename Call::template Source<>, Passes{.lanes = false}>::type>{};
  }
}

/// The pattern of the map `v -> G(v, rest...)`. Rows and Columns are `dyn` where the types do not fix them.
template <class G, Index Rows, Index Columns, class V, class... A>
std::vector<MatrixEntry> pattern_of([[maybe_unused]] int rows, [[maybe_unused]] const V& v,
                                    [[maybe_unused]] const A&... rest) {
  using H = typename decltype(program_to_analyse<G, V, A...>())::type;
  if constexpr (HasFixedPattern<H, Rows, Columns>) {
    const auto& pattern = fixed_pattern<H, Rows, Columns>;
    return {pattern.data, pattern.data + pattern.size};
  } else {
    const List<MatrixEntry> pattern =
        map_pattern(LoopsOf<H>::value, rows, static_cast<int>(v.size()), facts_of(v, rest...));
    return {pattern.begin(), pattern.end()};
  }
}

/// The sets of the rows of a square map.
template <class G, class V, class... A> List<int> row_sets_of(ColumnSets& sets, const V& v, const A&... rest) {
  using H = typename decltype(program_to_analyse<G, V, A...>())::type;
  return row_sets(LoopsOf<H>::value, static_cast<int>(v.size()), static_cast<int>(v.size()), facts_of(v, rest...),
                  sets);
}

/// How many entries the pattern of a square map has on and below its diagonal. It is 0 if there are too many to make.
template <class G, Index Order, class V, class... A>
int lower_count_of([[maybe_unused]] const V& v, [[maybe_unused]] const A&... rest) {
  using H = typename decltype(program_to_analyse<G, V, A...>())::type;
  if constexpr (HasFixedPattern<H, Order, Order>) {
    const auto& pattern = fixed_pattern<H, Order, Order>;
    return static_cast<int>(std::count_if(pattern.data, pattern.data + pattern.size,
                                          [](const MatrixEntry& entry) { return entry.column <= entry.row; }));
  } else {
    return lower_count(LoopsOf<H>::value, static_cast<int>(v.size()), facts_of(v, rest...));
  }
}

}  // namespace constgrad::detail

#include <constgrad/core/restore_macros.hpp>
