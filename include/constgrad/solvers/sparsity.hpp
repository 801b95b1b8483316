// Which entries of a linear map can be nonzero, from the Program that applies it to its first argument.
// A derivative's Program is read, and not the function's, so custom rules and stopped gradients count as they should.
// What is not understood makes every entry depend on all that the operands do, so the answer is always a superset.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <algorithm>
#include <constgrad/compile/invocation.hpp>
#include <vector>

namespace constgrad::detail {

struct MatrixEntry {
  int row = 0, column = 0;
  constexpr bool operator==(const MatrixEntry&) const = default;
};

/// For each argument: its extents, or the value of an integer scalar. What is left out is not known.
using ArgumentFacts = List<List<Index>>;

/// Follows, for each entry of each node, the set of the first argument's entries that it depends on.
///
/// A set that grows long becomes a block, which later sets name as one member. So n rows that each add a column of
/// their own to one long sum take O(n) memory, and only the pattern itself is quadratic.
class Dependence {
 public:
  /// The map's entries, row by row. The Program takes `columns` entries, and gives `rows`.
  static constexpr List<MatrixEntry> of(const Program& program, int rows, int columns, const ArgumentFacts& facts) {
    Dependence d(program, columns, facts);
    d.visit_all(rows);
    const Index total = d.count_entries(rows).whole;
    if (total > most_entries) raise_overflow("sparsity");
    List<MatrixEntry> pattern;
    pattern.reserve(static_cast<int>(total));
    for (int row = 0; row < rows; ++row) {
      const List<int>& members = d.open_row(row);
      for (const int column : d.in_blocks_) pattern.push({row, column});
      for (const int member : members)
        if (d.is_loose_column(member)) pattern.push({row, member});
    }
    return pattern;
  }

  /// How many entries `of` would give on and below the diagonal, without making them. It is 0 if `of` would overflow.
  static constexpr int lower_count(const Program& program, int order, const ArgumentFacts& facts) {
    Dependence d(program, order, facts);
    d.visit_all(order);
    const Counts counts = d.count_entries(order);
    return counts.whole > most_entries ? 0 : static_cast<int>(counts.lower);
  }

  /// Whether the types say all that `of` would use, and the work is small enough for a compiler.
  static constexpr bool suits_compiler(const Program& program) {
    Index work = 0;
    for (int id = 0; id < program.size; ++id) {
      const Node& node = program.nodes[id];
      if (node.op->role == Role::argument && node.rank == 0 && !is_floating(node.dtype)) return false;
      Index size = 1;
      for (int axis = 0; axis < node.rank; ++axis) {
        const Index extent = program.fixed_extent(id, axis);
        if (extent < 0 || extent > compilers_work || (size *= extent) > compilers_work) return false;
      }
      work += node.op->computes_values ? size : 0;
    }
    return work <= compilers_work;
  }

 private:
  static constexpr Index compilers_work = 4000, most_entries = std::numeric_limits<int>::max() / 4 - 1;
  static constexpr Index unknown = std::numeric_limits<Index>::min();
  static constexpr int nothing = 0;  ///< the empty set
  static constexpr int most_members = 64;

  struct Counts {
    Index whole = 0, lower = 0;
  };

  constexpr Dependence(const Program& program, int columns, const ArgumentFacts& facts)
      : program_(program),
        facts_(facts),
        columns_(columns),
        integers_(program.size, unknown),
        entries_(program.size),
        uniform_(program.size),
        seen_(columns) {
    add_set({});
  }

  constexpr void visit_all(int rows) {
    const List<bool> live = program_.live_nodes();
    for (int id = 0; id < program_.size; ++id)
      if (live.data[id]) visit(id);
    if (entries_[program_.outputs[0]].size != rows) blur(program_.outputs[0]);
  }

  constexpr void visit(int id) {
    const Node& node = program_.nodes[id];
    if (node.rank == 0 && !is_floating(node.dtype)) integers_[id] = integer(id);
    if (node.op->role == Role::argument && program_.position(id) == 0) {
      for (int column = 0; column < columns_; ++column) entries_[id].push(add_set({column}));
      return;
    }
    bool depends = false;
    for (int k = 0; k < node.arity; ++k) depends = depends || !is_free(program_.input(id, k));
    if (!depends || (size(id) > 0 && follow(id))) return;
    entries_[id] = List<int>();
    for (int k = 0; k < node.arity; ++k) include_all(program_.input(id, k));
    uniform_[id] = united();
  }

