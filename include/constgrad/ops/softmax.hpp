// logsumexp and softmax. Each is the same function of x for any constant shift, so the shift has no derivative.
#pragma once
#include <constgrad/ops/activation.hpp>
#include <constgrad/ops/exponential.hpp>
#include <constgrad/ops/extrema.hpp>

namespace constgrad {
namespace detail {

template <class Over> struct Shifted {
  static constexpr auto peak(const auto& x) { return ExtremeOver<op::ReduceMax>{}(Over{}, stop_gradient(x)); }

  /// log(sum(exp(gaps))), where the largest gap is 0. Leaving its 1 out of the sum keeps a tiny result accurate.
  template <class X> static constexpr auto log_total(const X& gaps) {
    const auto ties = indicator<ElementOf<X>>(equal(gaps, 0));
    return constgrad::log1p(add(SumOver{}(Over{}, sub(constgrad::exp(gaps), ties)), sub(SumOver{}(Over{}, ties), 1)));
  }
};

struct LogSumExpOver {
  template <class Over> constexpr auto operator()(Over /*axes*/, const auto& x) const {
    const auto peak = Shifted<Over>::peak(x);
    return add(peak, Shifted<Over>::log_total(Op<Gap>{}(x, peak)));
  }
};

template <bool Log, Index... A> struct Softmax {
  template <class X> constexpr auto operator()(const X& x) const {
    using Over = Axes<A...>;
    if constexpr (!Over::fit(rank_of<X>) || Over::keeps) {
      return refuse<ShapeMisfit<Softmax, StaticShapeOf<X>>>();
    } else {
      // If every entry is -inf there is no distribution, and the result is NaN.
      auto peak = Shifted<Over>::peak(as_tensor(x));
      if (!finite_math) peak = where(equal(peak, -Limits<double>::infinity()), 0, peak);
      const auto gaps = Op<Gap>{}(as_tensor(x), peak);
      if constexpr (Log) {
        return as_kind<kind_of<X>>(sub(gaps, Shifted<Over>::log_total(gaps)));
      } else {
        return as_kind<kind_of<X>>(constgrad::div(constgrad::exp(gaps), SumOver{}(Over{}, constgrad::exp(gaps))));
      }
    }
  }
};

}  // namespace detail

template <Index... Axes, Value X> constexpr auto logsumexp(const X& x) {
  return detail::dispatch<detail::Widened<detail::Reducing<detail::LogSumExpOver, Axes...>>>(x);
}
template <Index... Axes, Value X> constexpr auto softmax(const X& x) {
  return detail::dispatch<detail::Widened<detail::Softmax<false, Axes...>>>(x);
}
template <Index... Axes, Value X> constexpr auto log_softmax(const X& x) {
  return detail::dispatch<detail::Widened<detail::Softmax<true, Axes...>>>(x);
}

}  // namespace constgrad
