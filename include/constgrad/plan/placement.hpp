// Planning, first part: where each value of a Program lies in memory, given how the arguments do.
#pragma once
#include <constgrad/core/view.hpp>
#include <constgrad/ir/primitives.hpp>
#include <constgrad/ir/program.hpp>

namespace constgrad::detail {

/// A node of the Program, or a copy that a layout made necessary.
struct Placed {
  const OpInfo* op = nullptr;
  DType dtype = 0;
  int arity = 0, inputs = 0, rank = 0;
  long double literal = 0;
  int home = 0;        ///< the value that owns the memory: itself, unless it is a view or an update
  int place = -1;      ///< its entries. For a scalar view, the entry to load from the home of its first operand
  int window = -1;     ///< of an update: the entries that it writes
  int inner = -1;      ///< of a loop over it: the fastest axis
  bool early = false;  ///< an integer or a shape that depends on no array
  bool is_extent = false, in_gradient = false;
};

class Placement {
 public:
  /// `wanted` is the fastest axis of each output.
  constexpr Placement(const Program& from, const Layout* arguments, const int* wanted)
      : from_(from),
        arguments_(arguments),
        map_(from.size),
        uses_(from.size),
        wish_(from.size, -1),
        root_(from.size),
        early_(from.size) {
    int arrays = 0;
    for (int id = 0; id < from.size; ++id) arrays += from.nodes[id].rank > 0 ? 1 : 0;
    places.reserve(arrays + arrays / 4 + 1), places.push({});
    values.reserve(from.size + 8), links.reserve(from.link_count + 8);
    for (int k = 0; k < from.output_count; ++k) ++uses_[from.outputs[k]], wish_[from.outputs[k]] = wanted[k];
    survey();
    for (int id = 0; id < from.size; ++id) map_.data[id] = place_node(id);
    for (int k = 0; k < from.output_count; ++k) outputs.push(as_output(map_[from.outputs[k]], wanted[k]));
  }

  constexpr int input(int id, int k) const { return links.data[values.data[id].inputs + k]; }
  constexpr const StridedLayout& place(int id) const {
    return places.data[values.data[id].rank == 0 ? 0 : values.data[id].place];
  }

  /// What the types may assume of a value's strides.
  constexpr Layout layout(int id) {
    const StridedLayout& at = place(id);
    Layout found;
    for (int axis = 0; axis < at.rank(); ++axis) {
      if (at.strides[axis].is(1) && !at.extents[axis].is(1) && !found.dense) found.inner = axis;
      if ((!found.dense || at.strides[axis].is(1)) && (at.strides[axis].is(1) || axis == at.rank() - 1) &&
          at.is_dense(terms, axis))
        found = {axis, true};
    }
    return found;
  }

  /// The number of entries. Equal products get equal terms.
  constexpr IndexExpr size(const StridedLayout& at) {
    IndexExpr product{1};
    for (int formula = -1, last = terms.formulas.size; formula < last; ++formula)
      for (int axis = 0; axis < at.extents.size; ++axis)
        if (at.extents.data[axis].formula == formula) product = terms.mul(product, at.extents.data[axis]);
    return product;
  }

  List<Placed> values;
  List<int> links, outputs;
  List<StridedLayout> places;  ///< the first is that of every scalar
  IndexExprPool terms;
  int misfit = -1;  ///< a check that fails whatever the arguments are

 private:
  /// Counts uses, finds the extents that early checks make equal, and passes an output's layout on to what it updates.
  constexpr void survey() {
    bool by_rows = false, by_columns = false;
    for (int id = 0; id < from_.size; ++id) {
      const Node& node = from_.nodes[id];
      bool early = node.op->role == Role::shape_of ||
                   (node.rank == 0 && node.op->role != Role::result && (node.op->category <= Category::elementwise));
      for (int k = 0; k < node.arity; ++k)
        ++uses_.data[from_.links[node.inputs + k]], early = early && early_.data[from_.links[node.inputs + k]];
      early_.data[id] = early, root_.data[id] = id;
      if (node.op->role == Role::match && early) unite(id);
      if (node.op->role == Role::argument && node.rank > 1)
        (arguments_[from_.position(id)].inner == node.rank - 1 ? by_rows : by_columns) = true;
    }
    by_rows_ = by_rows && !by_columns;
    for (int id = from_.size; id-- > 0;)
      if (from_.nodes[id].op->category == Category::update) wish_[from_.input(id, 0)] = wish_[id];
  }

  constexpr int root(int id) const {
    while (root_[id] != id) id = root_[id];
    return id;
  }

