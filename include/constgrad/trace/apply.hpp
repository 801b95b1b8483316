// Applying an op to handles: its dtype and shape are settled in the types, and a node is recorded.
#pragma once
#include <array>
#include <constgrad/core/name.hpp>
#include <constgrad/trace/kinks.hpp>
#include <constgrad/trace/shape_inference.hpp>
#include <tuple>

namespace constgrad::detail {

/// The shape rule of every elementwise op O.
template <class O, bool Broadcasts> struct Alignment {
  using Op = O;
  static constexpr Shape shape(const Shape& first, const auto&... rest) {
    Shape all = first;
    ((all = both(all, rest)), ...);
    return all;
  }
  static constexpr Shape both(const Shape& a, const Shape& b) {
    if (Broadcasts || a.rank() == 0 || b.rank() == 0) return broadcast(a, b);
    return match(a, b);
  }
};

/// Stretches an operand to `shape`, unless its type says that it has that shape already.
constexpr int aligned(Trace& trace, int id, const OperandType& type, const FixedShape& fixed, const List<int>& shape) {
  if (type.rank == 0) return id;
  bool stretches = type.rank != shape.size;
  List<int> target = shape;
  for (int axis = 0, shift = shape.size - type.rank; axis < type.rank; ++axis) {
    const bool loose = type.extents[axis] == any || (type.extents[axis] == 1 && fixed.extents[axis + shift] != 1);
    stretches = stretches || (loose && trace.extent(id, axis) != shape[axis + shift]);
    if (!loose) target[axis + shift] = trace.extent(id, axis);
  }
  return stretches ? trace.with_shape<op::Broadcast>(id, target) : id;
}

/// A number that belongs to no trace, and cannot overflow in one operation. Arithmetic on those is done at once.
template <class X> constexpr bool is_foldable_number(const X& x) {
  if constexpr (Handle<X>) {
    return x.ref().id == absent && is_foldable_number(x.ref().number);
  } else {
    const auto value = static_cast<long double>(x);
    return value == 0 || (value < 1e18L && value > -1e18L && (value > 1e-18L || value < -1e-18L));
  }
}

/// Records the elementwise Call C, which the user's function applies.
template <class C> constexpr int record_elementwise(Trace& trace, DType dtype, int* inputs, int arity) {
  constexpr Role role = C::Op::role;
  if constexpr (role == Role::mul || role == Role::square || role == Role::pow) {
    return trace.magnitudes.smoothed(trace.elementwise(info_of<C>, dtype, inputs, arity));
  } else if constexpr (C::Op::kink != Kink::none) {
    return trace.elementwise(on_its_side<typename C::Op>(trace, inputs), dtype, inputs, arity);
  } else {
    return trace.elementwise(info_of<C>, dtype, inputs, arity);
  }
}

/// Applies the elementwise Call C to operands converted to the dtypes In, for a result of dtype Out.
template <class C, class Out, class... In, class... X>
constexpr auto elementwise_as(Types<In...> /*dtypes*/, const X&... x) {
  constexpr Kind kind = constant_of<result_kind<X...>()>;
  if constexpr (kind == Kind::scalar) {
    if constexpr (family(dtype_of<Out>) == Family::real && is_arithmetic(C::Op::role) &&
                  (!is_complex_v<ElementOf<X>> && ...)) {
      if ((is_foldable_number(x) && ...) &&
          (C::Op::role != Role::div || std::array{lift(x).ref().number...}.back() != 0))
        return Expr<Out, ScalarShape>(Ref(C::eval(static_cast<Computed<Out>>(lift(x).ref().number)...)));
    }
    InsertionPoint point(x...);
    int ids[] = {node_at<In>(point, x)...};
    return Expr<Out, ScalarShape>(
        point.ref(record_elementwise<C>(point.trace(), stored(dtype_of<Out>), ids, sizeof...(X))));
  } else if constexpr (kind != Kind::tensor && ((rank_of<X> == 1) || ...) && ((rank_of<X> == 2) || ...)) {
    return refuse<ColumnMeetsMatrix<typename C::Op, StaticShapeOf<X>...>>();
  } else {
    using S = ShapeInference<Alignment<typename C::Op, kind == Kind::tensor>, Expr<NoValue, StaticShapeOf<X>>...>;
    if constexpr (S::inferred.misfit) {
      return refuse<ShapeMisfit<typename C::Op, StaticShapeOf<X>...>>();
    } else {
      InsertionPoint point(x...);
      int ids[] = {node_at<In>(point, x)...};
      Trace& trace = point.trace();
      if constexpr (((rank_of<X> > 0) + ...) > 1 && (kind == Kind::tensor || !S::is_settled)) {
        const List<List<int>> shape = S::record(trace, ids);
        if constexpr (kind == Kind::tensor)
          for (std::size_t k = 0; k < sizeof...(X); ++k)
            ids[k] = aligned(trace, ids[k], S::types[k], S::inferred.shapes[0], shape[0]);
      }
      return Expr<Out, typename S::template Result<>>(
          point.ref(record_elementwise<C>(trace, stored(dtype_of<Out>), ids, sizeof...(X))));
    }
  }
}

/// The dtype that the op O works in on operands of the dtypes T, or `no_dtype` if two precisions meet.
template <class O, class... T> constexpr DType working_dtype() {
  constexpr DType common = common_dtype<T...>();
  if (common == no_dtype || is_floating(common)) return common;
  if (O::floating) return dtype_of<Weak>;
  return common == dtype_of<bool> && !O::logical ? dtype_of<int> : common;
}

/// As in C++, arithmetic on scalars that are narrower than int is done in int. Eigen's arrays keep their dtype.
template <class O, class... X> constexpr DType promoted_dtype() {
  constexpr DType working = working_dtype<O, ElementOf<X>...>();
  return O::promotes_scalars && ((rank_of<X> == 0) && ...) && is_narrow(working) ? dtype_of<int> : working;
}

/// The dtype of a result that a kernel gives as a `kernel`, from operands of the dtype `working`.
constexpr DType result_dtype(DType working, DType kernel) {
  if (kernel == no_dtype || !is_floating(kernel)) return kernel;
  const DType real = is_floating(working) ? real_of(working) : dtype_of<Weak>;
  return is_complex(kernel) ? complex_of(real) : real;
}

/// The dtype of C's result on operands that all become Working, or `no_dtype` if its kernel takes none such.
template <class C, DType Working, class... X> constexpr DType elementwise_dtype() {
  using Entry = TypeOf<computed(Working)>;
  if constexpr (requires(Repeat<Entry, X>... entry) { C::eval(entry...); }) {
    return result_dtype(Working, dtype_of<decltype(C::eval(std::declval<Repeat<Entry, X>&>()...))>);
  }
  return no_dtype;
}

template <class C, class... X> constexpr auto apply_elementwise(const X&... x) {
  using O = typename C::Op;
  constexpr DType working = constant_of<promoted_dtype<O, X...>()>;
  if constexpr (working == no_dtype) {
    return refuse<MixedPrecision<O, ElementOf<X>...>>();
  } else {
    constexpr DType result = constant_of<elementwise_dtype<C, working, X...>()>;
    if constexpr (result == no_dtype) {
      return refuse<UnsupportedDtype<O, ElementOf<X>...>>();
    } else {
      return elementwise_as<C, TypeOf<result>>(Types<Repeat<TypeOf<working>, X>...>{}, x...);
    }
  }
}

template <class Refusal, class... Each> constexpr auto refuse_results(Types<Each...> /*results*/) {
  if constexpr (sizeof...(Each) == 1) {
    return refuse<Refusal>();
  } else {
    return std::tuple<Repeat<decltype(refuse<Refusal>()), Each>...>{};
  }
}

/// Applies the Call C, which is not elementwise, to operands converted to the dtypes In, for results of the dtypes Out.
template <class C, class... Out, class... In, class... X>
constexpr auto apply_as(Types<Out...> results, Types<In...> /*dtypes*/, const X&... x) {
  using S = ShapeInference<C, Expr<In, StaticShapeOf<X>>...>;
  if constexpr (S::inferred.misfit) {
    return refuse_results<ShapeMisfit<typename C::Op, typename C::Attrs, StaticShapeOf<X>...>>(results);
  } else {
    InsertionPoint point(x...);
    const List<int> ids{node_at<In>(point, x)...};
    const DType dtypes[sizeof...(Out)] = {stored(dtype_of<Out>)...};
    const int first = point.trace().add_results(info_of<C>, ids, dtypes, S::record(point.trace(), ids.data));
    return [&]<int... K>(Ints<K...>) {
      if constexpr (sizeof...(K) == 1) {
        return (handle_at<Out>(point, first, typename S::template Result<K>{}), ...);
      } else {
        return std::tuple{handle_at<Out>(point, first + K, typename S::template Result<K>{})...};
      }
    }(Count<sizeof...(Out)>{});
  }
}

/// What an operand after the value becomes: a shape stays one, and an integer becomes an Index.
template <class X>
using Parameter = std::conditional_t<std::is_integral_v<ElementOf<X>> && rank_of<X> == 0, Index, ElementOf<X>>;

/// Applies an op of one value and some shapes and integers, whose result has the value's dtype.
template <class O, Index... A, class X, class... P> constexpr auto apply_shaped(const X& x, const P&... parameters) {
  if constexpr (IsRefused<X> || (IsRefused<P> || ...)) {
    return Refused<X>{};
  } else {
    return apply_as<Call<O, A...>>(Types<ElementOf<X>>{}, Types<ElementOf<X>, Parameter<P>...>{}, x, parameters...);
  }
}

template <class O, class T, int... K> auto result_dtypes(Ints<K...>) {
  if constexpr (requires { typename O::template Results<T>; }) {
    return []<class... R>(std::tuple<R...>* /*dtypes*/) {
      return Types<R...>{};
    }(static_cast<typename O::template Results<T>*>(nullptr));
  } else {
    return Types<Repeat<T, Ints<K>>...>{};
  }
}

template <class O, class T> constexpr bool accepts() {
  if constexpr (requires { O::template accepts<T>; }) return O::template accepts<T>;
  return true;
}

/// An opaque op's operands widen to one dtype, which its results have too, unless it declares `Results<T>`.
template <class C, class... X> constexpr auto apply_opaque(const X&... x) {
  using O = typename C::Op;
  constexpr DType working =
      working_dtype<O, std::conditional_t<std::is_same_v<ElementOf<X>, NoValue>, bool, ElementOf<X>>...>();
  using T = TypeOf<(working == no_dtype ? dtype_of<double> : working)>;
  using Results = decltype(result_dtypes<O, T>(Count<O::results>{}));
  if constexpr (working == no_dtype) {
    return refuse_results<MixedPrecision<O, ElementOf<X>...>>(Results{});
  } else if constexpr (!accepts<O, Computed<T>>()) {
    return refuse_results<UnsupportedDtype<O, ElementOf<X>...>>(Results{});
  } else {
    return apply_as<C>(Results{}, Types<std::conditional_t<std::is_same_v<ElementOf<X>, NoValue>, NoValue, T>...>{},
                       x...);
  }
}

/// The shape that `Rule::shape` derives from the operands, as a handle with no entries. Rule has a `name`, for errors.
template <class Rule> struct RuleCall {
  using Op = Rule;
  static constexpr Shape shape(const auto&... operands) { return Rule::shape(operands...); }
};

template <class Rule, class... X> constexpr auto derive_shape(const X&... x) {
  using S = ShapeInference<RuleCall<Rule>, Expr<Parameter<X>, StaticShapeOf<X>>...>;
  if constexpr ((IsRefused<X> || ...)) {
    return Refused<Rule>{};
  } else if constexpr (S::inferred.misfit) {
    return refuse<ShapeMisfit<NameOf<Rule>, StaticShapeOf<X>...>>();
  } else {
    InsertionPoint point(x...);
    point.reads_entries = false;
    const int ids[] = {node_at<Parameter<X>>(point, x)...};
    return Expr<NoValue, typename S::template Result<>>(
        point.ref(point.trace().shape_node(S::record(point.trace(), ids)[0])));
  }
}

/// The shape of `x`. What uses it does not depend on the entries of `x`.
template <Traceable X> constexpr auto shape_of(const X& x) {
  if constexpr (IsRefused<X>) {
    return x;
  } else {
    InsertionPoint point(x);
    point.reads_entries = false;
    const int id = node_at<ElementOf<X>>(point, x);
    return Expr<NoValue, StaticShapeOf<X>>(point.ref(point.trace().shape_node_of(id)));
  }
}

/// The extent of an axis of `x`, as a traced integer.
template <int Axis, Handle X> constexpr auto traced_extent(const X& x) {
  if constexpr (IsRefused<X>) {
    return x;
  } else {
    Trace* const trace = x.ref().trace;
    return Integer<X>(Ref(trace, trace->extent(x.ref().id, Axis)));
  }
}

/// Most ops call this for each operand and for their result, so it calls little unless an axis is dropped.
template <Kind K, class X, Kind From, Index... E>
constexpr auto array_as_kind(const X& x, StaticShape<From, E...> /*shape*/) {
  using To = StaticShape<K, (K != Kind::tensor && E < 0 ? dyn : E)...>;
  const Ref& given = x.ref();
  if constexpr (K == Kind::tensor || To::rank == 1 || To::extents[To::rank - 1] != 1) {
    if (given.id != absent) {
      if (given.trace->aliases.changes > 0) given.note_read();
      return Expr<ElementOf<X>, To>(Ref(given.trace, given.id));
    }
  }
  InsertionPoint point(x);
  return handle_at<ElementOf<X>>(point, node_at<ElementOf<X>>(point, x), To{});
}

/// `x` as another kind. Above rank 2 there are only tensors.
template <Kind K, Traceable X> constexpr auto as_kind(const X& x) {
  if constexpr (rank_of<X> == 0 || rank_of<X> > 2 || K == Kind::scalar) {
    return lift(x);
  } else {
    return array_as_kind<K>(x, StaticShapeOf<X>{});
  }
}

template <Traceable X> constexpr auto as_tensor(const X& x) { return as_kind<Kind::tensor>(x); }

}  // namespace constgrad::detail
