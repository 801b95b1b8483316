// Work on a loop's constants that is done once, against plain loops and against the same Program without the pass.
#include <Eigen/LU>
#include <constgrad/ops/linalg/all.hpp>

#include "support/check.hpp"
#include "support/plan.hpp"

using Eigen::ArrayXd, Eigen::ArrayXXd, Eigen::MatrixXd, Eigen::VectorXd;
using test::near, test::randomised;

namespace {
template <class G, class... A> void check_unchanged(G g, const A&... arguments) {
  CHECK(near(g(arguments...), cg::with<cg::Passes{.fusion = false}>(g)(arguments...), 1e-10));
}

/// The identity, which counts its runs.
struct Counted : cg::OpaqueOp {
  static constexpr std::string_view name = "Counted";
  static inline int runs = 0;
  static constexpr cg::Shape shape(const cg::Shape& x) { return x; }
  static void eval(auto& z, const auto& x) {
    ++runs;
    z = x;
  }
};

constexpr auto implicit_euler = [](auto a, auto x, auto n) {
  return cg::repeat(n, [](auto s, auto m) { return m.inverse() * s; }, x, a).squaredNorm();
};
}  // namespace

template <> struct constgrad::Gradient<Counted> {
  static constexpr auto vjp(auto g, auto /*z*/, auto /*x*/) { return g; }
};

TEST_CASE("hoisting: an op on constants runs once in each direction, and never without a step") {
  const auto f = [](auto x, auto k, auto n) {
    return cg::repeat(n, [](auto s, auto c) { return s * cg::Op<Counted>{}(c); }, x, k).sum();
  };
  const ArrayXd x = randomised(ArrayXd(5)), k = randomised(ArrayXd(5));
  Counted::runs = 0;
  CHECK(near(cg::compile(f)(x, k, 0), x.sum()));
  CHECK(Counted::runs == 0);
  CHECK(near(cg::compile(f)(x, k, 7), (x * k.pow(7)).sum()));
  CHECK(Counted::runs == 1);
  CHECK(near(cg::grad<1>(f)(x, k, 7), (7 * x * k.pow(6)).eval()));
  CHECK(Counted::runs == 3);
}

TEST_CASE("hoisting: the function's own work is shared by the columns of a Jacobian") {
  const auto f = [](auto x) { return cg::Op<Counted>{}(x).square(); };
  const ArrayXd x = randomised(ArrayXd(9));
  Counted::runs = 0;
  CHECK(near(cg::jacrev(f)(x), MatrixXd((2 * x).matrix().asDiagonal())));
  CHECK(Counted::runs == 1);
}

TEST_CASE("hoisting: an inverse, whose shapes are checked only if there is a step") {
  const MatrixXd a = randomised(MatrixXd(5, 5)) + 4 * MatrixXd::Identity(5, 5), oblong = MatrixXd::Ones(2, 3);
  const VectorXd x = randomised(VectorXd(5));
  CHECK(near(cg::compile(implicit_euler)(a, x, 3), ((a * a * a).inverse() * x).squaredNorm()));
  check_unchanged(cg::grad<0, 1>(implicit_euler), a, x, 3);
  CHECK(near(cg::grad<0, 1>(implicit_euler)(oblong, x, 0), std::tuple(MatrixXd::Zero(2, 3).eval(), (2 * x).eval())));
  CHECK_THROWS_AS(cg::compile(implicit_euler)(oblong, x, 1), cg::ShapeError);
}

TEST_CASE("hoisting: scalars, several results, and the extents of states and sequences") {
  const auto f = [](auto rows, auto w, auto m, auto rate) {
    const auto step = [](auto s, auto row, auto v, auto a, auto r) {
      const auto [values, vectors] = cg::eigh(a);
      const auto weights = v.head(row.size() - 1).exp();
      return std::tuple{s * cg::exp(r) + v.tail(s.size()).log() * values[0],
                        (weights * row.tail(row.size() - 1)).sum() * vectors.trace()};
    };
    return cg::scan(step, w.head(w.size() - 2), rows, w, m, rate);
  };
  const ArrayXd w = randomised(ArrayXd(6), 1, 2);
  const Eigen::Matrix2d m{{2, 1}, {1, 3}};
  STATIC_REQUIRE(
      test::Compilation<decltype(cg::compile(f)), ArrayXXd, ArrayXd, Eigen::Matrix2d, double>::nodes("Scan") == 2);
  for (const int steps : {0, 1, 4}) check_unchanged(cg::compile(f), randomised(ArrayXXd(steps, 4)), w, m, 0.3);
  CHECK_NOTHROW(cg::compile(f)(ArrayXXd(0, 0), w, m, 0.3));
  CHECK_THROWS_AS(cg::compile(f)(ArrayXXd::Zero(1, 0).eval(), w, m, 0.3), cg::ShapeError);
}
