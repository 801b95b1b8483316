// An elementwise op on duals: z = f(x, y), and dz = f_x dx + f_y dy.
//
// The partials are those of `Gradient<Op>`, traced as the engine traces them. That Program is run on the duals' values.
// If those are duals themselves, it is differentiated in turn.
#pragma once
#include <constgrad/autodiff/activity_analysis.hpp>
#include <constgrad/compile/invocation.hpp>
#include <constgrad/dual/kinks.hpp>
#include <constgrad/ops/pow.hpp>

namespace constgrad::detail::duals {

template <class D, class... Terms>
CONSTGRAD_HOST_INLINE D from_terms(const typename D::Scalar& value, const Terms&... terms) {
  D z(value);
  z.v.assign_sum(terms...);
  return z;
}

/// The product with its guards. If one factor is zero and has a finite slope, then the product has that slope times the
/// other factor by the definition of a derivative, however steep the other is.
template <IsDual D> CONSTGRAD_COLD D guarded_product(const D a, const D b) noexcept {
  using Scaled = Term<const decltype(D::v)&, ValueFactor<const typename D::Scalar&>>;
  D z = duals::from_terms<D>(a.a * b.a, Scaled{a.v, {b.a}}, Scaled{b.v, {a.a}});
  const auto mend = [&](int k, const D& root, const D& steep) {
    const bool is_infinite = !simd::isfinite(steep.v[k]) && !simd::isnan(steep.v[k]);
    if (root.a == 0 && simd::isfinite(root.v[k]) && is_infinite) z.v.set_unmasked(k, steep.a * root.v[k]);
  };
  for (int k = 0; z.a == 0 && k < D::DIMENSION; ++k) {
    mend(k, a, b);
    mend(k, b, a);
  }
  return z;
}

/// Products are most of any function, so they have one test and one cold call. With two of each, Clang would no longer
/// inline their callers.
template <IsDual D, class B> CONSTGRAD_HOST_INLINE D product(const D& a, const B& b) {
  using V = decltype(D::v);
  using Scaled = Term<const V&, ValueFactor<const typename D::Scalar&>>;
  D z(a.a * duals::plain_value(b));
  bool has_written_tangent = false;
  if constexpr (IsDual<B>) {
    z.v.assign_unguarded_sum(Scaled{a.v, {b.a}}, Scaled{b.v, {a.a}});
    has_written_tangent = V::any_written(a.v, b.v);
  } else {
    z.v.assign_unguarded_sum(Scaled{a.v, {b}});
    has_written_tangent = V::any_written(a.v);
  }
  if (is_speculating()) return z;
  if (!simd::isfinite(z.a) || has_written_tangent || (z.a == 0 && simd::isnan(z.v.sum()))) [[unlikely]]
    z.v.assign_guarded(duals::guarded_product(a, D(b)).v);
  return z;
}
template <std::floating_point A, IsDual D> CONSTGRAD_HOST_INLINE D product(const A& a, const D& b) {
  return duals::product(b, a);
}

/// Corrects the result z of the op O, at the points where its partials do not tell all.
template <class O, IsDual D, class... X> CONSTGRAD_HOST_INLINE void mend([[maybe_unused]] D& z, const X&... x) {
  if constexpr (requires { Kink<O>::gap(x...); }) {
    duals::mend_kink<O>(z, x...);
  } else if constexpr (std::is_same_v<O, op::Pow> && std::is_same_v<Nth<sizeof...(X) - 1, X...>, D>) {
    // A negative base has no slope in its exponent. The op's convention is 0, and a Jet's is NaN.
    if (duals::plain_value(nth<0>(x...)) < 0 && kinks::follows_jets()) z = z + duals::nan_where_moving(nth<1>(x...));
  }
}

/// The value of an operand of the dual type D. Any other operand is a constant at that level.
template <class D, class X> CONSTGRAD_HOST_INLINE const auto& peel(const X& x) {
  if constexpr (std::is_same_v<X, D>) {
    return x.a;
  } else {
    return x;
  }
}

template <class X> using HandleFor = Expr<PlainUnder<X>, ScalarShape>;

/// The partials of C in the operands that are Varied, for a result and operands of these handle types.
template <class C, class Varied, class Z, class... In> struct Partials {
  static constexpr Rule rule = RuleFor<Mode::forward, C, Empty, Types<Z>, Types<In...>>::rule;
  static constexpr Program program = rule.program;

  static constexpr bool has_term(int k) { return Flags<Varied>::values[k] && rule.output_for(k).output != absent; }
  static constexpr FixedList<int, sizeof...(In)> terms = [] {
    List<int> operands;
    for (int k = 0; k < int{sizeof...(In)}; ++k)
      if (has_term(k)) operands.push(k);
    return operands;
  }();

  /// If not, the op goes through the engine, which also has the diagnostic of a rule that is missing.
  static constexpr bool is_usable() {
    for (int k = 0; k < int{sizeof...(In)}; ++k)
      if (Flags<Varied>::values[k] && rule.output_for(k).kind == RuleOutput::unregistered) return false;
    return rule.kind == Rule::partials && rule.problem == RuleProblem::none && is_interpretable(program);
  }

  /// Whether a term needs the node.
  static constexpr bool holds(int id) {
    for (int k = 0; k < int{sizeof...(In)}; ++k) {
      const RuleOutput slope = rule.output_for(k);
      if (has_term(k) &&
          (rule.needed_by(slope.output)[id] || (slope.has_two_factors && rule.needed_by(slope.output - 1)[id])))
        return true;
    }
    return false;
  }

  /// The partial in operand K, from the values of the Program's nodes.
  template <int K, class... V> CONSTGRAD_HOST_INLINE static auto factor(const V&... values) {
    constexpr RuleOutput slope = rule.output_for(K);
    const auto outer = factor_at < program.outputs[slope.output], slope.kind == RuleOutput::masking > (values...);
    if constexpr (slope.has_two_factors) {
      const auto inner = factor_at<program.outputs[slope.output - 1], false>(values...);
      return FactorPair<decltype(inner), decltype(outer)>{inner, outer};
    } else {
      return outer;
    }
  }

 private:
  template <int Id, bool Masks, class... V> CONSTGRAD_HOST_INLINE static auto factor_at(const V&... values) {
    constexpr Node node = program.nodes[Id];
    using Value = Nth<Id, V...>;
    if constexpr (node.op->role == Role::literal && (node.value() == 1 || node.value() == -1)) {
      return UnitFactor<static_cast<int>(node.value())>{};
    } else if constexpr (Masks || std::is_same_v<Value, bool>) {
      return MaskFactor<const Value&>{nth<Id>(values...)};
    } else {
      return ValueFactor<const Value&>{nth<Id>(values...)};
    }
  }
};

template <class C, class D, class... X> struct ChainRule {
  using Slopes = Partials<C, Ints<std::is_same_v<X, D>...>, HandleFor<D>, HandleFor<X>...>;

  template <int... K> CONSTGRAD_HOST_INLINE static D run(Ints<K...> /*terms*/, const X&... x) {
    const typename D::Scalar z = duals::apply<C>(duals::peel<D>(x)...);
    const auto finish = [&](const auto&... values) CONSTGRAD_INLINE_LAMBDA {
      return duals::from_terms<D>(z, Term<const decltype(D::v)&, decltype(Slopes::template factor<K>(values...))>{
                                         nth<K>(x...).v, Slopes::template factor<K>(values...)}...);
    };
    D result = Interpreter<Slopes, Slopes>::run(finish, z, duals::peel<D>(x)...);
    duals::mend<typename C::Op>(result, x...);
    return result;
  }
};

/// D around another type of number.
template <class D, class P> struct WithPlain {
  using type = P;
};
template <class T, int N, class P> struct WithPlain<Dual<T, N>, P> {
  using type = Dual<typename WithPlain<T, P>::type, N>;
};

/// A sine and a cosine need each other for their partials. GCC makes one call of all four. Clang keeps each, as it may
/// set errno, unless it is told that only the result matters.
template <std::floating_point T> [[gnu::const, gnu::noinline]] simd::Two<T> shared_sincos(T x) noexcept {
  return simd::sincos(x);
}

template <class C, class... X> CONSTGRAD_HOST_INLINE auto evaluate(const X&... x) {
#ifdef __clang__
  if constexpr (std::is_same_v<typename C::Op, op::Sin>) return duals::shared_sincos(x...).first;
  if constexpr (std::is_same_v<typename C::Op, op::Cos>) return duals::shared_sincos(x...).second;
#endif
  return C::eval(x...);
}

template <class C, class... X> CONSTGRAD_HOST_INLINE auto apply(const X&... x) {
  using O = typename C::Op;
  using D = Deepest<X...>;
  if constexpr (!IsDual<D> || std::is_base_of_v<NotDifferentiable, Gradient<O>>) {
    return duals::evaluate<C>(duals::plain_value(x)...);
  } else if constexpr (!std::floating_point<PlainUnder<D>>) {
    return D{};  // which has been refused
  } else {
    using Z = decltype(C::eval(duals::plain_value(x)...));
    if constexpr (O::role == Role::cast && std::floating_point<Z>) {
      return typename WithPlain<D, Z>::type(x...);
    } else if constexpr (!std::floating_point<Z>) {
      refuse<IntegerOnThePath<O, Z>>();
      return Z{};
    } else if constexpr (std::is_same_v<O, op::Mul> && dual_depth<D> == 1) {
      return duals::product(x...);
    } else if constexpr (ChainRule<C, D, X...>::Slopes::is_usable()) {
      return ChainRule<C, D, X...>::run(IntsOf<&ChainRule<C, D, X...>::Slopes::terms>{}, x...);
    } else {
      return Dispatch<Repeat<OnDualNumbers, C>>::template compiled<ApplyOp<C>, Options{}>(x...);
    }
  }
}

}  // namespace constgrad::detail::duals
