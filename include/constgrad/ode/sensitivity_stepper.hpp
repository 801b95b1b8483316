// The steps of a small system and of its Jacobian S, on plain numbers. It is the staggered method: a step of the state
// keeps the linearisation at each stage, and then S, whose equation is linear, takes the same step.
#pragma once
#include <constgrad/ode/dormand_prince.hpp>

namespace constgrad::detail::ode {

/// For a state of Order entries, and a Jacobian of Width columns. `linearise(t, y, slope, linear)` sets the last two.
template <class R, int Order, int Width, Tolerance Within> class SensitivityStepper {
  using Method = DormandPrince<R, Within>;

 public:
  using Column = Eigen::Array<R, Order, 1>;
  using Rows = Eigen::Array<R, Order, Width, Eigen::RowMajor>;
  struct Linear {
    Eigen::Array<R, Order, Order, Eigen::RowMajor> in_state;
    Rows in_inputs;
  };

  /// If the start is an input, it is the first.
  SensitivityStepper(const auto& linearise, R time, R first_size, const Column& start, bool is_input)
      : t_(time), size_(first_size), y_(start), jacobian_(Rows::Zero()) {
    if (is_input) std::get<0>(jacobian_).matrix().setIdentity();
    Linear linear;
    linearise(time, start, std::get<0>(slope_), linear);
    jacobian_slope_ = slope_of(linear, jacobian_);
  }

  const Column& state() const { return std::get<0>(y_); }
  const Rows& jacobian() const { return std::get<0>(jacobian_); }

  /// Returns whether it has arrived. It chooses its steps as Integration does.
  bool advance(const auto& linearise, R end) {
    for (Index tried = 0; t_ != end && tried < Within.steps && std::abs(t_) + size_ > std::abs(t_); ++tried) {
      const bool is_last = std::abs(end - t_) <= size_;
      const R h = is_last ? end - t_ : std::copysign(size_, end - t_);
      const R ratio = attempt(linearise, h);
      const bool is_kept = ratio <= 1;
      if (is_kept) t_ = is_last ? end : t_ + h;
      // While a size stays, the next step need not wait for this one's error.
      if (!is_kept || (!is_last && (ratio < R(cost::least_steady_error) || ratio > R(cost::most_steady_error))))
        size_ = std::abs(h) * Transformed<typename Method::Growth>{}(ratio);
    }
    return t_ == end;
  }

 private:
  CONSTGRAD_HOST_INLINE static std::tuple<Rows> slope_of(const Linear& linear, const std::tuple<Rows>& jacobian) {
    return Rows(linear.in_inputs + linear.in_state.matrix().lazyProduct(std::get<0>(jacobian).matrix()).array());
  }

  /// Returns the error over its tolerance, and keeps the step if that is at most 1.
  CONSTGRAD_HOST_INLINE R attempt(const auto& linearise, R h) {
    std::array<Linear, 6> stages;
    std::size_t stage = 0;
    const auto state_slope = [&](R t, const std::tuple<Column>& y) CONSTGRAD_INLINE_LAMBDA {
      std::tuple<Column> slope;
      linearise(t, std::get<0>(y), std::get<0>(slope), stages[stage++]);
      return slope;
    };
    const auto y = Method::step(state_slope, t_, y_, slope_, h);
    stage = 0;
    const auto jacobian_slope = [&](R /*t*/, const std::tuple<Rows>& at)
                                    CONSTGRAD_INLINE_LAMBDA { return slope_of(stages[stage++], at); };
    const auto s = Method::step(jacobian_slope, t_, jacobian_, jacobian_slope_, h);

    // Eigen's `maxCoeff` may pass over a NaN, which a sum does not.
    if (std::isnan(std::get<0>(y.error).sum() + std::get<0>(s.error).sum())) return std::numeric_limits<R>::infinity();
    const R ratio = std::abs(h) * std::max(Method::state_excess(state(), std::get<0>(y.next), std::get<0>(y.error)),
                                           Method::derivative_excess(std::get<0>(s.next), std::get<0>(s.error)));
    if (ratio <= 1) {
      y_ = y.next;
      slope_ = y.slope;
      jacobian_ = s.next;
      jacobian_slope_ = s.slope;
    }
    return ratio;
  }

  R t_, size_;
  std::tuple<Column> y_, slope_;
  std::tuple<Rows> jacobian_, jacobian_slope_;
};

}  // namespace constgrad::detail::ode
