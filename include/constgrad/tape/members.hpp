// Eigen's members, on Vars. Each one compiles the handle's member of the same name.
#pragma once
#include <constgrad/ops/member_names.hpp>
#include <constgrad/tape/dispatch.hpp>
#include <constgrad/tape/indices.hpp>

namespace constgrad::detail {

struct Itself {
  constexpr auto operator()(const auto& x) const { return x; }
};

/// `Then(First(x), rest...)`. A result that has members of its own, such as a triangular factor, loses them.
template <class First, class Then> struct Chained {
  constexpr auto operator()(const auto& x, const auto&... rest) const {
    using Returned = decltype(Then{}(First{}(x), rest...));
    if constexpr (Handle<Returned>) {
      return typename Returned::HandleType(Then{}(First{}(x), rest...).ref());
    } else {
      return Then{}(First{}(x), rest...);
    }
  }
};

template <class First, class Then> struct Staged {
  constexpr auto operator()(const auto& x) const { return Then{}(First{}(x)); }
};

namespace taped {

template <class V, class Step> class Pending;

/// Self has `operand()`, a Var. Step turns its handle into what has the members.
template <class Self, class Step = Itself> class Members {
  template <class Fn, class... X> auto apply(Fn /*body*/, const X&... given) const {
    return dispatch<Chained<Step, Fn>>(static_cast<const Self&>(*this).operand(), given...);
  }
  template <class Fn, class... I> auto indexed(Fn body, const I&... index) const {
    if constexpr ((Value<I> && ...)) {
      return apply(body, index...);
    } else {
      const auto& x = static_cast<const Self&>(*this).operand();
      return [&]<int... Axis>(Ints<Axis...>) {
        return apply(body, resolved(index, indexed_extent<Axis, sizeof...(I), I>(x))...);
      }(Count<sizeof...(I)>{});
    }
  }
  template <class Next> auto then(Next /*next*/) const {
    const auto x = static_cast<const Self&>(*this).operand();
    return Pending<std::remove_const_t<decltype(x)>, Staged<Step, Next>>(x);
  }

 public:
  template <TapeIndex I> auto operator[](const I& i) const {
    return indexed([](const auto& self, const auto& at) { return self[at]; }, i);
  }
  template <TapeIndex... I> auto operator()(const I&... i) const {
    return indexed([](const auto& self, const auto&... at) { return self(at...); }, i...);
  }
  template <constgrad::Scalar T> auto cast() const {
    return apply([](const auto& self) { return self.template cast<T>(); });
  }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define CONSTGRAD_MEMBER(name)                                                                        \
  template <Value... X> auto name(const X&... given) const {                                          \
    return apply([](const auto& self, const auto&... rest) { return self.name(rest...); }, given...); \
  }
#define CONSTGRAD_SIZED(name)                                                                                    \
  CONSTGRAD_MEMBER(name)                                                                                         \
  template <Index First, Index... N, Value... X> auto name(const X&... given) const {                            \
    return apply([](const auto& self, const auto&... rest) { return self.template name<First, N...>(rest...); }, \
                 given...);                                                                                      \
  }
#define CONSTGRAD_PENDING(name)                                \
  auto name() const {                                          \
    return then([](const auto& self) { return self.name(); }); \
  }
  // NOLINTEND(bugprone-macro-parentheses)

  CONSTGRAD_PART_MEMBERS(CONSTGRAD_MEMBER)
  CONSTGRAD_ARRAY_MEMBERS(CONSTGRAD_MEMBER)
  CONSTGRAD_VALUE_MEMBERS(CONSTGRAD_MEMBER)
  CONSTGRAD_BLOCK_MEMBERS(CONSTGRAD_SIZED)
  CONSTGRAD_SIZED_VALUE_MEMBERS(CONSTGRAD_SIZED)
  CONSTGRAD_STAGED_MEMBERS(CONSTGRAD_PENDING)
#undef CONSTGRAD_MEMBER
#undef CONSTGRAD_SIZED
#undef CONSTGRAD_PENDING
};

/// What `colwise()`, `asDiagonal()`, `llt()` and their like return. It is recorded along with what is done to it.
template <class V, class Step> class Pending : public Members<Pending<V, Step>, Step> {
 public:
  using PendingStep = Step;
  explicit Pending(const V& x) : x_(x) {}
  const V& operand() const { return x_; }

 private:
  V x_;
};

/// The members of a Var or a Variable, which also know their extents.
template <class Self> class ShapedMembers : public Members<Self> {
 public:
  static constexpr int rank() { return BaseShape<Self>::rank; }
  Index extent(int axis) const {
    if (axis < 0 || axis >= rank()) raise_out_of_range("extent", axis, 1, rank());
    return extents_of(static_cast<const Self&>(*this))[static_cast<std::size_t>(axis)];
  }
  template <Index Axis> Index extent() const { return extent(static_cast<int>(Axis < 0 ? Axis + rank() : Axis)); }
  Index rows() const { return rank() == 0 ? 1 : extent(std::max(rank() - 2, 0)); }
  Index cols() const { return rank() < 2 ? 1 : extent(rank() - 1); }
  Index size() const {
    Index product = 1;
    for (int axis = 0; axis < rank(); ++axis) product *= extent(axis);
    return product;
  }

  /// A copy that is no part of anything.
  auto eval() const {
    const auto& x = operand();
    return VarAccess::make(VarAccess::current_value(x), {VarAccess::link(x).recording, VarAccess::link(x).slot});
  }

  /// A scalar Var for each entry: in an Eigen object if this is one, and otherwise in a std::vector, row by row.
  auto entries() const {
    return arranged<BaseOf<Self>>(extents_of(static_cast<const Self&>(*this)), scalars_of(operand()));
  }

 private:
  friend Members<Self>;
  decltype(auto) operand() const { return as_var(static_cast<const Self&>(*this)); }
};

}  // namespace taped
}  // namespace constgrad::detail
