// The 12 x 12 Hessian of a neo-Hookean tetrahedron, with determinant() and with the triple product that it equals.
#include "compare.hpp"

template <bool Spelled>
constexpr auto energy = [](auto x, auto rest) {
  const auto origin = cg::head<3>(x);
  const auto F =
      cg::stack<1>(cg::segment<3>(x, 3) - origin, cg::segment<3>(x, 6) - origin, cg::tail<3>(x) - origin) * rest;
  const auto strain = [&](auto volume) { return F.squaredNorm() / 2 - log(volume) + 5 * cg::square(log(volume)); };
  if constexpr (Spelled) {
    return strain(F.col(0).dot(F.col(1).cross(F.col(2))));
  } else {
    return strain(F.determinant());
  }
};

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  Eigen::Vector<double, 12> x{{0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1}};
  x += 0.1 * decltype(x)::Random();
  const Eigen::Matrix3d rest = Eigen::Matrix3d::Identity() + 0.1 * Eigen::Matrix3d::Random();
  Eigen::Matrix<double, 12, 12> natural, spelled;
  bench::compare(
      {"neo-Hookean Hessian with determinant()", "ours with the triple product", 1.2},
      [&] { cg::hessian(energy<false>).into(natural, x, rest); },
      [&] { cg::hessian(energy<true>).into(spelled, x, rest); }, [&] { return bench::agree(natural, spelled); });
}
