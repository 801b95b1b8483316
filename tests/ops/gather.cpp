#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd, Eigen::VectorXi;
using test::near, test::randomised;

TEST_CASE("gather and scatter_add, with a repeated index") {
  const MatrixXd m = randomised(MatrixXd(2, 4)), u = randomised(MatrixXd(2, 3));
  MatrixXd added = m, row = m;
  added.col(3) += u.col(0) + u.col(2), added.col(0) += u.col(1);
  row.row(1).array() += u(0, 0);
  test::check_derivatives(
      [](auto a, auto b) {
        const auto at = cg::cast<int>(cg::vector(3, 0, 3));
        return std::tuple{cg::gather<1>(cg::square(a), at), cg::square(cg::scatter_add<-1>(a, at, b)),
                          cg::scatter_add(a, 1, b(0, 0)), cg::gather<1>(a, 2)};
      },
      std::tuple(MatrixXd(m(Eigen::seqN(0, 2), {3, 0, 3}).cwiseAbs2()), MatrixXd(added.cwiseAbs2()), row,
                 VectorXd(m.col(2))),
      m, u);
}

TEST_CASE("gather with no indices") {
  static constexpr auto f = [](auto a, auto at) { return cg::sum(cg::sum<1>(cg::gather(a, at))); };
  CHECK(near(cg::value_and_grad(f)(MatrixXd::Zero(3, 2), cg::TensorX<int, 2>(0, 2)), std::array<int, 7>{}));
}

TEST_CASE("the gradient of gather does not add in half") {
  static constexpr auto f = [](auto w, auto at) { return cg::sum(0.01 * cg::gather(w, at)); };
  CHECK(near(cg::grad(f)(std::vector{Eigen::half(1)}, std::vector<int>(12500)), 125));
}

TEST_CASE("a bad index is named with its extent, and the output stays untouched") {
  static constexpr auto f = [](auto x, auto at) { return std::tuple{2 * x, cg::scatter_add(x, at, 1), x(at)}; };
  VectorXd doubled = VectorXd::Zero(3), added = doubled, taken = doubled;
  for (const int bad : {3, -1}) {
    const std::string text = test::thrown<cg::IndexError>([&] {
      cg::compile(f).into(std::tie(doubled, added, taken), VectorXd::Ones(3).eval(), Eigen::Vector2i(0, bad));
    });
    CHECK(test::contains(text, "index " + std::to_string(bad) + " is out of range for an extent of 3"));
    CHECK(near(std::tuple(doubled, added, taken), std::array<int, 9>{}));
  }
  CHECK_THROWS_AS(cg::scatter_add(doubled, VectorXi::Zero(2), VectorXd::Ones(1)), cg::ShapeError);
}

TEST_CASE("scatter_add stretches tensor updates, and widens to complex") {
  static constexpr auto f = [](auto x, auto at, auto u) { return cg::abs2(cg::scatter_add(x, at, u.tensor())).sum(); };
  const auto [dx, du] = cg::grad<0, 2>(f)(MatrixXd::Ones(2, 1), Eigen::Vector2i(1, 1), std::array{test::Complex(0, 1)});
  CHECK(near(std::tuple(dx, du), std::tuple(2, 2, test::Complex(4, 8))));
}

TEST_CASE("gather: from a vector it joins the loop that reads it, and keeps its source alive") {
  const auto f = [](auto x, auto i, auto j) {
    const auto source = cg::exp(x);
    const auto first = cg::sum(cg::square(cg::gather(source, i) - cg::gather(x, j)));
    return std::tuple{cg::sin(x) * first, cg::gather(source, j) * first};
  };
  const Eigen::ArrayXXd table = Eigen::ArrayXXd::Random(2, 11);
  const Eigen::ArrayXd x = table.row(1);
  Eigen::ArrayXi i = Eigen::ArrayXi::LinSpaced(11, 10, 0), j = i / 2;
  const double first = (x.exp()(i) - x(j)).square().sum();
  const std::tuple right{Eigen::ArrayXd(x.sin() * first), Eigen::ArrayXd(x.exp()(j) * first)};
  CHECK(test::near(cg::compile(f)(table.row(1).transpose(), i, j), right));

  cg::Workspace workspace;
  double total = 0;
  const auto sum = cg::compile([](auto v, auto at) { return cg::sum(cg::square(cg::gather(v, at))); });
  sum.into(workspace, total, x, j);
  CHECK(test::near(total, x(j).square().sum()));
  CHECK(workspace.bytes() == 0);
  j[9] = 11;
  CHECK(test::contains(test::thrown<cg::IndexError>([&] { sum(x, j); }), "Gather: index 11"));
}
