// Maps from free real numbers onto constrained values. Each returns the value and the log of its Jacobian determinant.
#pragma once
#include <constgrad/ops/all.hpp>
#include <constgrad/ops/linalg/batch.hpp>
#include <constgrad/stats/entrywise.hpp>

namespace constgrad {
namespace detail {

/// Runs Fn on operands of one floating dtype, as tensors if it works along an axis. Both results have their kind.
template <class Fn, bool Elementwise = true> struct Constraint {
  static constexpr int results = 2;

  template <class... X> constexpr auto operator()(const X&... x) const {
    constexpr DType dtype = working_dtype<op::Exp, ElementOf<X>...>();
    if constexpr (dtype == no_dtype) {
      return refuse_results<MixedPrecision<Fn, ElementOf<X>...>>(Types<void, void>{});
    } else {
      constexpr Kind kind = result_kind<X...>(),
                     working = Elementwise && kind != Kind::tensor ? Kind::array : Kind::tensor;
      const auto [value, log_jacobian] = Fn{}(as_kind<working>(cast<TypeOf<dtype>>(x))...);
      return std::tuple{as_kind<kind>(value), as_kind<kind>(log_jacobian)};
    }
  }
};

struct OntoPositive {
  constexpr auto operator()(const auto& x) const { return std::tuple{constgrad::exp(x), x}; }
};

/// Side is 1 above a lower bound, and -1 below an upper one. An infinite bound on that side leaves x as it is.
template <int Side> struct OntoHalfLine {
  constexpr auto operator()(const auto& x, const auto& bound) const {
    const auto valid = Side * bound < plus_infinity;
    return std::tuple{nan_unless(valid, where(isinf(bound), x, bound + Side * constgrad::exp(x))),
                      nan_unless(valid, where(isinf(bound), 0, x))};
  }
};

/// The value is measured from the nearer bound, so that it keeps its digits beside a bound of 0.
struct OntoInterval {
  constexpr auto operator()(const auto& x, const auto& low, const auto& high) const {
    const auto width = high - low;
    const auto inside = where(x > 0, high - width * sigmoid(-x), low + width * sigmoid(x));
    const auto [above, log_above] = OntoHalfLine<1>{}(x, low);
    const auto [below, log_below] = OntoHalfLine<-1>{}(x, high);
    const auto choice = [&](const auto& both, const auto& only_low, const auto& only_high) {
      return nan_unless(low < high, where(isinf(high), only_low, where(isinf(low), only_high, both)));
    };
    return std::tuple{choice(inside, above, below),
                      choice(constgrad::log(width) - softplus(x) - softplus(-x), log_above, log_below)};
  }
};

constexpr auto log_sech(const auto& x) { return std::numbers::ln2 - logaddexp(x, -x); }

struct OntoCorrelation {
  constexpr auto operator()(const auto& x) const { return std::tuple{constgrad::tanh(x), 2 * log_sech(x)}; }
};

/// The first entry, and then the logarithms of the gaps.
struct OntoOrdered {
  constexpr auto operator()(const auto& x) const {
    const auto first = index_along<-1>(x) == 0;
    return std::tuple{cumsum<-1>(where(first, x, constgrad::exp(x))), sum<-1>(where(first, 0, x))};
  }
};

/// The softmax of x and a 0 (Aitchison's additive log ratio). The Jacobian is the product of all its entries.
struct OntoSimplex {
  static constexpr std::string_view name = "simplex_constrain";
  static constexpr Shape shape(Shape x) { return x.set(-1, 1); }

  template <class X> constexpr auto operator()(const X& x) const {
    const auto logs = log_softmax<-1>(concat<-1>(x, filled_like<ElementOf<X>>(derive_shape<OntoSimplex>(x), 0)));
    return std::tuple{constgrad::exp(logs), sum<-1>(logs)};
  }
};

/// tanh(x) are the partial correlations, row by row below the diagonal. Each takes that share of the length that its
/// row has left. The lengths are products of sech(x), and are kept as logarithms.
template <Index... Order> struct OntoCorrelationFactor {
  static constexpr int results = 2;
  static constexpr std::string_view name = "cholesky_corr_constrain";

  static constexpr Shape shape(const Shape& x, const Shape& order) {
    match(x[-1] * 2 + order[0], order[0] * order[0]);
    return {order[0], order[0]};
  }

  template <class X> constexpr auto operator()(const X& given, const auto&... order) const {
    const auto x = as_tensor(given);
    const auto form =
        derive_shape<OntoCorrelationFactor>(x, NewShape<"cholesky_corr_constrain", Order...>::of(order...));
    if constexpr (IsRefused<decltype(form)>) {
      return std::tuple{form, form};
    } else {
      const auto square = filled_like<Index>(form, 0);
      const auto row = index_along<0>(square) + square;
      const auto col = index_along<1>(square);
      // The entries from the diagonal on read a 0 that is put after x.
      const auto padded = concat<-1>(x, filled_like<ElementOf<X>>(derive_shape<OntoSimplex>(x), 0));
      const auto position = where(col < row, row * (row - 1) / 2 + col, traced_extent<rank_of<X> - 1>(x));
      const auto spread = gather<-1>(padded, position);
      const auto shrink = where(col < row, log_sech(spread), 0);
      const auto log_left = cumsum<-1>(shrink) - shrink;
      const auto factor = where(col == row, 1, constgrad::tanh(spread)) * constgrad::exp(log_left);
      return std::tuple{in_kind_of<X>(factor), in_kind_of<X>(sum<-2, -1>(where(col < row, 2 * shrink + log_left, 0)))};
    }
  }
};

}  // namespace detail

namespace stats {

/// (x): exp(x).
inline constexpr detail::FunctionOf<detail::Constraint<detail::OntoPositive>, 1> positive_constrain;
/// (x, low), (x, high) and (x, low, high): a value within those bounds, which may be infinite.
inline constexpr detail::FunctionOf<detail::Constraint<detail::OntoHalfLine<1>>, 2> lb_constrain;
inline constexpr detail::FunctionOf<detail::Constraint<detail::OntoHalfLine<-1>>, 2> ub_constrain;
inline constexpr detail::FunctionOf<detail::Constraint<detail::OntoInterval>, 3> lub_constrain;
/// (x): tanh(x).
inline constexpr detail::FunctionOf<detail::Constraint<detail::OntoCorrelation>, 1> corr_constrain;
/// (x): an ascending vector of the same length.
inline constexpr detail::FunctionOf<detail::Constraint<detail::OntoOrdered, false>, 1> ordered_constrain;
/// (x): positive entries that sum to 1, one more than x has.
inline constexpr detail::FunctionOf<detail::Constraint<detail::OntoSimplex, false>, 1> simplex_constrain;

/// The lower Cholesky factor of a correlation matrix of a fixed or a run-time order K, from K (K - 1) / 2 numbers.
template <Index Order, Value X> constexpr auto cholesky_corr_constrain(const X& x) {
  return detail::dispatch<detail::OntoCorrelationFactor<Order>>(x);
}
template <Value X, Value N> constexpr auto cholesky_corr_constrain(const X& x, const N& order) {
  return detail::dispatch<detail::OntoCorrelationFactor<>>(x, order);
}

}  // namespace stats
}  // namespace constgrad
