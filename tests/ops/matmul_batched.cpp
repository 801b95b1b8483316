#include "support/check.hpp"

using test::near, test::randomised;
using Tensor3 = cg::TensorX<double, 3>;
using Tensor4 = cg::TensorX<double, 4>;

namespace {
constexpr auto product = [](auto a, auto b) { return cg::matmul(a, b); };
}  // namespace

TEST_CASE("matmul: batch axes broadcast at run time, on either side") {
  for (const auto& [outer, left, right] :
       {std::tuple{2, 3, 3}, {2, 1, 3}, {2, 3, 1}, {1, 1, 1}, {0, 3, 1}, {2, 0, 1}}) {
    CAPTURE(outer, left, right);
    const Tensor4 a = randomised(Tensor4(outer, left, 2, 4));
    const Tensor3 b = randomised(Tensor3(right, 4, 5));
    Tensor4 z(outer, left == 1 ? right : left, 2, 5);
    for (int i = 0; i < outer; ++i)
      for (int j = 0; j < z.extent(1); ++j)
        z.matrix(i, j) = a.matrix(i, left == 1 ? 0 : j) * b.matrix(right == 1 ? 0 : j);
    test::check_derivatives(product, z, a, b);
  }
}

TEST_CASE("matmul: the gradient of a shared matrix adds over the batch") {
  const double a[] = {1, 2, 3, 4, 5, 6, 7, 8};
  const auto total = [](auto x, auto y) { return cg::sum(cg::matmul(x, y)); };
  const auto [da, db] =
      cg::grad<0, 1>(total)(cg::TensorMap<const double, 2, 2, 2>(a), Eigen::Matrix2d{{9, 10}, {11, 12}});
  CHECK(near(da, std::array{19.0, 23.0, 19.0, 23.0, 19.0, 23.0, 19.0, 23.0}));
  CHECK(db == Eigen::Matrix2d{{16, 16}, {20, 20}});
}