  /// Fills in the node's entries, if it can.
  constexpr bool follow(int id) {
    const Node& node = program_.nodes[id];
    const Category category = node.op->category;
    if (category == Category::elementwise) return follow_entries(id);
    if (node.op->role == Role::from_elements) return follow_assembly(id);
    const int values = category == Category::update || node.op->role == Role::matmul ? 2 : 1;
    for (int k = 0; k < node.arity; ++k)
      if (k < values ? size(program_.input(id, k)) <= 0 : !is_free(program_.input(id, k))) return false;
    if (category == Category::view) return follow_view(id);
    if (category == Category::update) return follow_update(id);
    if (category == Category::reduction) return follow_reduction(id);
    return node.op->role == Role::matmul && follow_product(id);
  }

  constexpr bool follow_entries(int id) {
    const int arity = program_.nodes[id].arity, count = size(id);
    bool varies = false;
    for (int k = 0; k < arity; ++k) {
      const int has = entries_[program_.input(id, k)].size;
      if (has > 1 && has != count) return false;
      varies = varies || has > 1;
    }
    for (int i = 0; varies && i < count; ++i) {
      for (int k = 0; k < arity; ++k) include(entry(program_.input(id, k), i));
      entries_[id].push(united());
    }
    return varies;
  }

  constexpr bool follow_assembly(int id) {
    if (program_.nodes[id].arity != size(id) + 1) return false;
    for (int i = 0, count = size(id); i < count; ++i) entries_[id].push(entry(program_.input(id, i), 0));
    return true;
  }

  constexpr bool follow_view(int id) {
    entries_[id] = window(id, id);
    for (int& at : entries_[id]) at = entry(program_.input(id, 0), at);
    return entries_[id].size > 0;
  }

  constexpr bool follow_update(int id) {
    const int part = program_.input(id, 1);
    const List<int> places = window(id, part);
    List<int>& sets = entries_[id] = List<int>(size(id));
    for (int i = 0; i < sets.size; ++i) sets.data[i] = entry(program_.input(id, 0), i);
    for (int i = 0; i < places.size; ++i) {
      include(sets[places[i]]);
      include(entry(part, i));
      sets[places[i]] = united();
    }
    return places.size > 0;
  }

  constexpr bool follow_reduction(int id) {
    const int x = program_.input(id, 0);
    const List<int> groups = offsets(broadcast_layout(extents(id), extents(x)), size(id));
    List<List<int>> members(size(id));
    for (int i = 0; i < groups.size; ++i) members[groups[i]].push(entry(x, i));
    for (const List<int>& group : members) {
      for (const int set : group) include(set);
      entries_[id].push(united());
    }
    return groups.size > 0;
  }

  constexpr bool follow_product(int id) {
    const int a = program_.input(id, 0), b = program_.input(id, 1);
    if (program_.nodes[id].rank != 2 || program_.nodes[a].rank != 2 || program_.nodes[b].rank != 2) return false;
    const Index* const adjoint = program_.nodes[id].op->attributes;
    const List<int> rows = lines(a, adjoint[0] == 0 ? 0 : 1), columns = lines(b, adjoint[1] == 0 ? 1 : 0);
    for (const int row : rows)
      for (const int column : columns) {
        include(row);
        include(column);
        entries_[id].push(united());
      }
    return entries_[id].size == size(id);
  }

  /// The set of each row (axis 0) or column (axis 1) of a matrix.
  constexpr List<int> lines(int id, int axis) {
    List<int> sets(static_cast<int>(extent(id, axis)), uniform_[id]);
    const int width = static_cast<int>(extent(id, 1)), depth = static_cast<int>(extent(id, 1 - axis));
    for (int line = 0; line < sets.size && entries_[id].size > 0; ++line) {
      for (int k = 0; k < depth; ++k) include(entry(id, axis == 0 ? line * width + k : k * width + line));
      sets[line] = united();
    }
    return sets;
  }

  // Shapes and indices.

  constexpr Index fact(int argument, int k) const {
    return argument < facts_.size && k < facts_[argument].size ? facts_[argument][k] : unknown;
  }

  constexpr Index integer(int id) const {
    const Node& node = program_.nodes[id];
    const Role role = node.op->role;
    if (role == Role::argument) return fact(program_.position(id), 0);
    if (role == Role::extent) return fact(node.extent_argument(), node.extent_axis());
    if (node.dtype != dtype_of<Index> && node.dtype != dtype_of<int>) return unknown;
    if (role == Role::literal) return small(static_cast<Index>(node.value()));
    if (node.op->category != Category::elementwise) return unknown;
    const Index a = small(integers_[program_.input(id, 0)]), b = small(integers_[program_.input(id, node.arity - 1)]);
    if (a == unknown || b == unknown) return unknown;
    switch (role) {
      case Role::extent_arithmetic: return ExtentArithmetic::apply(node.op->attributes[0], a, b);
      case Role::add: return a + b;
      case Role::sub: return a - b;
      case Role::mul:
      case Role::square: return a * b;
      case Role::neg: return -a;
      case Role::cast: return a;
      default: return node.op->name == op::IntegerDiv::name && b != 0 ? a / b : unknown;
    }
  }

