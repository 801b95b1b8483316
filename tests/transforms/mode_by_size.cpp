// `jacobian` takes its mode from the run-time sizes. A rule with a deliberate factor shows which one ran.
#include "support/check.hpp"

using Eigen::ArrayXd, Eigen::MatrixXd;
using test::near;

namespace {
struct Marked : cg::OpaqueOp {
  static constexpr std::string_view name = "Marked";
  static constexpr cg::Shape shape(const cg::Shape& x) { return x; }
  static void eval(auto z, const auto& x) { z = x; }
};
}  // namespace

template <> struct cg::Gradient<Marked> {
  static constexpr auto vjp(auto g, auto /*z*/, auto /*x*/) { return 3 * g; }
  static constexpr auto jvp(auto t, auto /*z*/, auto /*x*/) { return 2 * t; }
};

TEST_CASE("jacobian: forward for few arguments, and reverse for few results") {
  static constexpr auto spread = [](auto x, auto t) { return cg::Op<Marked>{}(x).sum() * t; };
  const ArrayXd few = ArrayXd::Ones(2), many = ArrayXd::Ones(30);
  CHECK(near(cg::jacobian(spread)(few, many), MatrixXd::Constant(30, 2, 2)));
  CHECK(near(cg::jacobian(spread)(many, few), MatrixXd::Constant(2, 30, 3)));
  CHECK(cg::jacobian(spread)(ArrayXd(), many).cols() == 0);
}

TEST_CASE("jacobian: either mode has the value, several blocks and a derivative of its own") {
  static constexpr auto decay = [](auto p, auto scale, auto t) { return scale * p[0] * (p[1] * t).exp(); };
  static constexpr auto total = [](auto p, auto t) { return cg::sum(cg::jacobian(decay)(p, 1.0, t)); };
  const ArrayXd p{{2, -0.5, 7}};
  for (const int count : {1, 40}) {
    const ArrayXd t = ArrayXd::LinSpaced(count, 0.1, 1), shape = (p[1] * t).exp();
    MatrixXd right(count, 3);
    right << shape, p[0] * t * shape, 0 * t;
    const auto [value, blocks] = cg::value_and_jacobian<0, 1>(decay)(p, 1.0, t);
    CHECK(near(value, p[0] * shape));
    CHECK(near(std::get<0>(blocks), right));
    CHECK(near(std::get<1>(blocks), value));
    CHECK(near(cg::grad(total)(p, t), ArrayXd{{(t * shape).sum(), (t * shape * (1 + p[0] * t)).sum(), 0}}));
  }
}
