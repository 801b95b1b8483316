// Row-major arrays of any rank.
#pragma once
#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <concepts>
#include <constgrad/core/checked_size.hpp>
#include <constgrad/core/dtype.hpp>
#include <constgrad/core/list.hpp>
#include <constgrad/core/resize.hpp>
#include <constgrad/core/view.hpp>
#include <utility>

namespace constgrad {
namespace detail {

/// dual/ and tape/ specialise this for their scalars.
template <class T> inline constexpr bool carries_derivatives = false;

template <class T>
concept TensorEntry = Scalar<T> || carries_derivatives<T>;

template <Index... E>
concept TensorExtents = sizeof...(E) <= max_rank && ((E >= 0 || E == dyn || E == any) && ...);

/// Either every extent, or only those that are known at run time.
template <std::size_t Given, Index... E>
concept ExtentCount = Given == sizeof...(E) || Given == ((E < 0 ? 1U : 0U) + ... + 0U);

namespace apart {

/// What Tensor and TensorMap share. Derived gives `data()`.
template <class Derived, class T, Index... E> class TensorBase {
 public:
  using Scalar = std::remove_const_t<T>;
  using Extents = std::array<Index, sizeof...(E)>;
  static constexpr int rank = sizeof...(E);

  constexpr const Extents& extents() const { return extents_; }
  constexpr Index extent(int axis) const {
    if (axis < 0 || axis >= rank) raise_out_of_range("Tensor::extent", axis, 1, rank);
    return extents_[static_cast<std::size_t>(axis)];
  }
  constexpr Index size() const {
    Index product = 1;
    for (const Index n : extents_) product *= n;
    return product;
  }

  template <std::integral... I>
    requires(sizeof...(I) == rank)
  constexpr decltype(auto) operator()(I... index) {
    return self().data()[offset(index...)];
  }
  template <std::integral... I>
    requires(sizeof...(I) == rank)
  constexpr decltype(auto) operator()(I... index) const {
    return self().data()[offset(index...)];
  }

  /// The last two axes at the given leading indices, as an Eigen map.
  template <std::integral... I>
    requires(sizeof...(I) + 2 == rank)
  auto matrix(I... index) {
    return view_of(self().data()).matrix(offset(index...));
  }
  template <std::integral... I>
    requires(sizeof...(I) + 2 == rank)
  auto matrix(I... index) const {
    return view_of(self().data()).matrix(offset(index...));
  }

 protected:
  template <std::integral... I> static constexpr Extents complete(I... given) {
    const Index values[] = {static_cast<Index>(given)..., 0};
    Extents all{E...};
    int next = 0;
    for (Index& extent : all)
      if (extent < 0 || sizeof...(I) == rank) extent = values[next++];
    return all;
  }

  constexpr void set_extents(const Extents& given) { extents_ = given; }

  static constexpr Index size_for(const Extents& given, Index entry_bytes) {
    constexpr Extents fixed{E...};
    for (std::size_t axis = 0; axis < given.size(); ++axis)
      if (fixed[axis] >= 0 && fixed[axis] != given[axis])
        raise_misfit("Tensor", given, Extents{(E < 0 ? 0 : E)...}, given[axis], " is not ", fixed[axis]);
    return checked_size("Tensor", given, entry_bytes);
  }

 private:
  constexpr Derived& self() { return static_cast<Derived&>(*this); }
  constexpr const Derived& self() const { return static_cast<const Derived&>(*this); }

  template <class U> auto view_of(U* first) const {
    return View<U, row_major(rank), (E < 0 ? dyn : E)...>::dense(first, extents_);
  }

  template <class... I> constexpr Index offset(I... index) const {
    const Index indices[] = {static_cast<Index>(index)..., 0};
    Index at = 0;
    for (std::size_t axis = 0; axis < extents_.size(); ++axis) {
      at *= extents_[axis];
      if (axis >= sizeof...(I)) continue;
      if (indices[axis] < 0 || indices[axis] >= extents_[axis])
        raise_out_of_range("Tensor", indices[axis], 1, extents_[axis]);
      at += indices[axis];
    }
    return at;
  }

  Extents extents_{(E < 0 ? 0 : E)...};
};

}  // namespace apart
using apart::TensorBase;
}  // namespace detail

/// An array that owns its entries, and starts as zeros. Each extent is a number, `dyn` or `any`.
/// Fixed shapes within Eigen's stack limit are stored inline.
template <detail::TensorEntry T, Index... E>
  requires detail::TensorExtents<E...>
class Tensor : public detail::TensorBase<Tensor<T, E...>, T, E...> {
  using Base = detail::TensorBase<Tensor, T, E...>;
  static constexpr Index fixed_size = detail::StaticShape<detail::Kind::tensor, E...>::size;
  static constexpr bool is_inline = fixed_size >= 0 && detail::fits_stack(sizeof(T), fixed_size);
  using Entries = std::conditional_t<is_inline, std::array<T, static_cast<std::size_t>(is_inline ? fixed_size : 0)>,
                                     Eigen::Array<T, Eigen::Dynamic, 1>>;

