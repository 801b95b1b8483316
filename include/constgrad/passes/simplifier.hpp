// The peephole rules on elementwise ops, which simplification and scalarisation share.
// A rule may change rounding, but not which inputs give NaN or infinity. So x * 0 and x / x stay.
#pragma once
#include <constgrad/core/cost_model.hpp>
#include <constgrad/ops/internal/masks.hpp>
#include <constgrad/ops/pow.hpp>

namespace constgrad::detail {

/// Adds elementwise nodes to a Builder in their simplest form. A result may be a scalar where an operand was not.
class Simplifier {
 public:
  constexpr explicit Simplifier(Builder& builder) : builder_(builder) {}

  constexpr int apply(const OpInfo* op, DType dtype, int* operands, int arity) {
    switch (op->role) {
      case Role::add: return add(operands[0], operands[1]);
      case Role::sub: return sub(operands[0], operands[1]);
      case Role::mul: return mul(operands[0], operands[1]);
      case Role::div: return div(operands[0], operands[1]);
      case Role::neg: return neg(operands[0]);
      case Role::square: return mul(operands[0], operands[0]);
      case Role::mul_no_nan: return mul_no_nan(operands[0], operands[1]);
      case Role::mul_masked: return mul_masked(operands[0], operands[1], operands[2]);
      case Role::mask_of_seed: return mask_of_seed(builder_, operands[0]);
      case Role::mask_of_sum: return mask_of_sum(builder_, operands[0], operands[1]);
      case Role::pow:
        if (is_in_quarters(operands[1])) return power(operands[0], builder_.value(operands[1]));
        return unsimplified(is_from_integer(operands[1]) ? op_info<WholePower> : op, dtype, operands, 2);
      case Role::pow_slope:
        if (is_in_quarters(operands[2])) return power_slope(operands[1], operands[2]);
        return is_from_integer(operands[2]) ? whole_power_slope(operands[1], operands[2])
                                            : unsimplified(op, dtype, operands, 3);
      case Role::pow_curvature_lost:
        return is_small_whole(operands[3]) && builder_.value(operands[3]) >= 0 ? builder_.literal(0, dtype)
                                                                               : unsimplified(op, dtype, operands, 4);
      case Role::kink_product:
      case Role::norm_pullback:
        return op->attribute_count == 0 || op->attributes[0] == zero_at_origin
                   ? operands[0]
                   : unsimplified(op, dtype, operands, arity);
      case Role::extent_arithmetic: return builder_.extent_arithmetic(op->attributes[0], operands[0], operands[1]);
      case Role::mul_either_zero:
        if (is_modest(operands[0])) return mul_no_nan(operands[1], operands[0]);
        return is_modest(operands[1]) ? mul_no_nan(operands[0], operands[1]) : unsimplified(op, dtype, operands, 2);
      case Role::div_guarded:
        if (builder_.is(operands[0], 0)) return operands[0];
        return builder_.is_literal(operands[0]) || (is_modest(operands[1]) && !builder_.is(operands[1], 0))
                   ? div(operands[0], operands[1])
                   : unsimplified(op, dtype, operands, 2);
      case Role::where:
        if (builder_.is_literal(operands[0])) return operands[builder_.is(operands[0], 0) ? 2 : 1];
        return operands[1] == operands[2] ? operands[1] : unsimplified(op, dtype, operands, 3);
      case Role::cast:
        return builder_.is_literal(operands[0]) && !is_rounding_cast(*op) && !is_half(dtype)
                   ? builder_.convert(operands[0], dtype)
                   : unsimplified(op, dtype, operands, 1);
      default: return unsimplified(op, dtype, operands, arity);
    }
  }

  constexpr int add(int a, int b) {
    if (can_fold(a, b)) return folded(builder_.value(a) + builder_.value(b), a);
    if (is_neutral_zero(a) || is_neutral_zero(b)) return is_neutral_zero(a) ? b : a;
    if (builder_.role(b) == Role::neg) return sub(a, builder_.input(b, 0));
    if (builder_.role(a) == Role::neg) return sub(b, builder_.input(a, 0));
    if (builder_.rank(a) > 0 && builder_.rank(b) > 0 && (is_sparse(b) || is_sparse(a)))
      return is_sparse(b) ? rebased(b, a) : rebased(a, b);
    return builder_.emit<op::Add>(a, b);
  }

  constexpr int sub(int a, int b) {
    if (can_fold(a, b)) return folded(builder_.value(a) - builder_.value(b), a);
    if (is_neutral_zero(b)) return a;
    if (is_neutral_zero(a)) return neg(b);
    return builder_.role(b) == Role::neg ? add(a, builder_.input(b, 0)) : builder_.emit<op::Sub>(a, b);
  }

