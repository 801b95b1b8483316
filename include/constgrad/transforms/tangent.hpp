// Jacobians in the tangent space of rotations and poses: a quaternion or a pose q is perturbed as q exp(d), or exp(d)
// q, at d = 0. The perturbation is an identity with a derivative, so no exponential or product with zero is left to
// run.
#pragma once
#include <constgrad/ops/linalg/group_vector.hpp>
#include <constgrad/transforms/custom_gradient.hpp>
#include <constgrad/transforms/jacobian.hpp>

namespace constgrad {

/// Where a perturbation goes: q exp(d) is in the body's frame, and exp(d) q in the world's.
enum class Perturbation { right, left };

namespace detail {

/// The tangent space of a group, whose elements are the last `rank` axes of a tensor x. For a perturbation d:
///   from_change(g, x)   the cotangent of d, from that of the perturbed x
///   to_change(g, x)     the cotangent of x, from that of the d which a change of x amounts to
template <Perturbation Side> struct RotationSpace {
  static constexpr int rank = 1, dimension = 3, turn = Side == Perturbation::right ? 1 : -1;

  // dq = q (d / 2, 0).
  static constexpr auto from_change(const auto& g, const auto& q) {
    const auto v = split(q), u = split(g);
    return joined(
        scaled(0.5, scaled(component(q, 3), u) + scaled(-component(g, 3), v) + scaled(turn, cross_product(u, v))));
  }

  // d = 2 vec(q^-1 dq).
  static constexpr auto to_change(const auto& g, const auto& q) {
    const auto v = split(q), d = scaled(2 / sum<-1>(square(q)), split(g));
    const auto u = scaled(component(q, 3), d) + scaled(turn, cross_product(v, d));
    return constgrad::stack<-1>(u.x, u.y, u.z, -inner_product(v, d));
  }
};

template <Perturbation Side> struct PoseSpace {
  static constexpr int rank = 2, dimension = 6;

  // The perturbed pose is x exp(d) or exp(d) x. On the left each column c moves by w x c, and the origin by v too.
  static constexpr auto from_change(const auto& g, const auto& x) {
    const auto pose = columns_of(x), change = columns_of(g);
    const auto spin =
        cross_product(pose.x, change.x) + cross_product(pose.y, change.y) + cross_product(pose.z, change.z);
    if constexpr (Side == Perturbation::right) {
      return twist_of(pose.unturned(change.origin), pose.unturned(spin));
    } else {
      return twist_of(change.origin, spin + cross_product(pose.origin, change.origin));
    }
  }

  // On the left, w is half the sum of c x dc over the columns, and v is what that leaves of the origin's change.
  static constexpr auto to_change(const auto& g, const auto& x) {
    const auto pose = columns_of(x);
    auto shift = split(g), spin = spin_of(g);
    if constexpr (Side == Perturbation::right) {
      shift = pose.turned(shift);
      spin = pose.turned(spin);
    } else {
      spin = spin + cross_product(shift, pose.origin);
    }
    const auto half = scaled(0.5, spin);
    return homogeneous(cross_product(half, pose.x), cross_product(half, pose.y), cross_product(half, pose.z), shift, 0);
  }
};

template <class T, Perturbation Side> struct SpaceOf {};
template <class H, Perturbation Side> struct SpaceOf<handles::Quaternion<H>, Side> : RotationSpace<Side> {};
template <class H, Perturbation Side> struct SpaceOf<handles::Pose<H>, Side> : PoseSpace<Side> {};
template <template <class> class Item, class H, Perturbation Side>
struct SpaceOf<handles::GroupVector<Item, H>, Side> : SpaceOf<Item<H>, Side> {};

/// A quaternion, a pose, or a vector of either.
template <class T>
concept InGroup = requires { SpaceOf<T, Perturbation::right>::dimension; };

/// The one leaf of such a value.
template <InGroup T> constexpr auto leaf_of(const T& element) {
  return Branch<T>::unpack(element, [](const auto& leaf) { return leaf; });
}

struct Unmoved {
  constexpr auto operator()(auto element, auto /*perturbation*/) const { return element; }
};

template <Perturbation Side> struct UnmovedRule {
  template <class T> constexpr auto operator()(auto g, auto /*result*/, T element, auto /*perturbation*/) const {
    return std::tuple{
        g, as_kind<Kind::matrix>(SpaceOf<T, Side>::from_change(as_tensor(leaf_of(g)), as_tensor(leaf_of(element))))};
  }
};

/// A perturbation of zero for each element.
struct NoPerturbation {
  template <class Space> struct Form {
    static constexpr std::string_view name = "tangent_jacobian";
    static constexpr Shape shape(const Shape& x) { return batch_of(x, Space::rank).push_back(Space::dimension); }
  };

