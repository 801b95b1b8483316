// Splits small fixed tensors into scalars, so that the zeros and ones of seeds fold away and entries share work.
#pragma once
#include <constgrad/ops/norm.hpp>
#include <constgrad/ops/slice.hpp>
#include <constgrad/passes/simplification.hpp>

namespace constgrad::detail {

/// A tensor from its entries, in row-major order. Its last operand is its shape.
struct FromElements : OpaqueOp {
  static constexpr std::string_view name = "Assemble";
  static constexpr Role role = Role::from_elements;
  static constexpr Needs needs = Needs::anything;

  template <class Z, class... T> CONSTGRAD_INLINE static constexpr void eval(const Z& z, T... entry) {
    put(z, Count<sizeof...(T)>{}, entry...);
  }

 private:
  template <class Z> static constexpr Index offset(Index entry) {
    typename Z::Extents extents{};
    for (std::size_t axis = 0; axis < extents.size(); ++axis) extents[axis] = Z::fixed[axis];
    const auto strides = dense_strides(extents, Z::layout.inner);
    Index at = 0;
    for (std::size_t axis = extents.size(); axis-- > 0; entry /= extents[axis])
      at += entry % extents[axis] * strides[axis];
    return at;
  }
  template <class Z, int... I, class... T>
  CONSTGRAD_INLINE static constexpr void put(const Z& z, Ints<I...> /*entries*/, T... entry) {
    [[maybe_unused]] const bool done[] = {
        (z.data[std::integral_constant<Index, offset<Z>(I)>::value] = entry, true)...};
  }
};

/// Norm, on a sum of squares and the real entries that it is the sum for.
struct NormOfEntries : ElementwiseOp {
  static constexpr std::string_view name = "NormOfEntries";
  static constexpr bool packed = true;
  template <class T, class... X> CONSTGRAD_INLINE static constexpr T eval(T squares, X... x) {
    if constexpr (is_pack<T>) {
      using Limit = Limits<T>;
      T root = simd::sqrt(squares);
      if (simd::any(squares < Limit::min() / Limit::epsilon() || squares > Limit::max())) [[unlikely]]
        for (int lane = 0; lane < simd::lanes<typename T::Scalar>; ++lane)
          root.set(lane, eval(squares[lane], x[lane]...));
      return root;
    } else {
      return op::Norm::is_reliable(squares) ? simd::sqrt(squares) : rescaled<T>(x...);
    }
  }

 private:
  template <class T, class... X> CONSTGRAD_COLD CONSTGRAD_DEVICE static constexpr T rescaled(X... x) {
    const T largest = std::max({simd::abs(x)...});
    return largest == 0 || !simd::isfinite(largest) ? largest
                                                    : largest * simd::sqrt((... + ((x / largest) * (x / largest))));
  }
};

class Scalarisation {
 public:
  static constexpr int largest = 81;
  static constexpr bool grows = true;

  /// The number of entries, if the node is small enough to split, and else 0.
  static constexpr int small_size(const Program& program, int id) {
    Index size = program.nodes[id].dtype == dtype_of<NoValue> ? 0 : 1;
    for (int axis = 0; axis < program.nodes[id].rank && size > 0; ++axis) {
      const Index extent = program.fixed_extent(id, axis);
      size = extent < 0 || extent > largest || size * extent > largest ? 0 : size * extent;
    }
    return static_cast<int>(size);
  }

  /// It pays if the program takes its tensors apart anyway, or if none of them would fill a few packs.
  static constexpr bool applies(const Program& program) {
    bool ranked = false;
    for (int id = 0; id < program.size && !ranked; ++id) ranked = program.nodes[id].rank > 0;
    if (!ranked) return false;
    const List<bool> live = program.live_nodes();
    int work = 0, widest = 0;
    bool indexed = false;
    for (int id = 0; id < program.size; ++id) {
      const Node& node = program.nodes[id];
      if (!live[id] || node.op->category <= Category::check ||
          (node.rank == 0 && node.op->category == Category::elementwise))
        continue;
      const int size = std::max(small_size(program, id), small_size(program, program.input(id, 0)) *
                                                             (node.op->category == Category::elementwise ? 0 : 1));
      if (size == 0) continue;
      indexed =
          indexed || node.op->category == Category::update || (node.op->category == Category::view && node.rank == 0);
      widest = std::max(widest, size);
      if (node.op->category != Category::view && node.op->category != Category::update)
        work += node.op->role == Role::matmul ? 6 * size : size;
    }
    return widest > 1 && work + program.size / 2 <= most_work && (indexed || widest <= 9);
  }

