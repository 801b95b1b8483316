#include "support/check.hpp"

namespace {
using cg::detail::Call, cg::detail::CallAt, cg::detail::op_info, cg::detail::same;

struct Twice : cg::ElementwiseOp {
  static constexpr std::string_view name = "Same";
  static constexpr double eval(double x) { return 2 * x; }
};
struct Thrice : cg::ElementwiseOp {
  static constexpr std::string_view name = "Same";
  static constexpr double eval(double x) { return 3 * x; }
};
}  // namespace

TEST_CASE("op lookup: an address gives back the op and its attributes") {
  STATIC_REQUIRE(std::is_same_v<CallAt<op_info<Twice>>, Call<Twice>>);
  STATIC_REQUIRE(std::is_same_v<CallAt<op_info<cg::op::MatMul, 1, 0>>, Call<cg::op::MatMul, 1, 0>>);
  STATIC_REQUIRE_FALSE(same(op_info<cg::op::MatMul, 1, 0>, op_info<cg::op::MatMul, 0, 1>));
}

TEST_CASE("op lookup: two ops of one name stay apart") {
  STATIC_REQUIRE(cg::compile([](auto x) { return cg::Op<Twice>{}(x) + cg::Op<Thrice>{}(x); })(1.0) == 5);
}
