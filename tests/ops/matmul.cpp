#include "support/check.hpp"

using Eigen::MatrixXcd, Eigen::MatrixXd, Eigen::VectorXd;
using test::near;

namespace {
constexpr auto product = [](auto a, auto b) { return cg::matmul(a, b); };

template <bool AdjointA, bool AdjointB> void check_adjoints() {
  const MatrixXcd p = MatrixXcd::Random(3, 4), q = MatrixXcd::Random(4, 5), g = MatrixXcd::Random(3, 5);
  const auto flip = [](bool adjoint, const MatrixXcd& m) { return adjoint ? MatrixXcd(m.adjoint()) : m; };
  const auto f = [](auto a, auto b) { return cg::matmul<AdjointA, AdjointB>(a, b); };
  const auto [z, d] = cg::value_and_vjp<0, 1>(f)(g, flip(AdjointA, p), flip(AdjointB, q));
  CHECK(near(z, p * q));
  CHECK(near(d, std::tuple(flip(AdjointA, g * q.adjoint()), flip(AdjointB, p.adjoint() * g))));
}
}  // namespace

TEST_CASE("matmul: all four adjoint combinations conjugate") {
  check_adjoints<false, false>(), check_adjoints<false, true>();
  check_adjoints<true, false>(), check_adjoints<true, true>();
}

TEST_CASE("matmul: the gradient of a real part is dL/dRe + i dL/dIm") {
  using C = test::Complex;
  const auto f = [](auto a, auto b) { return cg::real(cg::sum(a * b)); };
  CHECK(near(cg::grad<0, 1>(f)(MatrixXcd{{C(1, 2), C(3, -1)}}, MatrixXcd{{C(2, 1)}, {C(0, -1)}}),
             std::array{C(2, -1), C(0, 1), C(1, -2), C(3, 1)}));
}

TEST_CASE("matmul: vectors on either side") {
  const MatrixXd a = MatrixXd::Random(3, 4);
  const VectorXd u = VectorXd::Random(3), v = VectorXd::Random(4);
  const auto f = [](auto left, auto m, auto right) {
    return cg::matmul(cg::matmul(left, m), right) + cg::matmul(left, cg::matmul(m, right));
  };
  test::check_derivatives(f, 2 * u.dot(a * v), u, a, v);
}

TEST_CASE("matmul: an empty inner extent gives zeros") {
  const auto [z, d] = cg::value_and_vjp<0, 1>(product)(MatrixXd::Ones(3, 2).eval(), MatrixXd(3, 0), MatrixXd(0, 2));
  CHECK(z == MatrixXd::Zero(3, 2));
  CHECK((std::get<0>(d).rows() == 3 && std::get<0>(d).cols() == 0 && std::get<1>(d).cols() == 2));
}

TEST_CASE("matmul: extents that do not fit are named") {
  CHECK(test::thrown<cg::ShapeError>([] { cg::vjp<0, 1>(product)(MatrixXd(3, 2), MatrixXd(3, 4), MatrixXd(5, 2)); }) ==
        "constgrad: MatMul: shapes (3, 4) and (5, 2) do not fit: 4 is not 5");
}

TEST_CASE("matmul: each gradient is one product, with no copy and no sum") {
  using Batch = cg::Tensor<double, 7, 16, 16>;
  using Both = decltype(cg::vjp<0, 1>(product));
  STATIC_REQUIRE(cg::op_count<cg::op::MatMul, Both, Batch, Batch, Batch> == 2);
  STATIC_REQUIRE(cg::op_count<cg::op::Sum, Both, Batch, Batch, Batch> +
                     cg::op_count<cg::op::Transpose, Both, Batch, Batch, Batch> ==
                 0);
}