  /// A check that earlier ones imply gets the root -1, and is dropped.
  constexpr void unite(int check) {
    int a = root(from_.input(check, 0)), b = root(from_.input(check, 1));
    if (a == b) root_[check] = -1;
    if (from_.role(b) == Role::literal || (from_.role(a) != Role::literal && b < a)) std::swap(a, b);
    if (from_.role(b) != Role::literal) root_[b] = a;
  }

  /// A root that is no literal is the first of its set, and so is placed already.
  constexpr IndexExpr term(int node, bool is_extent) {
    const int id = root(node);
    if (from_.role(id) == Role::literal && from_.nodes[id].literal >= 0)
      return {static_cast<Index>(from_.nodes[id].literal)};
    values[map_[node]].is_extent = values[map_[node]].is_extent || is_extent;
    return terms.make(IndexFormula::scalar, {map_[from_.role(id) == Role::literal ? node : id]});
  }

  constexpr int default_inner(int rank) const { return rank == 2 && !by_rows_ ? 0 : rank - 1; }

  constexpr int place_node(int id) {
    const Node& node = from_.nodes[id];
    if (root_.data[id] < 0) return -1;
    Placed value{node.op, node.dtype, node.arity, links.size, node.rank, node.literal, values.size};
    value.early = early_.data[id], value.in_gradient = node.in_gradient;
    if (node.rank == 0 && node.op->category <= Category::elementwise) {
      for (int k = 0; k < node.arity; ++k) links.push(map_.data[from_.links[node.inputs + k]]);
      if (node.op->category == Category::check && misfit < 0 && is_constant(id)) misfit = values.size;
      return values.push(value);
    }

    List<int> in(node.arity);
    for (int k = 0; k < node.arity; ++k) in.data[k] = map_.data[from_.links[node.inputs + k]];
    StridedLayout at;
    for (int axis = 0; axis < node.rank; ++axis) at.extents.push(term(from_.extent(id, axis), true));
    const int wish = wish_[id];
    value.home = -1;
    switch (node.op->category) {
      case Category::terminal: place_leaf(id, at); break;
      case Category::elementwise:
        value.inner = vote(in, at, wish < 0 ? default_inner(node.rank) : wish);
        at.pack(terms, wish < 0 ? value.inner : wish);
        break;
      case Category::view:
        if (values[values[in[0]].home].rank == 0 && node.rank == 0) return values[in[0]].home;
        while (!look(id, 1, in[0], at)) in[0] = copy(in[0], values[in[0]].rank - 1);
        if (node.rank > 0) value.home = values[in[0]].home;
        break;
      case Category::reduction: {
        value.inner = loop_inner(in[0]);
        const int kept = value.inner - (values[in[0]].rank - node.rank);
        at.pack(terms, kept >= 0 && !at.extents[kept].is(1) ? kept : wish < 0 ? default_inner(node.rank) : wish);
        break;
      }
      case Category::update: {
        if (uses_[from_.input(id, 0)] > 1 || !owns_memory(in[0]))
          in[0] = copy(in[0], wish < 0 ? default_inner(node.rank) : wish);
        StridedLayout window = place(in[1]);
        look(id, 2, in[0], window);
        value.window = places.push(window), value.inner = loop_inner(in[1]), value.home = values[in[0]].home;
        at = place(in[0]);
        break;
      }
      default:
        for (int& operand : in) operand = suited(operand, node.op->needs);
        at.pack(terms, result_inner(node.op->needs, node.rank, wish));
    }
    if (value.home < 0) value.home = values.size;
    value.inputs = links.size, value.place = places.push(std::move(at));
    for (int k = 0; k < in.size; ++k) links.push(in.data[k]);
    return values.push(value);
  }

  constexpr bool is_constant(int check) const {
    for (int k = 0; k < 3; ++k)
      if (from_.role(from_.input(check, k)) != Role::literal) return false;
    return true;
  }

  constexpr void place_leaf(int id, StridedLayout& at) {
    const Node& node = from_.nodes[id];
    if (node.op->role == Role::result)
      return at.pack(terms, result_inner(from_.nodes[from_.input(id, 0)].op->needs, node.rank, wish_[id]));
    if (node.op->role != Role::argument) return;
    const Layout given = arguments_[from_.position(id)];
    if (given.dense) return at.pack(terms, given.inner);
    for (int axis = 0; axis < node.rank; ++axis)
      at.strides.push(at.extents[axis].is(1) ? IndexExpr{0}
                      : axis == given.inner  ? IndexExpr{1}
                                             : terms.make(IndexFormula::stride, {from_.position(id)}, {axis}));
  }

  constexpr int result_inner(Needs needs, int rank, int wish) const {
    if (needs == Needs::dense) return rank == 2 ? 0 : rank - 1;
    return wish >= 0 && wish >= rank - 2 ? wish : default_inner(rank);
  }

