// An operation on Vars is a call of a compiled function, and its node on the tape holds the pullback that the engine
// derives. Both run on the Vars' values. If those are Vars themselves, that records them on the outer tape.
#pragma once
#include <constgrad/compile/on_leaves.hpp>
#include <constgrad/core/unroll.hpp>
#include <constgrad/tape/stored_jacobian.hpp>
#include <constgrad/transforms/grad.hpp>

namespace constgrad::detail {

template <class... H> auto plain_types(Types<H...>) -> Types<PlainOf<H>...>;

/// Fn, as an inner tape runs it on the Vars of an outer one. That tape's derivative is part of a second derivative.
template <class Fn> struct UnderInnerTape : Fn {};
template <class Fn> inline constexpr bool is_under_inner_tape = false;
template <class Fn> inline constexpr bool is_under_inner_tape<UnderInnerTape<Fn>> = true;

/// Fn on the handles In, which are leaves, to be differentiated in those that Wanted flags.
template <class Fn, class Wanted, class... In> struct Linearised {
  using P = ProgramOf<Fn, In...>;
  using Outputs = Carriers<typename P::Result>;
  using Analysis = ActivityAnalysis<Mode::reverse, P, Wanted, Outputs, OuterSweep<Wanted, is_under_inner_tape<Fn>>>;

  template <int... K> static auto cotangents(Ints<K...>) -> std::tuple<Nth<K, In...>...>;
  using Cotangents = decltype(cotangents(typename SetFlags<Wanted>::type{}));

  /// From the cotangents of the Outputs and then the arguments, to the Wanted cotangents. Without the value they are
  /// those of a node on the tape, so they are marked.
  template <bool WithValue> struct FlatVjp : BuiltIn {
    constexpr auto operator()(const auto&... all) const {
      InsertionPoint point(all...);
      const List<int> given = leaf_nodes(point, all...);
      const int* const arguments = given.data + SetFlags<Outputs>::count;
      Sweep sweep(point.trace(), Analysis::result, arguments);
      List<Differential> seeds(P::program.output_count);
      Builder& builder = point.trace();
      for (int k = 0, next = 0; k < seeds.size; ++k) {
        if (!Flags<Outputs>::values[k]) continue;
        seeds[k] = outside_seed<VjpName>(builder, given[next++], sweep.output(k));
        if (!WithValue) seeds[k] = from_marked(builder, seeds[k].id);
      }
      List<int> ids;
      if (WithValue) ids = sweep.values();
      const List<Differential> cotangents = sweep.reverse(seeds, P::program.argument_count());
      for (const int k : Flags<Wanted>::positions())
        ids.push((WithValue ? or_zeros : marked_like<MarkMask>)(builder, cotangents[k], arguments[k]));
      return tree_of<std::conditional_t<WithValue, std::tuple<typename P::Result, Cotangents>, Cotangents>>(point, ids);
    }
  };

  /// Whether every rule on the way gives partials. Any other may be a watch, or not be linear in its cotangent.
  static constexpr bool has_partials() {
    return !any_rule([](const Rule& rule) { return rule.kind != Rule::partials; });
  }

  static constexpr bool may_mask() {
    return any_rule([](const Rule& rule) {
      for (int k = 0; k < rule.output_count; ++k)
        if (rule.outputs[k].kind == RuleOutput::masking) return true;
      return false;
    });
  }

  static constexpr bool passes_to(int argument) {
    for (int id = 0; id < P::program.size; ++id)
      if (P::program.role(id) == Role::argument && P::program.position(id) == argument)
        return Analysis::result.active[id];
    return false;
  }

 private:
  static constexpr bool any_rule(const auto& test) {
    const ActiveProgram& source = Analysis::result;
    for (int id = 0; id < source.program.size; ++id)
      if (source.active[id] && source.rule_index[id] != absent && test(source.rule(id))) return true;
    return false;
  }
};

/// Fn on plain values and Vars X, for results of the plain types Out. Returns them in a flat tuple.
template <class Fn, Options O, class Outs, int Depth, class... X> struct Recorded;

template <class Fn, Options O, class Outs, class... X> CONSTGRAD_HOST_INLINE auto record(const X&... x) {
  return Recorded<Fn, O, Outs, deepest(Types<X...>{}), X...>::call(x...);
}

template <class Fn, Options O, class... Out, class... X> struct Recorded<Fn, O, Types<Out...>, 0, X...> {
  CONSTGRAD_HOST_INLINE static auto call(const X&... x) {
    std::tuple<Out...> results;
    Workspace workspace;
    Invocation<Fn, O, X...>::template run<true>(workspace, results, x...);
    return results;
  }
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
      return record<Fn, O, Types<Out...>>(detail::base(x)...);
    } else {
      using Diagnostic = typename L::Analysis::template Diagnostic<>;
      if constexpr (!std::is_void_v<Diagnostic>) {
        refuse<Diagnostic>();
        return Results{};
      } else if constexpr (!(Scalar<Out> && ...) && requires { typename Direct::Kernel; }) {
        return Direct::template call<Results, Depth>(x...);
      } else if constexpr (is_narrow()) {
        return with_partials(Inputs{}, Count<input_count>{}, x...);
      } else {
        return with_node(Inputs{}, typename Outputs::type{}, Count<sizeof...(Out)>{}, x...);
      }
    }
  }

 private:
  using OnValues = std::conditional_t<(Depth > 1) && may_have_kink(L::P::program) && !is_under_inner_tape<Fn>,
                                      UnderInnerTape<Fn>, Fn>;
  using Direct = OnScalarVars<Fn, HandlesFor<Fn, X>...>;

  static constexpr bool is_narrow() {
    if constexpr (!O.checked && sizeof...(Out) == 1 && (Narrow<Out> && ...) &&
                  ((!OnTape<X> || Narrow<Peeled<X>>) && ...))
      return L::has_partials();
    return false;
  }

  template <int K> CONSTGRAD_HOST_INLINE static const Link& link_of(const X&... x) {
    return VarAccess::link(std::get<K>(std::tie(x...)));
  }

  using Both = typename L::template FlatVjp<true>;

  /// The value, and the partials times the seed.
  template <int... K> CONSTGRAD_HOST_INLINE static auto pulled(Nth<0, Out...> seed, const X&... x) {
    return record<Both, O, Types<Out..., BaseOf<Nth<K, X...>>...>>(seed, peel(x)...);
  }

  template <int K, int Rank> static constexpr Edge edge() {
    const Program& program = Invocation<Both, O, Out..., Peeled<X>...>::template Final<>::program;
    const int id = program.outputs[1 + Rank];
    if (!L::passes_to(K)) return Edge::none;
    return program.role(id) == Role::argument && program.position(id) == 0 ? Edge::unit : Edge::scaled;
  }

  template <int... K, int... Rank>
  CONSTGRAD_HOST_INLINE static Results with_partials(Ints<K...> /*inputs*/, Ints<Rank...> /*ranks*/, const X&... x) {
    using Z = Nth<0, Out...>;
    if constexpr (L::P::program.size > cost::most_eager_block_nodes) {
      const Link links[] = {link_of<K>(x...)...};
      if (Recording::of(links, input_count) == nullptr) {
        const Z value = std::get<0>(record<Fn, O, Types<Out...>>(peel(x)...));
        return {VarAccess::make(value, Recording::unrecorded(links, input_count))};
      }
    }
    const auto both = pulled<K...>(Z(1.0F), x...);
    const std::array partials{to_double(std::get<1 + Rank>(both))...};
    if constexpr (L::may_mask()) {
      // A zero that a mask made must also stop an infinite cotangent. Any other zero must not.
      if (((partials[Rank] == 0) || ...)) {
        const auto probe = pulled<K...>(Z(std::numeric_limits<float>::quiet_NaN()), x...);
        const Edge edges[] = {(to_double(std::get<1 + Rank>(probe)) == 0 ? Edge::none : Edge::scaled)...};
        const Link links[] = {link_of<K>(x...)...};
        return {VarAccess::make(std::get<0>(both), Recording::record(links, edges, partials.data(), input_count))};
      }
    }
    return {VarAccess::make(std::get<0>(both), Recording::record<edge<K, Rank>()...>(partials, link_of<K>(x...)...))};
  }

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

  template <int... K, class Res, int... Each>
  static auto with_node(Ints<K...> /*inputs*/, Res /*outputs*/, Ints<Each...> /*results*/, const X&... x) {
    const Link links[] = {link_of<K>(x...)...};
    Recording* const recording = Recording::of(links, input_count);
    auto values = record<OnValues, O, Types<Out...>>(peel(x)...);
    Link first = Recording::unrecorded(links, input_count);
    if (recording != nullptr)
      first = recording->record(node_for(Inputs{}, Res{}, values, x...), links, input_count, Outputs::count);
    return Results{wrap<Each>(std::get<Each>(values), first)...};
  }
};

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
