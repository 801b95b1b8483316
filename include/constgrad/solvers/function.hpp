// What the adapters share: a user's function with its data, called on a solver's arrays of doubles.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <constgrad/ops/all.hpp>
#include <constgrad/transforms/jacobian.hpp>
#include <constgrad/untraced/untraced.hpp>

namespace constgrad::detail {

/// A number of unknowns: positive, or `dyn` where it is given at run time.
template <Index N>
concept ProblemSize = N > 0 || N == dyn;

template <Index N> using ColumnIn = Eigen::Map<const Eigen::Matrix<double, eigen_extent(N), 1>>;
template <Index N> using ColumnOut = Eigen::Map<Eigen::Matrix<double, eigen_extent(N), 1>>;

template <class H, int Rank>
concept DoubleOfRank = Handle<H> && std::is_same_v<Stored<ElementOf<H>>, double> && rank_of<H> == Rank;

/// F, which must return a double, or for a Column also a vector of them. That is then a tensor of rank 1, so that its
/// Jacobian has rank 2 even with one row or column.
template <class F, bool Column> struct AsDoubles : BuiltIn {
  constexpr auto operator()(const auto&... in) const {
    const auto result = Transformed<F>{}(in...);
    using R = std::remove_const_t<decltype(result)>;
    if constexpr (any_refused(Leaves<R>{})) {
      return Refused<R>{};
    } else if constexpr (!Column && DoubleOfRank<R, 0>) {
      return constgrad::cast<double>(result);
    } else if constexpr (Column && DoubleOfRank<R, 0>) {
      return as_tensor(constgrad::vector(constgrad::cast<double>(result)));
    } else if constexpr (Column && DoubleOfRank<R, 1>) {
      return as_tensor(constgrad::cast<double>(result));
    } else {
      return refuse<std::conditional_t<Column, NotSolverColumn<R>, NotSolverScalar<R>>>();
    }
  }
};
template <class F, bool Column> inline constexpr bool ends_untraced<AsDoubles<F, Column>> = ends_untraced<F>;
template <class F> using AsScalar = AsDoubles<F, false>;
template <class F> using AsColumn = AsDoubles<F, true>;

/// The length of F's column. The entries are dead code, and the checks of shapes stay.
template <class F> struct LengthOf : BuiltIn {
  constexpr auto operator()(const auto&... in) const { return traced_extent<0>(call_traced<F>(in...)); }
};

/// Raises the first of the diagnostics, and says whether there was none.
template <class... Diagnostic> constexpr auto accepted() {
  using First = typename FirstOf<Diagnostic...>::type;
  if constexpr (std::is_void_v<First>) {
    return std::true_type{};
  } else {
    refuse<First>();
    return std::false_type{};
  }
}

template <class Data> using BoundType = std::remove_cvref_t<decltype(bound_value(std::declval<const Data&>()))>;

/// One copy of the data, for all the transforms H of a function.
template <class B> class SolverFunction;

template <class G, class... Data> class SolverFunction<Bound<G, Data...>> {
 public:
  using Scalar = decltype(transform<AsScalar>(G{}));
  using Column = decltype(transform<AsColumn>(G{}));
  using References = std::tuple<const BoundType<Data>&...>;

  template <class H, class... A> using Call = Invocation<typename H::Fn, H::options, A..., BoundType<Data>...>;
  template <class H, class... A> using Diagnostic = typename Call<H, A...>::Diagnostic;
  /// `accepted`, of a value and its derivative on columns of these sizes.
  template <class H, class Derivative, Index... Size>
  using Accepts = decltype(accepted<Diagnostic<H, ColumnIn<Size>...>, Diagnostic<Derivative, ColumnIn<Size>...>>());

  /// The length of the column, or `dyn`.
  template <class... A> static constexpr Index fixed_length() {
    using R = typename Call<Column, A...>::template Source<>::Result;
    return StaticShapeOf<R>::fixed ? StaticShapeOf<R>::size : dyn;
  }

  explicit SolverFunction(Bound<G, Data...> bound) : bound_(std::move(bound)) {}

  References data() const {
    return TupleLike::unpack(bound_.data, [](const auto&... last) { return References(bound_value(last)...); });
  }

  template <class H, class Out, class... A>
  CONSTGRAD_INLINE void run(Workspace& workspace, Out&& out, const A&... arguments) const {
    TupleLike::unpack(bound_.data,
                      [&](const auto&... last) { H{}.into(workspace, out, arguments..., bound_value(last)...); });
  }

  /// The length of the column, for arguments of these shapes.
  template <class... A> Index length([[maybe_unused]] const A&... arguments) const {
    Index count = fixed_length<A...>();
    if constexpr (fixed_length<A...>() < 0) {
      Workspace workspace;
      run<decltype(transform<LengthOf>(Column{}))>(workspace, count, arguments...);
    }
    return count;
  }

 private:
  Bound<G, Data...> bound_;
};

template <class F, class... Data>
using SolverFunctionOf = SolverFunction<decltype(bind(std::declval<const F&>(), std::declval<const Data&>()...))>;

/// A count as the `int` that solvers take.
inline int solver_count(std::string_view adapter, std::string_view what, Index count, Index least = 1) {
  if (count < least || count > std::numeric_limits<int>::max())
    raise<ShapeError>(adapter, "the number of " + std::string(what) + " is " + text_of(count) + ", and must be from " +
                                   text_of(least) + " to " + text_of(std::numeric_limits<int>::max()));
  return static_cast<int>(count);
}

/// Checks a length that comes from outside. Any is right where `wanted` is `dyn`.
inline void require_length(std::string_view adapter, std::string_view what, Index given, Index wanted) {
  if (wanted != dyn && given != wanted)
    raise<ShapeError>(adapter, std::string(what) + " has " + text_of(given) + " entries, not " + text_of(wanted));
}

}  // namespace constgrad::detail

#include <constgrad/core/restore_macros.hpp>
