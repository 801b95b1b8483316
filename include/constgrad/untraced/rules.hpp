// The derivatives of a kernel's op. Each is the op of another kernel:
//
//                       fixed sizes       run-time sizes
//   one tangent         OneDirection      OneDirection
//   many tangents       AllDirections     AllDirections
//   one cotangent       AllDirections     OneCotangent
//   many cotangents     AllDirections     AllRows
//
// That is for the user's function. A kernel that has a carrier keeps it.
#pragma once
#include <constgrad/control/edges.hpp>
#include <constgrad/ops/internal/masks.hpp>
#include <constgrad/untraced/on_nested_duals.hpp>
#include <constgrad/untraced/on_tape.hpp>
#include <constgrad/untraced/op.hpp>
#include <constgrad/untraced/user_call.hpp>

namespace constgrad {
namespace detail::untraced {

template <int... K> constexpr List<int> chosen_from(const List<int>& ids, Ints<K...> /*positions*/) {
  List<int> chosen;
  (chosen.push(ids[K]), ...);
  return chosen;
}

constexpr List<int> joined(List<int> first, const List<int>& second) {
  first.append(second);
  return first;
}

constexpr List<List<int>> extents_of_nodes(Builder& builder, const List<int>& ids) {
  List<List<int>> extents;
  for (const int id : ids) extents.push(builder.extents(id));
  return extents;
}

constexpr int plus(Builder& builder, int total, int more) {
  return total == absent ? more : builder.emit<op::Add>(total, more);
}

/// The product of the block of `result` and `operand` with a cotangent of the one, or with a tangent of the other.
/// A masked zero of that differential beats an infinite slope.
constexpr int product_with_block(Builder& builder, Mode mode, int block, int result, int operand, int differential) {
  const bool is_reverse = mode == Mode::reverse;
  const List<int> wanted = builder.extents(is_reverse ? operand : result);
  if (builder.rank(differential) == 0)
    return builder.emit<op::MulNoNan>(builder.with_shape<op::Reshape>(block, wanted), differential);

  const int rows = entry_count(builder, result), columns = entry_count(builder, operand), one = builder.index(1);
  const List<int> matrix{rows, columns}, column{rows, one}, row{one, columns};
  const int line = builder.with_shape<op::Reshape>(differential, is_reverse ? column : row);
  const int terms = builder.emit<op::MulNoNan>(builder.with_shape<op::Reshape>(block, matrix),
                                               builder.with_shape<op::Broadcast>(line, matrix));
  return builder.with_shape<op::Reshape>(builder.with_shape<op::Sum>(terms, is_reverse ? row : column), wanted);
}

/// How a differential passes through a kernel.
enum class Route { back_through_blocks, on_through_blocks, back_on_tape, on_by_duals, on_by_tape };

/// The derivatives of K's Asked outputs z in its Active inputs x. A differential has a node for each of those.
template <class K, class Active, class Asked> struct Derivatives {
  static constexpr bool reverses_on_tape =
      K::carrier == Carrier::tape || (K::carrier == Carrier::none && Directions<K, Active>::fixed_count == dyn);
  template <Mode M>
  static constexpr bool is_taped = M == Mode::reverse ? reverses_on_tape : K::carrier == Carrier::tape;

  /// Row by row, each as a flat array.
  template <Mode M> static constexpr List<int> blocks(Builder& builder, const List<int>& x, const List<int>& z) {
    using Whole = std::conditional_t<is_taped<M>, AllRows<K, Active, Asked>, AllDirections<K, Active, Asked>>;
    List<List<int>> extents = extents_of_nodes(builder, z);
    for (const int result : chosen_from(z, Asked{}))
      for (const int operand : chosen_from(x, Active{}))
        extents.push({builder.extent_arithmetic(ExtentArithmetic::mul, entry_count(builder, result),
                                                entry_count(builder, operand))});
    return record<Whole>(builder, x, extents).slice(z.size, extents.size);
  }

  /// The differentials that the `given` ones lead to, with their masks.
  template <Route Way>
  static constexpr List<int> along(Builder& builder, const List<int>& x, const List<int>& z, const List<int>& given) {
    List<int> masks;
    for (const int each : given) masks.push(builder.emit<MaskOf>(each));
    List<int> found = unprobed<Way>(builder, x, z, given, masks);

    int zeros = absent;
    for (const int each : found) {
      const int is_zero =
          builder.emit<op::Sub>(builder.literal(1, builder.dtype(each)), builder.emit<MaskOfSeed>(each));
      zeros = plus(builder, zeros, builder.rank(each) == 0 ? is_zero : builder.with_shape<op::Sum>(is_zero, {}));
    }
    const List<int> probed =
        Derivatives<Probe<K>, Active, Asked>::template unprobed<Way>(builder, joined(x, {zeros}), z, masks, masks);
    for (int k = 0; k < found.size; ++k)
      found[k] = builder.emit<WithMask>(found[k], builder.emit<MaskOfSeed>(probed[k]));
    return found;
  }

  template <Route Way>
  static constexpr List<int> unprobed(Builder& builder, const List<int>& x, const List<int>& z, const List<int>& given,
                                      const List<int>& masks) {
    if constexpr (Way == Route::back_through_blocks || Way == Route::on_through_blocks) {
      return through_blocks < Way == Route::back_through_blocks ? Mode::reverse
                                                                : Mode::forward > (builder, x, z, given);
    } else {
      List<int> marked;
      for (int k = 0; k < given.size; ++k) marked.push(builder.emit<MarkMask>(given[k], masks[k]));
      if constexpr (Way == Route::back_on_tape) {
        return pulled_on_tape(builder, x, marked);
      } else if constexpr (Way == Route::on_by_duals) {
        return pushed_on_duals(builder, x, z, marked);
      } else {
        return pushed_on_tape(builder, x, z, marked);
      }
    }
  }

  template <Mode M>
  static constexpr List<int> through_blocks(Builder& builder, const List<int>& x, const List<int>& z,
                                            const List<int>& given) {
    const List<int> all = blocks<M>(builder, x, z), results = chosen_from(z, Asked{}),
                    operands = chosen_from(x, Active{});
    List<int> sums(M == Mode::reverse ? operands.size : results.size, absent);
    for (int row = 0; row < results.size; ++row) {
      for (int column = 0; column < operands.size; ++column) {
        const int differential = given[M == Mode::reverse ? row : column];
        int& sum = sums[M == Mode::reverse ? column : row];
        const int block = all[row * operands.size + column];
        sum = plus(builder, sum, product_with_block(builder, M, block, results[row], operands[column], differential));
      }
    }
    return sums;
  }

  static constexpr List<int> pulled_on_tape(Builder& builder, const List<int>& x, const List<int>& cotangents) {
    return record<OneCotangent<K, Active, Asked>>(builder, joined(x, cotangents),
                                                  extents_of_nodes(builder, chosen_from(x, Active{})));
  }

  static constexpr List<int> pushed_on_duals(Builder& builder, const List<int>& x, const List<int>& z,
                                             const List<int>& tangents) {
    return record<OneDirection<K, Active, Asked>>(builder, joined(x, tangents),
                                                  extents_of_nodes(builder, chosen_from(z, Asked{})));
  }

  /// A pullback is linear in its cotangents, and its own pullback in them is the tangent map.
  static constexpr List<int> pushed_on_tape(Builder& builder, const List<int>& x, const List<int>& z,
                                            const List<int>& tangents) {
    List<int> operands = x;
    for (const int result : chosen_from(z, Asked{}))
      operands.push(builder.filled(1, builder.dtype(result), builder.extents(result)));
    return [&]<int... R>(Ints<R...>) {
      using Transpose =
          Derivatives<OneCotangent<K, Active, Asked>, Ints<(K::Inputs::size + R)...>, Count<Active::size()>>;
      return Transpose::pulled_on_tape(builder, operands, tangents);
    }(Count<Asked::size()>{});
  }
};

/// Whether the Jacobian of K's Asked outputs in its Active inputs is part of a Hessian, and so needs no transposing.
template <class K, class Active, class Asked> struct Mirror {
  static constexpr bool exists = false;
};
template <class K, int... Pulled, class Seeded, int... A, int... R>
  requires((place_in<A>(Ints<Pulled...>{}) != absent) && ...)
struct Mirror<OneCotangent<K, Ints<Pulled...>, Seeded>, Ints<A...>, Ints<R...>> {
  static constexpr bool exists = true;
  using type = Derivatives<OneCotangent<K, Ints<Pulled...>, Seeded>, Ints<Nth<R, Position<Pulled>...>::value...>,
                           Ints<place_in<A>(Ints<Pulled...>{})...>>;
};

/// Which ports take part in a derivative.
template <class K, class Activity> struct Taking {
  static constexpr auto inputs = []<class... P, int... I>(Types<P...>, Ints<I...>) {
    return Ints<(P::varies && Activity::inputs[I])...>{};
  }(typename K::Inputs{}, Count<K::Inputs::size>{});
  static constexpr auto outputs = []<class... P, int... R>(Types<P...>, Ints<R...>) {
    return Ints<(P::varies && Activity::results[R])...>{};
  }(typename K::Outputs{}, Count<K::Outputs::size>{});

  using InputFlags = std::remove_const_t<decltype(inputs)>;
  using OutputFlags = std::remove_const_t<decltype(outputs)>;
  using Active = typename SetFlags<InputFlags>::type;
  using Asked = typename SetFlags<OutputFlags>::type;
  static constexpr bool any = Active::size() > 0 && Asked::size() > 0;
};

template <class... H> constexpr auto zeros_for(Types<H...> /*targets*/) { return std::tuple<Repeat<Zero, H>...>{}; }

}  // namespace detail::untraced

template <class K> struct Gradient<detail::untraced::KernelOp<K>> {
  template <class Activity, Index Sweeps, class Z, class... X>
  static constexpr auto vjp(Activity /*activity*/, Attributes<Sweeps> /*attributes*/, const Z& g, const Z& z,
                            const X&... x) {
    using namespace detail;
    using Ports = detail::untraced::Taking<K, Activity>;
    if constexpr (!Ports::any) {
      return detail::untraced::zeros_for(Types<X...>{});
    } else {
      using D = detail::untraced::Derivatives<K, typename Ports::Active, typename Ports::Asked>;
      InsertionPoint point(g, z, x...);
      const List<int> operands = leaf_nodes(point, x...);
      const List<int> cotangents = detail::untraced::chosen_from(leaf_nodes(point, g), typename Ports::Asked{});
      using detail::untraced::Route;
      constexpr Route way =
          Sweeps == for_one_sweep && D::reverses_on_tape ? Route::back_on_tape : Route::back_through_blocks;
      const List<int> pulled = D::template along<way>(point.trace(), operands, leaf_nodes(point, z), cotangents);
      return rule_result<typename Ports::InputFlags, X...>(point, pulled);
    }
  }

  template <class Activity, Index Sweeps, class Tangents, class Z, class... X>
  static constexpr auto jvp(Activity /*activity*/, Attributes<Sweeps> /*attributes*/, const Tangents& t, const Z& z,
                            const X&... x) {
    using namespace detail;
    using Ports = detail::untraced::Taking<K, Activity>;
    if constexpr (!Ports::any) {
      return detail::untraced::zeros_for(Leaves<Z>{});
    } else {
      using D = detail::untraced::Derivatives<K, typename Ports::Active, typename Ports::Asked>;
      using Mirror = detail::untraced::Mirror<K, typename Ports::Active, typename Ports::Asked>;
      InsertionPoint point(t, z, x...);
      const List<int> operands = leaf_nodes(point, x...), results = leaf_nodes(point, z);
      const List<int> tangents = detail::untraced::chosen_from(leaf_nodes(point, t), typename Ports::Active{});
      using detail::untraced::Route;
      List<int> pushed;
      if constexpr (Sweeps == for_many_sweeps) {
        pushed = D::template along<Route::on_through_blocks>(point.trace(), operands, results, tangents);
      } else if constexpr (K::carrier != detail::untraced::Carrier::tape) {
        pushed = D::template along<Route::on_by_duals>(point.trace(), operands, results, tangents);
      } else if constexpr (Mirror::exists) {
        pushed = Mirror::type::template along<Route::back_on_tape>(point.trace(), operands, results, tangents);
      } else {
        pushed = D::template along<Route::on_by_tape>(point.trace(), operands, results, tangents);
      }
      return [&]<class... R>(Types<R...>) {
        return rule_result<typename Ports::OutputFlags, R...>(point, pushed);
      }(Leaves<Z>{});
    }
  }

  /// For a Jacobian that is this op's own: see control/untraced_sweeps.hpp.
  template <detail::Mode M, class Activity>
  static constexpr detail::List<int> blocks(detail::Builder& builder, const detail::List<int>& x,
                                            const detail::List<int>& z) {
    using Ports = detail::untraced::Taking<K, Activity>;
    return detail::untraced::Derivatives<K, typename Ports::Active, typename Ports::Asked>::template blocks<M>(builder,
                                                                                                               x, z);
  }
};

template <class K>
struct Gradient<detail::untraced::KernelOp<detail::untraced::OutputExtents<K>>> : NotDifferentiable {};

}  // namespace constgrad
