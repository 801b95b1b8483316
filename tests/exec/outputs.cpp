#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using test::contains, test::near, test::thrown;

namespace {
constexpr auto both = cg::value_and_grad<0, 1>([](auto a, auto v) { return (a * v).squaredNorm(); });

struct Problem {
  MatrixXd a = MatrixXd::Random(13, 9);
  VectorXd v = VectorXd::Random(9);
  double value = (a * v).squaredNorm();
  MatrixXd da = 2 * a * v * v.transpose();
  VectorXd dv = 2 * a.transpose() * a * v;
};
}  // namespace

TEST_CASE("into: owning outputs are resized, nested or flat") {
  const Problem p;
  std::tuple<double, std::tuple<MatrixXd, VectorXd>> nested;
  both.into(nested, p.a, p.v);
  CHECK(near(nested, std::tuple(p.value, p.da, p.dv)));
}

TEST_CASE("into: outputs may alias the arguments") {
  Problem p;
  double value = 0;
  both.into(std::tie(value, p.a, p.v), p.a, p.v);
  CHECK(near(std::tuple(value, p.a, p.v), std::tuple(p.value, p.da, p.dv)));

  VectorXd x = VectorXd::LinSpaced(100, 1, 100), y = VectorXd::Zero(70);
  cg::compile([](auto first, auto second) { return std::tuple{second, first}; }).into(std::tie(x, y), x, y);
  CHECK((x == VectorXd::Zero(70) && y == VectorXd::LinSpaced(100, 1, 100)));
}

TEST_CASE("into: a Map of either order, or a block, is written in place, and a null Map is skipped") {
  const Problem p;
  using Rows = Eigen::Map<Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;
  std::vector<double> memory(117);
  MatrixXd wide = MatrixXd::Zero(4, 9);
  double value = 0;
  auto row = wide.row(2).transpose();
  Rows rows(memory.data(), 13, 9), nowhere(nullptr, 0, 0);
  both.into(std::tie(value, rows, row), p.a, p.v);
  CHECK(near(std::tuple(rows, row, wide.sum()), std::tuple(p.da, p.dv, p.dv.sum())));
  row.setZero();
  both.into(std::tie(value, nowhere, row), p.a, p.v);
  CHECK(near(row, p.dv));

  Rows small(memory.data(), 12, 9);
  value = -1, row.setZero();
  CHECK(contains(thrown<cg::ShapeError>([&] { both.into(std::tie(value, small, row), p.a, p.v); }),
                 "(13, 9) and (12, 9)"));
  CHECK((value == -1 && row.isZero(0)));
}

TEST_CASE("into: an error that depends on the data leaves the outputs untouched") {
  const auto f = cg::compile([](auto x, auto at) { return std::tuple{2 * x, x[at[0]] / (6 / at[1])}; });
  const VectorXd x = VectorXd::Ones(100);
  VectorXd twice = VectorXd::Zero(100);
  double entry = 0;
  CHECK(thrown<cg::IndexError>([&] { f.into(std::tie(twice, entry), x, Eigen::Vector2i(100, 1)); }) ==
        "constgrad: Slice: index 100 is out of range for an extent of 100");
  CHECK(contains(thrown<cg::Error>([&] { f.into(std::tie(twice, entry), x, Eigen::Vector2i(0, 0)); }),
                 "division by zero"));
  CHECK((twice.isZero(0) && entry == 0));
  f.into(std::tie(twice, entry), x, Eigen::Vector2i(99, 3));
  CHECK((twice == 2 * x && entry == 0.5));
}

TEST_CASE("shapes are checked even where the gradient does not need the op") {
  CHECK(thrown<cg::ShapeError>([] {
          cg::grad([](auto a, auto b) { return cg::sum(a + b); })(VectorXd(3), VectorXd(1));
        }) == "constgrad: Add: shapes (3) and (1) do not fit: 3 is not 1");
}

TEST_CASE("bind: it copies unless given std::cref, and transforms see through it") {
  VectorXd data = VectorXd::Ones(3);
  const auto dot = [](auto w, auto x) { return w.dot(x); };
  const auto copied = cg::grad(cg::bind(dot, data + data));
  const auto shared = cg::bind(cg::grad(dot), std::cref(data));
  data *= 5;
  VectorXd out;
  shared.into(out, data);
  CHECK((copied(data) == VectorXd::Constant(3, 2) && out == data));
}
