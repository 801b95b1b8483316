// The op that `cond` records.
#pragma once
#include <algorithm>
#include <constgrad/control/body.hpp>

namespace constgrad::detail {

/// Operands: the predicate, and the arguments of either body.
template <StaticProgram Then, StaticProgram Else> struct Cond : OpOfBodies<Then, Else> {
  static constexpr std::string_view name = "Cond";
  static constexpr int results = Then::program.output_count;
  template <template <class> class Map> using WithBodies = Cond<Map<Then>, Map<Else>>;
  static constexpr Program branch(bool is_then) { return is_then ? Then::program : Else::program; }
  static constexpr Passes passes = passes_of<Then>;
  template <class OtherThen, class OtherElse> using With = Cond<OtherThen, OtherElse>;
  static constexpr bool extends_another = !std::is_void_v<typename OriginalOf<Then>::type>;
  static constexpr const OpInfo* extends = info_or_null<typename OriginalOf<Then>::type>();

  /// By result: the argument that both branches update into it, or `absent`. Each argument serves one result.
  static constexpr FixedList<int, results> updated = [] {
    List<int> positions;
    for (int k = 0; k < results; ++k) {
      const int position = updated_argument(Then::program, k);
      const bool is_free = std::find(positions.begin(), positions.end(), position) == positions.end();
      positions.push(is_free && position == updated_argument(Else::program, k) ? position : absent);
    }
    return positions;
  }();
  static constexpr bool updates_operands = std::count(updated.data, updated.data + results, absent) < results;
  static constexpr int updated_operand(int result) { return updated[result] == absent ? absent : 1 + updated[result]; }
  static constexpr bool accumulates(int result) {
    return is_running_total(Then::program, result, updated[result]) &&
           is_running_total(Else::program, result, updated[result]);
  }

  template <class... X> CONSTGRAD_INLINE static constexpr void eval(Workspace& workspace, X&... x) {
    choose(workspace, boost::hana::basic_tuple<X*...>{&x...}, Count<results>{},
           Count<int{sizeof...(X)} - results - 1>{});
  }

 private:
  template <int R> static constexpr bool is_update = updated[R] != absent;
  template <int A>
  static constexpr int updated_into =
      static_cast<int>(std::find(updated.data, updated.data + results, A) - updated.data);

  /// An argument that is updated is read from its result.
  template <int A, class All> CONSTGRAD_INLINE static constexpr auto source(const All& all) {
    const auto& x = *boost::hana::at_c<results + 1 + A>(all);
    if constexpr (updated_into<A> < results) {
      const auto& z = *boost::hana::at_c<updated_into<A>>(all);
      for (int axis = 0; axis < z.rank; ++axis)
        if (z.extent(axis) != x.extent(axis))
          raise_misfit(name, z.extents, x.extents, z.extent(axis), " is not ", x.extent(axis));
      copy_unless_shared(z, x);
      return donated<updated_into<A>>(z);
    } else {
      return body_source(x);
    }
  }

  template <class All, int... R, int... A>
  CONSTGRAD_INLINE static constexpr void choose(Workspace& workspace, const All& all, Ints<R...> /*results*/,
                                                Ints<A...> /*arguments*/) {
    using boost::hana::at_c;
    auto sinks = tuple_of(Sink<std::remove_reference_t<decltype(*at_c<R>(all))>, !is_update<R>>(*at_c<R>(all))...);
    auto sources = tuple_of(source<A>(all)...);
    if (*at_c<results>(all)) {
      run_body<Then>(workspace, sinks, sources);
    } else {
      run_body<Else>(workspace, sinks, sources);
    }
  }
};

template <StaticProgram Then, StaticProgram Else>
constexpr List<int> record_cond(Builder& builder, int predicate, const List<int>& arguments) {
  if constexpr (Then::program.output_count == 0) {
    return {};
  } else {
    builder.note_call(Else::program, arguments.data);
    List<List<int>> extents = output_extents(builder, Then::program, arguments.data);
    const List<List<int>> others = output_extents(builder, Else::program, arguments.data);
    for (int k = 0; k < extents.size; ++k)
      for (int axis = 0; axis < extents[k].size; ++axis)
        if (extents[k][axis] != others[k][axis])
          extents[k][axis] = builder.emit<op::Where>(predicate, extents[k][axis], others[k][axis]);
    return record_with_body(builder, op_info<Cond<Then, Else>>, Then::program, prepended(predicate, arguments),
                            extents);
  }
}

}  // namespace constgrad::detail
