// Forward sensitivity analysis of a small system in a few inputs. One pass gives the states with their whole Jacobian,
// whose rows fill SIMD packs, and the error of each of its entries counts:
//
//   y' = f(t, y, p)        S' = (df/dy) S + df/dp
#pragma once
#include <constgrad/ode/probed.hpp>
#include <constgrad/ode/sensitivity_stepper.hpp>
#include <constgrad/transforms/jacobian.hpp>

namespace constgrad::detail::ode {

/// The slope, df/dy, and df/dp for the operands at the positions Chosen, side by side in Width columns.
template <class Slope, Index Width, int... Chosen> struct Linearised : BuiltIn {
  template <class Y> constexpr auto operator()(const auto& t, const Y& y, const auto&... p) const {
    constexpr Index order = extent_of<Y, 0>;
    const auto block = [&]<int Position>(Ints<Position>) {
      using Slopes = typename Jacobian<Ints<Position == start_position ? 1 : Position>, Choice::cheaper,
                                       false>::template Of<Slope>;
      return Reshaping<order, -1>{}(as_tensor(call_traced<Slopes>(t, y, p...)));
    };
    const auto in_state = block(Ints<start_position>{});
    const auto forcing = [&]<int Position>(Ints<Position> at) {
      if constexpr (Position == start_position) {
        return zeros_like(in_state);
      } else {
        return block(at);
      }
    };
    const auto all = Joined<1, 2>{}(forcing(Ints<Chosen>{})...);
    auto padded = as_tensor(Zeros<ElementOf<Y>, order, Width>{}());
    padded.template leftCols<extent_of<decltype(all), 1>>() = all;
    return std::tuple{call_traced<Slope>(t, y, p...), in_state, padded};
  }
};

/// It extends the op Solved, and has the same operands. Results: the states, and for each their Jacobian in the
/// operands at the positions Chosen, with zeros up to Width columns. Body is the Program of Linearised. It is never
/// differentiated.
template <class Solved, Tolerance Within, StaticProgram Body, Index Width, bool InStart>
struct Sensitivities : OpaqueOp {
  static constexpr std::string_view name = "OdeSensitivities";
  static constexpr Needs needs = Needs::anything;
  static constexpr int results = 2;
  static constexpr bool can_fail = true, uses_workspace = true, extends_another = true;
  static constexpr const OpInfo* extends = op_info<Solved>;

  static constexpr std::array<Shape, 2> shape(const Shape& start, const Shape& times, const auto&... /*parameters*/) {
    within(0, 1, times[0]);
    return {Shape{times[0], start[0]}, Shape{times[0], start[0], Width}};
  }

  template <class Start>
  static void eval(Workspace& workspace, const auto& states, const auto& jacobians, const Start& start,
                   const auto& times, const auto&... parameters) {
    using R = std::remove_const_t<typename Start::Scalar>;
    using Solver = SensitivityStepper<R, Start::fixed[0], Width, Within>;
    const auto linearise = [&](R t, const typename Solver::Column& y, typename Solver::Column& slope,
                               typename Solver::Linear& found) CONSTGRAD_INLINE_LAMBDA {
      const auto sources =
          tuple_of(body_source(t), body_source(Storage<typename Solver::Column>::view(y)), body_source(parameters)...);
      run_step<Body, 0>(workspace, sources, slope, by_rows(found.in_state), by_rows(found.in_inputs));
    };
    const auto time = [&](Index k) { return times.data[k * times.stride(0)]; };

    typename Solver::Column first;
    for (Index i = 0; i < first.size(); ++i) first[i] = start.data[i * start.stride(0)];
    R span = 0;
    for (Index k = 0; k < times.size(); ++k) span = simd::max(span, std::abs(time(k) - time(0)));
    Solver solver(linearise, time(0), R(first_share) * span, first, InStart);

    R validity = 1;
    for (Index k = 0; k < times.size(); ++k) {
      if (validity != 1 || !solver.advance(linearise, time(k))) validity = std::numeric_limits<R>::quiet_NaN();
      for (Index i = 0; i < first.size(); ++i) {
        states.data[k * states.stride(0) + i * states.stride(1)] = validity * solver.state()[i];
        for (Index j = 0; j < Width; ++j)
          jacobians.data[k * jacobians.stride(0) + i * jacobians.stride(1) + j * jacobians.stride(2)] =
              validity * solver.jacobian()(i, j);
      }
    }
  }

 private:
  /// It has two axes even if it has one column.
  template <class R, int Rows, int Cols, int Options>
  CONSTGRAD_HOST_INLINE static auto by_rows(Eigen::Array<R, Rows, Cols, Options>& x) {
    return View<R, row_major(2), Rows, Cols>::dense(x.data(), {Rows, Cols});
  }
};

/// Whether the Jacobian of the state Y in these inputs is small enough for that.
template <class Y, class... Varied> constexpr bool has_few_sensitivities() {
  using R = ElementOf<Y>;
  constexpr Index order = StaticShapeOf<Y>::size, inputs = (StaticShapeOf<Varied>::size + ...);
  return (std::is_same_v<R, double> || std::is_same_v<R, float>) && (std::is_same_v<ElementOf<Varied>, R> && ...) &&
         StaticShapeOf<Y>::fixed && ((StaticShapeOf<Varied>::fixed && StaticShapeOf<Varied>::size > 0) && ...) &&
         order > 0 && order * inputs <= cost::most_sensitivities &&
         order * order * inputs <= cost::most_sensitivity_work;
}

/// The Jacobian in the operands at the positions Chosen, with a row for each entry of each state.
template <class Solved, class Slope, Tolerance Within, int... Chosen, class Y, class Times, class... P>
constexpr auto sensitivities(Ints<Chosen...> /*positions*/, const Y& start, const Times& times, const P&... p) {
  using R = ElementOf<Y>;
  constexpr Index inputs = (StaticShapeOf<Nth<Chosen, Y, Times, P...>>::size + ...);
  constexpr Index pack = inputs > simd::narrow_lanes<R> ? simd::lanes<R> : simd::narrow_lanes<R>;
  constexpr Index width = std::max<Index>((inputs + pack - 1) / pack * pack, 2);
  using Body = BodyOf<ProgramOf<Linearised<Slope, width, Chosen...>, Expr<R, ScalarShape>, Y, P...>>;
  using O = Sensitivities<Solved, Within, Body, width, ((Chosen == start_position) || ...)>;
  const auto both = apply_as<Call<O>>(Types<R, R>{}, Types<R, R, ElementOf<P>...>{}, start, times, p...);
  return Reshaping<-1, width>{}(std::get<1>(both)).template leftCols<inputs>();
}

}  // namespace constgrad::detail::ode
