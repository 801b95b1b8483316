// An elementwise op on duals: z = f(x, y), and dz = f_x dx + f_y dy.
//
// The partials are those of `Gradient<Op>`, traced as the engine traces them. That Program is run on the duals' values.
// If those are duals themselves, it is differentiated in turn.
#pragma once
#include <constgrad/autodiff/activity_analysis.hpp>
#include <constgrad/compile/invocation.hpp>
#include <constgrad/dual/dual.hpp>
#include <constgrad/dual/interpreter.hpp>
#include <constgrad/dual/speculation.hpp>

namespace constgrad::detail::duals {

template <class Factor, IsDual Pack>
CONSTGRAD_HOST_INLINE Pack guarded_product(const Factor& factor, const Pack& pack) {
  return duals::apply<Call<op::MulNoNan>>(factor, pack);
}

/// It may also be false where a sum of finite parts overflows.
template <class X> CONSTGRAD_HOST_INLINE bool is_all_finite(const X& x) {
  if constexpr (IsDual<X>) {
    return duals::is_all_finite(x.a + x.v.sum());
  } else {
    return simd::isfinite(x);
  }
}

// The factors that a partial is made of. `times<true>` lets a zero tangent beat any factor. `times<false>` is the same
// wherever it is not NaN, and never makes such a NaN if the factor `is_harmless`.

template <int Sign> struct UnitFactor {
  template <bool Guarded, class Pack> CONSTGRAD_HOST_INLINE Pack times(const Pack& pack) const {
    if constexpr (Sign < 0) {
      return -pack;
    } else {
      return pack;
    }
  }
  CONSTGRAD_HOST_INLINE static constexpr bool is_harmless() { return true; }
};

template <class V> struct ValueFactor {
  template <bool Guarded, class Pack> CONSTGRAD_HOST_INLINE Pack times(const Pack& pack) const {
    if constexpr (Guarded) {
      return guarded_product(value, pack);
    } else {
      return value * pack;
    }
  }
  CONSTGRAD_HOST_INLINE bool is_harmless() const { return duals::is_all_finite(value); }
  const V& value;
};

/// Where it is zero or false, so is the product, whatever the tangent.
template <class V> struct MaskFactor {
  template <bool Guarded, class Pack> CONSTGRAD_HOST_INLINE Pack times(const Pack& pack) const {
    if constexpr (std::is_same_v<V, bool>) {
      return value ? pack : Pack{};
    } else if constexpr (!Guarded) {
      return value * pack;
    } else if constexpr (IsDual<Pack>) {
      return duals::apply<Call<MulEitherZero>>(value, pack);
    } else {
      return value == 0 ? Pack{} : guarded_product(value, pack);
    }
  }
  CONSTGRAD_HOST_INLINE bool is_harmless() const {
    return std::is_same_v<V, bool> || (ValueFactor<V>{value}.is_harmless() && duals::plain_value(value) != 0);
  }
  const V& value;
};

template <class Inner, class Outer> struct FactorPair {
  template <bool Guarded, class Pack> CONSTGRAD_HOST_INLINE Pack times(const Pack& pack) const {
    return outer.template times<Guarded>(inner.template times<Guarded>(pack));
  }
  CONSTGRAD_HOST_INLINE bool is_harmless() const { return inner.is_harmless() && outer.is_harmless(); }
  Inner inner;
  Outer outer;
};

/// One term of dz.
template <class Source, class Factor, bool Guarded = false> struct Term {
  CONSTGRAD_HOST_INLINE auto operator()(const typename Source::Pack& pack) const {
    return factor.template times<Guarded>(pack);
  }
  CONSTGRAD_HOST_INLINE Term<Source, Factor, true> guarded() const { return {source, factor}; }
  const Source& source;
  Factor factor;
};

template <class D, class... Terms>
CONSTGRAD_HOST_INLINE D from_terms(const typename D::Scalar& value, const Terms&... terms) {
  D z(value);
  if (is_speculating() || (terms.factor.is_harmless() && ...)) [[likely]] {
    z.v.assign_sum(terms...);
  } else {
    z.v.assign_sum(terms.guarded()...);
  }
  return z;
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
      return MaskFactor<Value>{nth<Id>(values...)};
    } else {
      return ValueFactor<Value>{nth<Id>(values...)};
    }
  }
};

template <class C, class D, class... X> struct ChainRule {
  using Slopes = Partials<C, Ints<std::is_same_v<X, D>...>, HandleFor<D>, HandleFor<X>...>;

  template <int... K> CONSTGRAD_HOST_INLINE static D run(Ints<K...> /*terms*/, const X&... x) {
    const typename D::Scalar z = duals::apply<C>(duals::peel<D>(x)...);
    const auto finish = [&](const auto&... values) CONSTGRAD_INLINE_LAMBDA {
      return duals::from_terms<D>(z, Term<decltype(D::v), decltype(Slopes::template factor<K>(values...))>{
                                         nth<K>(x...).v, Slopes::template factor<K>(values...)}...);
    };
    return Interpreter<Slopes, Slopes>::run(finish, z, duals::peel<D>(x)...);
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
    } else if constexpr (ChainRule<C, D, X...>::Slopes::is_usable()) {
      return ChainRule<C, D, X...>::run(IntsOf<&ChainRule<C, D, X...>::Slopes::terms>{}, x...);
    } else {
      return Dispatch<Repeat<OnDualNumbers, C>>::template compiled<ApplyOp<C>, Options{}>(x...);
    }
  }
}

}  // namespace constgrad::detail::duals
