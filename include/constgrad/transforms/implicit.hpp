// The solution of F(x, p) = 0 as a function of p. By the implicit function theorem, dx = -(dF/dx)^-1 (dF/dp) dp.
#pragma once
#include <constgrad/ops/linalg/solve.hpp>
#include <constgrad/transforms/jacobian.hpp>

namespace constgrad {
namespace detail {

/// Operands: a solution, which it returns, and the leaves of the parameters P. A pass removes it, so it has no kernel.
template <class F, class X, class... P> struct Implicit : OpaqueOp {
  static constexpr std::string_view name = "Implicit";
  static constexpr Role role = Role::custom_gradient;
  static constexpr bool has_body = true, selective = true;
};

/// F between flat columns. `like` gives the solution's shape.
template <class F, class X, class... P> struct FlatEquations : BuiltIn {
  constexpr auto operator()(const auto& flat, const auto& like, const auto&... leaves) const {
    const auto x = reshaped(flat, shape_of(like));
    InsertionPoint point(x, leaves...);
    // F sees the kinds and structures that the user had.
    const auto equations = std::apply([](const auto&... in) { return call_traced<F>(in...); },
                                      tree_of<std::tuple<X, P...>>(point, leaf_nodes(point, x, leaves...)));
    return reshaped(equations, derive_shape<SameSize>(equations, shape_of(flat)));
  }
};

template <class X> using FlatOf = decltype(Reshaping<-1>{}(as_tensor(std::declval<X>())));

/// The derivatives of FlatEquations in the parameters that vary. The others may have none.
template <class Equations, class Asked, int LeafCount> struct ImplicitSlopes {
  static constexpr bool varies(int leaf) { return Asked::inputs[leaf + 1]; }
  using Flags = FlagsFrom<LeafCount, varies>;

  static constexpr int nth(int wanted) {
    int leaf = 0;
    while (leaf < LeafCount && !(varies(leaf) && wanted-- == 0)) ++leaf;
    return leaf;
  }
  static constexpr int count = [] {
    int found = 0;
    while (nth(found) < LeafCount) ++found;
    return found;
  }();

  template <int... K> static auto positions(Ints<K...>) -> Ints<(nth(K) + 2)...>;
  using Chosen = decltype(positions(Count<count>{}));

  template <bool Transposed> static constexpr auto solved(const auto& right, const auto&... arguments) {
    // It is square, so no run-time size could change the mode.
    const auto slopes =
        transform<Jacobian<Ints<0>, Choice::cheaper, false>::Of>(Transformed<Equations>{})(arguments...);
    if constexpr (StaticShapeOf<std::remove_const_t<decltype(slopes)>>::size == 1) {
      return -right / Reshaping<1>{}(slopes);
    } else if constexpr (Transposed) {
      return -constgrad::solve(constgrad::transpose(slopes), right);
    } else {
      return -constgrad::solve(slopes, right);
    }
  }
};

template <class F> struct Solved : BuiltIn {
  template <class... A> using Hint = typename LikeArguments<0, Ints<0>, A...>::type;

  template <class X, class... P> constexpr auto operator()(const X& x, const P&... p) const {
    if constexpr (!std::is_void_v<TraceDiagnostic<F, X, P...>>) {
      return refuse<TraceDiagnostic<F, X, P...>>();
    } else {
      using R = typename Traced<F, X, P...>::Result;
      if constexpr (!is_square<X, R>()) {
        return refuse<NotSquareSystem<X, R>>();
      } else {
        const auto found = stop_gradient(x);
        InsertionPoint point(found, p...);
        const List<int> inputs = leaf_nodes(point, found, p...);
        Trace& trace = point.trace();
        return X(point.ref(
            trace.add(op_info<Implicit<F, X, P...>>, trace.dtype(inputs[0]), inputs, trace.extents(inputs[0]))));
      }
    }
  }

 private:
  template <class X, class R> static constexpr bool is_square() {
    if constexpr (Handle<X> && Handle<R>) {
      return is_floating_v<ElementOf<X>> && !is_complex_v<ElementOf<X>> &&
             std::is_same_v<Stored<ElementOf<X>>, Stored<ElementOf<R>>> &&
             (!StaticShapeOf<X>::fixed || !StaticShapeOf<R>::fixed || StaticShapeOf<X>::size == StaticShapeOf<R>::size);
    }
    return false;
  }
};

}  // namespace detail

// The rules read the op's result, and not its operand, so that they have the right derivatives themselves.
template <class F, class X, class... P> struct Gradient<detail::Implicit<F, X, P...>> {
 private:
  using Equations = detail::FlatEquations<F, X, P...>;
  template <class Asked> using Parts = detail::ImplicitSlopes<Equations, Asked, detail::leaf_count<P...>>;

  template <class H> using Plain = detail::Expr<detail::Stored<detail::ElementOf<H>>, detail::StaticShapeOf<H>>;

  static constexpr auto flat(const auto& x) { return detail::as_tensor(detail::Reshaping<-1>{}(x)); }

 public:
  // Clang 16 checks access to it from where the alias below is used.
  template <detail::Mode M, class Asked, class... L> static constexpr auto diagnose(detail::Types<L...> /*leaves*/) {
    using namespace detail;
    using Flat = FlatOf<Plain<X>>;
    using S = Differentiation<Equations, typename Parts<Asked>::Chosen, Flat, Plain<X>, Plain<L>...>;
    using InSolution =
        DerivativeDiagnostic<HasJacobian<Choice::cheaper>, Equations, Ints<0>, Flat, Plain<X>, Plain<L>...>;
    return FirstOf<InSolution, typename HasRules<M>::template Diagnostic<S>>{};
  }

  template <detail::Mode M, class Asked>
  using Diagnostic = typename decltype(diagnose<M, Asked>(detail::Leaves<P...>{}))::type;

  template <class Asked, class... L>
  static constexpr auto vjp(Asked /*asked*/, auto g, auto z, auto /*x*/, L... leaves) {
    using namespace detail;
    using D = Parts<Asked>;
    using Pull = typename Vjp<typename D::Chosen, false>::template Of<Equations>;
    const auto cotangents = Pull{}(D::template solved<true>(flat(g), flat(z), z, leaves...), flat(z), z, leaves...);
    InsertionPoint point(cotangents);
    const List<int> ids = leaf_nodes(point, cotangents);
    return std::tuple_cat(std::tuple{zero}, rule_result<typename D::Flags, L...>(point, ids));
  }

  template <class Asked, class... T>
  static constexpr auto jvp(Asked /*asked*/, const std::tuple<T...>& t, auto z, auto /*x*/, auto... leaves) {
    using namespace detail;
    using D = Parts<Asked>;
    const auto change = [&]<int... At>(Ints<At...>) {
      return constgrad::jvp<At...>(Transformed<Equations>{})(std::get<At - 1>(t)..., flat(z), z, leaves...);
    }(typename D::Chosen{});
    return reshaped(D::template solved<false>(change, flat(z), z, leaves...), shape_of(z));
  }
};

/// `implicit(F)(x, p...)` is x, which must solve `F(x, p...) = 0`, with the derivatives in p that it has as a solution.
/// No derivative passes into x itself, so it does not matter how x was found.
template <Transformable F> constexpr auto implicit(const F& f) { return detail::transform<detail::Solved>(f); }

}  // namespace constgrad
