// What untraced code gets and gives: containers, structures, plain data, precisions and exceptions.
#include <Eigen/Geometry>
#include <Eigen/SparseCore>
#include <boost/hana/define_struct.hpp>
#include <constgrad/constgrad.hpp>
#include <stdexcept>

#include "support/check.hpp"

using Eigen::Vector2d, Eigen::Vector3d;
using test::near;

namespace {

template <class T> struct Spring {
  BOOST_HANA_DEFINE_STRUCT(Spring, (Eigen::Vector2<T>, end), (T, stiffness));
};

}  // namespace

TEST_CASE("untraced: each argument arrives in its own container") {
  using RowMajor = Eigen::Matrix<double, 2, 2, Eigen::RowMajor>;
  constexpr auto f = cg::untraced([]<class T>(const std::array<T, 2>& a, const std::vector<T>& b,
                                              const Eigen::Matrix<T, 2, 2, Eigen::RowMajor>& m,
                                              const std::vector<Eigen::Vector2<T>>& points) {
    return std::array<T, 2>{a[1] * b[0], m(0, 1) * points[1].x()};
  });
  const std::vector<Vector2d> points{{1, 2}, {3, 4}};
  const auto [a, b, m, moved] =
      cg::vjp<0, 1, 2, 3>(f)(Vector2d(1, 10), std::array{2.0, 3.0}, std::vector{5.0}, RowMajor{{1, 7}, {2, 3}}, points);
  CHECK(a == std::array{0.0, 5.0});
  CHECK(b == std::vector{3.0});
  CHECK(m == RowMajor{{0, 30}, {0, 0}});
  CHECK(moved == std::vector<Vector2d>{{0, 0}, {70, 0}});
}

TEST_CASE("untraced: integers and frozen values stay plain") {
  constexpr auto f = cg::untraced([]<class T>(T x, int power, const std::vector<double>& weights, bool negate) {
    T y = weights.back();
    for (int k = 0; k < power; ++k) y *= x;
    return std::tuple{negate ? T(-y) : y, cg::aux(power + 1)};
  });
  const auto [both, slope] =
      cg::value_and_grad(f)(2.0, 3, cg::Frozen<std::vector<double>>(std::vector{1.0, 5.0}), true);
  CHECK(both == std::tuple{-40.0, 4});
  CHECK(slope == -60);
}

TEST_CASE("untraced: a sparse argument, and a function that is not const") {
  Eigen::SparseMatrix<double> matrix(2, 2);
  matrix.insert(0, 1) = 3;
  auto f = cg::untraced([calls = 0]<class T>(const Eigen::Vector2<T>& x, const Eigen::SparseMatrix<T>& a) mutable {
    return T(++calls * x.dot(a * x));
  });
  CHECK(cg::grad(f)(Vector2d(1, 2), matrix) == Vector2d(6, 3));
  matrix.makeCompressed();
  CHECK(f(Vector2d(1, 2), matrix) == 6);
}

TEST_CASE("untraced: structs, and the widest precision") {
  constexpr auto energy = cg::untraced([]<class T>(const Spring<T>& spring, const T& scale) {
    return scale * spring.stiffness * spring.end.squaredNorm();
  });
  const Spring<double> slopes = cg::grad(energy)(Spring<double>{{1, 2}, 3}, 2.0F);
  CHECK((slopes.end == Vector2d(12, 24) && slopes.stiffness == 10));

  const auto single = cg::grad(cg::untraced([](auto x) { return x * x * 2.0; }))(1.5F);
  static_assert(std::is_same_v<decltype(single), const float>);
  CHECK(single == 6);
}

TEST_CASE("untraced: quaternions, in their tangent space") {
  constexpr auto turned = cg::untraced([]<class T>(const Eigen::Quaternion<T>& q, const Eigen::Vector3<T>& p) {
    return std::tuple{Eigen::Vector3<T>(q * p), q * q};
  });
  const Eigen::Quaterniond q = Eigen::Quaterniond(1, -2, 3, 4).normalized();
  const Eigen::Matrix3d rotation = q.toRotationMatrix(), cross{{0, -3, 2}, {3, 0, -1}, {-2, 1, 0}};
  const auto [point, square] = cg::tangent_jacobian(turned)(q, Vector3d(1, 2, 3));
  CHECK(near(point, -rotation * cross));
  CHECK(near(square, rotation.transpose() + Eigen::Matrix3d::Identity()));
}

TEST_CASE("untraced: the wrapper owns what was captured, through copies, bind and vmap") {
  const auto make = [] {
    return cg::bind(cg::untraced([table = std::vector{2.0, 3.0}](auto x, int at) {
                      return table.at(static_cast<std::size_t>(at)) * x * x;
                    }),
                    1);
  };
  static_assert(cg::Differentiable<decltype(make()), double> && !cg::Differentiable<decltype(make()), int>);
  const auto slopes = cg::vmap(cg::grad(make()));
  CHECK(near(slopes(Vector2d(1, 2)), Vector2d(6, 12)));

  const auto [value, back] = cg::pullback(make())(2.0);
  CHECK((value == 12 && back(1.0) == 12));
}

TEST_CASE("untraced: the function's exception reaches the caller, and leaves the output alone") {
  constexpr auto picky = cg::untraced([](const auto& x) {
    if (x[0] < 0) throw std::domain_error("negative");
    return x.prod();
  });
  Vector2d fixed(7, 7);
  Eigen::VectorXd dynamic = fixed;
  CHECK(test::thrown<std::domain_error>([&] { cg::grad(picky).into(fixed, Vector2d(-1, 2)); }) == "negative");
  CHECK(test::thrown<std::domain_error>([&] { cg::grad(picky).into(dynamic, Eigen::VectorXd{{-1, 2}}); }) ==
        "negative");
  CHECK((fixed == Vector2d(7, 7) && dynamic == fixed));
  CHECK(cg::grad(picky)(Eigen::VectorXd{{1, 2}}) == Vector2d(2, 1));
}
