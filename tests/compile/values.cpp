#include <span>

#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using test::near;
using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

namespace {
constexpr auto weighted = cg::value_and_grad([](auto x, auto w) { return cg::sum(cg::mul(cg::square(x), w)); });

template <class Plain, class X> void check_argument(const X& x) {
  const MatrixXd w = MatrixXd::Random(x.rows(), x.cols()), plain = x;
  const auto [value, gradient] = weighted(x, w);
  STATIC_REQUIRE(std::is_same_v<decltype(gradient), const Plain>);
  CHECK(near(value, plain.cwiseAbs2().cwiseProduct(w).sum()));
  CHECK(near(gradient, 2 * plain.cwiseProduct(w)));
}
}  // namespace

TEST_CASE("values: every sort of Eigen matrix is read, and its gradient has its plain type") {
  const MatrixXd big = MatrixXd::Random(23, 19);
  const RowMatrix rows = big;
  using Strided = Eigen::Map<const MatrixXd, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;
  check_argument<RowMatrix>(rows);
  check_argument<MatrixXd>(big.block(2, 3, 17, 5));
  check_argument<RowMatrix>(Eigen::Ref<const RowMatrix>(rows.block(1, 2, 6, 11)));
  check_argument<MatrixXd>(Strided(big.data(), 11, 3, {46, 2}));
  check_argument<MatrixXd>(big * big.transpose() + MatrixXd::Identity(23, 23));
  check_argument<Eigen::Matrix<double, 2, 3>>(big.block<2, 3>(4, 5));
  check_argument<Eigen::RowVectorXd>(big.row(4));
  check_argument<RowMatrix>(RowMatrix(0, 3));
}

TEST_CASE("values: std containers are arrays") {
  constexpr auto squares = cg::grad([](auto v) { return cg::sum(v * v); });
  const std::vector<double> numbers{1, 2, 3};
  CHECK(squares(numbers) == std::vector<double>{2, 4, 6});
  CHECK(squares(std::span(numbers).subspan(1)) == std::vector<double>{4, 6});
  CHECK(squares(std::array{1.0F, 2.0F}) == std::array{2.0F, 4.0F});
}

TEST_CASE("values: a std::vector<bool> is a mask") {
  const auto f = [](auto x, auto mask) { return cg::sum(cg::where(mask, x, 0)); };
  CHECK(cg::grad(f)(std::vector{5.0, 6.0, 7.0}, std::vector{true, false, true}) == std::vector{1.0, 0.0, 1.0});
}

TEST_CASE("values: a vector of fixed Eigen objects is a batch") {
  const std::vector<Eigen::Vector3d> points{{1, 2, 3}, {4, 5, 6}};
  CHECK(cg::grad([](auto p) { return p[0].dot(p[1]); })(points) == std::vector<Eigen::Vector3d>{points[1], points[0]});
  const std::vector<Eigen::Matrix2d> frames{Eigen::Matrix2d{{1, 2}, {3, 4}}};
  CHECK(cg::grad([](auto m) { return m(0, 0, 1) * m(0, 1, 1); })(frames)[0] == Eigen::Matrix2d{{0, 4}, {0, 2}});
}

TEST_CASE("values: the entries of a vector of matrices multiply as matrices, however they are reached") {
  using Eigen::Matrix2d;
  const std::vector<Matrix2d> frames{Matrix2d{{1, 2}, {3, 4}}, Matrix2d{{0, 1}, {5, 2}}};
  const Matrix2d product = frames[0] * frames[1];
  const auto ways = [](auto m) {
    const auto step = [](auto all, auto next) { return std::tuple{all * next, next.sum()}; };
    const auto same = cg::repeat(2, [](auto state) { return state; }, m);
    return std::tuple{m[0] * m(1), std::get<0>(cg::scan(step, cg::eye<2>(), m)), same[0] * same[1],
                      cg::vmap<0, cg::shared>([](auto a, auto all) { return a * all[1]; })(m, m)(0)};
  };
  CHECK(near(cg::compile(ways)(frames), std::tuple{product, product, product, product}));

  const auto chained = [](auto m) { return (m[0] * m[1]).trace(); };
  CHECK(cg::grad(chained)(frames) == std::vector<Matrix2d>{frames[1].transpose(), frames[0].transpose()});
  const std::vector<Eigen::Array22d> arrays{frames[0], frames[1]};
  CHECK(near(cg::compile([](auto m) { return m[0] * m[1]; })(arrays), arrays[0] * arrays[1]));
}

TEST_CASE("values: a result past Eigen's stack limit gets run-time extents") {
  const auto outer = cg::compile([](auto v) { return v * v.transpose(); })(Eigen::Vector<double, 200>::Ones().eval());
  STATIC_REQUIRE(std::is_same_v<decltype(outer), const MatrixXd>);
  CHECK(outer.sum() == 40000);
}

TEST_CASE("values: named functions run on plain values") {
  const Eigen::ArrayXf x = Eigen::ArrayXf::LinSpaced(9, 1, 9);
  STATIC_REQUIRE(std::is_same_v<decltype(cg::pow(x, 2.0)), Eigen::ArrayXf>);
  CHECK(near(cg::pow(x, 2.0), x.square(), 0));
  STATIC_REQUIRE(cg::pow(2.0, 10) == 1024 && cg::sqrt(4) == 2);
}
