// Jacobians in the tangent space of rotations: a quaternion q is perturbed as q exp(d), or exp(d) q, at d = 0.
// The perturbation is an identity with a derivative, so no exponential or product with zero is left to run.
#pragma once
#include <constgrad/ops/linalg/quaternion.hpp>
#include <constgrad/transforms/custom_gradient.hpp>
#include <constgrad/transforms/jacobian.hpp>

namespace constgrad {

/// Where a rotation's perturbation goes: q exp(d) is in the body's frame, and exp(d) q in the world's.
enum class Perturbation { right, left };

namespace detail {

template <class T> inline constexpr bool is_quaternion = false;
template <class H> inline constexpr bool is_quaternion<handles::Quaternion<H>> = true;

template <Perturbation Side> constexpr auto composed(const auto& q, const auto& small) {
  if constexpr (Side == Perturbation::right) {
    return q * small;
  } else {
    return small * q;
  }
}

template <class Q> constexpr auto zero_angles(const Q& q) {
  using T = ElementOf<decltype(q.w())>;
  InsertionPoint point(q);
  Trace& trace = point.trace();
  return handle_at<T>(point, trace.filled(0, stored(dtype_of<T>), {trace.index(3)}), StaticShape<Kind::matrix, 3>{});
}

struct Unmoved {
  constexpr auto operator()(auto q, auto /*angles*/) const { return q; }
};

/// dq = q (d / 2, 0), transposed.
template <Perturbation Side> struct UnmovedRule {
  constexpr auto operator()(auto g, auto /*result*/, auto q, auto /*angles*/) const {
    return std::tuple{g, 0.5 * composed<Side>(q.conjugate(), g).vec()};
  }
};

struct NoAngles {
  constexpr auto operator()(auto q) const { return zero_angles(q); }
};

/// d = 2 vec(q^-1 dq), transposed.
template <Perturbation Side> struct NoAnglesRule {
  constexpr auto operator()(auto g, auto /*result*/, auto q) const {
    const auto scaled = 2 / q.squaredNorm() * g;
    const auto v = split(q.coeffs()), d = split(scaled);
    const auto turn = Side == Perturbation::right ? 1 : -1;
    const auto across = cross_product(v, d);
    return constgrad::quaternion(-inner_product(v, d), q.w() * d.x + turn * across.x, q.w() * d.y + turn * across.y,
                                 q.w() * d.z + turn * across.z);
  }
};

/// The tree with `f(q)` for each quaternion.
template <class T, class F> constexpr auto map_quaternions(const T& tree, const F& f) {
  if constexpr (is_quaternion<T>) {
    return f(tree);
  } else if constexpr (IsBranch<T>) {
    return map_children(tree, [&](const auto& child) { return map_quaternions(child, f); });
  } else {
    return tree;
  }
}

/// The tree `at`, from its `chart`: the same tree with angles for those of its quaternions that are perturbed.
template <Perturbation Side, class T, class Chart> constexpr auto from_chart(const T& at, const Chart& chart) {
  if constexpr (std::is_same_v<T, Chart>) {
    return chart;
  } else if constexpr (!is_quaternion<T>) {
    return Branch<T>::unpack(at, [&](const auto&... child) {
      return Branch<Chart>::unpack(chart, [&](const auto&... part) { return T{from_chart<Side>(child, part)...}; });
    });
  } else if constexpr (is_frozen<std::remove_cvref_t<decltype(at.coeffs())>>) {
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
  static constexpr auto angles(const auto& tree) {
    return map_quaternions(tree, WithRule<NoAngles, NoAnglesRule<Side>>{});
  }

  template <class R> static constexpr auto charted(const R& result) {
    return std::make_tuple(angles(result), aux(result));
  }
  template <class R, class Extra> static constexpr auto charted(const std::tuple<R, Aux<Extra>>& result) {
    return std::make_tuple(angles(std::get<0>(result)),
                           aux(std::tuple<R, Extra>{std::get<0>(result), std::get<1>(result).value}));
  }
};

template <class Chosen, Perturbation Side, bool WithValue> struct TangentJacobian;

template <int... I, Perturbation Side, bool WithValue> struct TangentJacobian<Ints<I...>, Side, WithValue> {
  template <int Position, class T> static constexpr auto chart_of(const T& tree) {
    if constexpr (((Position == I) || ...)) {
      return map_quaternions(tree, NoAngles{});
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

/// As `jacobian`, but a quaternion has 3 columns where it is an argument, and 3 rows where it is a result.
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
