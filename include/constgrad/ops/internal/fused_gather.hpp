// The two halves that gather fusion makes of a gather.
#pragma once
#include <constgrad/ops/gather.hpp>
#include <cstdint>

namespace constgrad::detail {

/// Checks the indices, and gives the vector's address and stride. The planner keeps the vector alive.
struct Locate : OpaqueOp {
  static constexpr std::string_view name = "Locate";
  static constexpr Role role = Role::address;
  static constexpr Needs needs = Needs::anything;
  static constexpr int results = 2;
  static constexpr bool can_fail = true;

  CONSTGRAD_DEVICE static void eval(Index& address, Index& stride, const auto& x, const auto& indices) {
    IndexedOp::check_indices(op::Gather::name, indices, x.extent(0));
    address = reinterpret_cast<std::intptr_t>(x.data);
    stride = x.stride(0);
  }
};

/// Attribute: the dtype. One entry of what Locate found.
struct Fetch : ElementwiseOp {
  static constexpr std::string_view name = "Fetch";
  static constexpr bool attributed = true;
  template <Index D, std::integral I>
  CONSTGRAD_INLINE static TypeOf<D> eval(Attributes<D> /*dtype*/, Index address, Index stride, I index) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<const TypeOf<D>*>(address)[static_cast<Index>(index) * stride];
  }
};

}  // namespace constgrad::detail