  static constexpr void run(const Program& from, Trace& to) {
    Scalarisation splitting(from, to);
    const List<bool> live = from.live_nodes();
    for (int id = 0; id < from.size; ++id)
      if (live.data[id]) splitting.visit(id);
    for (int k = 0; k < from.output_count; ++k) to.outputs.push(splitting.whole(from.outputs[k]));
  }

 private:
  /// What one constant evaluation can afford.
  static constexpr int most_work = 4000;

  constexpr Scalarisation(const Program& from, Trace& to)
      : from_(from), to_(to), simplify_(to), map_(from.size, -1), first_(from.size, -1), operands_(4) {}

  constexpr void visit(int id) {
    const Node& node = from_.nodes[id];
    to_.in_gradient = node.in_gradient;
    if (node.op->category == Category::elementwise && node.rank == 0) return void(map_.data[id] = compute(id, 0));
    if (const int size = small_size(from_, id); size > 0 && node.op->category > Category::check) {
      const List<int> entries = split(id, size);
      if (entries.size > 0 && node.rank == 0) return void(map_[id] = entries[0]);
      if (entries.size > 0) return keep(id, entries);
    }
    for (int k = 0; k < node.arity; ++k) whole(from_.input(id, k));
    map_[id] = to_.copy(from_, id, map_.data);
  }

  constexpr void keep(int id, const List<int>& entries) {
    first_[id] = pool_.size;
    for (const int entry : entries) pool_.push(entry);
  }

  constexpr List<int> extents(int id) const {
    List<int> shape(from_.nodes[id].rank);
    for (int axis = 0; axis < shape.size; ++axis) shape[axis] = map_[from_.extent(id, axis)];
    return shape;
  }

  /// The node as one value, for what cannot be split.
  constexpr int whole(int id) {
    if (map_[id] >= 0) return map_[id];
    List<int> inputs(small_size(from_, id));
    bool uniform = true;
    for (int i = 0; i < inputs.size; ++i)
      inputs[i] = pool_[first_[id] + i], uniform = uniform && inputs[i] == inputs[0];
    if (uniform) return map_[id] = to_.with_shape<op::Broadcast>(inputs[0], extents(id));
    inputs.push(to_.shape_node(extents(id)));
    return map_[id] = to_.add(op_info<FromElements>, from_.nodes[id].dtype, inputs, extents(id));
  }

  /// Entry i of a small node, or a scalar itself.
  constexpr int entry(int id, int i) {
    if (from_.nodes[id].rank == 0) return map_.data[id];
    if (first_.data[id] < 0) keep(id, List<int>(small_size(from_, id), -1));
    if (pool_.data[first_.data[id] + i] < 0) {
      List<int> inputs(from_.nodes[id].rank + 2);
      inputs[0] = map_[id], inputs[1] = to_.shape_node({});
      for (int axis = from_.nodes[id].rank, rest = i; axis-- > 0;
           rest /= static_cast<int>(from_.fixed_extent(id, axis)))
        inputs[axis + 2] = to_.index(rest % from_.fixed_extent(id, axis));
      pool_[first_[id] + i] = to_.add(op_info<op::Slice, Index{-1}>, from_.nodes[id].dtype, inputs, {});
    }
    return pool_.data[first_.data[id] + i];
  }

  constexpr int compute(int id, int i) {
    const Node& node = from_.nodes[id];
    operands_.reserve(node.arity);
    for (int k = 0; k < node.arity; ++k) operands_.data[k] = entry(from_.links[node.inputs + k], i);
    return simplify_.apply(node.op, node.dtype, operands_.data, node.arity);
  }

  constexpr StridedLayout dense(int id) {
    StridedLayout at;
    for (int axis = 0; axis < from_.nodes[id].rank; ++axis) at.extents.push({from_.fixed_extent(id, axis)});
    return at.pack(terms_, at.rank() - 1), at;
  }

  /// The offsets that the view rule of `id` gives its first operand, for a window shaped like the node `like`.
  constexpr List<int> viewed(int id, int like, int first_integer) {
    List<IndexExpr> integers;
    for (int k = first_integer; k < from_.nodes[id].arity; ++k) {
      if (from_.role(from_.input(id, k)) == Role::shape_of) continue;
      const int start = map_[from_.input(id, k)];
      if (!to_.is_literal(start)) return {};
      integers.push({static_cast<Index>(to_.value(start))});
    }
    const StridedLayout source = dense(from_.input(id, 0));
    StridedLayout window = dense(like);
    window.strides = List<IndexExpr>(window.rank());
    run_view(from_.nodes[id], {terms_, source, window, integers});
    return offsets(window, small_size(from_, from_.input(id, 0)));
  }

