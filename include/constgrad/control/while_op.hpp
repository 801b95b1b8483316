// The op that `while_loop` records. It counts its steps, and its derivatives are those of a loop of that many.
#pragma once
#include <constgrad/control/scan_rules.hpp>
#include <constgrad/control/step_log.hpp>

namespace constgrad {
namespace detail {

/// Operands: the number of steps so far, the carries, and the constants. Test and Body both take the last two.
/// Results: the last carries, and the number of steps.
/// Any further outputs of the body are logged, as passes/while_merging.hpp has it. Each adds an operand of its shape at
/// the end, and the handle of its log before the last result.
template <StaticProgram Test, StaticProgram Body, int Carries = Body::program.output_count>
struct While : OpOfBodies<Body> {
  static constexpr std::string_view name = "While";
  static constexpr Role role = Role::while_loop;
  static constexpr int carries = Carries, results = Body::program.output_count + 1;
  static constexpr Program body() { return Body::program; }
  static constexpr Program test() { return Test::program; }
  static constexpr Passes passes = passes_of<Body>;
  template <template <class> class Map> using WithBodies = While<Map<Test>, Map<Body>, Carries>;
  template <class OtherTest, class Other, int OtherCarries> using With = While<OtherTest, Other, OtherCarries>;
  using ReadLog = detail::ReadLog;

  static constexpr bool updates_operands = true;
  static constexpr int updated_operand(int result) { return result < carries ? 1 + result : absent; }

  template <class... X> CONSTGRAD_INLINE static void eval(Workspace& workspace, X&... x) {
    loop(workspace, boost::hana::basic_tuple<X*...>{&x...}, Count<carries>{}, Count<constants>{}, Count<logs>{});
  }

 private:
  static constexpr int constants = Body::program.argument_count() - carries, logs = results - 1 - carries;

  template <class All, int... S, int... C, int... Y>
  CONSTGRAD_INLINE static void loop(Workspace& workspace, const All& all, Ints<S...> /*carries*/,
                                    Ints<C...> /*constants*/, Ints<Y...> /*logs*/) {
    using boost::hana::at_c;
    constexpr int first = results + 1;
    (start_from<is_large_argument<Body, S>>(*at_c<S>(all), *at_c<first + S>(all)), ...);
    auto state = tuple_of(*at_c<S>(all)...);
    [[maybe_unused]] auto logged = tuple_of(StepLog(*at_c<first + carries + constants + Y>(all))...);
    using Rotation = CarryRotation<Body, decltype(state)>;
    Index count = 0;
    for (;; ++count) {
      bool goes_on = false;
      run_step<Test, 0>(workspace,
                        tuple_of(body_source(at_c<S>(state))..., body_source(*at_c<first + carries + C>(all))...),
                        goes_on);
      if (!goes_on) break;
      auto sources = tuple_of(shared_source<S, is_large_argument<Body, S>>(at_c<S>(state))...,
                              body_source(*at_c<first + carries + C>(all))...);
      run_step<Body, carries, typename Rotation::Run>(workspace, sources, at_c<S>(state)...,
                                                      at_c<Y>(logged).append(workspace)...);
      Rotation::advance(state);
    }
    Rotation::restore(state, count);
    (write_back(*at_c<S>(all), at_c<S>(state)), ...);
    ((*at_c<carries + Y>(all) = at_c<Y>(logged).handle()), ...);
    *at_c<results - 1>(all) = *at_c<results>(all) + count;
  }
};

/// Returns the last carries.
template <StaticProgram Test, StaticProgram Body>
constexpr List<int> record_while(Builder& builder, List<int> operands) {
  constexpr int carries = Body::program.output_count;
  using Marked = std::conditional_t<needs_marks<Body, carries>(), AroundOps<Body>, Body>;
  builder.note_call(Test::program, operands.data);
  builder.note_call(Body::program, operands.data);
  List<DType> dtypes;
  List<List<int>> extents;
  for (int& operand : operands) operand = widened(builder, operand);
  for (const int carry : operands.slice(0, carries)) {
    dtypes.push(builder.dtype(carry));
    extents.push(builder.extents(carry));
  }
  dtypes.push(dtype_of<Index>);
  extents.push({});
  return consecutive(
      builder.add_results(op_info<While<Test, Marked>>, prepended(builder.index(0), operands), dtypes.data, extents),
      carries);
}

/// The node of the number of steps, from the last carries.
constexpr int count_of_while(const List<int>& carries) { return carries[0] + carries.size; }

}  // namespace detail

template <class Test, class Body, int Carries> struct Gradient<detail::While<Test, Body, Carries>> {
 private:
  static constexpr int carries = Carries;
  template <class Asked> using Rules = detail::ScanRules<Body, carries, 0, false, Asked>;

 public:
  template <detail::Mode M, class Asked> using Diagnostic = typename Rules<Asked>::Active::template Diagnostic<M>;

  template <class Asked, class... X>
  static constexpr auto vjp(Asked /*asked*/, auto g, auto z, auto /*start*/, X... x) {
    using namespace detail;  // NOLINT(google-build-using-namespace)
    InsertionPoint point(g, z, x...);
    const int count = leaf_nodes(point, z)[carries];
    const List<int> cotangents =
        Rules<Asked>::pull(point.trace(), count, leaf_nodes(point, x...), leaf_nodes(point, g));
    return vjp_result<typename Rules<Asked>::Active, X...>(point, cotangents);
  }

  template <class Asked, class... Z>
  static constexpr auto jvp(Asked /*asked*/, auto t, std::tuple<Z...> z, auto /*start*/, auto... x) {
    using namespace detail;  // NOLINT(google-build-using-namespace)
    InsertionPoint point(t, z, x...);
    const int count = leaf_nodes(point, z)[carries];
    const List<int> tangents =
        Rules<Asked>::push(point.trace(), count, leaf_nodes(point, x...), argument_tangents(point, t));
    return [&]<int... Wanted>(Ints<Wanted...>) {
      return rule_result<Ints<Wanted..., 0>, Z...>(point, tangents);
    }(typename Rules<Asked>::Active::Outputs{});
  }
};

}  // namespace constgrad
