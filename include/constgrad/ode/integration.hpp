// An adaptive integration in the library's own loops, so that it runs in lanes and has every derivative. The sizes of
// its steps are a choice of the method, and no derivative passes through them.
#pragma once
#include <constgrad/ode/dormand_prince.hpp>
#include <constgrad/transforms/loops.hpp>
#include <constgrad/transforms/trees.hpp>

namespace constgrad::detail::ode {

/// One step of y' = F(t, y, parameters...), where y is a tuple of columns.
template <class F, Tolerance Within> struct OneStep : BuiltIn {
  template <class Time, class Y>
  constexpr auto operator()(const Time& t, const Y& y, const Y& slope, const auto& h, const auto&... parameters) const {
    const auto f = [&](const auto& at, const Y& point) -> Y { return call_traced<F>(at, point, parameters...); };
    const auto found = DormandPrince<ElementOf<Time>, Within>::step(f, t, y, slope, h);
    return std::tuple{found.next, found.slope, found.error};
  }
};

/// The first column of y at each of the times, which have no derivative. Any other column is a derivative of it.
template <class F, Tolerance Within> struct Integration : BuiltIn {
  constexpr auto operator()(const auto& start, const auto& times, const auto&... parameters) const {
    const auto at = stop_gradient(times);
    const auto first_step = first_share * reduce_max(constgrad::abs(at - at[0]));
    const auto progress = std::tuple{at[0], first_step, start, call_traced<F>(at[0], start, parameters...)};
    return std::get<1>(constgrad::scan(Interval{}, progress, at, parameters...));
  }

 private:
  // The progress is the time, the size of the next step, y and its slope. Within an interval, a count comes first.
  struct GoesOn : BuiltIn {
    constexpr auto operator()(const auto& state, const auto& end, const auto&... /*parameters*/) const {
      const auto& [tried, progress] = state;
      const auto& t = std::get<0>(progress);
      const auto size = constgrad::abs(t);
      return t != end && tried < Within.steps && size + std::get<1>(progress) > size;
    }
  };

  /// Tries one step. Whether or not it is kept, its error sets the size of the next.
  struct Attempt : BuiltIn {
    template <class Time>
    constexpr auto operator()(const auto& state, const Time& end, const auto&... parameters) const {
      using Method = DormandPrince<ElementOf<Time>, Within>;
      const auto& [t, proposed, y, slope] = std::get<1>(state);
      const auto left = end - t;
      const auto is_last = constgrad::abs(left) <= proposed;
      const auto h = where(is_last, left, constgrad::copysign(proposed, left));
      const auto [next, next_slope, error] = call_traced<OneStep<F, Within>>(t, y, slope, h, parameters...);

      Time largest = Method::state_excess(std::get<0>(y), std::get<0>(next), std::get<0>(error));
      const auto of_probe = [](const auto& probe, const auto& miss) {
        return Method::derivative_excess(probe.array(), miss.array());
      };
      const auto add_probes = [&](const auto& /*state*/, const auto&... probe) {
        ((largest = constgrad::max(largest, probe)), ...);
      };
      std::apply(add_probes, tree_map(of_probe, next, error));
      const Time ratio = stop_gradient(constgrad::abs(h) * largest);
      const auto is_kept = ratio <= 1;
      const auto kept = [&](const auto& now, const auto& before) { return where(is_kept, now, before); };
      // A step that was cut short to land on the time says little of the next.
      const auto size = where(is_last && is_kept, proposed, constgrad::abs(h) * typename Method::Growth{}(ratio));
      return std::tuple{std::get<0>(state) + 1, std::tuple{kept(where(is_last, end, t + h), t), size,
                                                           tree_map(kept, next, y), tree_map(kept, next_slope, slope)}};
    }
  };

  struct Interval : BuiltIn {
    template <class Time>
    constexpr auto operator()(const auto& progress, const Time& end, const auto&... parameters) const {
      const auto last =
          constgrad::while_loop(GoesOn{}, Attempt{}, std::tuple{Integer<Time>(0), progress}, end, parameters...);
      const auto& [t, proposed, y, slope] = std::get<1>(last);
      // With no size for its next step, a solution that has failed stays so. A factor spoils its derivatives too.
      const Time validity = where(t == end && proposed >= 0, Time(1), std::numeric_limits<Time>::quiet_NaN());
      return std::tuple{std::tuple{t, proposed * validity, y, slope}, std::get<0>(y) * validity};
    }
  };
};

}  // namespace constgrad::detail::ode
