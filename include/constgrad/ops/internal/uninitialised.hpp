// The base of the updates that batching makes of a FromElements.
#pragma once
#include <constgrad/ir/op_info.hpp>

namespace constgrad::detail {

/// Memory that updates are about to fill completely. Its operand is its shape, and its payload keeps it distinct.
struct Uninitialised : OpaqueOp {
  static constexpr std::string_view name = "Blank";
  static constexpr Role role = Role::uninitialised;
  static constexpr Needs needs = Needs::anything;
  static constexpr void eval(const auto& /*z*/) {}
};

}  // namespace constgrad::detail
