#include "support/check.hpp"
#include "support/plan.hpp"

using Eigen::MatrixXd, Eigen::Vector3d, Eigen::VectorXd;
using test::near;

TEST_CASE("vmap: a small program runs in lanes, whatever the tail and the storage") {
  static constexpr auto field = [](auto p, auto centre) { return cg::sin((p - centre).norm()) * p; };
  using OnColumns = test::Compilation<decltype(cg::vmap<1, cg::shared>(field)), Eigen::Matrix3Xd, Vector3d>;
  using OnList =
      test::Compilation<decltype(cg::vmap<0, cg::shared>(cg::jacobian(field))), std::vector<Vector3d>, Vector3d>;
  STATIC_REQUIRE((OnColumns::nodes("Batch") == 0 && OnColumns::fused_loops() > 0));
  STATIC_REQUIRE((OnList::nodes("Batch") == 0 && OnList::fused_loops() > 0));

  const Vector3d centre(2, 3, 4);
  for (const int count : {0, 1, 7, 21}) {
    const Eigen::Matrix3Xd columns = Eigen::Matrix3Xd::Random(3, count);
    Eigen::Matrix3Xd right = columns;
    std::vector<Vector3d> list;
    for (int i = 0; i < count; ++i)
      list.emplace_back(columns.col(i)), right.col(i) *= std::sin((list.back() - centre).norm());
    test::check_derivatives(cg::vmap<1, cg::shared>(field), right, columns, centre);

    const auto jacobians = cg::vmap(cg::bind(cg::jacobian(field), centre))(list);
    REQUIRE(jacobians.extent(0) == count);
    for (int i = 0; i < count; ++i)
      CHECK(near(jacobians.matrix(i), cg::jacobian(field)(Vector3d(columns.col(i)), centre)));
  }
}

TEST_CASE("vmap: a shared matrix meets the whole batch in one product, and so does its gradient") {
  static constexpr auto layer = [](auto m, auto x) { return cg::tanh(m * x); };
  const MatrixXd m = MatrixXd::Random(4, 5), xs = MatrixXd::Random(5, 9);
  test::check_derivatives(cg::vmap<cg::shared, 1>(layer), MatrixXd((m * xs).array().tanh()), m, xs);
  using Gradient = decltype(cg::vjp(cg::vmap<cg::shared, 1>(layer)));
  STATIC_REQUIRE(cg::op_count<cg::op::MatMul, Gradient, MatrixXd, MatrixXd, MatrixXd> == 2);
  STATIC_REQUIRE(test::Compilation<Gradient, MatrixXd, MatrixXd, MatrixXd>::nodes("Batch") == 0);
}

TEST_CASE("vmap: lengths that differ are an error") {
  const auto f = cg::vmap([](auto a, auto b) { return a * b; });
  CHECK(test::thrown<cg::ShapeError>([&] { f(VectorXd(3), VectorXd(4)); }) ==
        "constgrad: vmap: shapes (3) and (4) do not fit: 3 is not 4");
}
