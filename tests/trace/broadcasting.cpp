#include "support/check.hpp"

using test::near, test::randomised;
using Tensor2 = cg::TensorX<double, 2>;
using Tensor3 = cg::TensorX<double, 3>;

TEST_CASE("broadcasting: any extent that turns out to be 1 stretches, and its gradient is summed") {
  const auto f = [](auto a, auto b) { return cg::pow(a, b) + a; };
  for (const int n : {0, 1, 3, 21})
    for (int stretched = 0; stretched < 16; ++stretched) {
      CAPTURE(n, stretched);
      const auto extent = [&](int bit, int full) { return (stretched >> bit & 1) != 0 ? 1 : full; };
      const Tensor3 a = randomised(Tensor3(2, extent(0, 5), extent(1, n)), 0.5, 2);
      const Tensor2 b = randomised(Tensor2(extent(2, 5), extent(3, n)));
      Tensor3 z(2, std::max(a.extent(1), b.extent(0)), a.extent(2) == 1 ? b.extent(1) : a.extent(2));
      for (int i = 0; i < z.size(); ++i) {
        const cg::Index k = i % z.extent(2), j = i / z.extent(2) % z.extent(1);
        const double base = a(i / z.extent(2) / z.extent(1), j % a.extent(1), k % a.extent(2));
        z.data()[i] = std::pow(base, b(j % b.extent(0), k % b.extent(1))) + base;
      }
      test::check_derivatives(f, z, a, b);
    }
}

TEST_CASE("broadcasting: a fixed 1 stretches, a dyn extent never does, and a misfit names both shapes") {
  const auto f = cg::grad<0, 1>([](auto a, auto b) { return cg::sum(a * b); });
  const auto a = randomised(cg::Tensor<double, cg::dyn, 1>(2));
  const auto b = randomised(cg::Tensor<double, cg::dyn, 3>(2));
  CHECK(near(std::get<0>(f(a, b)), b.matrix().rowwise().sum()));
  CHECK(test::thrown<cg::ShapeError>([&] { f(cg::Tensor<double, cg::dyn, 1>(1), b); }) ==
        "constgrad: Mul: shapes (1, 1) and (2, 3) do not fit: 1 is not 2");
  CHECK(test::contains(test::thrown<cg::ShapeError>([&] { cg::add(Tensor2(2, 3), Tensor2(4, 3)); }),
                       "(2, 3) and (4, 3)"));
}

TEST_CASE("reshape and transpose: entries keep their row-major order, whatever the storage") {
  const Eigen::MatrixXd m{{1, 2, 3}, {4, 5, 6}};
  const auto f = [](auto x) { return cg::square(cg::transpose<2, 0, 1>(cg::reshape<-1, 1, 2>(x))); };
  cg::Tensor<double, 2, cg::dyn, 1> z(3);
  std::copy_n(std::array{1.0, 9.0, 25.0, 4.0, 16.0, 36.0}.data(), 6, z.data());
  test::check_derivatives(f, z, m);
  CHECK(test::contains(test::thrown<cg::ShapeError>([&] { cg::reshape(m, 4, 2); }), "6 is not 8"));
}