  /// Runs the view rule of `id` on the value `x`. The node's integer operands begin at `first`.
  constexpr bool look(int id, int first, int x, StridedLayout& to) {
    List<IndexExpr> integers;
    for (int k = first; k < from_.nodes[id].arity; ++k)
      if (from_.role(from_.input(id, k)) != Role::shape_of) integers.push(term(from_.input(id, k), false));
    const StridedLayout source = place(x);
    to.offset = source.offset, to.strides = List<IndexExpr>(to.rank());
    const bool seen = run_view(from_.nodes[id], {terms, source, to, integers});
    for (int axis = 0; axis < to.rank(); ++axis)
      if (to.extents[axis].is(1)) to.strides[axis] = {0};
    return seen;
  }

  /// The axis along which most operands are contiguous. One that is broadcast counts for less.
  constexpr int vote(const List<int>& operands, const StridedLayout& at, int otherwise) const {
    if (at.extents.size == 1) return 0;
    List<int> votes(at.rank());
    for (const int id : operands) {
      if (values[id].rank == 0) continue;
      const StridedLayout& source = place(id);
      int weight = 8;
      for (int axis = 0; axis < at.rank(); ++axis)
        if (source.strides[axis].is(0) && !at.extents[axis].is(1)) weight = 2;
      for (int axis = 0; axis < at.rank(); ++axis) {
        const IndexExpr stride = source.strides[axis];
        const bool unit =
            stride.is(1) || (!stride.is_constant() && terms.formulas[stride.formula].kind == IndexFormula::stretch &&
                             terms.formulas[stride.formula].b.is(1));
        if (values[id].op->category == Category::elementwise ? values[id].inner == axis : unit) votes[axis] += weight;
      }
    }
    int best = otherwise;
    for (int axis = at.rank(); axis-- > 0;)
      if (!at.extents[axis].is(1) && (votes[axis] > votes[best] || at.extents[best].is(1))) best = axis;
    return best;
  }

  constexpr int loop_inner(int id) const {
    return values[id].rank == 0 ? -1 : vote({id}, place(id), default_inner(values[id].rank));
  }

  constexpr bool owns_memory(int id) const {
    return values[id].op->category != Category::view && values[id].op->role != Role::argument;
  }

  constexpr int copy(int id, int inner) {
    StridedLayout at{{}, place(id).extents, {}};
    Placed value{op_info<op::Identity>, values[id].dtype, 1, links.push(id), values[id].rank, 0, values.size};
    value.inner = vote({id}, at, inner);
    at.pack(terms, inner);
    value.place = places.push(at);
    return values.push(value);
  }

  /// Whether a stride cannot be zero or negative, so that it can be a matrix's outer stride.
  constexpr bool is_positive(IndexExpr stride) const {
    if (stride.is_constant()) return stride.value > 0;
    const IndexFormula& formula = terms.formulas[stride.formula];
    return formula.kind == IndexFormula::product
               ? is_positive(formula.a) && is_positive(formula.b)
               : formula.kind == IndexFormula::scalar || formula.kind == IndexFormula::stride;
  }

  constexpr int suited(int id, Needs needs) {
    const int rank = values[id].rank;
    if (rank == 0 || values[id].op->role == Role::shape_of) return id;
    const int inner = result_inner(needs, rank, -1);
    bool fits = values[values[id].home].rank > 0;
    const StridedLayout& at = place(id);
    if (needs == Needs::dense) fits = fits && at.is_dense(terms, inner);
    if (needs == Needs::unit_stride) {
      int unit = 0, longer = 0;
      for (int axis = rank < 2 ? 0 : rank - 2; axis < rank; ++axis)
        if (!at.extents[axis].is(1))
          ++longer, unit += at.strides[axis].is(1) ? 1 : 0, fits = fits && is_positive(at.strides[axis]);
      fits = fits && (longer == 0 || unit > 0);
    }
    return fits ? id : copy(id, inner);
  }

  /// An output is the whole of a buffer of its own, laid out as the caller's storage is.
  constexpr int as_output(int id, int inner) {
    if (values[id].rank == 0) return id;
    const int home = values[id].home;
    bool whole = values[home].rank > 0 && owns_memory(home) && place(id).offset.is(0) &&
                 place(id).is_dense(terms, inner) && size(place(id)) == size(place(home));
    for (const int earlier : outputs) whole = whole && values[earlier].home != home;
    return whole ? id : copy(id, inner);
  }

  Program from_;
  const Layout* arguments_;
  List<int> map_, uses_, wish_;
  List<int> root_;  ///< union-find over the extents that are checked to be equal
  List<bool> early_;
  bool by_rows_ = false;
};

}  // namespace constgrad::detail
