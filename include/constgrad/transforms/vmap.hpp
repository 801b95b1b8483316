// A function over a batch.
#pragma once
#include <constgrad/control/batch_op.hpp>
#include <constgrad/transforms/jvp.hpp>
#include <constgrad/transforms/scan.hpp>

namespace constgrad {

/// Among the axes of `vmap`: every element of the batch sees the whole of this argument.
inline constexpr Index shared = std::numeric_limits<Index>::min();

namespace detail {

struct VmapName {
  static constexpr std::string_view name = "vmap";
};

/// A tree with the batch axis of each leaf moved to the front.
template <Index Axis, class T> constexpr auto batch_first(const T& tree) {
  if constexpr (Axis == 0 || Axis == shared) {
    return tree;
  } else if constexpr (IsBranch<T>) {
    return map_children(tree, [](const auto& child) { return batch_first<Axis>(child); });
  } else {
    constexpr Index axis = Axis < 0 ? Axis + rank_of<T> : Axis;
    return [&]<int... A>(Ints<A...>) {
      return transpose<axis, (A < axis ? A : A + 1)...>(tree);
    }(Count<(rank_of<T> > 0 ? rank_of<T> - 1 : 0)>{});
  }
}

/// What one call gets of an argument.
template <Index Axis, class T>
auto element_of(const T& tree) ->
    typename std::conditional_t<Axis == shared, std::type_identity<T>,
                                MapTree<ToSlice, decltype(batch_first<Axis>(tree))>>::type;

/// A tree of results with each batch of columns turned from rows back into columns.
template <class Each, class T> constexpr auto as_columns(const T& tree) {
  if constexpr (IsBranch<T>) {
    return map_children_beside<Each>(
        tree, []<class E>(const auto& child, std::type_identity<E>) { return as_columns<E>(child); });
  } else if constexpr (rank_of<Each> == 1 && kind_of<T> != Kind::tensor) {
    return transpose(tree);
  } else {
    return tree;
  }
}

template <class... L> constexpr bool any_eigen_handle(Types<L...> /*leaves*/) {
  return ((rank_of<L> == 2 && kind_of<L> != Kind::tensor) || ...);
}

template <class X> constexpr bool is_eigen_matrix() {
  if constexpr (EigenDense<X>) return X::ColsAtCompileTime != 1;
  return false;
}

/// F, with its sequences first. Order has the position that each of them had.
template <class F, int... Order> struct Reordered : BuiltIn {
  static constexpr int find(int position) { return first_true({Order == position...}); }
  constexpr auto operator()(const auto&... in) const {
    return [&]<int... K>(Ints<K...>) {
      return call_traced<F>(std::get<find(K)>(std::tie(in...))...);
    }(Count<sizeof...(in)>{});
  }
};

/// The last Bound arguments are shared, whatever Axes says.
template <int Bound, Index... Axes> struct Mapping {
  static constexpr Index axis(int position, int count) {
    constexpr Index axes[] = {Axes..., 0};
    return position >= count - Bound ? shared : axes[position < int{sizeof...(Axes)} ? position : int{sizeof...(Axes)}];
  }

  /// The positions of the mapped arguments, and then of the shared ones.
  template <int N>
  static constexpr std::array<int, N> order = [] {
    std::array<int, N> positions{};
    std::size_t next = 0;
    for (const bool wanted : {false, true})
      for (int k = 0; k < N; ++k)
        if ((axis(k, N) == shared) == wanted) positions[next++] = k;
    return positions;
  }();

  template <class F> struct Of : BuiltIn {
    /// Only a plain argument shows whether it is an Eigen matrix.
    template <class... A> static constexpr auto diagnose_plain() {
      constexpr bool vague = []<int... K>(Ints<K...>) {
        return ((is_eigen_matrix<A>() && axis(K, sizeof...(A)) != shared) || ...);
      }(Count<sizeof...(A)>{});
      return Diagnosed<std::conditional_t<sizeof...(Axes) == 0 && vague, BatchAxes<A...>, void>>{};
    }

    template <class... In> static constexpr auto body_arguments(In... /*in*/) {
      return []<int... K>(Ints<K...>) {
        return Types<decltype(element_of<axis(K, sizeof...(In))>(std::declval<In>()))...>{};
      }(Count<sizeof...(In)>{});
    }

    template <class... In> constexpr auto operator()(const In&... in) const {
      constexpr int count = sizeof...(In);
      if constexpr (count <= Bound ||
                    (sizeof...(Axes) != 0 && (int{sizeof...(Axes)} + Bound != count || ((Axes == shared) && ...)))) {
        return refuse<BatchAxes<Attributes<Axes...>, In...>>();
      } else {
        return arrange(Count<count>{}, in...);
      }
    }

   private:
    template <int... K, class... In> static constexpr auto arrange(Ints<K...> /*positions*/, const In&... in) {
      constexpr int count = sizeof...(In), mapped = ((axis(K, count) == shared ? 0 : 1) + ...);
      constexpr bool columns = ((axis(K, count) % 2 != 0 && any_eigen_handle(Leaves<In>{})) || ...);
      const std::tuple<decltype(batch_first<axis(K, count)>(in))...> moved{batch_first<axis(K, count)>(in)...};
      return split_arguments<mapped>(Over<columns, order<count>[K]...>{}, std::get<order<count>[K]>(moved)...);
    }

    template <bool Columns, int... Order> struct Over {
      constexpr auto operator()(const auto&... all) const {
        return over<Reordered<F, Order...>, Columns, Order...>(all...);
      }
    };

    template <int... Order, class... T> static constexpr auto diagnose_body(Types<T...> /*arguments*/) {
      return []<int... K>(Ints<K...>) {
        return diagnose_trace<F, Nth<Reordered<F, Order...>::find(K), T...>...>();
      }(Count<sizeof...(T)>{});
    }

    template <class G, bool Columns, int... Order, class... X, class... S>
    static constexpr auto over(const std::tuple<X...>& xs, const S&... rest) {
      using Along = decltype(sequences_of(Leaves<X...>{}));
      if constexpr (any_refused(Leaves<X...>{})) {
        return Refused<G>{};
      } else if constexpr (!Along::valid) {
        return refuse<ShapeMisfit<VmapName, X...>>();
      } else {
        using Diagnostic =
            typename decltype(diagnose_body<Order...>(Types<typename MapTree<ToSlice, X>::type..., S...>{}))::type;
        if constexpr (!std::is_void_v<Diagnostic>) {
          return refuse<Diagnostic>();
        } else {
          using P = ProgramOf<G, typename MapTree<ToSlice, X>::type..., S...>;
          InsertionPoint point(xs, rest...);
          const int count = common_length<VmapName>(point.trace(), leaf_nodes(point, xs));
          const auto stacks = converted_tree<typename MapTree<typename Along::Stack, typename P::Result>::type>(
              point,
              record_batch<BodyOf<P>, leaf_count<X...>, 0>(point.trace(), count, leaf_nodes(point, xs, rest...)));
          if constexpr (Columns) {
            return as_columns<typename P::Result>(stacks);
          } else {
            return stacks;
          }
        }
      }
    }
  };
};

template <class F> inline constexpr bool is_bound = false;
template <class G, class... Data> inline constexpr bool is_bound<Bound<G, Data...>> = true;
template <class F> inline constexpr int bound_count = 0;
template <class G, class... Data> inline constexpr int bound_count<Bound<G, Data...>> = sizeof...(Data);

/// A batch of a function that captures. As it holds that function, no other transform takes it.
template <class F, Index... Axes> struct MappedClosure {
  template <class... Converted> using Of = typename Mapping<1, Axes...>::template Of<Converted...>;

  template <class... A> constexpr auto operator()(const A&... arguments) const {
    if constexpr (any_handle(Leaves<A...>{}) && all_traceable(Leaves<A...>{})) {
      return call_closures<MappedClosure>(std::tie(f), arguments...);
    } else {
      return refuse<Captures<F>>();
    }
  }

  F f;
};

}  // namespace detail

/// f over a batch. There is an axis, or `shared`, for each argument. With none, each is mapped over axis 0.
template <Index... Axes, Transformable F> constexpr auto vmap(const F& f) {
  if constexpr (detail::Closure<F> && !detail::is_bound<F>) {
    return detail::MappedClosure<F, Axes...>{f};
  } else {
    return detail::transform<detail::Mapping<detail::bound_count<F>, Axes...>::template Of>(f);
  }
}

namespace detail {

template <class F> struct EachEntry {
  struct SameShape {
    static constexpr std::string_view name = "binaryExpr";
    static constexpr Shape shape(const Shape& a, const Shape& b) { return match(a, b); }
  };

  template <class X, class... Y> static constexpr auto call(const F& f, const X& x, const Y&... y) {
    const auto flat = [](const auto& array) { return Reshaping<-1>{}(as_tensor(array)); };
    const auto entries = constgrad::vmap(f)(flat(x), flat(reshaped(y, derive_shape<SameShape>(x, y)))...);
    if constexpr (IsRefused<decltype(entries)>) {
      return entries;
    } else {
      return lazy(as_kind<kind_of<X>>(reshaped(entries, shape_of(x))), x, y...);
    }
  }
};

}  // namespace detail
}  // namespace constgrad
