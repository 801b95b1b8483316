// The gradient of any callable, by a tape of its own.
#pragma once
#include <constgrad/core/containers.hpp>
#include <constgrad/tape/gradient_tape.hpp>

namespace constgrad {
namespace detail {

template <class F> class GradientsFunction {
 public:
  constexpr explicit GradientsFunction(F f) : f_(std::move(f)) {}

  template <class... A> auto operator()(const A&... arguments) const { return vjp(Ones{}, arguments...); }

  /// The cotangents of the arguments, for this cotangent of the result.
  template <class Cotangent, class... A> auto vjp(const Cotangent& cotangent, const A&... arguments) const {
    using Diagnostic = typename decltype(diagnose_watch(Parts<A...>{}))::type;
    if constexpr (!std::is_void_v<Diagnostic>) {
      return std::tuple<Repeat<decltype(refuse<Diagnostic>()), A>...>{};
    } else {
      GradientTape tape{OnlyArguments{}};
      const auto sources = tape.watch(std::tie(arguments...));
      // The function may assign to its parameters.
      auto parameters = sources;
      // An Eigen expression of Vars is recorded when it is evaluated.
      const auto result = detail::evaluated(std::apply(f_, parameters));
      if constexpr (deepest(Parts<std::remove_const_t<decltype(result)>>{}) > deepest(Parts<decltype(parameters)>{}))
        raise_misuse(
            "the function's result depends on tapes that its arguments know nothing of, and the gradient could not. "
            "Pass the arguments as Vars of the result's type");
      if constexpr (any_refused(Parts<std::remove_const_t<decltype(result)>>{})) {
        return std::tuple<Repeat<Refused<F>, A>...>{};
      } else {
        return tape.vjp(cotangent, result, sources, unconnected_zero);
      }
    }
  }

 private:
  mutable F f_;
};

}  // namespace detail

/// `gradients_function(f)(args...)` is a tuple with the gradient in each argument, of the sum of f's result.
/// f gets Vars, and may branch on them, recurse and capture anything.
template <Transformable F> constexpr auto gradients_function(F f) { return detail::GradientsFunction<F>(std::move(f)); }

}  // namespace constgrad
