// Algebraic simplification and constant folding.
// A rewrite may change rounding, but not which inputs give NaN or infinity. So x * 0 and x / x stay.
#pragma once
#include <constgrad/ops/pow.hpp>
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

/// Adds elementwise nodes to a trace in their simplest form. A result may be a scalar where an operand was not.
class Simplifier {
 public:
  constexpr explicit Simplifier(Trace& trace) : to_(trace) {}

  constexpr int apply(const OpInfo* op, DType dtype, int* in, int arity) {
    switch (op->role) {
      case Role::add: return add(in[0], in[1]);
      case Role::sub: return sub(in[0], in[1]);
      case Role::mul: return mul(in[0], in[1]);
      case Role::div: return div(in[0], in[1]);
      case Role::neg: return neg(in[0]);
      case Role::square: return mul(in[0], in[0]);
      case Role::mul_no_nan: return mul_no_nan(in[0], in[1]);
      case Role::pow:
        return is_small_whole(in[1]) ? power(in[0], static_cast<int>(to_.value(in[1]))) : plain(op, dtype, in, 2);
      case Role::pow_slope: return is_small_whole(in[2]) ? power_slope(in[1], in[2]) : plain(op, dtype, in, 3);
      case Role::pow_curvature_lost:
        return is_small_whole(in[3]) && to_.value(in[3]) >= 0 ? to_.literal(0, dtype) : plain(op, dtype, in, 4);
      case Role::norm_pullback: return op->attributes[0] == zero_at_origin ? in[0] : plain(op, dtype, in, 2);
      case Role::extent_arithmetic: return to_.extent_arithmetic(op->attributes[0], in[0], in[1]);
      case Role::mul_either_zero:
        if (is_finite(in[0])) return mul_no_nan(in[1], in[0]);
        return is_finite(in[1]) ? mul_no_nan(in[0], in[1]) : plain(op, dtype, in, 2);
      case Role::div_guarded:
        if (to_.is(in[0], 0)) return in[0];
        return to_.is_literal(in[0]) || (is_finite(in[1]) && !to_.is(in[1], 0)) ? div(in[0], in[1])
                                                                                : plain(op, dtype, in, 2);
      case Role::where:
        if (to_.is_literal(in[0])) return in[to_.is(in[0], 0) ? 2 : 1];
        return in[1] == in[2] ? in[1] : plain(op, dtype, in, 3);
      case Role::cast:
        return to_.is_literal(in[0]) && op->attributes[1] == 0 && !is_half(dtype) ? to_.convert(in[0], dtype)
                                                                                  : plain(op, dtype, in, 1);
      default: return plain(op, dtype, in, arity);
    }
  }

  constexpr int add(int a, int b) {
    if (foldable(a, b)) return folded(to_.value(a) + to_.value(b), a);
    if (is_neutral_zero(a) || is_neutral_zero(b)) return is_neutral_zero(a) ? b : a;
    if (to_.role(b) == Role::neg) return sub(a, to_.input(b, 0));
    if (to_.role(a) == Role::neg) return sub(b, to_.input(a, 0));
    if (to_.rank(a) > 0 && to_.rank(b) > 0 && (is_sparse(b) || is_sparse(a)))
      return is_sparse(b) ? rebased(b, a) : rebased(a, b);
    return to_.emit<op::Add>(a, b);
  }

  constexpr int sub(int a, int b) {
    if (foldable(a, b)) return folded(to_.value(a) - to_.value(b), a);
    if (is_neutral_zero(b)) return a;
    if (is_neutral_zero(a)) return neg(b);
    return to_.role(b) == Role::neg ? add(a, to_.input(b, 0)) : to_.emit<op::Sub>(a, b);
  }

  constexpr int neg(int x) {
    if (foldable(x, x)) return folded(-to_.value(x), x);
    return to_.role(x) == Role::neg ? to_.input(x, 0) : to_.emit<op::Neg>(x);
  }

