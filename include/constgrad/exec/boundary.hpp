// The caller's memory: reading arguments in place, and writing outputs only once nothing can fail.
#pragma once
#include <boost/hana/length.hpp>
#include <constgrad/core/storage.hpp>
#include <constgrad/exec/frame.hpp>
#include <cstdint>

namespace constgrad::detail {

/// Bodies of loops and branches write into views.
template <class T, Layout L, Index... E>
struct Storage<View<T, L, E...>> : TensorStorage<std::remove_const_t<T>, E...> {
  CONSTGRAD_INLINE static constexpr View<T, L, E...> view(const View<T, L, E...>& x) { return x; }
};

/// An empty array may have a null pointer, to which C++ lets no offset be added. This one is never read either.
template <class V> CONSTGRAD_INLINE constexpr auto* first_entry(const V& view) {
  if constexpr (V::fixed_size <= 0) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (view.data == nullptr && !CONSTGRAD_WHILE_COMPILING)
      return reinterpret_cast<decltype(V::data)>(std::uintptr_t{1} << 20);
  }
  return view.data;
}

/// An argument as the evaluator reads it. An Eigen expression is evaluated first.
template <PlainValue X> CONSTGRAD_INLINE constexpr auto source_of([[maybe_unused]] const Scratch& scratch, const X& x) {
  using S = Storage<X>;
  if constexpr (S::ShapeType::rank == 0) {
    return Single<typename S::Element>{*S::view(x).data};
  } else if constexpr (requires { S::view(x); }) {
    const auto view = S::view(x);
    return typename decltype(view)::ReadOnly{first_entry(view), view.extents, view.strides};
  } else if constexpr (!EigenDense<X>) {
    const std::array<Index, 1> extents{static_cast<Index>(x.size())};
    auto* const copy = scratch.take<typename S::Element>(extents);
    std::copy(x.begin(), x.end(), copy);
    return View<const typename S::Element, row_major(1), dyn>::dense(copy, extents);
  } else {
    using Map = Eigen::Map<typename S::Plain>;
    Map copy(scratch.take<typename S::Element>(std::array<Index, 2>{x.rows(), x.cols()}), x.rows(), x.cols());
    copy = x;
    return source_of(scratch, copy);
  }
}

struct ByteRange {
  std::uintptr_t begin, end;
};

template <class V> CONSTGRAD_INLINE ByteRange bytes_of(const V& view) {
  Index low = 0, high = 0;
  for (int axis = 0; axis < V::rank; ++axis) {
    if (view.extent(axis) == 0) return {0, 0};
    (view.stride(axis) < 0 ? low : high) += (view.extent(axis) - 1) * view.stride(axis);
  }
  return {reinterpret_cast<std::uintptr_t>(view.data + low), reinterpret_cast<std::uintptr_t>(view.data + high + 1)};
}

/// A leaf that only stands for the caller's value is a temporary. This copy of it takes the place of its address.
template <class X> class HeldProxy {
 public:
  explicit HeldProxy(const X* proxy) : proxy_(*proxy) {}
  X& operator*() const { return proxy_; }

 private:
  mutable X proxy_;
};

/// One output. A Fresh one was made for this call, and so overlaps nothing.
template <PlainValue X, bool Fresh> class Sink {
  using S = Storage<X>;
  using V = decltype(S::view(std::declval<X&>()));
  using Extents = typename V::Extents;
  static constexpr bool owning = requires(X& x, Extents e) { S::resize(x, e); };
  static constexpr bool is_proxy = requires { S::is_proxy; };

 public:
  using Element = typename S::Element;
  using ShapeType = typename S::ShapeType;
  static constexpr bool writable = !std::is_const_v<std::remove_pointer_t<decltype(V::data)>>;
  static constexpr int inner = V::layout.inner < 0 ? V::rank - 1 : V::layout.inner;

  constexpr explicit Sink(X& x) : target_(&x) {}

  CONSTGRAD_INLINE constexpr void check(const Extents& extents) const {
    if (skipped()) return;
    constexpr Extents fixed = V::fixed_extents();
    const Extents has = S::view(*target_).extents;
    for (std::size_t axis = 0; axis != has.size(); ++axis)
      if ((!owning || fixed[axis] >= 0) && has[axis] != extents[axis])
        raise_misfit("into", extents, has, extents[axis], " is not the output's ", has[axis]);
    if constexpr (EigenDense<X> && owning && !ShapeType::fixed) {
      constexpr Index most[] = {X::MaxRowsAtCompileTime, X::MaxColsAtCompileTime};
      for (std::size_t axis = 0; axis != has.size(); ++axis)
        if (most[axis] != Eigen::Dynamic && extents[axis] > most[axis])
          raise_misfit("into", extents, has, extents[axis], " is past the output's maximum of ", most[axis]);
    }
  }

  /// Whether the result can be computed straight into this storage.
  template <class... Source>
  CONSTGRAD_INLINE bool takes_in_place(const boost::hana::basic_tuple<Source...>& sources,
                                       bool /*may_replace_argument*/) const {
    if constexpr (Fresh) return true;
    if (skipped() || !is_dense()) return false;
    const ByteRange mine = bytes_of(S::view(*target_));
    return [&]<int... K>(Ints<K...>) {
      return !(overlaps(mine, boost::hana::at_c<K>(sources)) || ...);
    }(Count<sizeof...(Source)>{});
  }

  CONSTGRAD_INLINE constexpr Element* prepare([[maybe_unused]] const Extents& extents) const {
    if constexpr (owning && !ShapeType::fixed) CONSTGRAD_ON_HOST(S::resize(*target_, extents));
    return first_entry(S::view(*target_));
  }

  template <class From> CONSTGRAD_INLINE constexpr void write(const From& result) const {
    if (skipped()) return;
    if constexpr (V::rank == 0) {
      *S::view(*target_).data = result;
    } else {
      prepare(result.extents);
      copy_view(S::view(*target_), result);
    }
  }

 protected:
  CONSTGRAD_INLINE bool is_dense() const {
    if constexpr (!V::layout.dense) {
      const V view = S::view(*target_);
      const Extents dense = dense_strides(view.extents, inner);
      for (std::size_t axis = 0; axis != dense.size(); ++axis)
        if (view.extents[axis] > 1 && view.strides[axis] != dense[axis]) return false;
    }
    return true;
  }

 private:
  CONSTGRAD_INLINE constexpr bool skipped() const {
    if constexpr (Fresh || owning || Scalar<X>) return false;
    return S::view(*target_).data == nullptr;
  }

  template <class Source>
  CONSTGRAD_INLINE static bool overlaps([[maybe_unused]] ByteRange mine, [[maybe_unused]] const Source& source) {
    if constexpr (Source::rank > 0) {
      const ByteRange other = bytes_of(source);
      return mine.begin < other.end && other.begin < mine.end;
    }
    return false;
  }

  std::conditional_t<is_proxy, HeldProxy<X>, X*> target_;
};

}  // namespace constgrad::detail