  constexpr int neg(int x) {
    if (can_fold(x, x)) return folded(-builder_.value(x), x);
    return builder_.role(x) == Role::neg ? builder_.input(x, 0) : builder_.emit<op::Neg>(x);
  }

  constexpr int mul(int a, int b) {
    if (builder_.is_literal(b)) std::swap(a, b);
    if (builder_.is_literal(a)) return scale(a, b);
    // Signs move outward, where sums absorb them.
    if (builder_.role(a) == Role::neg) return neg(mul(builder_.input(a, 0), b));
    if (builder_.role(b) == Role::neg) return neg(mul(a, builder_.input(b, 0)));
    return a == b ? builder_.emit<op::Square>(a) : builder_.emit<op::Mul>(a, b);
  }

  constexpr int div(int a, int b) {
    if (can_fold(a, b) && !builder_.is(b, 0)) return folded(builder_.value(a) / builder_.value(b), a);
    if (is_power_of_two(b)) return mul(a, builder_.literal(1 / builder_.value(b), builder_.dtype(b)));
    return builder_.role(a) == Role::neg ? neg(div(builder_.input(a, 0), b)) : builder_.emit<op::Div>(a, b);
  }

  constexpr int mul_no_nan(int a, int b) {
    if (builder_.is(b, 0)) return b;
    if (builder_.is_literal(b) || is_modest(a)) return mul(a, b);
    if (builder_.role(a) == Role::neg) return neg(mul_no_nan(builder_.input(a, 0), b));
    return builder_.role(b) == Role::neg ? neg(mul_no_nan(a, builder_.input(b, 0))) : builder_.emit<op::MulNoNan>(a, b);
  }

 private:
  constexpr int mul_masked(int partial, int x, int mask) {
    if (builder_.is(mask, 0) || (builder_.role(mask) == Role::mask_of_seed && builder_.input(mask, 0) == x))
      return mul_no_nan(partial, x);
    if (builder_.is_literal(mask) || is_modest(partial) || (builder_.is_literal(x) && !builder_.is(x, 0)))
      return mul(partial, x);
    if (builder_.role(partial) == Role::neg) return neg(mul_masked(builder_.input(partial, 0), x, mask));
    if (builder_.role(x) == Role::neg) return neg(mul_masked(partial, builder_.input(x, 0), mask));
    return builder_.emit<MulMasked>(partial, x, mask);
  }

  constexpr int unsimplified(const OpInfo* op, DType dtype, int* operands, int arity) {
    return builder_.elementwise(op, dtype, operands, arity);
  }

  /// A literal that any two of can be combined without overflow, which would not be a constant expression.
  constexpr bool is_modest(int id) const {
    if (!builder_.is_literal(id) || builder_.value(id) != builder_.value(id)) return false;
    const long double size = builder_.value(id) < 0 ? -builder_.value(id) : builder_.value(id);
    const long double bound = real_of(builder_.dtype(id)) == dtype_of<float> ? 1e18L
                              : is_floating(builder_.dtype(id))              ? 1e150L
                                                                             : 1e9L;
    return size == 0 || (size < bound && size > 1 / bound);
  }

  constexpr bool can_fold(int a, int b) const {
    return builder_.nodes.data[a].op->role == Role::literal && is_modest(a) && is_modest(b) &&
           (is_floating(builder_.dtype(a)) || builder_.dtype(a) == dtype_of<Index>);
  }

  /// A literal of the dtype of the node `a`, rounded as the run would round it.
  constexpr int folded(long double value, int a) {
    const DType real = real_of(builder_.dtype(a));
    if (real == dtype_of<float>) return builder_.literal(static_cast<float>(value), builder_.dtype(a));
    if (real == dtype_of<double>) return builder_.literal(static_cast<double>(value), builder_.dtype(a));
    // An integer has no negative zero.
    return value == 0 && !is_floating(real) ? builder_.index(0) : builder_.literal(value, builder_.dtype(a));
  }

  /// Adding 0 can turn -0 into 0, and so change the sign of a later infinity. A derivative's zeros have no sign.
  constexpr bool is_neutral_zero(int id) const {
    return builder_.is(id, 0) && (builder_.in_gradient || !is_floating(builder_.dtype(id)));
  }

  constexpr bool is_small_multiple(int id, int parts) const {
    return is_modest(id) && builder_.value(id) >= -cost::largest_power_by_products &&
           builder_.value(id) <= cost::largest_power_by_products &&
           parts * builder_.value(id) == static_cast<int>(parts * builder_.value(id));
  }
  constexpr bool is_small_whole(int id) const { return is_small_multiple(id, 1); }

