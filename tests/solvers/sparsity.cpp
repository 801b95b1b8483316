#include <constgrad/constgrad.hpp>
#include <constgrad/sparsity/colouring.hpp>
#include <constgrad/transforms/implicit.hpp>

#include "support/check.hpp"

using cg::detail::ColouredMatrix, cg::detail::MatrixEntry;
using Eigen::MatrixXd, Eigen::MatrixXi, Eigen::Vector3d, Eigen::Vector4d, Eigen::VectorXd;

namespace {
template <class G, class... A>
using FinalOf = typename cg::detail::Invocation<typename G::Fn, G::options, A...>::template Final<>;

/// Ones where the Jacobian of f may be nonzero.
template <int Rows, class F, class X, class... Data> MatrixXi pattern(F f, const X& x, const Data&... data) {
  MatrixXi ones = MatrixXi::Zero(Rows, x.size());
  for (const auto [row, column] :
       cg::detail::pattern_of<decltype(cg::jvp(f)), Rows, X::SizeAtCompileTime>(Rows, x, x, data...))
    ++ones(row, column);
  return ones;
}
}  // namespace

TEST_CASE("sparsity: the compiler finds the pattern of a small fixed problem") {
  static constexpr auto f = [](auto x) { return cg::vector(x[3] * cg::floor(x[0]), cg::sin(x[1] + x[2]), 7); };
  using Push = FinalOf<decltype(cg::jvp(f)), Vector4d, Vector4d>;
  STATIC_REQUIRE(cg::detail::HasFixedPattern<Push, 3, 4>);
  STATIC_REQUIRE(cg::detail::fixed_pattern<Push, 3, 4>.size == 3);
  STATIC_REQUIRE(cg::detail::fixed_pattern<Push, 3, 4>[0] == MatrixEntry{0, 3});
  CHECK(pattern<3>(f, Vector4d::Zero().eval()) == MatrixXi{{0, 0, 0, 1}, {0, 1, 1, 0}, {0, 0, 0, 0}});
}

TEST_CASE("sparsity: and of one that is too large to be split into scalars") {
  using X = Eigen::Vector<double, 100>;
  static constexpr auto f = [](auto x) { return cg::sum(cg::square(cg::tail<99>(x) - cg::square(cg::head<99>(x)))); };
  using Curve = FinalOf<decltype(cg::hvp(f)), X, X>;
  STATIC_REQUIRE(cg::detail::fixed_pattern<Curve, 100, 100>.size == 298);
  const auto& found = cg::detail::fixed_pattern<Curve, 100, 100>;
  CHECK(std::all_of(found.data, found.data + found.size, [](auto e) { return std::abs(e.row - e.column) <= 1; }));
}

TEST_CASE("sparsity: views, reductions and products are followed at run-time sizes") {
  static constexpr auto f = [](auto x, auto weights, auto start) {
    const auto m = cg::reshape(x, 2, x.size() / 2);
    return cg::vector(m.transpose().rowwise().maxCoeff(), cg::reshape<-1>(m * weights), x.segment(start + 1, 1));
  };
  CHECK(pattern<8>(f, VectorXd(6), MatrixXd(3, 2), 3) == MatrixXi{{1, 0, 0, 1, 0, 0},
                                                                  {0, 1, 0, 0, 1, 0},
                                                                  {0, 0, 1, 0, 0, 1},
                                                                  {1, 1, 1, 0, 0, 0},
                                                                  {1, 1, 1, 0, 0, 0},
                                                                  {0, 0, 0, 1, 1, 1},
                                                                  {0, 0, 0, 1, 1, 1},
                                                                  {0, 0, 0, 0, 1, 0}});
}

TEST_CASE("sparsity: given indices are exact, a computed one is dense, and a custom rule counts") {
  static constexpr auto f = [](auto x, auto at) {
    constexpr auto root = cg::implicit([](auto r, auto square) { return r * r - square; });
    return cg::vector(cg::gather(x.tail(3), at), x[cg::argmax(x)], root(2.0, x[1]));
  };
  CHECK(pattern<4>(f, VectorXd(4), Eigen::Vector2i(0, 1)) ==
        MatrixXi{{0, 1, 0, 0}, {0, 0, 1, 0}, {1, 1, 1, 1}, {0, 1, 0, 0}});
}

TEST_CASE("sparsity: rows that share long sums are listed once each, and counted without a list") {
  constexpr int third = 70, n = 3 * third;
  static constexpr auto f = [](auto x) {
    const auto k = x.size() / 3;
    const auto first = x.head(k).sum(), both = first + x.segment(k / 2, k).sum();
    return cg::vector(x.tail(k).array() * both, x.segment(k, k), x.head(k).array() + x.tail(k).array() * first);
  };
  MatrixXi right = MatrixXi::Zero(n, n);
  right.topLeftCorner(third, third / 2 + third).setOnes();
  right.topRightCorner(third, third).setIdentity();
  right.block(third, third, third, third).setIdentity();
  right.bottomLeftCorner(third, third).setOnes();
  right.bottomRightCorner(third, third).setIdentity();
  const VectorXd x = VectorXd::Zero(n);
  CHECK(pattern<n>(f, x) == right);
  CHECK(cg::detail::lower_count_of<decltype(cg::jvp(f)), cg::dyn>(x, x) ==
        MatrixXi(right.triangularView<Eigen::Lower>()).sum());
}

TEST_CASE("colouring: a few products recover a band with a dense row and column") {
  const bool lower = GENERATE(false, true);
  constexpr int n = 40;
  MatrixXd matrix = test::randomised(MatrixXd(n, n), 1, 2);
  std::vector<MatrixEntry> entries;
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      std::abs(i - j) <= 1 || i == 17 || j == 17 ? entries.push_back({i, j}) : void(matrix(i, j) = 0);

  ColouredMatrix coloured(n, n, entries, lower ? ColouredMatrix::Part::lower : ColouredMatrix::Part::whole);
  CHECK(coloured.products() <= 6);
  std::vector<double> values(coloured.entries().size());
  const auto times = [](const MatrixXd& a) {
    return [a](const double* v, double* out) { VectorXd::Map(out, n) = a * VectorXd::Map(v, n); };
  };
  coloured.evaluate(values.data(), times(matrix), times(matrix.transpose()));
  MatrixXd found = MatrixXd::Zero(n, n);
  for (std::size_t k = 0; const auto [row, column] : coloured.entries()) found(row, column) += values[k++];
  CHECK(found == (lower ? MatrixXd(matrix.triangularView<Eigen::Lower>()) : matrix));
}