  /// Within these bounds, arithmetic neither overflows nor depends on the dtype.
  static constexpr Index small(Index n) { return n >= -most_entries && n <= most_entries ? n : unknown; }

  constexpr Index extent(int id, int axis) const { return small(integers_[program_.extent(id, axis)]); }

  /// The number of entries, or -1 if it is not known.
  constexpr int size(int id) const {
    Index count = program_.nodes[id].dtype == dtype_of<NoValue> ? -1 : 1;
    for (int axis = 0; axis < program_.nodes[id].rank && count >= 0; ++axis)
      count = extent(id, axis) < 0 ? -1 : small(count * extent(id, axis));
    return count < 0 ? -1 : static_cast<int>(count);
  }

  constexpr ConstantExprs extents(int id) const {
    ConstantExprs all;
    for (int axis = 0; axis < program_.nodes[id].rank; ++axis) all.push({extent(id, axis)});
    return all;
  }

  /// The entries of its first operand that the view rule of `id` picks, for a window shaped like the node `like`.
  constexpr List<int> window(int id, int like) const {
    const Node& node = program_.nodes[id];
    ConstantExprs integers;
    for (int k = first_view_parameter(node); k < node.arity; ++k) {
      const int from = program_.input(id, k);
      if (program_.role(from) == Role::shape_of) continue;
      if (small(integers_[from]) == unknown) return {};
      integers.push({integers_[from]});
    }
    const int x = program_.input(id, 0);
    return offsets(window_layout(node, extents(x), extents(like), integers), size(x));
  }

  // Sets, which are shared by number.

  constexpr bool is_free(int id) const { return entries_.data[id].size == 0 && uniform_.data[id] == nothing; }

  constexpr int entry(int id, int i) const {
    const List<int>& sets = entries_.data[id];
    return sets.size == 0 ? uniform_.data[id] : sets.data[sets.size == 1 ? 0 : i];
  }

  constexpr int add_set(List<int> members) {
    included_.push(0);
    return sets_.insert(std::move(members));
  }

  constexpr void include(int set) {
    if (set != nothing && included_.data[set] != round_) {
      included_.data[set] = round_;
      pending_.push(set);
    }
  }

  constexpr void include_all(int id) {
    include(uniform_[id]);
    for (const int set : entries_[id]) include(set);
  }

  constexpr void blur(int id) {
    include_all(id);
    uniform_[id] = united();
    entries_[id] = List<int>();
  }

  /// The union of what has been included since the last one.
  constexpr int united() {
    int largest = nothing;
    for (int k = 0; k < pending_.size; ++k)
      if (sets_.data[pending_.data[k]].size > sets_.data[largest].size) largest = pending_.data[k];
    if (pending_.size > 1 && sets_.data[largest].size < columns_) {
      List<int> members;
      for (const int set : pending_)
        for (const int column : sets_.data[set])
          if (seen_.data[column] != round_) {
            seen_.data[column] = round_;
            members.push(column);
          }
      if (members.size > most_members) {
        largest = add_set({add_block(std::move(members))});
      } else if (members.size > sets_.data[largest].size) {
        largest = add_set(std::move(members));
      }
    }
    pending_.size = 0;
    ++round_;
    return largest;
  }

  /// Returns the member that stands for the block. Those are numbered after the columns.
  constexpr int add_block(List<int> members) {
    blocks_.push(std::move(members));
    return seen_.insert(0);
  }

  // The output's rows.

  /// Returns the row's members, and gathers the columns of its blocks in `in_blocks_`, by depth-first search. A row
  /// that names the same blocks as the last one costs no search.
  constexpr const List<int>& open_row(int row) {
    const List<int>& members = sets_[entry(program_.outputs[0], row)];
    List<int> named;
    for (const int member : members)
      if (member >= columns_) named.push(member);
    if (std::equal(named.begin(), named.end(), open_blocks_.begin(), open_blocks_.end())) return members;
    open_blocks_ = named;
    in_blocks_.size = 0;
    ++round_;
    while (named.size > 0) {
      const int block = named[--named.size];
      for (const int member : blocks_[block - columns_]) {
        if (seen_[member] == round_) continue;
        seen_[member] = round_;
        (member < columns_ ? in_blocks_ : named).push(member);
      }
    }
    return members;
  }

