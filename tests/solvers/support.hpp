// What the tests of the adapters share.
#pragma once
#include <stdexcept>

#include "support/check.hpp"

namespace test {

/// x itself, from outside code that throws if it is negative.
struct Touchy : cg::ElementwiseOp {
  static constexpr std::string_view name = "Touchy";
  static constexpr bool can_fail = true;
  static double eval(double x) {
    if (x < 0) throw std::domain_error("touchy: negative");
    return x;
  }
};
inline constexpr cg::Op<Touchy> touchy;

}  // namespace test

template <> struct cg::Gradient<test::Touchy> {
  static constexpr auto partials(auto /*result*/, auto /*x*/) { return 1; }
};
