// Partial evaluation of a pullback's body: what of the forward pass must be kept for it.
//
// A body's pullback runs the body again. That needs each state, and a large state would make a loop quadratic. But a
// pullback that reads only a few entries of it can be given those instead: its residuals.
//
//   forward:   y[i + 1] += k * y[i]            forward:   saved[i] = y[i];  y[i + 1] += k * y[i]
//   backward:  dk += dy[i + 1] * y[i]    ==>   backward:  dk += dy[i + 1] * saved[i]
//
// A loop also keeps the few values that are costly, such as an `exp`, a solve, or a product with a large matrix.
//
// The same goes for a large operand of a branch, a batch or a loop inside such a loop, as it may be that state.
#pragma once
#include <constgrad/control/derivative_body.hpp>
#include <constgrad/ops/diag.hpp>
#include <cstdint>

namespace constgrad::detail {

class ResidualSplit {
 public:
  /// `pullback` has the `ports` of a body whose first `carries` arguments are its state, and whose first `changing`
  /// differ between its runs. With `cuts_constants`, the others are cut too. `is_branch` if it may not run at all.
  constexpr ResidualSplit(const Program& pullback, const List<Port>& ports, int carries, int changing,
                          bool cuts_carries, bool cuts_constants, bool is_branch)
      : pullback_(pullback),
        ports_(ports),
        facts_(pullback.size),
        bit_(ports.size),
        keeps_work_(carries > 0 && cuts_carries) {
    int next_bit = 0;
    for (int position = 0; position < ports.size; ++position) {
      const Port port = ports[position];
      const int id = pullback.argument(position);
      const bool is_cut = port.k < carries ? cuts_carries : port.k >= changing && cuts_constants;
      if (port.kind == Port::primal && is_cut && is_large(pullback, id) && next_bit < 64)
        bit_[position] = Set{1} << next_bit++;
      facts_[id] = {.whole = bit_[position],
                    .sources = bit_[position],
                    .is_seeded = port.kind != Port::primal,
                    .changes = port.position() < changing || is_branch,
                    .may_change = port.position() < changing || cuts_constants};
    }
    for (int id = 0; id < pullback.size; ++id) classify(id);
    while (!find_needed()) {
    }
  }

  /// Whether the backward body reads the entries of the argument at this position.
  constexpr bool reads(int position) const { return needed_[pullback_.argument(position)]; }
  constexpr bool is_dropped(int position) const { return bit_[position] != 0 && !reads(position); }
  constexpr bool drops_any() const {
    for (int position = 0; position < ports_.size; ++position)
      if (is_dropped(position)) return true;
    return false;
  }

  /// Computes the residuals, or with `as_zeros` only their shapes. `primals` are the arguments of the original body.
  constexpr List<int> record_residuals(Builder& builder, const List<int>& primals, bool as_zeros = false) const {
    List<bool> live(pullback_.size);
    for (const int id : saved) {
      live[id] = !as_zeros;
      for (int axis = 0; axis < pullback_.nodes[id].rank; ++axis) live[pullback_.extent(id, axis)] = true;
    }
    for (int id = 0; !as_zeros && saved.size > 0 && id < pullback_.size; ++id)
      live[id] = live[id] || (pullback_.nodes[id].op->category == Category::check && !facts_[id].is_seeded);
    pullback_.mark_live(live.data, Effects::ignore);

    List<int> arguments(ports_.size, absent), ids;
    for (int position = 0; position < ports_.size; ++position)
      if (ports_[position].kind == Port::primal) arguments[position] = primals[ports_[position].k];
    const List<int> new_id = builder.inline_nodes(pullback_, arguments.data, live);
    for (const int id : saved) {
      const DType dtype = computed(pullback_.nodes[id].dtype);
      ids.push(as_zeros ? builder.filled(0, dtype, pullback_.mapped_extents(id, new_id.data))
                        : builder.convert(new_id[id], dtype));
    }
    return ids;
  }

