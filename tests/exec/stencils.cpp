#include "support/check.hpp"

using Eigen::ArrayXd;

TEST_CASE("stencils: windows that overlap add up, within a tile and across tiles") {
  const auto f = [](auto x) {
    const auto n = x.size() - 2;
    return cg::sum(x.head(n) * cg::square(x.segment(1, n)) * x.tail(n));
  };
  for (const int size : {2, 3, 9, 258, 259, 1001}) {
    CAPTURE(size);
    const ArrayXd x = ArrayXd::Random(size), a = x.head(size - 2), b = x.segment(1, size - 2), c = x.tail(size - 2);
    ArrayXd right = ArrayXd::Zero(size), gradient;
    right.head(size - 2) += b.square() * c, right.segment(1, size - 2) += 2 * a * b * c,
        right.tail(size - 2) += a * b.square();
    cg::Workspace workspace;
    double value = 0;
    cg::value_and_grad(f).into(workspace, std::tie(value, gradient), x);
    CHECK(test::near(gradient, right));
    CHECK(workspace.bytes() == 0);
  }
}
