// Named functions and compiled functions on duals, and on containers and structures of them.
//
// A named function of scalars is interpreted, op by op. Anything else is a call of the engine on the duals' values, and
// a call of its jvp for each direction. If those values are duals themselves, the same happens one level down.
#pragma once
#include <constgrad/compile/on_leaves.hpp>
#include <constgrad/core/containers.hpp>
#include <constgrad/dual/chain_rule.hpp>
#include <constgrad/transforms/jvp.hpp>

namespace constgrad::detail {
namespace duals {

/// An entry that may be complex, as the Dual that its parts are.
template <class E> struct PartOf {
  using type = E;
  template <class Other> using With = Other;
};
template <class S> struct PartOf<std::complex<S>> {
  using type = S;
  template <class Other> using With = std::complex<Other>;
};
template <class X> using DualIn = typename PartOf<EntryIn<X>>::type;

}  // namespace duals

template <class X>
  requires(IsDual<duals::DualIn<X>> && !IsBranch<X>)
struct Dualised<X> {
  using Base = WithEntries<X, typename duals::PartOf<EntryIn<X>>::template With<PlainUnder<duals::DualIn<X>>>>;
};

namespace duals {

/// The container like `x`, with `f(part)` for each real part of each entry.
template <class X, class F> auto map_parts(const X& x, const F& f) {
  return map_entries(x, [&]<class E>(const E& entry) {
    if constexpr (std::is_same_v<E, DualIn<X>>) {
      return f(entry);
    } else {
      return std::complex<decltype(f(entry.real()))>(f(entry.real()), f(entry.imag()));
    }
  });
}

/// Fn, which takes the trees In, from their leaves to those of its result that are Kept.
template <class Fn, class Kept, class... In> struct SomeLeaves;
template <class Fn, int... K, class... In> struct SomeLeaves<Fn, Ints<K...>, In...> : BuiltIn {
  constexpr auto operator()(const auto&... leaves) const {
    const auto result = OnLeaves<Fn, In...>{}(leaves...);
    const auto all = map_leaves([](const auto& leaf) { return leaf; }, result);
    return std::make_tuple(boost::hana::at_c<K>(all)...);
  }
};

/// Fn on the leaves X of the trees In. D is the deepest dual among them.
template <class Fn, Options O, class D, class In, class... X> struct CompiledCall;

template <class Fn, Options O, class D, class... In, class... X> struct CompiledCall<Fn, O, D, Types<In...>, X...> {
  using Returned = typename Traced<Fn, In...>::Result;
  using Inputs = typename SetFlags<Ints<std::is_same_v<DualIn<X>, D>...>>::type;
  using Outputs = SetFlags<Carriers<Returned>>;
  using Values = SomeLeaves<Fn, Count<leaf_count<Returned>>, In...>;
  using Tangents = typename Jvp<Inputs, false>::template Of<SomeLeaves<Fn, typename Outputs::type, In...>>;

  static auto call(const X&... x) { return call(Inputs{}, Count<leaf_count<Returned>>{}, values_in(x)..., x...); }

 private:
  template <class Y> static decltype(auto) values_in(const Y& y) {
    if constexpr (std::is_same_v<DualIn<Y>, D>) {
      return duals::map_parts(y, [](const D& part) { return part.a; });
    } else {
      return y;
    }
  }
  template <class Y> using ValuesIn = std::remove_cvref_t<decltype(values_in(std::declval<const Y&>()))>;

  using T = typename D::Scalar;

  /// Calls `f(part, the same part of each other)` for each real part of each entry of y.
  template <class F, class Y, class... Other> static void for_each_part(const F& f, Y& y, const Other&... other) {
    for (Index i = 0, size = product_of(Container<Y>::extents(y)); i < size; ++i) {
      auto& entry = Container<Y>::at(y, i);
      if constexpr (IsDual<EntryIn<Y>>) {
        f(entry, Container<Other>::at(other, i)...);
      } else {
        DualIn<Y> real = entry.real(), imaginary = entry.imag();
        f(real, Container<Other>::at(other, i).real()...);
        f(imaginary, Container<Other>::at(other, i).imag()...);
        entry = {real, imaginary};
      }
    }
  }

  template <int R, class Y> static auto as_constant(const Y& y) {
    if constexpr (Flags<Carriers<Returned>>::values[R]) {
      return duals::map_parts(y, []<class P>(const P& part) { return Dual<P, D::DIMENSION>(part); });
    } else {
      return y;
    }
  }

  template <int... I, int... R>
  static auto call(Ints<I...> /*inputs*/, Ints<R...> /*results*/, const ValuesIn<X>&... value, const X&... x) {
    const auto values = Transformed<Values, O>{}(value...);
    auto results = std::make_tuple(as_constant<R>(std::get<R>(values))...);
    if constexpr (Outputs::count > 0) {
      using Seeds = std::tuple<ValuesIn<Nth<I, X...>>...>;
      const auto seeds_from = [&](const auto& tangent_of) {
        return Seeds{duals::map_parts(nth<I>(x...), tangent_of)...};
      };
      const auto pushed = [&]<Options With>(const Seeds& seeds) {
        return std::apply([&](const auto&... seed) { return Transformed<Tangents, With>{}(seed..., value...); }, seeds);
      };
      for (int k = 0; k < D::DIMENSION; ++k) set_tangents(results, k, seeds_from, pushed);
    }
    return results;
  }

  /// The jvp takes each zero in its seeds for a mask, and does not tell its own masks. Two probes make up for that.
  /// Its type is deduced, so that a refusal names the caller's line.
  static auto set_tangents(auto& results, int k, const auto& seeds_from, const auto& pushed) {
    bool moves = false, has_unmasked_zero = false;
    const auto seeds = seeds_from([&](const D& part) {
      moves = moves || !part.v.is_masked(k);
      has_unmasked_zero = has_unmasked_zero || (!part.v.is_masked(k) && part.v[k] == 0);
      return part.v[k];
    });
    if (!moves) return;
    const auto changes = pushed.template operator()<O>(seeds);
    if constexpr (!any_refused(Leaves<std::remove_const_t<decltype(changes)>>{})) {
      const T nan(std::numeric_limits<PlainUnder<T>>::quiet_NaN());
      const auto for_each_result = [&](const auto& f, const auto&... other) {
        for_each_of(typename Outputs::type{}, [&]<int Leaf>(Position<Leaf>) {
          for_each_part(f, std::get<Leaf>(results), std::get<Outputs::before(Leaf)>(other)...);
        });
      };
      const auto probe = [&](const auto& tangent_of) {
        return pushed.template operator()<unchecked>(seeds_from(tangent_of));
      };

      bool gives_zero = false;
      const auto set = [&](auto& part, const auto& change) {
        part.v.set_unmasked(k, change);
        gives_zero = gives_zero || duals::vanishes(change);
      };
      for_each_result(set, changes);

      // A zero that a NaN does not reach is masked.
      if (gives_zero && !is_speculating()) {
        const auto mask = [&](auto& part, const auto& reached) {
          if (duals::vanishes(reached) && duals::vanishes(std::as_const(part).v[k])) part.v.set_masked(k);
        };
        for_each_result(mask, probe([&](const D& part) { return part.v.is_masked(k) ? T(0) : nan; }));
      }

      // A zero that arithmetic made meets an infinite slope where a 1 in its place does.
      if (has_unmasked_zero) {
        const auto spoil = [&](auto& part, const auto& slope) {
          if (!duals::is_all_finite(slope)) part.v.set_unmasked(k, std::as_const(part).v[k] + (slope - slope));
        };
        for_each_result(spoil, probe([&](const D& part) { return T(!part.v.is_masked(k) && part.v[k] == 0 ? 1 : 0); }));
      }
    }
  }

  /// A probe's NaN is no fault of the user's.
  static constexpr Options unchecked = [] {
    Options options = O;
    options.checked = false;
    return options;
  }();
};

template <class... L> auto deepest_in(Types<L...>) -> Deepest<DualIn<L>...>;

/// Whether the leaves are plain values, and duals of one family.
template <class... L> constexpr bool can_meet(Types<L...> /*leaves*/) {
  return ((PlainValue<L> || (OnDuals<L> && OperandOf<DualIn<L>, Deepest<DualIn<L>...>>)) && ...);
}

/// A plain number takes the precision of the dual D. An integer or a bool stays what it is.
template <class D, class X> CONSTGRAD_HOST_INLINE decltype(auto) in_precision_of(const X& x) {
  if constexpr (std::floating_point<X>) {
    return static_cast<PlainUnder<D>>(x);
  } else {
    return x;
  }
}

/// The same for an integer too.
template <class D, class X> CONSTGRAD_HOST_INLINE decltype(auto) as_operand_of(const X& x) {
  if constexpr (IsDual<X>) {
    return x;
  } else {
    return static_cast<PlainUnder<D>>(x);
  }
}

/// A floating result is a dual, even if it is constant.
template <class D, class Z> CONSTGRAD_HOST_INLINE auto as_result_of(const Z& z) {
  if constexpr (std::floating_point<PlainUnder<Z>>) {
    return typename WithPlain<D, PlainUnder<Z>>::type(z);
  } else {
    return z;
  }
}

/// The elementwise Call C, on duals and numbers.
template <class C, class... X> CONSTGRAD_HOST_INLINE auto operate(const X&... x) {
  using D = Deepest<X...>;
  return duals::as_result_of<D>(duals::apply<C>(duals::as_operand_of<D>(x)...));
}

template <class Fn> struct CallIn {
  using type = void;
};
template <class C> struct CallIn<ApplyOp<C>> {
  using type = C;
};

/// Whether the Call C maps these real numbers to a real number or a bool.
template <class C, class... P>
concept RealKernel = C::Op::category == Category::elementwise && requires(P... x) { C::eval(x...); } &&
                     (std::is_same_v<decltype(C::eval(std::declval<P&>()...)), bool> ||
                      std::is_same_v<decltype(C::eval(std::declval<P&>()...)), Nth<0, P...>>);

template <class Fn, class... In> struct NamedScalarFunction {
  static constexpr Program program = ProgramOf<Fn, In...>::program;
  static constexpr bool holds(int id) { return program.live_nodes()[id]; }
};

template <class Fn, class... In> constexpr bool is_scalar_function() {
  if constexpr (std::is_void_v<TraceDiagnostic<Fn, In...>>)
    if constexpr (Handle<typename Traced<Fn, In...>::Result>) return is_interpretable(ProgramOf<Fn, In...>::program);
  return false;
}

template <class X, class D> using NamedOperand = HandleFor<std::conditional_t<std::floating_point<X>, D, X>>;

}  // namespace duals

template <> struct Dispatch<OnDualNumbers> {
  template <class Fn, class... X> CONSTGRAD_HOST_INLINE static auto call(const X&... x) {
    if constexpr (!DualOperands<X...>) {
      return through_engine<Fn>(x...);
    } else {
      using D = Deepest<X...>;
      using C = typename duals::CallIn<Fn>::type;
      if constexpr (duals::RealKernel<C, Repeat<PlainUnder<D>, X>...>) {
        return duals::operate<C>(x...);
      } else if constexpr (duals::is_scalar_function<Fn, duals::NamedOperand<X, D>...>()) {
        using P = duals::NamedScalarFunction<Fn, duals::NamedOperand<X, D>...>;
        const auto finish = [](const auto&... values) CONSTGRAD_INLINE_LAMBDA {
          return duals::as_result_of<D>(nth<P::program.outputs[0]>(values...));
        };
        return duals::Interpreter<P, P>::run(finish, duals::in_precision_of<D>(x)...);
      } else {
        return through_engine<Fn>(x...);
      }
    }
  }

  template <class Fn, Options O, class GivenHint = void, class... A> static auto compiled(const A&... arguments) {
    using Hint =
        std::conditional_t<std::is_void_v<GivenHint>, typename HintOf<Fn, Repeat<Refused<Fn>, A>...>::type, GivenHint>;
    if constexpr (!duals::can_meet(Leaves<A...>{})) {
      return refuse_call<MixedDuals<A...>, Hint>();
    } else {
      using Diagnostic = TraceDiagnostic<Fn, HandlesFor<Fn, A>...>;
      if constexpr (!std::is_void_v<Diagnostic>) {
        return refuse_call<Diagnostic, Hint, Fn, HandlesFor<Fn, A>...>();
      } else {
        using D = decltype(duals::deepest_in(Leaves<A...>{}));
        auto flat = with_leaves(
            []<class... X>(const X&... x) {
              return duals::CompiledCall<Fn, O, D, Types<HandlesFor<Fn, A>...>, X...>::call(x...);
            },
            arguments...);
        return regrown<typename Traced<Fn, HandlesFor<Fn, A>...>::Result, 0>(flat);
      }
    }
  }

 private:
  /// As in a traced function, a plain number takes the precision of what it meets.
  template <class Fn, class... X> static auto through_engine(const X&... x) {
    if constexpr (std::is_same_v<Fn, ApplyOp<Call<op::StopGradient>>>) {
      return (duals::map_parts(x, []<class D>(const D& part) { return D(duals::plain_value(part)); }), ...);
    } else {
      return compiled<WithWeakNumbers<Fn, FloatingLiteral<X>...>, Options{}, typename NamedHint<Fn>::type>(x...);
    }
  }
};

}  // namespace constgrad::detail
