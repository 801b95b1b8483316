// The value that code on a tape computes with.
#pragma once
#include <constgrad/tape/members.hpp>
#include <constgrad/tape/parts.hpp>

namespace constgrad {
namespace detail {

/// A value that never changes, so copies of a large one can share it.
template <class T> class Held {
 public:
  Held() : Held(T{}) {}
  explicit Held(T value) : value_(std::make_shared<const T>(std::move(value))) {}
  // A move would leave the Var with no value.
  Held(const Held&) = default;
  Held& operator=(const Held&) = default;
  ~Held() = default;

  const T& get() const { return *value_; }

 private:
  std::shared_ptr<const T> value_;
};

template <class T>
  requires(is_var<T> || (Storage<T>::ShapeType::fixed && Storage<T>::ShapeType::size <= cost::most_entries_in_var))
class Held<T> {
 public:
  Held() : value_(zero()) {}
  CONSTGRAD_HOST_INLINE explicit Held(const T& value) : value_(value) {}
  CONSTGRAD_HOST_INLINE const T& get() const { return value_; }

 private:
  static T zero() {
    if constexpr (EigenDense<T>) return T::Zero();
    return T{};
  }

  T value_;
};

namespace taped {

/// A value, and its place on a tape. T is a plain type that owns floating entries, or a Var for a nested tape.
template <VarValue T> class Var : public ShapedMembers<Var<T>> {
 public:
  using VarType = Var;
  using value_type = T;
  using Scalar = BaseElement<T>;

  Var() = default;
  CONSTGRAD_HOST_INLINE Var(const Var& other)
      : ShapedMembers<Var>(), value_(other.value_), link_(VarAccess::copied_link(other)), aliases_(other.aliases_) {}
  ~Var() = default;

  /// A constant, which belongs to no tape.
  Var(T constant) : value_(std::move(constant)) {
    if constexpr (!Trainable<Scalar>) refuse<IntegerArgument<Scalar>>();
  }
  /// A constant from anything shallower. From a Var of this depth, a recorded conversion.
  template <Fits<Var> X> Var(const X& x) : Var(converted<Var>(x)) {}

  CONSTGRAD_HOST_INLINE Var& operator=(const Var& other) & {
    if constexpr (is_whole) {
      other.aliases_.require_current();
      aliases_.note_write(nullptr);
    } else if (link_.marks == EntryReferences::note) [[unlikely]] {
      Var given = other;  // it may be this entry, or another that the write makes out of date
      if (!write_through(this, given)) Deferred::rethrow();
      given.link_.marks = EntryReferences::note;
      VarAccess::overwrite(*this, given);
      return *this;
    }
    VarAccess::overwrite(*this, other);
    return *this;
  }
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): a part is a temporary
  template <Value X> void operator=(const X& x) && { detail::assign_to_part(*this, x); }

  // The members that give a part. On a Var that is not const, an assignment to that part takes effect.
  // NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and parts of templates
#define CONSTGRAD_PICKING(...) [](const Var& whole, const auto&... at) { return whole.reader().__VA_ARGS__(at...); }
#define CONSTGRAD_PART_AS(name, call, ...)                                                                       \
  template <__VA_ARGS__ TapeIndex... I> auto name(const I&... index) const& { return reader().call(index...); }  \
  template <__VA_ARGS__ TapeIndex... I> auto name(const I&... index)& {                                          \
    return writable_part<are_noted_by_value<I...>>(*this, at_indices(CONSTGRAD_PICKING(call), noted(index)...)); \
  }                                                                                                              \
  template <__VA_ARGS__ TapeIndex... I> auto name(const I&... index)&& {                                         \
    return writable_part<are_noted_by_value<I...>>(std::move(*this),                                             \
                                                   at_indices(CONSTGRAD_PICKING(call), noted(index)...));        \
  }
#define CONSTGRAD_PART(name) CONSTGRAD_PART_AS(name, name)
#define CONSTGRAD_WITH_SIZES(name) template name<First, N...>
#define CONSTGRAD_SIZED_PART(name) \
  CONSTGRAD_PART(name) CONSTGRAD_PART_AS(name, CONSTGRAD_WITH_SIZES(name), Index First, Index... N, )
  // NOLINTEND(bugprone-macro-parentheses)
  CONSTGRAD_PART_MEMBERS(CONSTGRAD_PART)
  CONSTGRAD_BLOCK_MEMBERS(CONSTGRAD_SIZED_PART)
#undef CONSTGRAD_PICKING
#undef CONSTGRAD_PART_AS
#undef CONSTGRAD_PART
#undef CONSTGRAD_WITH_SIZES
#undef CONSTGRAD_SIZED_PART
  template <TapeIndex... I> auto operator()(const I&... index) const& { return reader()(index...); }
  template <TapeIndex... I> decltype(auto) operator()(const I&... index) & {
    if constexpr (NamesEntry<Var, I...>) {
      return entry_of(*this, reader()(index...), index...);
    } else {
      return writable_part<are_noted_by_value<I...>>(*this, at_indices(Called{}, noted(index)...));
    }
  }
  template <TapeIndex... I> auto operator()(const I&... index) && {
    return writable_part<are_noted_by_value<I...>>(std::move(*this), at_indices(Called{}, noted(index)...));
  }

