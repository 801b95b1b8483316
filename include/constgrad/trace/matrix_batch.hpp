// A sequence of Eigen objects: a std::vector of them, or the matrices that a `vmap` or a `scan` has stacked.
#pragma once
#include <constgrad/trace/apply.hpp>

namespace constgrad::detail {

/// ops/internal/parts.hpp defines these two.
template <Handle H> constexpr typename H::HandleType unchecked(const H& x);
template <class Source, Handle Part> constexpr decltype(auto) reference_into(Source&& source, const Part& part);

namespace handles {

/// A handle whose items, on its last one or two axes, have the kind K. So `frames[0] * frames[1]` means what it does in
/// Eigen. The `size()` of a container counts its items, as in C++.
template <class H, Kind K, bool IsContainer> struct MatrixBatch : H {
  static constexpr Kind entry_kind = K;
  static constexpr bool is_container = IsContainer;
  template <class Other> using Like = MatrixBatch<Other, K, IsContainer>;
  using H::H, H::operator=;
  constexpr MatrixBatch(const H& handle) : H(handle) {}

  constexpr auto size() const {
    if constexpr (IsContainer) {
      return H::template extent<0>();
    } else {
      return H::size();
    }
  }

  template <class I> constexpr decltype(auto) operator[](const I& i) const& { return item(*this, i); }
  template <class I> constexpr decltype(auto) operator[](const I& i) & { return item(*this, i); }
  template <class... I> constexpr decltype(auto) operator()(const I&... i) const& { return called(*this, i...); }
  template <class... I> constexpr decltype(auto) operator()(const I&... i) & { return called(*this, i...); }

 private:
  template <class Self> using Base = std::conditional_t<std::is_const_v<Self>, const H&, H&>;

  template <class Self, class... I> static constexpr decltype(auto) called(Self& self, const I&... i) {
    if constexpr (rank_of<H> > 2 && int{sizeof...(I)} <= rank_of<H> - 2) {
      return item(self, i...);
    } else {
      return static_cast<Base<Self>>(self)(i...);
    }
  }

  template <class Self, class... I> static constexpr decltype(auto) item(Self& self, const I&... i) {
    if constexpr (rank_of<H> == 2) {
      return (static_cast<Base<Self>>(self)[i], ...);
    } else {
      using Taken = std::remove_cvref_t<decltype(unchecked(self)(i...))>;
      const Taken taken = unchecked(self)(i...);
      if constexpr (rank_of<Taken> > 2) {
        return reference_into(self, Like<Taken>(taken));
      } else {
        return reference_into(self, as_kind<K>(taken));
      }
    }
  }
};

}  // namespace handles

/// A MatrixBatch, or the Storage that it comes from.
template <class X>
concept HasMatrixEntries = X::entry_kind == Kind::matrix || X::entry_kind == Kind::array;

/// The kind of the items of the handle H, unless those are scalars.
template <class H> inline constexpr Kind entry_kind_of = kind_of<H>;
template <HasMatrixEntries H> inline constexpr Kind entry_kind_of<H> = H::entry_kind;

/// The handle H, whose last two axes are matrices of the kind K. It is H itself unless that tells more than H does.
template <class H, Kind K>
using WithItems = std::conditional_t<(rank_of<H> > 2 && K != Kind::tensor), handles::MatrixBatch<H, K, false>, H>;

}  // namespace constgrad::detail
