// Running a shape rule: on the operands' types for the result's type, and on their nodes for its extents and checks.
#pragma once
#include <array>
#include <constgrad/trace/expr.hpp>

namespace constgrad::detail {

/// A tensor if an operand is one, and otherwise the kind of the first operand that has one.
template <class... X> constexpr Kind result_kind() {
  Kind kind = Kind::scalar;
  ((kind = kind == Kind::scalar || kind_of<X> == Kind::tensor ? kind_of<X> : kind), ...);
  return kind;
}

template <int Results> struct InferredShapes {
  FixedShape shapes[Results];
  bool misfit = false;
};

/// nvcc's constant evaluator destroys only the first entry of a std::array, so the shapes are moved out of it.
template <std::size_t N> struct ResultShapes : List<Shape> {
  static constexpr std::size_t count = N;
  constexpr explicit ResultShapes(std::array<Shape, N> shapes) {
    for (Shape& shape : shapes) push(std::move(shape));
  }
};

template <class Rule, int... K>
constexpr auto run_shape_rule(ShapeContext& context, const OperandType* types, const int* ids, Index loose,
                              Ints<K...> /*operands*/) {
  const Shape shapes[] = {ShapeAccess::of(context, types[K], ids[K], loose)...};
  if constexpr (std::is_same_v<decltype(Rule::shape(shapes[K]...)), Shape>) {
    return ResultShapes<1>({Rule::shape(shapes[K]...)});
  } else {
    return ResultShapes(Rule::shape(shapes[K]...));
  }
}

/// The shape rule of Rule, a Call, on operands of the types X.
template <class Rule, class... X> struct ShapeInference {
  using Named = typename Rule::Op;
  static constexpr OperandType types[sizeof...(X)] = {type_of<X>...};
  static constexpr Kind kind = result_kind<X...>();
  static constexpr Index loose = kind == Kind::matrix || kind == Kind::array ? dyn : any;

  static constexpr auto infer() {
    ShapeContext context{&check_ops<Named>};
    const int ids[sizeof...(X)]{};
    const auto shapes = run_shape_rule<Rule>(context, types, ids, loose, Count<sizeof...(X)>{});
    InferredShapes<decltype(shapes)::count> inference;
    for (int k = 0; k < shapes.size; ++k) inference.shapes[k] = ShapeAccess::freeze(context, shapes[k]);
    inference.misfit = context.misfit;
    return inference;
  }
  static constexpr auto inferred = infer();

  /// Whether the types leave nothing to check or to compute. The value of an integer is not in its type.
  static constexpr bool is_settled = [] {
    for (const FixedShape& shape : inferred.shapes)
      for (int axis = 0; axis < shape.rank; ++axis)
        if (shape.extents[axis] < 0) return false;
    return ((StaticShapeOf<X>::fixed && !std::is_integral_v<ElementOf<X>>) && ...);
  }();

  /// Records the checks, and returns each result's extents.
  static constexpr List<List<int>> record(Trace& trace, [[maybe_unused]] const int* ids) {
    List<List<int>> extents(std::extent_v<decltype(inferred.shapes)>);
    if constexpr (is_settled) {
      // Running the rule again would be most of the cost of tracing small fixed values.
      for (int k = 0; k < extents.size; ++k) {
        const FixedShape& shape = inferred.shapes[k];
        extents.data[k].reserve(shape.rank);
        for (int axis = 0; axis < shape.rank; ++axis)
          extents.data[k].data[extents.data[k].size++] = trace.index(shape.extents[axis]);
      }
    } else {
      ShapeContext context{&check_ops<Named>, &trace, true, ids[0], ids[sizeof...(X) > 1 ? 1 : 0]};
      const auto shapes = run_shape_rule<Rule>(context, types, ids, loose, Count<sizeof...(X)>{});
      for (int k = 0; k < extents.size; ++k) extents.data[k] = ShapeAccess::ids(trace, shapes[k]);
    }
    return extents;
  }

  template <int K, int... Axis> static auto form(Ints<Axis...>) {
    constexpr int rank = sizeof...(Axis);
    constexpr Kind result = rank == 0 ? Kind::scalar : rank > 2 || kind == Kind::scalar ? Kind::tensor : kind;
    return StaticShape<result, (result != Kind::tensor && inferred.shapes[K].extents[Axis] < 0
                                    ? dyn
                                    : inferred.shapes[K].extents[Axis])...>{};
  }
  template <int K = 0> using Result = decltype(form<K>(Count<inferred.shapes[K].rank>{}));
};

/// The node `id` as a handle. An Eigen result with one column by type is rank 1.
template <class T, Kind K, Index... E>
constexpr auto handle_at(InsertionPoint& point, int id, StaticShape<K, E...> /*form*/) {
  using F = StaticShape<K, E...>;
  if constexpr (K != Kind::tensor && F::rank == 2 && F::extents[F::rank - (F::rank > 0)] == 1 &&
                !std::is_same_v<T, NoValue>) {
    return Expr<T, StaticShape<K, F::extents[0]>>(
        point.ref(point.trace().with_shape<op::Reshape>(id, {point.trace().extent(id, 0)})));
  } else {
    return Expr<T, F>(point.ref(id));
  }
}

}  // namespace constgrad::detail