  /// For each entry of the node `x`, the entry of the reduced node `id` that it goes to.
  constexpr List<int> groups(int id, int x) {
    StridedLayout target = dense(x);
    dense(id).stretch_to(terms_, target);
    return offsets(target, largest);
  }

  constexpr int plus(int total, int term) { return total < 0 ? term : simplify_.add(total, term); }

  /// The entries of the node, or none if it stays whole.
  constexpr List<int> split(int id, int size) {
    const Node& node = from_.nodes[id];
    for (int k = 0; k < node.arity; ++k)
      if (from_.role(from_.input(id, k)) != Role::shape_of && small_size(from_, from_.input(id, k)) == 0) return {};
    const int x = from_.input(id, 0);
    List<int> entries(size, -1);
    if (node.op->category == Category::elementwise) {
      for (int i = 0; i < size; ++i) entries.data[i] = compute(id, i);
    } else if (node.op->category == Category::view) {
      entries = viewed(id, id, 1);
      for (int& at : entries) at = entry(x, at);
    } else if (node.op->category == Category::update) {
      const List<int> window = viewed(id, from_.input(id, 1), 2);
      if (window.size == 0) return {};
      for (int i = 0; i < size; ++i) entries.data[i] = entry(x, i);
      for (int i = 0; i < window.size; ++i)
        entries[window[i]] = plus(node.op->overwrites ? -1 : entries[window[i]], entry(from_.input(id, 1), i));
    } else if (node.op->role == Role::sum) {
      int i = 0;
      for (const int at : groups(id, x)) entries[at] = plus(entries[at], entry(x, i++));
    } else if (node.op->role == Role::norm && !is_complex(from_.nodes[x].dtype)) {
      for (int at = 0; at < size; ++at) entries[at] = norm(id, at);
    } else if (node.op->role == Role::matmul && node.rank == 2 && from_.nodes[x].rank == 2 &&
               from_.nodes[from_.input(id, 1)].rank == 2) {
      for (int at = 0; at < size; ++at) entries[at] = product(id, at);
    } else {
      return {};
    }
    return entries;
  }

  constexpr int norm(int id, int at) {
    List<int> inputs{entry(from_.input(id, 1), at)};
    const List<int> group = groups(id, from_.input(id, 0));
    for (int i = 0; i < group.size; ++i)
      if (group[i] == at) inputs.push(entry(from_.input(id, 0), i));
    return to_.elementwise(op_info<NormOfEntries>, from_.nodes[id].dtype, inputs.data, inputs.size);
  }

  /// Entry (row, col) of operand k of a MatMul, after its adjoint flag.
  constexpr int factor(int id, int k, int row, int col) {
    const int x = from_.input(id, k), cols = static_cast<int>(from_.fixed_extent(x, 1));
    if (from_.nodes[id].op->attributes[k] == 0) return entry(x, row * cols + col);
    const int flipped = entry(x, col * cols + row);
    return is_complex(to_.dtype(flipped)) && !to_.is_literal(flipped) ? to_.emit<op::Conj>(flipped) : flipped;
  }

  constexpr int product(int id, int at) {
    const int cols = static_cast<int>(from_.fixed_extent(id, 1));
    const Index depth = from_.fixed_extent(from_.input(id, 0), from_.nodes[id].op->attributes[0] == 0 ? 1 : 0);
    int total = -1;
    for (int k = 0; k < depth; ++k) {
      const int a = factor(id, 0, at / cols, k), b = factor(id, 1, k, at % cols);
      // In a derivative, a constant zero is a zero by structure.
      if (!to_.in_gradient || !(to_.is(a, 0) || to_.is(b, 0))) total = plus(total, simplify_.mul(a, b));
    }
    return total < 0 ? to_.literal(0, from_.nodes[id].dtype) : total;
  }

  Program from_;
  Trace& to_;
  Simplifier simplify_;
  IndexExprPool terms_;
  List<int> map_;           ///< by node: the whole of it, once that exists
  List<int> first_, pool_;  ///< by node: where its entries begin in the pool
  List<int> operands_;
};

}  // namespace constgrad::detail