  /// Records the pullback on `arguments`, by port, and on the residuals. A dropped argument has only its `extents`.
  constexpr void record_pullback(Builder& builder, const List<int>& arguments, const List<List<int>>& extents,
                                 const List<int>& residuals) const {
    List<int> new_id(pullback_.size, absent);
    for (int id = 0, next = 0; id < pullback_.size; ++id) {
      const Node& node = pullback_.nodes[id];
      if (!needed_[id]) continue;
      if (next < saved.size && saved[next] == id) {
        const int residual =
            builder.with_shape<op::Reshape>(residuals[next++], pullback_.mapped_extents(id, new_id.data));
        new_id[id] = builder.convert(residual, node.dtype);
      } else if (node.op->role == Role::extent && arguments[node.extent_argument()] == absent) {
        new_id[id] = extents[node.extent_argument()][node.extent_axis()];
      } else {
        new_id[id] = builder.inline_node(pullback_, id, new_id.data, arguments.data);
      }
    }
    copy_outputs(pullback_, builder, new_id);
  }

  List<int> saved;  ///< the residuals, as nodes of the pullback

 private:
  /// A bit for each argument that may be cut.
  using Set = std::uint64_t;

  struct Facts {
    Set whole = 0;            ///< the arguments that it is about as large as, and made from
    Set sources = 0;          ///< the arguments whose entries it depends on
    bool is_seeded = false;   ///< it depends on a cotangent
    bool changes = false;     ///< between the runs of this body
    bool may_change = false;  ///< also between the steps of a loop around this op
    bool is_read = false;     ///< it is a small part or summary of a whole
    bool follows_product = false;
    bool is_costly = false;  ///< it is kept, so that the way back need not compute it again
  };

  constexpr void classify(int id) {
    const Node& node = pullback_.nodes[id];
    Facts& own = facts_[id];
    if (node.op->role == Role::extent) own.is_seeded = ports_[node.extent_argument()].kind != Port::primal;
    for (int k = 0; k < node.arity; ++k) {
      const Facts& operand = facts_[pullback_.input(id, k)];
      own.whole |= operand.whole;
      own.sources |= operand.sources;
      own.is_seeded = own.is_seeded || operand.is_seeded;
      own.changes = own.changes || operand.changes;
      own.may_change = own.may_change || operand.may_change;
      own.follows_product = own.follows_product || operand.follows_product;
    }
    const bool is_large_update = updated_use(pullback_, id).user != absent && is_large(pullback_, id);
    own.is_read = own.whole != 0 && !own.is_seeded && node.op->role != Role::argument && !is_large_update &&
                  is_small_beside_whole(id) && can_be_stacked(id);
    if (own.is_read) own.whole = 0;
    own.follows_product = own.follows_product || node.op->role == Role::matmul;
    own.is_costly = keeps_work_ && own.changes && !own.is_seeded && is_costly(id) && can_be_stacked(id);
  }

  /// Whether computing the node again would take much longer than storing it and reading it back.
  constexpr bool is_costly(int id) const {
    const Node& node = pullback_.nodes[id];
    if (!is_floating(node.dtype) || computed(node.dtype) != node.dtype) return false;
    if (node.op->role == Role::matmul) return long_axes(id) <= 1 && is_large(pullback_, id);
    if (node.op->category == Category::opaque) return is_kernel(id) && (long_axes(id) <= 1 || !is_large(pullback_, id));
    const bool is_transcendental = node.op->category == Category::elementwise && node.op->floating &&
                                   (node.op->role == Role::none || node.op->role == Role::pow);
    return is_transcendental && (node.rank == 0 || (long_axes(id) <= 1 && facts_[id].follows_product));
  }

  /// A factorisation, a solve or a user's op, unless it is small enough to be unrolled.
  constexpr bool is_kernel(int id) const {
    const OpInfo& op = *pullback_.nodes[id].op;
    if (op.role != Role::none || op.runs_bodies || (op.needs == Needs::anything && !op.floating)) return false;
    if (op.unrolled_order == 0) return true;
    const Index order = pullback_.fixed_extent(pullback_.input(id, 0), 0);
    return order == dyn || order > cost::largest_unrolled_order;
  }