  template <class T> constexpr auto operator()(T element) const {
    const auto x = as_tensor(leaf_of(element));
    return as_kind<Kind::matrix>(filled_like<ElementOf<std::remove_const_t<decltype(x)>>>(
        derive_shape<Form<SpaceOf<T, Perturbation::right>>>(x), 0));
  }
};

template <Perturbation Side> struct NoPerturbationRule {
  template <class T> constexpr auto operator()(auto g, auto /*result*/, T element) const {
    return map_children(element, [&]<class H>(const H& x) {
      return as_kind<kind_of<H>>(SpaceOf<T, Side>::to_change(as_tensor(g), as_tensor(x)));
    });
  }
};

/// The tree with `f(element)` for each quaternion, pose, or vector of them.
template <class T, class F> constexpr auto map_group_elements(const T& tree, const F& f) {
  if constexpr (InGroup<T>) {
    return f(tree);
  } else if constexpr (IsBranch<T>) {
    return map_children(tree, [&](const auto& child) { return map_group_elements(child, f); });
  } else {
    return tree;
  }
}

/// The tree `at`, from its `chart`: the same tree with perturbations for those of its elements that are perturbed.
template <Perturbation Side, class T, class Chart> constexpr auto from_chart(const T& at, const Chart& chart) {
  if constexpr (std::is_same_v<T, Chart>) {
    return chart;
  } else if constexpr (!InGroup<T>) {
    return Branch<T>::unpack(at, [&](const auto&... child) {
      return Branch<Chart>::unpack(chart, [&](const auto&... part) { return T{from_chart<Side>(child, part)...}; });
    });
  } else if constexpr (is_frozen<decltype(leaf_of(at))>) {
    return at;
  } else {
    return WithRule<Unmoved, UnmovedRule<Side>>{}(at, chart);
  }
}

/// F from charts to a chart, with its own value beside that. The last argument has the points that the charts are at.
template <class F, Perturbation Side, int Arguments> struct InCharts : BuiltIn {
  constexpr auto operator()(const auto&... all) const {
    return split_arguments<Arguments>(
        [](const auto& charts, const auto& points) {
          return [&]<int... K>(Ints<K...>) {
            return charted(call_traced<F>(from_chart<Side>(std::get<K>(points), std::get<K>(charts))...));
          }(Count<Arguments>{});
        },
        all...);
  }

 private:
  static constexpr auto perturbations(const auto& tree) {
    return map_group_elements(tree, WithRule<NoPerturbation, NoPerturbationRule<Side>>{});
  }

  template <class R> static constexpr auto charted(const R& result) {
    return std::make_tuple(perturbations(result), aux(result));
  }
  template <class R, class Extra> static constexpr auto charted(const std::tuple<R, Aux<Extra>>& result) {
    return std::make_tuple(perturbations(std::get<0>(result)),
                           aux(std::tuple<R, Extra>{std::get<0>(result), std::get<1>(result).value}));
  }
};

template <class Chosen, Perturbation Side, bool WithValue> struct TangentJacobian;

template <int... I, Perturbation Side, bool WithValue> struct TangentJacobian<Ints<I...>, Side, WithValue> {
  template <int Position, class T> static constexpr auto chart_of(const T& tree) {
    if constexpr (((Position == I) || ...)) {
      return map_group_elements(tree, NoPerturbation{});
    } else {
      return tree;
    }
  }

  template <class F> struct Of : BuiltIn {
    template <class... A> using Hint = ValueAnd<WithValue, Natural>;

    template <class... In> constexpr auto operator()(const In&... in) const {
      using Diagnostic = typename ArgumentCheck<F, Ints<I...>, In...>::Diagnostic;
      if constexpr (!std::is_void_v<Diagnostic>) {
        return refuse<Diagnostic>();
      } else {
        using Both =
            typename Jacobian<Ints<I...>, Choice::cheaper, true>::template Of<InCharts<F, Side, sizeof...(In)>>;
        const auto all = [&]<int... K>(Ints<K...>) {
          return Both{}(chart_of<K>(in)..., std::tuple<In...>{in...});
        }(Count<sizeof...(In)>{});
        if constexpr (IsRefused<decltype(all)>) {
          return all;
        } else if constexpr (WithValue) {
          return std::make_tuple(std::get<1>(std::get<0>(all)), std::get<1>(all));
        } else {
          return std::get<1>(all);
        }
      }
    }
  };
};

}  // namespace detail

/// As `jacobian`, but a quaternion has 3 columns where it is an argument, and 3 rows where it is a result. A pose
/// has 6.
template <Perturbation Side, int... I, Transformable F> constexpr auto tangent_jacobian(const F& f) {
  return detail::transform<detail::TangentJacobian<detail::Positions<I...>, Side, false>::template Of>(f);
}
template <Perturbation Side, int... I, Transformable F> constexpr auto value_and_tangent_jacobian(const F& f) {
  return detail::transform<detail::TangentJacobian<detail::Positions<I...>, Side, true>::template Of>(f);
}

/// The same, on the right.
template <int... I, Transformable F> constexpr auto tangent_jacobian(const F& f) {
  return constgrad::tangent_jacobian<Perturbation::right, I...>(f);
}
template <int... I, Transformable F> constexpr auto value_and_tangent_jacobian(const F& f) {
  return constgrad::value_and_tangent_jacobian<Perturbation::right, I...>(f);
}

}  // namespace constgrad