 public:
  Tensor() { resize(this->extents()); }

  template <std::integral... I>
    requires(sizeof...(I) > 0 && detail::ExtentCount<sizeof...(I), E...>)
  explicit Tensor(I... given) {
    resize(Base::complete(given...));
  }

  Tensor(const Tensor&) = default;
  ~Tensor() = default;

  Tensor& operator=(const Tensor& other) {
    if constexpr (!is_inline) detail::resize_safely(entries_, other.size());
    entries_ = other.entries_;
    this->set_extents(other.extents());
    return *this;
  }

  // Moving swaps, so that the extents left behind still describe the entries left behind.
  Tensor(Tensor&& other) noexcept(fixed_size < 0 || is_inline) : Tensor() { *this = std::move(other); }
  Tensor& operator=(Tensor&& other) noexcept {
    std::swap(static_cast<Base&>(*this), static_cast<Base&>(other));
    entries_.swap(other.entries_);
    return *this;
  }

  /// Takes these extents, and becomes zeros.
  void resize(const typename Base::Extents& given) {
    [[maybe_unused]] const Index count = Base::size_for(given, sizeof(T));
    if constexpr (!is_inline) detail::resize_safely(entries_, count);
    this->set_extents(given);
    std::fill_n(data(), count, T(0));
  }

  T* data() { return entries_.data(); }
  const T* data() const { return entries_.data(); }

  friend bool operator==(const Tensor& a, const Tensor& b) {
    return a.extents() == b.extents() && std::equal(a.data(), a.data() + a.size(), b.data());
  }

 private:
  Entries entries_;
};

/// A Tensor over the caller's memory. T may be const.
template <class T, Index... E>
  requires Scalar<std::remove_const_t<T>> && detail::TensorExtents<E...>
class TensorMap : public detail::TensorBase<TensorMap<T, E...>, T, E...> {
  using Base = detail::TensorBase<TensorMap, T, E...>;

 public:
  template <std::integral... I>
    requires detail::ExtentCount<sizeof...(I), E...>
  constexpr explicit TensorMap(T* first, I... given) : data_(first) {
    const auto all = Base::complete(given...);
    Base::size_for(all, 1);
    this->set_extents(all);
  }

  constexpr T* data() const { return data_; }

 private:
  T* data_;
};

namespace detail {

/// The Tensor in which `vmap` or `scan` returns matrices of the kind K. It remembers that kind for the next call.
template <Kind K, class T, Index... E> struct MatrixStack : Tensor<T, E...> {
  using Tensor<T, E...>::Tensor;
  MatrixStack(Tensor<T, E...> entries) : Tensor<T, E...>(std::move(entries)) {}
};

template <class T, int... Axis> auto any_tensor(Ints<Axis...>) -> Tensor<T, (Axis * 0 + any)...>;
}  // namespace detail

/// A Tensor whose extents are all `any`.
template <detail::TensorEntry T, int Rank> using TensorX = decltype(detail::any_tensor<T>(detail::Count<Rank>{}));

}  // namespace constgrad
