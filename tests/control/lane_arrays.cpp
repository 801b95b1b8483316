// Batches whose elements each have arrays of their own, under indices, branches and counts that differ too.
#include <constgrad/ops/linalg/eigh.hpp>

#include "support/lanes.hpp"

using Eigen::ArrayXd, Eigen::ArrayXi, Eigen::MatrixXd, Eigen::MatrixXi, Eigen::Matrix3d, Eigen::VectorXd;
using test::check_lanes, test::randomised;

namespace {
ArrayXi counts_below(int limit, int n) {
  return ArrayXi::NullaryExpr(n, [limit](cg::Index k) { return int(k * k % limit); });
}

constexpr auto mixed = [](auto row, auto at) {
  const auto read = row(at).eval();
  row(at) = cg::sin(read);
  return cg::cumsum(row).dot(cg::sort(row)) * read.sum();
};

constexpr auto filtered = [](auto row, auto length, auto gain) {
  const auto step = [](auto y, auto i, auto z, auto k) { return k * y + cg::square(z[i]); };
  const auto last = [](auto z, auto n) { return z[n - 1]; };
  return cg::for_loop(length, step, gain, row, gain) +
         cg::cond(length > 0, last, [](auto z, auto /*n*/) { return 0 * z[0]; }, row, length);
};
}  // namespace

TEST_CASE("lanes: each reads, writes, sorts and adds up its own row at its own indices") {
  check_lanes(cg::value_and_grad([](auto rows, auto at) { return cg::vmap<0, 0>(mixed)(rows, at).sum(); }), [](int n) {
    const MatrixXi at = MatrixXi::NullaryExpr(n, 3, [](cg::Index i, cg::Index j) { return int((i + i * j) % 7); });
    return std::tuple{randomised(MatrixXd(n, 7)), at};
  });
}

TEST_CASE("lanes: rows of different lengths, and a branch that alone may index them") {
  check_lanes(cg::value_and_grad([](auto gain, auto rows, auto lengths) {
                return cg::vmap<0, 0, cg::shared>(filtered)(rows, lengths, gain).sum();
              }),
              [](int n) { return std::tuple{0.7, randomised(MatrixXd(n, 6)), counts_below(7, n)}; });
}

TEST_CASE("lanes: a while_loop on a state of run-time size") {
  static constexpr auto shrunk = [](auto x) {
    return cg::while_loop([](auto y) { return y.squaredNorm() > 0.1; }, [](auto y) { return y - 0.3 * cg::sin(y); }, x);
  };
  check_lanes(cg::vmap<1>(shrunk), [](int n) { return std::tuple{randomised(MatrixXd(5, n))}; });
}

TEST_CASE("lanes: an iterative factorisation runs on each in turn, and the rest on all at once") {
  static constexpr auto energy = [](auto a) {
    const auto [values, vectors] = cg::eigh(a * a.transpose());
    return values.dot(values) + cg::square(vectors(0, 2));
  };
  check_lanes(cg::vmap(cg::value_and_grad(energy)), [](int n) {
    std::vector<Matrix3d> all(static_cast<std::size_t>(n));
    for (Matrix3d& a : all) a = randomised(a);
    return std::tuple{all};
  });
}

TEST_CASE("lanes: factorisations of orders 5 and 8, their derivatives, and a singular matrix among them") {
  const auto check_order = []<class Square>(Square /*type*/) {
    constexpr auto f = [](auto a) { return cg::cholesky(a).sum() + cg::solve(a, a.row(1).transpose().eval())[0]; };
    check_lanes(cg::vmap(cg::value_and_grad(f)), [](int n) {
      std::vector<Square> all(static_cast<std::size_t>(n));
      for (Square& a : all) a = randomised(a) + 8 * Square::Identity();
      return std::tuple{all};
    });
    std::vector<Square> all(20, 2 * Square::Identity());
    all[3].setOnes();
    const auto traces = cg::vmap([](auto a) { return cg::inverse(a).trace(); })(all);
    CHECK(std::isnan(traces(3)));
    CHECK(traces(2) + traces(4) == int{Square::RowsAtCompileTime});
  };
  check_order(Eigen::Matrix<double, 5, 5>());
  check_order(Eigen::Matrix<double, 8, 8, Eigen::RowMajor>());
}