  /// A window that stays where it is, as a stencil's does, counts as large.
  constexpr bool is_small_beside_whole(int id) const {
    const Node& node = pullback_.nodes[id];
    if (node.dtype == dtype_of<NoValue>) return false;
    if (!is_large(pullback_, id) || is_op<op::Diagonal>(*node.op)) return true;
    if (pullback_.nodes[node.op->role == Role::result ? pullback_.input(id, 0) : id].op->runs_bodies) return true;
    if (node.op->role != Role::gather && !is_op<op::Slice>(*node.op)) return false;
    for (int k = 1; k < node.arity; ++k)
      if (facts_[pullback_.input(id, k)].may_change) return true;
    return long_axes(id) < long_axes(pullback_.input(id, 0));
  }

  constexpr int long_axes(int id) const {
    int count = 0;
    for (int axis = 0; axis < pullback_.nodes[id].rank; ++axis) count += pullback_.fixed_extent(id, axis) != 1 ? 1 : 0;
    return count;
  }

  constexpr bool can_be_stacked(int id) const {
    for (int axis = 0; axis < pullback_.nodes[id].rank; ++axis) {
      const Facts& extent = facts_[pullback_.extent(id, axis)];
      if (extent.changes || extent.is_seeded || extent.sources != 0) return false;
    }
    return true;
  }

  /// Liveness that stops at the residuals. An argument that it reaches is kept whole, and then it must be found again.
  constexpr bool find_needed() {
    needed_ = List<bool>(pullback_.size);
    saved.clear();
    for (int k = 0; k < pullback_.output_count; ++k) needed_[pullback_.outputs[k]] = true;
    Set reached = kept_;
    for (int id = pullback_.size; id-- > 0;) {
      const Node& node = pullback_.nodes[id];
      if (node.op->has_effect) needed_[id] = true;
      if (!needed_[id]) continue;
      if (node.op->role == Role::argument) {
        reached |= bit_[node.position()];
      } else if (is_residual(id)) {
        saved.push(id);
        need_extents(id);
      } else {
        for (int k = 0; k < node.arity; ++k) needed_[pullback_.input(id, k)] = true;
        for (const int result : pullback_.results_of(id)) {
          if (is_residual(result)) reached |= facts_[result].sources;  // an op gives all its results, or none
          needed_[result] = true;
          need_extents(result);
        }
      }
    }
    std::reverse(saved.begin(), saved.end());
    return std::exchange(kept_, reached) == reached;
  }

  constexpr bool is_residual(int id) const {
    return facts_[id].is_costly || (facts_[id].is_read && (facts_[id].sources & ~kept_) != 0);
  }

  constexpr void need_extents(int id) {
    for (int axis = 0; axis < pullback_.nodes[id].rank; ++axis) needed_[pullback_.extent(id, axis)] = true;
  }

  Program pullback_;
  List<Port> ports_;
  List<Facts> facts_;  ///< by node
  List<Set> bit_;      ///< by port
  bool keeps_work_;
  Set kept_ = 0;
  List<bool> needed_;  ///< by node
};

/// The arguments of a backward body, as they are declared.
class BackwardArguments {
 public:
  constexpr BackwardArguments(Builder& builder, const Program& pullback)
      : by_port(pullback.argument_count(), absent), extents(by_port.size), next_{builder, pullback} {}

  constexpr void declare(int position) { by_port[position] = next_.like_argument(position); }

  constexpr void declare_extents(int position) {
    for (int axis = 0; axis < next_.model.nodes[next_.model.argument(position)].rank; ++axis)
      extents[position].push(next_.builder.argument(next_.position++, dtype_of<Index>));
  }

  /// `of` is the pullback whose nodes they are, which in a branch may be the other one's.
  constexpr List<int> declare_residuals(const Program& of, const List<int>& saved) {
    List<int> ids;
    for (const int id : saved) ids.push(next_.builder.argument_like(next_.position++, of, id));
    return ids;
  }

  List<int> by_port;
  List<List<int>> extents;  ///< by port

 private:
  BodyArguments next_;
};

}  // namespace constgrad::detail
