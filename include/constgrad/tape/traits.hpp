// The types that a tape follows, and the plain values under them.
#pragma once
#include <constgrad/tape/recording.hpp>
#include <constgrad/transforms/trees.hpp>

namespace constgrad::detail {

template <class T>
concept Owning = PlainValue<T> && std::same_as<typename Storage<T>::Plain, T>;

/// What a Var can hold. An integer is refused with a clearer error than a concept's.
template <class T>
concept VarValue = Owning<T> || requires { typename T::VarType; };

// They live apart with their operators and <cmath> names, so that lookup finds those for nothing else.
namespace taped {
template <VarValue T> class Var;
template <Owning T> class Variable;
}  // namespace taped
using taped::Var, taped::Variable;

template <class X> inline constexpr bool is_var = false;
template <class T> inline constexpr bool is_var<Var<T>> = true;
template <class X> inline constexpr bool is_variable = false;
template <class T> inline constexpr bool is_variable<Variable<T>> = true;

template <class X> inline constexpr int depth_of = Taped<X>::depth;
template <class... L> constexpr int deepest(Types<L...> /*types*/) { return std::max({0, depth_of<L>...}); }
template <class X> using BaseElement = typename Storage<BaseOf<X>>::Element;
template <class X> using BaseShape = typename Storage<BaseOf<X>>::ShapeType;
template <class X> using ExtentsOf = std::array<Index, static_cast<std::size_t>(BaseShape<X>::rank)>;

template <class T> struct Taped<Var<T>> {
  using Base = BaseOf<T>;
  static constexpr int depth = depth_of<T> + 1;
};
template <class T> struct Taped<Variable<T>> : Taped<Var<T>> {};

template <class X>
concept ScalarVar = is_var<X> && Scalar<BaseOf<X>>;

template <ScalarVar S> inline constexpr bool carries_derivatives<S> = true;

template <EigenDense M>
  requires ScalarVar<std::remove_const_t<typename M::Scalar>>
struct Taped<M> {
  using Entry = std::remove_const_t<typename M::Scalar>;
  using Base =
      typename EigenObject<BaseOf<Entry>, std::is_base_of_v<Eigen::MatrixBase<M>, M> ? Kind::matrix : Kind::array,
                           M::RowsAtCompileTime, M::ColsAtCompileTime>::type;
  static constexpr int depth = depth_of<Entry>;
};

template <ScalarVar S, class Allocator> struct Taped<std::vector<S, Allocator>> {
  using Entry = S;
  using Base = std::vector<BaseOf<S>>;
  static constexpr int depth = depth_of<S>;
};

/// An Eigen object or a std::vector of scalar Vars.
template <class X>
concept VarContainer = requires { typename Taped<X>::Entry; };

template <class T, int Depth> struct Wrapping {
  using type = Var<typename Wrapping<T, Depth - 1>::type>;
};
template <class T> struct Wrapping<T, 0> {
  using type = T;
};
/// T inside this many Vars.
template <class T, int Depth> using Wrapped = typename Wrapping<T, Depth>::type;

/// One entry of an X, at X's depth.
template <class X> using ScalarOf = Wrapped<BaseElement<X>, depth_of<X>>;

struct VarAccess {
  /// Whoever has the link knows the slot, so x is no longer fresh. One that is not fresh is not written, as threads may
  /// share it.
  template <class T> CONSTGRAD_HOST_INLINE static const Link& link(const Var<T>& x) {
    if (x.link_.marks > marks::part_note) [[unlikely]]
      x.link_.marks = 0;
    return x.link_;
  }
  template <class T> CONSTGRAD_HOST_INLINE static std::uint64_t id(const Var<T>& x) { return x.link_.recording; }
  /// For a parameter that was passed by value, and that goes into one operation.
  template <class T> CONSTGRAD_HOST_INLINE static void expire(Var<T>& x) { x.link_.marks |= marks::expiring; }
  /// A copy that stays fresh, of such a parameter.
  template <class T> CONSTGRAD_HOST_INLINE static Var<T> passed_on(const Var<T>& x) { return make(value(x), x.link_); }
  /// The link for that operation, with the size of the statement of an operand that is expiring.
  template <class T> CONSTGRAD_HOST_INLINE static Link operand(const Var<T>& x) {
    if ((x.link_.marks & marks::expiring) != 0) return {x.link_.recording, x.link_.slot, x.link_.marks & marks::size};
    return {link(x).recording, x.link_.slot};
  }
  template <class T> CONSTGRAD_HOST_INLINE static Var<T> make(T value, Link link) {
    return Var<T>(static_cast<T&&>(value), link);  // GCC 12 makes std::move a call
  }
  template <class T> static Var<T> relinked(Var<T> x, Link link) {
    x.link_ = link;
    return x;
  }
  /// What `value()` returns, whether or not a part of the Var has been written.
  template <class T> CONSTGRAD_HOST_INLINE static const T& value(const Var<T>& x) { return x.value_.get(); }
  /// `value()`, for a use that no branch depends on.
  template <class T> static const T& current_value(const Var<T>& x) {
    if constexpr (!ScalarVar<Var<T>>) x.aliases_.require_current();
    return x.value_.get();
  }
  /// An assignment that no alias hears of.
  template <class T> CONSTGRAD_HOST_INLINE static void overwrite(Var<T>& x, const Var<T>& by) {
    x.value_ = by.value_;
    x.link_ = copied_link(by);
  }
  template <class T> CONSTGRAD_HOST_INLINE static Link copied_link(const Var<T>& x) {
    return {link(x).recording, x.link_.slot, x.link_.part_note()};
  }
  template <class V> static auto& aliases(V& x) { return x.aliases_; }
  template <class T> static void set_part_note(Var<T>& x, std::uint32_t number) { x.link_.marks = number; }
  template <class T> static const auto& state(const Variable<T>& x) { return x.state_; }
  template <class T> static Variable<T> variable(const std::shared_ptr<void>& state) {
    return Variable<T>(std::static_pointer_cast<Var<T>>(state));
  }
};

/// The plain value under a Var or a Variable.
template <class X> CONSTGRAD_HOST_INLINE const auto& base(const X& x) {
  if constexpr (is_var<X>) {
    return detail::base(VarAccess::value(x));
  } else if constexpr (is_variable<X>) {
    return detail::base(x.value());
  } else {
    return x;
  }
}

/// The same, for code that may branch on it.
template <class X> CONSTGRAD_HOST_INLINE const auto& read_base(const X& x) {
  if constexpr (is_var<X>) note_reading(VarAccess::link(x));
  return detail::base(x);
}

template <class X> ExtentsOf<X> extents_of(const X& x) {
  if constexpr (EigenDense<X> && BaseShape<X>::rank == 2) {
    return {x.rows(), x.cols()};
  } else if constexpr (EigenDense<X> || VarContainer<X>) {
    return {static_cast<Index>(x.size())};
  } else {
    return Storage<BaseOf<X>>::view(detail::base(x)).extents;
  }
}

/// A plain T of these extents, whose entries are not set.
template <class T> T shaped([[maybe_unused]] const ExtentsOf<T>& extents) {
  T x{};
  if constexpr (!Storage<T>::ShapeType::fixed) Storage<T>::resize(x, extents);
  return x;
}

/// Calls `visit(entry)` on each entry of a plain value that owns them, in row-major order.
template <class T> void for_each_by_rows(T& x, const auto& visit) {
  const auto view = Storage<std::remove_const_t<T>>::view(x);
  for_each_offset<view.rank>([&](Index at) { visit(view.data[at]); }, view.extents, view.strides);
}

/// A plain value, or a constant Var.
template <class T> T filled(const ExtentsOf<T>& extents, float number) {
  auto x = shaped<BaseOf<T>>(extents);
  for_each_by_rows(x, [&](auto& entry) { entry = entry_cast<BaseElement<T>>(number); });
  return T(std::move(x));
}

}  // namespace constgrad::detail
