// One generic body runs on Eigen's own objects and on handles, so Eigen is the reference.
#include <Eigen/Geometry>

#include "support/check.hpp"

using Eigen::MatrixXd;
using test::near, test::randomised;

namespace {
template <class F, class... X> void check_like_eigen(F f, const X&... x) { CHECK(near(cg::compile(f)(x...), f(x...))); }
}  // namespace

TEST_CASE("members: named blocks") {
  check_like_eigen(
      [](const auto& m) {
        return std::tuple{m.topRows(2).eval(),
                          m.template bottomRows<1>().eval(),
                          m.template leftCols<2>().eval(),
                          m.rightCols(3).eval(),
                          m.middleRows(1, 2).eval(),
                          m.template middleCols<2>(1).eval(),
                          m.topLeftCorner(1, 2).eval(),
                          m.template topRightCorner<2, 3>().eval(),
                          m.bottomLeftCorner(2, 1).eval(),
                          m.bottomRightCorner(2, 3).eval(),
                          m.col(1).bottomRows(2).eval()};
      },
      randomised(MatrixXd(4, 5)));
  CHECK_THROWS_AS(cg::bottomRows(MatrixXd::Zero(2, 2), 3), cg::IndexError);
}

TEST_CASE("members: rearrangements") {
  check_like_eigen(
      [](const auto& m, const auto& v, const auto& at) {
        return std::tuple{m.reverse().eval(),
                          m.diagonal().eval(),
                          v.replicate(2, 3).eval(),
                          m.reshaped().eval(),
                          m.reshaped(3, 2).eval(),
                          m.template replicate<1, 2>().eval(),
                          v.homogeneous().eval(),
                          v.hnormalized().eval(),
                          v(at).eval(),
                          m.rowwise().reverse().eval(),
                          v.rowwise().replicate(2).eval(),
                          v.head(1).value()};
      },
      randomised(MatrixXd(2, 3)), randomised(Eigen::Vector3d()), Eigen::Vector2i(2, 0));
}

TEST_CASE("members: reductions") {
  check_like_eigen(
      [](const auto& m) {
        const auto positive = (m.array() > 0).eval();
        return std::tuple{m.prod(),
                          m.minCoeff(),
                          m.maxCoeff(),
                          m.template lpNorm<1>(),
                          m.template lpNorm<3>(),
                          m.template lpNorm<Eigen::Infinity>(),
                          m.colwise().prod().eval(),
                          m.rowwise().maxCoeff().eval(),
                          m.colwise().minCoeff().eval(),
                          positive.all(),
                          positive.any(),
                          positive.count(),
                          positive.colwise().all().eval(),
                          positive.rowwise().count().eval(),
                          m.allFinite(),
                          m.hasNaN()};
      },
      MatrixXd{{1, -2, 3}, {0.5, 4, -6}});
}

TEST_CASE("members: array functions, and the names of <cmath>") {
  check_like_eigen(
      [](const auto& a) {
        using std::atan2, std::fma, std::fmax, std::hypot, std::log1p;
        return std::tuple{a.tan().eval(),         a.asin().eval(), a.log10().eval(),      a.rsqrt().eval(),
                          a.logistic().eval(),    a.ceil().eval(), a.isInf().eval(),      atan2(a[0], 2.0),
                          hypot(a[0], a[1], 1.0), log1p(a[1]),     fmax(a[0], test::nan), fma(2.0, 3.0, a[0]),
                          (a.size() + 4) % 3};
      },
      randomised(Eigen::ArrayXd(3), 0.1, 0.9));
}
