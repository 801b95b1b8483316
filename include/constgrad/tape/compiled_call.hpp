// An operation on Vars is a call of a compiled function, and its node on the tape holds the pullback that the engine
// derives. Both run on the Vars' values. If those are Vars themselves, that records them on the outer tape.
#pragma once
#include <constgrad/tape/scalar_call.hpp>
#include <constgrad/tape/stored_jacobian.hpp>

namespace constgrad::detail {

/// Fn on plain values and Vars X, for results of the plain types Out. Returns them in a flat tuple.
template <class Fn, Options O, class Outs, int Depth, class... X> struct Recorded;

template <class Fn, Options O, class Outs, class... X> CONSTGRAD_HOST_INLINE auto record(const X&... x) {
  return Recorded<Fn, O, Outs, deepest(Types<X...>{}), X...>::call(x...);
}

template <class Fn, Options O, class... Out, class... X> struct Recorded<Fn, O, Types<Out...>, 0, X...> {
  CONSTGRAD_HOST_INLINE static auto call(const X&... x) { return on_plain<Fn, O>(Types<Out...>{}, x...); }
};

template <class Fn, Options O, class... Out, int Depth, class... X> struct Recorded<Fn, O, Types<Out...>, Depth, X...> {
  /// A shallower Var is a constant to this depth's tape.
  template <class Y> CONSTGRAD_HOST_INLINE static const auto& peel(const Y& y) {
    if constexpr (depth_of<Y> == Depth) {
      return VarAccess::value(y);
    } else {
      return y;
    }
  }
  template <class Y> using Peeled = std::remove_cvref_t<decltype(peel(std::declval<Y>()))>;

  using Wanted = Ints<(depth_of<X> == Depth)...>;
  using L = Linearised<Fn, Wanted, HandlesFor<Fn, X>...>;
  using Inputs = typename SetFlags<Wanted>::type;
  using Outputs = SetFlags<typename L::Outputs>;
  static constexpr std::size_t input_count = SetFlags<Wanted>::count;

  template <int K> static constexpr bool is_output = Flags<typename L::Outputs>::values[K];
  template <int... K> static auto results(Ints<K...>) -> std::tuple<Wrapped<Out, is_output<K> ? Depth : 0>...>;
  using Results = decltype(results(Count<sizeof...(Out)>{}));

  CONSTGRAD_HOST_INLINE static auto call(const X&... x) {
    if constexpr (Outputs::count == 0) {
      return record<Fn, O, Types<Out...>>(detail::read_base(x)...);
    } else {
      using Diagnostic = typename L::Analysis::template Diagnostic<>;
      if constexpr (!std::is_void_v<Diagnostic>) {
        refuse<Diagnostic>();
        return Results{};
      } else if constexpr (!(Scalar<Out> && ...) && requires { typename Direct::Kernel; }) {
        return Direct::template call<Results, Depth>(x...);
      } else if constexpr (is_statement<1>()) {
        return Results{Statement::record(x...)};
      } else if constexpr (is_statement<2>()) {
        return Results{Statement::record_curved(AsNode{}, x...)};
      } else {
        return with_node(x...);
      }
    }
  }

  using Statement = ScalarCall<Fn, O, Nth<0, Out...>, Inputs, Count<input_count>, X...>;

  /// Whether the call is one statement of a tape that keeps partials up to this order.
  template <int Order> static constexpr bool is_statement() {
    if constexpr (Depth == Order && !O.checked && sizeof...(Out) == 1 && Outputs::count == 1 && (Narrow<Out> && ...) &&
                  ((OnTape<X> ? depth_of<X> == Order && Narrow<BaseOf<X>> : Order == 1 || Scalar<X>) && ...))
      if constexpr (std::is_void_v<typename L::Analysis::template Diagnostic<>>)
        if constexpr (L::has_partials()) return Statement::template has_order<Order>();
    return false;
  }

 private:
  using OnValues = std::conditional_t<(Depth > 1) && may_have_kink(L::P::program) && !is_under_inner_tape<Fn>,
                                      UnderInnerTape<Fn>, Fn>;
  using Direct = OnScalarVars<Fn, HandlesFor<Fn, X>...>;

  struct AsNode {
    template <class... Y> auto operator()(const Y&... x) const { return std::get<0>(with_node(x...)); }
  };

  template <int K> static const Link& link_of(const X&... x) { return VarAccess::link(nth<K>(x...)); }

  template <class Y> static auto kept(const Y& y) {
    if constexpr (is_var<Y>) {
      return y;
    } else {
      return owning_copy(y);
    }
  }

  template <class In, class Res> class Pullback;
  template <int... K, int... R> class Pullback<Ints<K...>, Ints<R...>> final : public TapeNode {
    template <int At> using Cotangent = Wrapped<Nth<At, Out...>, Depth - 1>;

   public:
    explicit Pullback([[maybe_unused]] const auto& values, const X&... x)
        : arguments_(kept(x)...), extents_(extents_of(std::get<R>(values))...) {}

    void pull(Adjoints& adjoints) const override {
      auto cotangents = std::apply(
          [&](const auto&... x) {
            return record<typename L::template FlatVjp<false>, O, Types<BaseOf<Nth<K, X...>>...>>(
                seed<R, Outputs::before(R)>(adjoints)..., peel(x)...);
          },
          arguments_);
      std::size_t k = 0;
      std::apply([&](auto&... each) { (adjoints.add(inputs[k++], std::move(each)), ...); }, cotangents);
    }

   private:
    template <int At, int Rank> Cotangent<At> seed(Adjoints& adjoints) const {
      return adjoints.take<Cotangent<At>>(first + Rank,
                                          [&] { return filled<Cotangent<At>>(std::get<Rank>(extents_), masked_zero); });
    }

    std::tuple<decltype(kept(std::declval<X>()))...> arguments_;
    std::tuple<ExtentsOf<Nth<R, Out...>>...> extents_;
  };

  template <int... K, int... R>
  static std::unique_ptr<TapeNode> node_for(Ints<K...> /*inputs*/, Ints<R...> /*outputs*/, const auto& values,
                                            const X&... x) {
    if constexpr ((is_closure<X> || ...)) {
      using Pulled = Types<BaseOf<Nth<K, X...>>...>;
      const auto pullback = [&](const auto&... seed) {
        return record<typename L::template FlatVjp<false>, O, Pulled>(seed..., peel(x)...);
      };
      using WithRows = JacobianNode<Types<Wrapped<Nth<R, Out...>, Depth - 1>...>, Types<Peeled<Nth<K, X...>>...>>;
      return std::make_unique<WithRows>(pullback, extents_of(nth<K>(x...))..., extents_of(std::get<R>(values))...);
    } else {
      return std::make_unique<Pullback<Ints<K...>, Ints<R...>>>(values, x...);
    }
  }

  template <int K, class T> static auto wrap(T& value, [[maybe_unused]] Link first) {
    if constexpr (is_output<K>) {
      constexpr auto rank = static_cast<Slot>(Outputs::before(K));
      return VarAccess::make(Wrapped<BaseOf<T>, Depth - 1>(std::move(value)),
                             {first.recording, first.is_constant() ? 0 : first.slot + rank});
    } else {
      return std::move(value);
    }
  }

  [[gnu::noinline]] static Results with_node(const X&... x) {
    if constexpr (Outputs::count < sizeof...(Out)) (detail::read_base(x), ...);
    return with_node(Inputs{}, typename Outputs::type{}, Count<sizeof...(Out)>{}, x...);
  }

  template <int... K, class Res, int... Each>
  static Results with_node(Ints<K...> /*inputs*/, Res /*outputs*/, Ints<Each...> /*results*/, const X&... x) {
    const Link links[] = {link_of<K>(x...)...};
    Recording* const recording = Recording::of(links, input_count);
    auto values = record<OnValues, O, Types<Out...>>(peel(x)...);
    Link first = Recording::unrecorded(links, input_count);
    if (recording != nullptr)
      first = recording->record(node_for(Inputs{}, Res{}, values, x...), links, input_count, Outputs::count);
    return Results{wrap<Each>(std::get<Each>(values), first)...};
  }
};

template <class Fn, Options O, class Outs, class... X>
concept OneStatement = ((Scalar<X> || ScalarVar<X>) && ...) && deepest(Types<X...>{}) == 1 &&
                       Recorded<Fn, O, Outs, 1, X...>::template is_statement<1>();

/// Fn's one result, in the plain type Base.
template <class Fn, class Base, class... X> auto record_as(const X&... x) {
  return std::get<0>(record<Fn, Options{}, Types<Base>>(x...));
}

template <class Element> struct Casting : BuiltIn {
  constexpr auto operator()(const auto& x) const { return constgrad::cast<Element>(x); }
};

template <class To, class From> To cast_cotangent(From x) {
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else {
    return record_as<Casting<BaseElement<To>>, BaseOf<To>>(x);
  }
}

template <class T> void add_into(T& total, const T& more) {
  if constexpr (is_var<T>) {
    total = record_as<ApplyOp<Call<op::Add>>, BaseOf<T>>(total, more);
  } else {
    const auto to = Storage<T>::view(total);
    const auto* const from = Storage<T>::view(more).data;
    for (Index i = 0, size = to.size(); i < size; ++i) to.data[i] += from[i];
  }
}

}  // namespace constgrad::detail
