// Eigen's predefined matrices, such as `M::Identity()`, and the members that replace a value, such as `setIdentity()`.
#pragma once
#include <constgrad/ops/assignment.hpp>
#include <constgrad/ops/blocks.hpp>
#include <constgrad/ops/diag.hpp>
#include <constgrad/ops/member_names.hpp>
#include <constgrad/ops/norm.hpp>
#include <constgrad/trace/leaves.hpp>

namespace constgrad::detail {

/// The shape of an M with these sizes: none if it is fixed, one for a vector, or the rows and the columns.
template <class M> struct SizedLike {
  static constexpr std::string_view name = "resize";
  using Fixed = StaticShapeOf<M>;

  static constexpr Shape shape(const Shape& any_scalar, const auto&... given) {
    constexpr int count = sizeof...(given);
    Shape sizes{nonnegative(given.value())...}, all;
    if (count == 1 && is_row<M>) sizes = {1, sizes[0]};
    if (count == 2 && is_column<M>) match(sizes[1], 1);
    if (!any_scalar.require(count == 0 ? Fixed::fixed : sizes.rank() == Fixed::rank || (count == 2 && is_column<M>)))
      return all;
    for (int axis = 0; axis < Fixed::rank; ++axis) {
      const Index fixed = Fixed::extents[axis];
      all.push_back(count == 0 ? Extent(fixed) : fixed >= 0 ? match(fixed, sizes[axis]) : sizes[axis]);
    }
    return all;
  }
  static constexpr auto of(const auto&... sizes) { return derive_shape<SizedLike>(Integer<M>(), sizes...); }
};

/// Each gives the entries of an M of the shape `form`.
template <class M> struct Predefined {
  using Entry = Expr<ElementOf<M>, ScalarShape>;

  template <class Form> using Result = std::conditional_t<IsRefused<Form>, Form, M>;

  template <class Form> static constexpr Result<Form> constant(const Form& form, const auto& value) {
    return Result<Form>(apply_shaped<op::Broadcast>(Entry(value), form));
  }

  template <class Form> static constexpr Result<Form> identity(const Form& form) {
    if constexpr (IsRefused<Form>) {
      return form;
    } else if constexpr (rank_of<M> == 2) {
      M z = constant(form, 0);
      z.diagonal().setOnes();
      return z.eval();
    } else {
      return unit(form, 0);
    }
  }

  template <class Form> static constexpr Result<Form> unit(const Form& form, const auto& i) {
    auto z = constant(form, 0);
    z[i] = 1;
    return z.eval();
  }

  /// As in Eigen, the last entry is `high` itself, and so is the only one.
  static constexpr auto spaced(const auto& form, const auto& low, const auto& high) {
    if constexpr (!is_floating_v<ElementOf<M>>) {
      return refuse<UnsupportedDtype<op::Iota, ElementOf<M>>>();
    } else {
      const auto i = iota(form);
      const auto last = traced_extent<long_axis<M>>(form) - 1;
      const auto step = (Entry(high) - Entry(low)) / constgrad::max(last, 1);
      return M(where(equal(i, last), Entry(high), add(Entry(low), mul(i, step))));
    }
  }

  /// The entries of x that fit, in their places. The others are zeros.
  static constexpr M grown(const auto& form, const M& x) {
    M z = constant(form, 0);
    if constexpr (rank_of<M> == 1) {
      const auto n = constgrad::min(z.size(), traced_extent<0>(x));
      z.head(n) = x.head(n);
    } else {
      const auto rows = constgrad::min(z.rows(), traced_extent<0>(x)),
                 cols = constgrad::min(z.cols(), traced_extent<1>(x));
      z.topLeftCorner(rows, cols) = x.topLeftCorner(rows, cols);
    }
    return z.eval();
  }

  /// Eigen keeps the entries, in their order of storage, only if their number stays. Otherwise they are unspecified.
  static constexpr M resized(const auto& form, const M& x) {
    if constexpr (rank_of<M> == 1 || is_row<M>) {
      return grown(form, x);
    } else {
      InsertionPoint point(x, form);
      point.trace().note_linear_index(node_at<ElementOf<M>>(point, x));
      using OneColumn = Expr<ElementOf<M>, StaticShape<kind_of<M>, dyn>>;
      const auto rows = traced_extent<0>(form), cols = traced_extent<1>(form);
      const OneColumn all = x.reshaped();
      return M(Predefined<OneColumn>::grown(SizedLike<OneColumn>::of(rows * cols), all).reshaped(rows, cols));
    }
  }
};

template <class M, class... X> constexpr Ref constructed(const X&... x) {
  if constexpr (StaticShapeOf<M>::size == Index{sizeof...(X)} && sizeof...(X) > 1) {
    return M(reshaped(Joined<0, 1>{}(Expr<ElementOf<M>, ScalarShape>(x)...), SizedLike<M>::of())).ref();
  } else {
    return Predefined<M>::constant(SizedLike<M>::of(x...), 0).ref();
  }
}

/// The new value of x, by the member of each name.
namespace replaced_by {

/// The shape for these sizes, of which either may be Eigen::NoChange. With none it is x's own.
template <class M, class... N> constexpr auto form(const M& x, const N&... sizes) {
  if constexpr (sizeof...(N) == 0) {
    return shape_of(x);
  } else if constexpr ((std::is_same_v<N, Eigen::NoChange_t> || ...)) {
    const auto chosen = []<class Size>(const auto& own, const Size& given) {
      if constexpr (Traceable<Size>) {
        return given;
      } else {
        return own;
      }
    };
    const std::tuple given{sizes...};
    return SizedLike<M>::of(chosen(x.rows(), std::get<0>(given)), chosen(x.cols(), std::get<1>(given)));
  } else {
    return SizedLike<M>::of(sizes...);
  }
}

/// `make(form, the last Values arguments...)`, where the others are sizes.
template <int Values> constexpr auto with_sizes(const auto& make, const auto& x, const auto&... given) {
  const auto split = [&](const auto& sizes, const auto&... values) {
    return make(std::apply([&](const auto&... size) { return form(x, size...); }, sizes), values...);
  };
  return split_arguments<sizeof...(given) - Values>(split, given...);
}

template <class M> constexpr auto setConstant(const M& x, const auto&... given) {
  return with_sizes<1>([](const auto&... all) { return Predefined<M>::constant(all...); }, x, given...);
}
template <class M> constexpr auto setUnit(const M& x, const auto&... given) {
  return with_sizes<1>([](const auto&... all) { return Predefined<M>::unit(all...); }, x, given...);
}
template <class M> constexpr auto setLinSpaced(const M& x, const auto&... given) {
  return with_sizes<2>([](const auto&... all) { return Predefined<M>::spaced(all...); }, x, given...);
}
constexpr auto fill(const auto& x, const auto& value) { return setConstant(x, value); }
constexpr auto setZero(const auto& x, const auto&... sizes) { return setConstant(x, sizes..., 0); }
constexpr auto setOnes(const auto& x, const auto&... sizes) { return setConstant(x, sizes..., 1); }
template <class M> constexpr auto setIdentity(const M& x, const auto&... sizes) {
  return Predefined<M>::identity(form(x, sizes...));
}
template <class M> constexpr auto setRandom(const M& /*x*/, const auto&... /*sizes*/) {
  return refuse<RandomEntries<M>>();
}

template <class M> constexpr auto resize(const M& x, const auto&... sizes) {
  return Predefined<M>::resized(form(x, sizes...), x);
}
template <class M> constexpr auto conservativeResize(const M& x, const auto&... sizes) {
  return Predefined<M>::grown(form(x, sizes...), x);
}
template <class M> constexpr auto resizeLike(const M& x, const auto& other) {
  if constexpr (rank_of<M> == 1 || is_row<M>) {
    return resize(x, other.size());
  } else {
    return resize(x, other.rows(), other.cols());
  }
}

constexpr auto normalize(const auto& x) { return x.normalized(); }
constexpr auto stableNormalize(const auto& x) { return x.normalized(); }
constexpr auto transposeInPlace(const auto& x) { return dispatch<SwapLastAxes>(x); }
constexpr auto adjointInPlace(const auto& x) { return constgrad::adjoint(x); }
constexpr auto reverseInPlace(const auto& x) { return constgrad::reverse(x); }

}  // namespace replaced_by

namespace handles {

template <class Self> class PredefinedMembers {
 public:
  // Those of a run-time shape take its sizes first.
  template <Traceable... A> static constexpr auto Constant(const A&... given) {
    return made<1>([](const auto&... all) { return Predefined<Self>::constant(all...); }, given...);
  }
  template <Traceable... A> static constexpr auto Unit(const A&... given) {
    return made<1>([](const auto&... all) { return Predefined<Self>::unit(all...); }, given...);
  }
  template <Traceable... A> static constexpr auto LinSpaced(const A&... given) {
    return made<2>([](const auto&... all) { return Predefined<Self>::spaced(all...); }, given...);
  }
  template <Traceable... N> static constexpr auto Zero(const N&... sizes) { return Constant(sizes..., 0); }
  template <Traceable... N> static constexpr auto Ones(const N&... sizes) { return Constant(sizes..., 1); }
  template <Traceable... N> static constexpr auto Identity(const N&... sizes) {
    return Predefined<Self>::identity(SizedLike<Self>::of(sizes...));
  }
  static constexpr auto UnitX() { return Unit(0); }
  static constexpr auto UnitY() { return Unit(1); }
  static constexpr auto UnitZ() { return Unit(2); }
  static constexpr auto UnitW() { return Unit(3); }
  template <Traceable... N> static constexpr auto Random(const N&... /*sizes*/) {
    return refuse<RandomEntries<Self>>();
  }

  // NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define CONSTGRAD_REPLACING(name)                                                                     \
  template <class... A> constexpr decltype(auto) name(const A&... given)& {                           \
    return static_cast<Self&>(*this) = replaced_by::name(static_cast<const Self&>(*this), given...);  \
  }                                                                                                   \
  template <class... A> constexpr auto name(const A&... given)&& {                                    \
    return static_cast<Self&&>(*this) = replaced_by::name(static_cast<const Self&>(*this), given...); \
  }                                                                                                   \
  template <class... A> constexpr auto name(const A&... /*given*/) const& { return refuse<AssignToPart<Self, A...>>(); }
  // NOLINTEND(bugprone-macro-parentheses)
  CONSTGRAD_REPLACING_MEMBERS(CONSTGRAD_REPLACING)
#undef CONSTGRAD_REPLACING

  template <class Other> constexpr void swap(Other&& other) & {
    exchange(static_cast<Self&>(*this), std::forward<Other>(other));
  }
  template <class Other> constexpr void swap(Other&& other) && {
    exchange(static_cast<Self&&>(*this), std::forward<Other>(other));
  }

  /// The right side of an assignment is always read first, so there is nothing to promise.
  constexpr Self& noalias() & { return static_cast<Self&>(*this); }
  constexpr Self&& noalias() && { return static_cast<Self&&>(*this); }

 private:
  template <int Values> static constexpr auto made(const auto& make, const auto&... given) {
    const auto split = [&](const auto& sizes, const auto&... values) {
      return make(std::apply([](const auto&... size) { return SizedLike<Self>::of(size...); }, sizes), values...);
    };
    return split_arguments<sizeof...(given) - Values>(split, given...);
  }

  template <class A, class B> static constexpr void exchange(A&& a, B&& b) {
    const auto first = a.eval();
    const auto second = b.eval();
    std::forward<A>(a) = second;
    std::forward<B>(b) = first;
  }
};

}  // namespace handles
}  // namespace constgrad::detail
