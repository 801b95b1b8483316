// Eigen's matrices and arrays of scalar handles. Eigen's own cannot exist in a constant expression, so each is the
// handle of that shape. That lets code and structs that are templates of their scalar be traced.
#pragma once
#include <constgrad/trace/leaves.hpp>
#include <initializer_list>

namespace constgrad::detail {

template <class H>
concept ScalarHandle = Handle<H> && rank_of<H> == 0;

/// A handle does not know of storage by rows.
template <int Rows, int Options>
concept ByColumns = (Options & Eigen::RowMajor) == 0 || Rows == 1;

/// The handle for Rows x Cols of the scalar handle H.
template <class H, Kind K, Index Rows, Index Cols> struct HandleOfEntries {
  static constexpr Index rows = Rows < 0 ? dyn : Rows, cols = Cols < 0 ? dyn : Cols;
  using Whole = Expr<ElementOf<H>, std::conditional_t<Cols == 1, StaticShape<K, rows>, StaticShape<K, rows, cols>>>;
  using type = std::conditional_t<is_frozen<H>, Frozen<Whole>, Whole>;
};

namespace handles {

template <class H, class Base> struct OfScalars : Base {
  using StandsFor = Base;
  using Base::Base, Base::operator=;
  constexpr OfScalars() = default;
  constexpr OfScalars(const Base& handle) : Base(handle) {}

  /// As in Eigen, one row also serves for a column.
  constexpr OfScalars(std::initializer_list<std::initializer_list<H>> rows) {
    const auto count = static_cast<Index>(rows.size()), length = static_cast<Index>(rows.begin()->size());
    const bool is_turned = rank_of<Base> == 1 && count == 1;
    this->setZero(is_turned ? length : count, is_turned ? 1 : length);
    for (Index i = 0; i < count; ++i)
      for (Index j = 0; j < length; ++j) (*this)(is_turned ? j : i, is_turned ? 0 : j) = rows.begin()[i].begin()[j];
  }
};

}  // namespace handles

template <class H, Kind K, int Rows, int Cols>
using EigenOfHandles = handles::OfScalars<H, typename HandleOfEntries<H, K, Rows, Cols>::type>;

template <class H>
  requires requires { typename H::StandsFor; }
inline constexpr bool is_frozen<H> = is_frozen<typename H::StandsFor>;

}  // namespace constgrad::detail

namespace Eigen {

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define CONSTGRAD_EIGEN_OF_HANDLES(Name, kind)                                                              \
  template <constgrad::detail::ScalarHandle H, int Rows, int Cols, int Options, int MostRows, int MostCols> \
    requires constgrad::detail::ByColumns<Rows, Options>                                                    \
  class Name<H, Rows, Cols, Options, MostRows, MostCols>                                                    \
      : public constgrad::detail::EigenOfHandles<H, constgrad::detail::Kind::kind, Rows, Cols> {            \
    using Base = constgrad::detail::EigenOfHandles<H, constgrad::detail::Kind::kind, Rows, Cols>;           \
                                                                                                            \
   public:                                                                                                  \
    using Base::Base, Base::operator=;                                                                      \
  };
// NOLINTEND(bugprone-macro-parentheses)
CONSTGRAD_EIGEN_OF_HANDLES(Matrix, matrix)
CONSTGRAD_EIGEN_OF_HANDLES(Array, array)
#undef CONSTGRAD_EIGEN_OF_HANDLES

}  // namespace Eigen
