// A magnitude (a norm, hypot or abs) has a kink at 0, but its square is smooth. The chain rule cannot see that, so a
// product that holds one magnitude twice is traced with that square in its place.
//
//   n = norm(x)
//   (0.5 * n) * n       ==>   0.5 * sum(x^2)
//   square(n / s)       ==>   where(n == 0, (1 / s) * (sum(x^2) / s), square(n / s))
//
// The second form keeps the product as it was written away from 0, where the squares could leave the dtype's range.
#pragma once
#include <algorithm>
#include <constgrad/ops/select.hpp>

namespace constgrad::detail {

class EvenPowers {
 public:
  constexpr explicit EvenPowers(Magnitudes& magnitudes) : builder_(magnitudes.builder()), magnitudes_(magnitudes) {}

  /// A node that equals the product, square or power `id`. It is `id` itself unless a magnitude is squared there.
  constexpr int smoothed(int id) {
    if (builder_.role(id) != Role::pow) return smoothed_product(id);
    const long double exponent = builder_.even_exponent(builder_.input(id, 1));
    if (exponent == 0) return id;
    const int squared = builder_.emit<op::Square>(builder_.input(id, 0));
    const int smooth = smoothed_product(squared);
    if (smooth == squared && magnitudes_.are_multiplied_by(squared)) return id;
    if (exponent == 2) return smooth;
    int inputs[] = {smooth, builder_.literal(exponent / 2, builder_.dtype(id))};
    return builder_.elementwise(builder_.nodes[id].op, builder_.dtype(id), inputs, 2);
  }

 private:
  // Clang needs this before the members that call it.
  template <class O> constexpr int predicate(int a, int b) {
    int inputs[] = {a, b};
    return builder_.elementwise(op_info<O>, dtype_of<bool>, inputs, 2);
  }

  /// How many nodes one product's search may visit. A loop can make a product of any depth.
  static constexpr int most_visits = 64;
  /// A constant scale within this factor of 1 moves the range of a square too little to matter.
  static constexpr long double modest_scale = 1e4L;

  /// A product's factors that are magnitudes, or parts or choices of them.
  struct Factors {
    List<int> magnitudes;
    bool is_modest = true;  ///< the other factors are modest constants
  };

  constexpr int smoothed_product(int id) {
    if (!magnitudes_.are_multiplied_by(id)) return id;
    int left = builder_.input(id, 0);
    int right = builder_.input(id, builder_.nodes[id].arity - 1);
    Factors of_left, of_right;
    collect(left, of_left);
    collect(right, of_right);

    List<int> shared;
    for (const int factor : of_left.magnitudes) {
      int* const match = std::find(of_right.magnitudes.begin(), of_right.magnitudes.end(), factor);
      if (match == of_right.magnitudes.end()) continue;
      *match = absent;
      shared.push(factor);
    }
    if (shared.size == 0) return id;

    for (const int factor : shared) {
      left = replaced(left, factor, builder_.literal(1, builder_.dtype(id)));
      right = replaced(right, factor, square_of(factor));
    }
    const int smooth = builder_.emit<op::Mul>(left, right);
    const bool is_only_factor = of_left.magnitudes.size == 1 && of_right.magnitudes.size == 1;
    if (is_only_factor && of_left.is_modest && of_right.is_modest && has_exact_square(shared[0])) return smooth;
    return builder_.emit<op::Where>(any_is_zero(shared), smooth, id);
  }

  /// How many of the node's leading operands are its factors.
  constexpr int factor_count(int id) const {
    const Role role = builder_.role(id);
    return role == Role::mul ? 2 : role == Role::div || role == Role::neg ? 1 : 0;
  }

  constexpr void collect(int id, Factors& factors) {
    if (!magnitudes_.holds(id) || ++visits_ > most_visits) {
      factors.is_modest = factors.is_modest && is_modest(id);
    } else if (factor_count(id) == 0) {
      factors.magnitudes.push(id);
    } else {
      for (int k = 0; k < factor_count(id); ++k) collect(builder_.input(id, k), factors);
      if (builder_.role(id) == Role::div) factors.is_modest = factors.is_modest && is_modest(builder_.input(id, 1));
    }
  }

  constexpr bool is_modest(int id) const {
    if (!builder_.is_literal(id) || builder_.value(id) != builder_.value(id)) return false;
    const long double size = builder_.value(id) < 0 ? -builder_.value(id) : builder_.value(id);
    return size <= modest_scale && size >= 1 / modest_scale;
  }

  /// The product `id` with `by` in place of the first `factor` in it, or `absent` if it has none.
  constexpr int replaced(int id, int factor, int by) {
    if (id == factor) return by;
    for (int k = 0; k < factor_count(id) && magnitudes_.holds(id); ++k) {
      const int operand = replaced(builder_.input(id, k), factor, by);
      if (operand != absent) return with_operand(id, k, operand);
    }
    return absent;
  }

  constexpr int with_operand(int id, int position, int operand) {
    const Node node = builder_.nodes[id];
    List<int> inputs(node.arity);
    for (int k = 0; k < node.arity; ++k) inputs[k] = k == position ? operand : builder_.input(id, k);
    return builder_.rebuild(node, inputs, builder_.extents(id));
  }

  /// Whether `square_of` also has the value and the slopes of the plain square away from 0.
  constexpr bool has_exact_square(int id) const {
    return builder_.nodes[id].op->is_magnitude || builder_.nodes[id].op->category != Category::elementwise;
  }

  constexpr int square_of(int id) {
    const OpInfo& op = *builder_.nodes[id].op;
    if (op.is_magnitude && magnitudes_.holds(id)) return op.square(builder_, id);
    if (!magnitudes_.holds(id) || ++visits_ > most_visits) return builder_.emit<op::Square>(id);
    if (factor_count(id) > 0) return smoothed_product(builder_.emit<op::Square>(id));
    if (op.role == Role::where)
      return square_of_choice(builder_.input(id, 0), builder_.input(id, 1), builder_.input(id, 2));
    if (op.role == Role::min || op.role == Role::max) {
      // At a tie the magnitude is chosen, as in max(n, 0).
      const int position = magnitudes_.holds(builder_.input(id, 0)) ? 0 : 1;
      const int magnitude = builder_.input(id, position);
      return square_of_choice(predicate<op::Equal>(magnitude, id), magnitude, builder_.input(id, 1 - position));
    }
    // A view, a gather or a cast.
    return with_operand(id, 0, square_of(builder_.input(id, 0)));
  }

  constexpr int square_of_choice(int mask, int chosen, int other) {
    const int chosen_square = square_of(chosen);
    return builder_.emit<op::Where>(mask, chosen_square, square_of(other));
  }

  constexpr int any_is_zero(const List<int>& factors) {
    int any = absent;
    for (const int factor : factors) {
      const int is_zero = predicate<op::Equal>(factor, builder_.literal(0, builder_.dtype(factor)));
      any = any == absent ? is_zero : predicate<op::LogicalOr>(any, is_zero);
    }
    return any;
  }

  Builder& builder_;
  Magnitudes& magnitudes_;
  int visits_ = 0;
};

/// A second base of a magnitude's op, which also gives `square(builder, id)`.
struct MagnitudeOp : Magnitude {
  static constexpr int smoothed(Magnitudes& magnitudes, int id) { return EvenPowers(magnitudes).smoothed(id); }
};

}  // namespace constgrad::detail
