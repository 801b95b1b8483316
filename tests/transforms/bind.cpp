// What bind and pullback keep is a copy, whatever view it was given as.
#include <Eigen/Geometry>
#include <Eigen/SparseCore>
#include <boost/hana/define_struct.hpp>
#include <span>

#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::Vector2d, Eigen::VectorXd;

namespace {

template <class A, class B> struct Pair {
  BOOST_HANA_DEFINE_STRUCT(Pair, (A, a), (B, b));
};
struct Samples {
  BOOST_HANA_DEFINE_STRUCT(Samples, (std::span<const double>, values), (double, scale));
};

/// The sum of every entry of a structure.
constexpr auto total = [](auto data) {
  auto sum = cg::tree_map([](auto leaf) { return cg::sum(leaf * 1.0); }, data);
  return std::apply([](auto... part) { return (part + ...); }, sum);
};

/// The slope of `x * f(data)`, before and after `change` writes to the memory that `data` refers to.
template <class F, class Data> std::pair<double, double> slopes_around(F /*f*/, const Data& data, const auto& change) {
  const auto bound = cg::bind(cg::grad([](auto x, auto d) { return x * F{}(d); }), data);
  const double before = bound(1.0);
  change();
  return {before, bound(1.0)};
}

constexpr auto sum = [](auto data) { return cg::sum(data); };

}  // namespace

TEST_CASE("bind: a view is copied") {
  VectorXd d{{1, 2, 3, 4}};
  const auto check = [&](auto f, const auto& view, double right) {
    CHECK(slopes_around(f, view, [&] { d *= 100; }) == std::pair(right, right));
    d /= 100;
  };
  check(sum, std::span<const double>(d.data(), 2), 3);
  check(sum, std::span<double, 3>(d.data(), 3), 6);
  check(sum, cg::TensorMap<const double, 2, cg::dyn>(d.data(), 2), 10);
  check(sum, Eigen::Ref<const VectorXd>(d), 10);
  check(sum, 2 * d.tail(2), 14);
  check([](auto q) { return q.w(); }, Eigen::Map<const Eigen::Quaterniond>(d.data()), 4);

  check(total, std::tuple{d.head(2), 5.0}, 8);
  check(total, std::pair{d + d, std::span(d.data(), 1)}, 21);
  check(total, std::array{d.head(1), d.tail(1)}, 5);
  check(total, std::tie(d), 10);
  using Views = Pair<std::span<double>, std::tuple<decltype(d.tail(1))>>;
  check([](auto p) { return cg::sum(p.a) + cg::sum(std::get<0>(p.b)); }, Views{{d.data(), 2}, {d.tail(1)}}, 7);
  check([](auto s) { return cg::sum(cg::member<"values">(s)) * cg::member<"scale">(s); }, Samples{{d.data(), 2}, 2}, 6);
  check([](auto frozen) { return frozen.sum(); }, cg::Frozen<std::span<double>>(std::span(d.data(), 2)), 3);
}

TEST_CASE("bind: a span of flags or of vectors is copied, and keeps its shape") {
  bool flags[] = {true, false, true};
  CHECK(slopes_around(sum, std::span<const bool>(flags), [&] { flags[1] = true; }) == std::pair(2.0, 2.0));

  Vector2d points[] = {{1, 2}, {3, 4}, {5, 6}};
  const auto fixed = cg::bind([](auto x, auto all) { return all * x; }, std::span(points));
  points[0].setZero();
  STATIC_REQUIRE(std::is_same_v<decltype(fixed(Vector2d())), Eigen::Vector3d>);
  CHECK(fixed(Vector2d(1, 1)) == Eigen::Vector3d(3, 7, 11));
}

TEST_CASE("bind: a view of a sparse matrix is copied") {
  using Sparse = Eigen::SparseMatrix<double>;
  Sparse s = MatrixXd{{1, 0, 2}, {0, 3, 0}}.sparseView();
  const auto product = [](auto x, auto matrix) { return matrix * x; };
  const auto map =
      cg::bind(product, Eigen::Map<const Sparse>(2, 3, 3, s.outerIndexPtr(), s.innerIndexPtr(), s.valuePtr()));
  const auto ref = cg::bind(product, Eigen::Ref<const Sparse>(s));
  const auto transposed = cg::bind(product, s.transpose());
  s.coeffs() = 100;
  CHECK(map(VectorXd{{1, 1, 1}}) == Vector2d(3, 3));
  CHECK(ref(VectorXd{{1, 1, 1}}) == Vector2d(3, 3));
  CHECK(transposed(VectorXd{{1, 1}}) == Eigen::Vector3d(1, 3, 2));
}

TEST_CASE("bind: std::cref stays a reference, also through std::make_tuple") {
  VectorXd d{{1, 2}};
  CHECK(slopes_around(sum, std::cref(d), [&] { d[0] = 10; }) == std::pair(3.0, 12.0));
  CHECK(slopes_around(total, std::make_tuple(std::cref(d), d.head(1)), [&] { d[0] = 20; }) == std::pair(22.0, 32.0));
}

TEST_CASE("bind: a fixed span is copied while compiling") {
  static constexpr double weights[] = {2, 3};
  constexpr auto bound = cg::bind([](auto x, auto w) { return x * cg::sum(w); }, std::span(weights));
  CHECK(bound(2.0) == 10);
}

TEST_CASE("pullback: it copies the views in a struct") {
  std::vector<double> values{1, 2};
  const auto f = [](auto x, auto s) { return x * cg::sum(cg::member<"values">(s)); };
  const auto [value, back] = cg::pullback(f)(2.0, Samples{values, 1});
  values[0] = 100;
  CHECK(value == 6);
  CHECK(back(1.0) == 3);
}
