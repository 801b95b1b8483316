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

  template <class Y> static auto tangents_in(const Y& y, int k, bool& all_vanish) {
    return duals::map_parts(y, [&](const D& part) {
      all_vanish = all_vanish && duals::vanishes(part.v[k]);
      return part.v[k];
    });
  }

  template <int R, class Y> static auto as_constant(const Y& y) {
    if constexpr (Flags<Carriers<Returned>>::values[R]) {
      return duals::map_parts(y, []<class T>(const T& part) { return Dual<T, D::DIMENSION>(part); });
    } else {
      return y;
    }
  }

  template <class Y, class Change> static void set_tangents(Y& y, int k, const Change& change) {
    for (Index i = 0, size = product_of(Container<Y>::extents(y)); i < size; ++i) {
      auto& entry = Container<Y>::at(y, i);
      const auto& tangent = Container<Change>::at(change, i);
      if constexpr (IsDual<EntryIn<Y>>) {
        entry.v[k] = tangent;
      } else {
        DualIn<Y> real = entry.real(), imaginary = entry.imag();
        real.v[k] = tangent.real();
        imaginary.v[k] = tangent.imag();
        entry = {real, imaginary};
      }
    }
  }

  template <int... I, int... R>
  static auto call(Ints<I...> /*inputs*/, Ints<R...> /*results*/, const ValuesIn<X>&... value, const X&... x) {
    const auto values = Transformed<Values, O>{}(value...);
    auto results = std::make_tuple(as_constant<R>(std::get<R>(values))...);
    if constexpr (Outputs::count > 0) {
      for (int k = 0; k < D::DIMENSION; ++k) {
        bool all_vanish = true;
        const std::tuple<ValuesIn<Nth<I, X...>>...> seeds{tangents_in(nth<I>(x...), k, all_vanish)...};
        if (all_vanish) continue;
        const auto changes =
            std::apply([&](const auto&... seed) { return Transformed<Tangents, O>{}(seed..., value...); }, seeds);
        if constexpr (!any_refused(Leaves<std::remove_const_t<decltype(changes)>>{}))
          for_each_of(typename Outputs::type{}, [&]<int Leaf>(Position<Leaf>) {
            set_tangents(std::get<Leaf>(results), k, std::get<Outputs::before(Leaf)>(changes));
          });
      }
    }
    return results;
  }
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