  constexpr int mul(int a, int b) {
    if (to_.is_literal(b)) std::swap(a, b);
    if (to_.is_literal(a)) return scale(a, b);
    // Signs move outward, where sums absorb them.
    if (to_.role(a) == Role::neg) return neg(mul(to_.input(a, 0), b));
    if (to_.role(b) == Role::neg) return neg(mul(a, to_.input(b, 0)));
    return a == b ? to_.emit<op::Square>(a) : to_.emit<op::Mul>(a, b);
  }

  constexpr int div(int a, int b) {
    if (foldable(a, b) && !to_.is(b, 0)) return folded(to_.value(a) / to_.value(b), a);
    if (is_power_of_two(b)) return mul(a, to_.literal(1 / to_.value(b), to_.dtype(b)));
    return to_.role(a) == Role::neg ? neg(div(to_.input(a, 0), b)) : to_.emit<op::Div>(a, b);
  }

  constexpr int mul_no_nan(int a, int b) {
    if (to_.is(b, 0)) return b;
    if (to_.is_literal(b) || is_finite(a)) return mul(a, b);
    if (to_.role(a) == Role::neg) return neg(mul_no_nan(to_.input(a, 0), b));
    return to_.role(b) == Role::neg ? neg(mul_no_nan(a, to_.input(b, 0))) : to_.emit<op::MulNoNan>(a, b);
  }

 private:
  /// Each multiplication may add half an ulp, so larger powers are left to pow.
  static constexpr int largest_unrolled_power = 8;

  constexpr int plain(const OpInfo* op, DType dtype, int* in, int arity) {
    return to_.elementwise(op, dtype, in, arity);
  }

  /// A literal that any two of can be combined without overflow, which would not be a constant expression.
  constexpr bool is_finite(int id) const {
    if (!to_.is_literal(id) || to_.value(id) != to_.value(id)) return false;
    const long double size = to_.value(id) < 0 ? -to_.value(id) : to_.value(id);
    const long double bound = real_of(to_.dtype(id)) == dtype_of<float> ? 1e18L
                              : is_floating(to_.dtype(id))              ? 1e150L
                                                                        : 1e9L;
    return size == 0 || (size < bound && size > 1 / bound);
  }

  constexpr bool foldable(int a, int b) const {
    return to_.nodes.data[a].op->role == Role::literal && is_finite(a) && is_finite(b) &&
           (is_floating(to_.dtype(a)) || to_.dtype(a) == dtype_of<Index>);
  }

  constexpr int folded(long double value, int a) {
    const DType real = real_of(to_.dtype(a));
    if (real == dtype_of<float>) return to_.literal(static_cast<float>(value), to_.dtype(a));
    if (real == dtype_of<double>) return to_.literal(static_cast<double>(value), to_.dtype(a));
    // An integer has no negative zero.
    return value == 0 && !is_floating(real) ? to_.index(0) : to_.literal(value, to_.dtype(a));
  }

  /// Adding 0 can turn -0 into 0, and so change the sign of a later infinity. A derivative's zeros have no sign.
  constexpr bool is_neutral_zero(int id) const {
    return to_.is(id, 0) && (to_.in_gradient || !is_floating(to_.dtype(id)));
  }

  constexpr bool is_small_whole(int id) const {
    return is_finite(id) && to_.value(id) >= -largest_unrolled_power && to_.value(id) <= largest_unrolled_power &&
           to_.value(id) == static_cast<int>(to_.value(id));
  }

  constexpr bool is_power_of_two(int id) const {
    if (!is_finite(id) || to_.value(id) < 1 || to_.value(id) > 1e9L) return false;
    const auto whole = static_cast<unsigned>(to_.value(id));
    return whole == to_.value(id) && (whole & (whole - 1)) == 0;
  }