  template <TapeIndex I> auto operator[](const I& i) const& { return reader()[i]; }
  template <TapeIndex I> decltype(auto) operator[](const I& i) & {
    if constexpr (NamesEntry<Var, I>) {
      return entry_of(*this, reader()[i], i);
    } else {
      return writable_part<are_noted_by_value<I>>(*this, at_indices(Subscripted{}, noted(i)));
    }
  }
  template <TapeIndex I> auto operator[](const I& i) && {
    return writable_part<are_noted_by_value<I>>(std::move(*this), at_indices(Subscripted{}, noted(i)));
  }

  const T& value() const {
    note_reading(link_);
    return VarAccess::current_value(*this);
  }

  /// For indices and conditions. No conversion to a floating type drops the derivative unseen.
  template <std::integral I>
    requires std::floating_point<BaseOf<T>>
  explicit operator I() const {
    return static_cast<I>(detail::read_base(*this));
  }

  /// So that code on std::complex of Vars can take a real Var's product with a plain complex number.
  template <class S>
    requires(std::is_same_v<BaseOf<T>, std::complex<BaseOf<S>>> && depth_of<S> == depth_of<Var>)
  operator std::complex<S>() const {
    return {constgrad::real(*this), constgrad::imag(*this)};
  }

  /// So that code on Eigen matrices of scalar Vars can take a result that is one Var.
  template <VarContainer M>
    requires(std::is_base_of_v<Eigen::PlainObjectBase<M>, M> && EigenDense<BaseOf<T>> &&
             std::is_same_v<typename Taped<M>::Entry, ScalarOf<Var>> && shapes_can_match<BaseShape<M>, BaseShape<T>>())
  operator M() const {
    return converted<Wrapped<BaseOf<M>, depth_of<M>>>(*this).entries();
  }

 private:
  friend VarAccess;
  CONSTGRAD_HOST_INLINE Var(T given, Link link) : value_(static_cast<T&&>(given)), link_(link) {}

  const Members<Var>& reader() const { return *this; }

  struct Called {
    auto operator()(const Var& whole, const auto&... at) const { return whole.reader()(at...); }
  };
  struct Subscripted {
    auto operator()(const Var& whole, const auto& at) const { return whole.reader()[at]; }
  };

  CONSTGRAD_COLD static bool write_through(const Var* entry, Var given) noexcept {
    return Deferred::attempt([&] { EntryReferences::write_through(entry, &given); });
  }

  static constexpr bool is_whole = BaseShape<T>::rank > 0;

  Held<T> value_;
  mutable Link link_;
  [[no_unique_address]] std::conditional_t<is_whole, VarAliases<Wrapped<BaseElement<T>, depth_of<T> + 1>>, Empty>
      aliases_;
};

template <PlainValue X> Var(X) -> Var<typename Storage<X>::Plain>;

}  // namespace taped
}  // namespace detail

using detail::taped::Var;

}  // namespace constgrad