  /// Whether a power by this exponent is products and square roots. A complex one takes no roots.
  constexpr bool is_in_quarters(int id) const { return is_small_multiple(id, is_complex(builder_.dtype(id)) ? 1 : 4); }

  constexpr bool is_from_integer(int id) const {
    if (is_complex(builder_.dtype(id))) return false;
    while (builder_.nodes[id].op->category == Category::view) id = builder_.input(id, 0);
    if (builder_.role(id) == Role::sub && builder_.is(builder_.input(id, 1), 1))  // as in a second derivative
      return is_from_integer(builder_.input(id, 0));
    return builder_.role(id) == Role::cast && !is_floating(builder_.dtype(builder_.input(id, 0)));
  }

  constexpr bool is_power_of_two(int id) const {
    if (!is_modest(id) || builder_.value(id) < 1 || builder_.value(id) > 1e9L) return false;
    const auto whole = static_cast<unsigned>(builder_.value(id));
    return whole == builder_.value(id) && (whole & (whole - 1)) == 0;
  }

  /// `factor` is a literal. A derivative may gather its constants, but the user's own function is not reassociated.
  constexpr int scale(int factor, int x) {
    if (can_fold(factor, x)) return folded(builder_.value(factor) * builder_.value(x), factor);
    if (builder_.is(factor, 1)) return x;
    if (builder_.is(factor, -1)) return neg(x);
    if (builder_.role(x) == Role::neg && can_fold(factor, factor)) return scale(neg(factor), builder_.input(x, 0));
    if (builder_.role(x) == Role::mul && builder_.in_gradient)
      for (int k = 0; k < 2; ++k)
        if (can_fold(factor, builder_.input(x, k)))
          return scale(scale(factor, builder_.input(x, k)), builder_.input(x, 1 - k));
    return builder_.emit<op::Mul>(factor, x);
  }

  /// The exponent is a multiple of a quarter. The roots and reciprocals come before the products, so that no step
  /// leaves the range unless the result does.
  constexpr int power(int x, long double exponent) {
    const int one = builder_.literal(1, builder_.dtype(x));
    const int quarters = static_cast<int>(4 * (exponent < 0 ? -exponent : exponent));
    const auto signed_factor = [&](int factor) { return exponent < 0 ? div(one, factor) : factor; };
    if (quarters % 4 == 0) return by_squaring(signed_factor(x), quarters / 4);

    const int base = builder_.emit<FractionalBase>(x), half = builder_.emit<op::Sqrt>(base);
    const int root = quarters % 2 == 0 ? half : builder_.emit<op::Sqrt>(half);
    const int fraction = signed_factor(quarters % 4 == 3 ? mul(half, root) : root);
    if (quarters < 4) return fraction;
    return mul(by_squaring(signed_factor(base), quarters / 4), fraction);
  }

  constexpr int by_squaring(int x, int n) {
    if (n <= 1) return n == 0 ? builder_.literal(1, builder_.dtype(x)) : x;
    if (n % 2 == 1) return mul(by_squaring(x, n - 1), x);
    const int root = by_squaring(x, n / 2);
    return mul(root, root);
  }

  constexpr int power_slope(int x, int y) { return builder_.is(y, 0) ? y : mul(y, power(x, builder_.value(y) - 1)); }

  /// At n = 0 it takes x^0, so that the slope is 0 even where 1 / x is not finite.
  constexpr int whole_power_slope(int x, int n) {
    const int zero = builder_.literal(0, builder_.dtype(n)), one = builder_.literal(1, builder_.dtype(n));
    int compared[] = {n, zero};
    const int is_zero = builder_.elementwise(op_info<op::Equal>, dtype_of<bool>, compared, 2);
    return mul(n, builder_.emit<WholePower>(x, builder_.emit<op::Where>(is_zero, zero, sub(n, one))));
  }

  /// Whether the node is zeros with a few parts added into them.
  constexpr bool is_sparse(int id) const {
    if (builder_.role(id) != Role::add_to_slice || builder_.nodes[id].op->overwrites) return false;
    const int base = builder_.input(id, 0);
    return builder_.role(base) == Role::broadcast && builder_.is(builder_.input(base, 0), 0);
  }

  /// Adds the part of a sparse node straight into `base`, so that its zeros never exist.
  constexpr int rebased(int sparse, int base) {
    const Node node = builder_.nodes[sparse];
    List<int> inputs{base};
    for (int k = 1; k < node.arity; ++k) inputs.push(builder_.input(sparse, k));
    return builder_.add(node.op, node.dtype, inputs, builder_.extents(base), node.batch_axes());
  }

  Builder& builder_;
};

}  // namespace constgrad::detail
