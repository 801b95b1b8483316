// Comparisons and logic. Their results are bool.
#pragma once
#include <constgrad/trace/gradient.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and operators
#define CONSTGRAD_PREDICATE(Name, function, Operand, takes_bool, symbol)                              \
  namespace op {                                                                                      \
  struct Name : ElementwiseOp {                                                                       \
    static constexpr std::string_view name = #Name;                                                   \
    static constexpr detail::Role role = detail::Role::compare;                                       \
    static constexpr bool packed = true, logical = takes_bool;                                        \
    template <Operand T> CONSTGRAD_INLINE static constexpr auto eval(T a, T b) { return a symbol b; } \
  };                                                                                                  \
  }                                                                                                   \
  inline constexpr Op<op::Name> function;                                                             \
  template <> struct Gradient<op::Name> : NotDifferentiable {}
// NOLINTEND(bugprone-macro-parentheses)

namespace constgrad {

namespace detail {
template <class T>
concept Comparable = Numeric<T> || Logical<T>;
}

CONSTGRAD_PREDICATE(Less, less, detail::Ordered, false, <);
CONSTGRAD_PREDICATE(LessEqual, less_equal, detail::Ordered, false, <=);
CONSTGRAD_PREDICATE(Greater, greater, detail::Ordered, false, >);
CONSTGRAD_PREDICATE(GreaterEqual, greater_equal, detail::Ordered, false, >=);
CONSTGRAD_PREDICATE(Equal, equal, detail::Comparable, true, ==);
CONSTGRAD_PREDICATE(NotEqual, not_equal, detail::Comparable, true, !=);
CONSTGRAD_PREDICATE(LogicalAnd, logical_and, detail::Logical, true, &&);
CONSTGRAD_PREDICATE(LogicalOr, logical_or, detail::Logical, true, ||);
CONSTGRAD_PREDICATE(LogicalXor, logical_xor, detail::Logical, true, !=);

namespace op {
struct LogicalNot : ElementwiseOp {
  static constexpr std::string_view name = "LogicalNot";
  static constexpr bool packed = true, logical = true;
  template <detail::Logical T> CONSTGRAD_INLINE static constexpr T eval(T x) { return !x; }
};
}  // namespace op
inline constexpr Op<op::LogicalNot> logical_not;
template <> struct Gradient<op::LogicalNot> : NotDifferentiable {};

}  // namespace constgrad

#undef CONSTGRAD_PREDICATE
