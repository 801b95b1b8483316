// How a std::vector of Eigen matrices reaches a traced function.
#pragma once
#include <constgrad/trace/apply.hpp>

namespace constgrad::detail {
namespace handles {

/// A tensor whose entries along axis 0 have the kind K, so that `frames[0] * frames[1]` means what it does in Eigen.
template <class H, Kind K> struct MatrixBatch : H {
  static constexpr Kind entry_kind = K;
  using H::H, H::operator=;
  constexpr MatrixBatch(const H& handle) : H(handle) {}

  template <class I> constexpr auto operator[](const I& i) const& { return (*this)(i); }
  template <class... I> constexpr auto operator()(const I&... i) const& {
    if constexpr (sizeof...(I) == 1) {
      return as_kind<K>(H::operator()(i...));
    } else {
      return H::operator()(i...);
    }
  }
  template <class I> constexpr auto operator[](const I& i) & { return this->linked(std::as_const(*this)[i]); }
  template <class... I> constexpr auto operator()(const I&... i) & { return this->linked(std::as_const(*this)(i...)); }
};

}  // namespace handles

/// A MatrixBatch, or the Storage that it comes from.
template <class X>
concept HasMatrixEntries = X::entry_kind == Kind::matrix || X::entry_kind == Kind::array;

/// The kind of one entry of the handle H along axis 0, unless that is a scalar.
template <class H> inline constexpr Kind entry_kind_of = kind_of<H>;
template <HasMatrixEntries H> inline constexpr Kind entry_kind_of<H> = H::entry_kind;

}  // namespace constgrad::detail