  constexpr int scale(int factor, int x) {
    if (foldable(factor, x)) return folded(to_.value(factor) * to_.value(x), factor);
    if (to_.is(factor, 1)) return x;
    if (to_.is(factor, -1)) return neg(x);
    if (to_.role(x) == Role::neg && foldable(factor, factor)) return scale(neg(factor), to_.input(x, 0));
    if (to_.role(x) == Role::mul && to_.in_gradient)
      for (int k = 0; k < 2; ++k)
        if (foldable(factor, to_.input(x, k))) return scale(scale(factor, to_.input(x, k)), to_.input(x, 1 - k));
    return to_.emit<op::Mul>(factor, x);
  }

  constexpr int power(int x, int n) {
    if (n <= 0) return n == 0 ? to_.literal(1, to_.dtype(x)) : power(div(to_.literal(1, to_.dtype(x)), x), -n);
    if (n % 2 == 1) return n == 1 ? x : mul(power(x, n - 1), x);
    const int root = power(x, n / 2);
    return mul(root, root);
  }

  constexpr int power_slope(int x, int n) {
    return to_.is(n, 0) ? n : mul(n, power(x, static_cast<int>(to_.value(n)) - 1));
  }

  /// Whether the node is zeros with a few parts added into them.
  constexpr bool is_sparse(int id) const {
    if (to_.role(id) != Role::add_to_slice || to_.nodes[id].op->overwrites) return false;
    const int base = to_.input(id, 0);
    return to_.role(base) == Role::broadcast && to_.is(to_.input(base, 0), 0);
  }

  /// Adds the part of a sparse node straight into `base`, so that its zeros never exist.
  constexpr int rebased(int sparse, int base) {
    const Node node = to_.nodes[sparse];
    List<int> inputs{base};
    for (int k = 1; k < node.arity; ++k) inputs.push(to_.input(sparse, k));
    return to_.add(node.op, node.dtype, inputs, to_.extents(base), node.literal);
  }

  Trace& to_;
};

struct Simplification {
  static constexpr bool applies(const Program& /*program*/) { return true; }

  static constexpr void run(const Program& from, Trace& to) {
    Simplifier simplifier(to);
    List<int> inputs(4);
    rewrite(from, to, [&](int id, const int* map) {
      const Node& node = from.nodes[id];
      to.in_gradient = node.in_gradient;
      if (node.op->category != Category::elementwise) return whole(from, to, id, map);
      if (node.arity > inputs.size) inputs = List<int>(node.arity);
      for (int k = 0; k < node.arity; ++k)
        inputs.data[k] =
            node.rank == 0 ? map[from.links[node.inputs + k]] : uniform(to, map[from.links[node.inputs + k]]);
      const int result = simplifier.apply(node.op, node.dtype, inputs.data, node.arity);
      return node.rank == 0 || to.rank(result) > 0 ? result
                                                   : to.with_shape<op::Broadcast>(result, shape(from, id, map));
    });
  }

 private:
  /// The scalar that every entry of the node equals, or else the node.
  static constexpr int uniform(const Trace& to, int id) {
    return to.role(id) == Role::broadcast && to.rank(to.input(id, 0)) == 0 ? to.input(id, 0) : id;
  }

  static constexpr List<int> shape(const Program& from, int id, const int* map) {
    List<int> extents(from.nodes[id].rank);
    for (int axis = 0; axis < extents.size; ++axis) extents[axis] = map[from.extent(id, axis)];
    return extents;
  }

  static constexpr int whole(const Program& from, Trace& to, int id, const int* map) {
    const OpInfo& op = *from.nodes[id].op;
    if (op.category != Category::view && op.category != Category::reduction) return to.copy(from, id, map);
    const int x = map[from.input(id, 0)];
    const List<int> extents = shape(from, id, map);
    if (op.category == Category::view && to.rank(uniform(to, x)) == 0)
      return to.with_shape<op::Broadcast>(uniform(to, x), extents);
    if (op.role == Role::reshape)
      return to.with_shape<op::Reshape>(to.role(x) == Role::reshape ? to.input(x, 0) : x, extents);
    const bool idle =
        (op.role == Role::broadcast || op.category == Category::reduction) && to.same_shape(x, to.shape_node(extents));
    return idle ? x : to.copy(from, id, map);
  }
};

}  // namespace constgrad::detail