  /// Whether a member of the open row is a column that none of its blocks holds.
  constexpr bool is_loose_column(int member) const { return member < columns_ && seen_[member] != round_; }

  /// It stops once there are too many.
  constexpr Counts count_entries(int rows) {
    Counts counts;
    Index counted_round = round_, lower_in_blocks = 0;
    for (int row = 0; row < rows && counts.whole <= most_entries; ++row) {
      const List<int>& members = open_row(row);
      if (counted_round != round_) {
        counted_round = round_;
        lower_in_blocks =
            std::count_if(in_blocks_.begin(), in_blocks_.end(), [row](int column) { return column <= row; });
      } else if (row < columns_ && seen_[row] == round_) {
        ++lower_in_blocks;
      }
      counts.whole += in_blocks_.size;
      counts.lower += lower_in_blocks;
      for (const int member : members) {
        if (!is_loose_column(member)) continue;
        ++counts.whole;
        if (member <= row) ++counts.lower;
      }
    }
    return counts;
  }

  Program program_;
  const ArgumentFacts& facts_;
  int columns_;
  List<Index> integers_;     ///< by node
  List<List<int>> entries_;  ///< by node: a set for each entry, or else none
  List<int> uniform_;        ///< by node: the set of all its entries, where there is none for each
  List<List<int>> sets_, blocks_;
  List<int> open_blocks_, in_blocks_;  ///< of the open row: the blocks that it names, and their columns
  List<int> pending_;
  List<Index> included_, seen_;  ///< by set and by member: the last round that met it
  Index round_ = 1;
};

/// The pattern of the Program in H, as the compiler finds it.
template <StaticProgram H, int Rows, int Columns> struct FixedPattern {
  template <int Capacity> static constexpr FixedList<MatrixEntry, Capacity> build() {
    return Dependence::of(H::program, Rows, Columns, {});
  }
};

/// A compiler that runs out of steps fails this quietly.
template <class H, Index Rows, Index Columns>
concept HasFixedPattern = Rows >= 0 && Columns >= 0 && Dependence::suits_compiler(H::program) && requires {
  typename std::integral_constant<int, FixedPattern<H, Rows, Columns>::template build<0>().size>;
};

template <class H, Index Rows, Index Columns, class Builder = FixedPattern<H, Rows, Columns>>
inline constexpr auto fixed_pattern = Builder::template build<Builder::template build<0>().size>();

template <class... A> ArgumentFacts facts_of(const A&... arguments) {
  ArgumentFacts facts;
  const auto note = [&]<class X>(const X& leaf) {
    List<Index>& known = facts[facts.insert({})];
    if constexpr (std::is_integral_v<X>) {
      known.push(static_cast<Index>(leaf));
    } else if constexpr (requires { Storage<X>::view(leaf); }) {
      for (const Index extent : Storage<X>::view(leaf).extents) known.push(extent);
    }
  };
  (for_each_leaf(arguments, note), ...);
  return facts;
}

/// The pattern of the map `v -> G(v, rest...)`. Rows and Columns are `dyn` where the types do not fix them.
template <class G, Index Rows, Index Columns, class V, class... A>
std::vector<MatrixEntry> pattern_of([[maybe_unused]] int rows, [[maybe_unused]] const V& v,
                                    [[maybe_unused]] const A&... rest) {
  using H = typename Invocation<typename G::Fn, G::options, V, A...>::template Final<>;
  if constexpr (HasFixedPattern<H, Rows, Columns>) {
    const auto& pattern = fixed_pattern<H, Rows, Columns>;
    return {pattern.data, pattern.data + pattern.size};
  } else {
    const List<MatrixEntry> pattern =
        Dependence::of(H::program, rows, static_cast<int>(v.size()), facts_of(v, rest...));
    return {pattern.begin(), pattern.end()};
  }
}

/// How many entries the pattern of a square map has on and below its diagonal. It is 0 if there are too many to make.
template <class G, Index Order, class V, class... A>
int lower_count_of([[maybe_unused]] const V& v, [[maybe_unused]] const A&... rest) {
  using H = typename Invocation<typename G::Fn, G::options, V, A...>::template Final<>;
  if constexpr (HasFixedPattern<H, Order, Order>) {
    const auto& pattern = fixed_pattern<H, Order, Order>;
    return static_cast<int>(std::count_if(pattern.data, pattern.data + pattern.size,
                                          [](const MatrixEntry& entry) { return entry.column <= entry.row; }));
  } else {
    return Dependence::lower_count(H::program, static_cast<int>(v.size()), facts_of(v, rest...));
  }
}

}  // namespace constgrad::detail

#include <constgrad/core/restore_macros.hpp>
