// Untraced code on fixed sizes, under each transform.
#include <constgrad/constgrad.hpp>

#include "untraced/support.hpp"

using Eigen::Vector3d;
using test::near, test::randomised;

namespace {
const Vector3d x(0.3, -1.2, 0.8), t(1, -2, 0.5);
constexpr double s = 1.5;
}  // namespace

TEST_CASE("untraced: first derivatives") {
  CHECK_BOTH(, cg::value_and_jvp(f)(t, x, s));
  CHECK_BOTH(, (cg::vjp<1, 0>(f)(t, x, s)));
  CHECK_BOTH(, (cg::value_and_jacobian<1, 0>(f)(x, s)));
  CHECK_BOTH(, cg::jacfwd(f)(x, s));
  CHECK_BOTH(_energy, cg::value_and_grad(f)(x, s));
}

TEST_CASE("untraced: second and third derivatives") {
  CHECK_BOTH(_energy, cg::value_grad_hessian(f)(x, s));
  CHECK_BOTH(_energy, cg::hvp(f)(t, x, s));
  CHECK_BOTH(_energy, cg::jacobian<1>(cg::grad(f))(x, s));
  CHECK_BOTH(_energy, cg::grad<1>(cg::grad<1>(cg::grad<1>(f)))(x, s));
}

TEST_CASE("untraced: inside a traced function, a loop and a batch") {
  CHECK_BOTH(, cg::jacobian([f](auto a) { return cg::sin(f(2 * a, a[0])); })(x));
  CHECK_BOTH(, cg::grad([f](auto a) { return cg::repeat(2, [f](auto b) { return f(b, 0.5); }, a).sum(); })(x));
  const std::vector<Vector3d> points{x, t};
  CHECK_BOTH(_energy, (cg::vmap<0, cg::shared>(cg::value_and_grad(f))(points, s)));
}

TEST_CASE("untraced: called on Vars and on duals") {
  constexpr auto f = cg::untraced(test::looped_energy);
  const double right = cg::grad<1>(test::traced_energy)(x, s);
  cg::GradientTape tape;
  const auto watched = tape.watch(s);
  CHECK(near(tape.gradient(f(x, watched), watched), right));
  CHECK(near(f(x, cg::Dual<double, 1>(s, 0)).v[0], right));
}

TEST_CASE("untraced: a Jacobian runs the function once, and a Hessian once for each chunk of one half") {
  int runs = 0;
  const auto counted = cg::untraced([&runs](const auto& a) {
    ++runs;
    return a.dot(a.reverse()) * a[0];
  });
  const auto runs_of = [&](const auto& g, const auto& a) {
    runs = 0;
    const auto result = g(a);
    return std::pair{runs, result};
  };
  CHECK(runs_of(cg::value_and_jacobian(counted), x).first == 1);
  CHECK(runs_of(cg::value_grad_hessian(counted), x).first == 1);

  const auto long_x = randomised(Eigen::Vector<double, 14>());
  const auto [count, hessian] = runs_of(cg::hessian(counted), long_x);
  CHECK(count == 3);
  CHECK(near(hessian, cg::hessian([](auto a) { return a.dot(a.reverse()) * a[0]; })(long_x)));
}

TEST_CASE("untraced: a zero tangent or cotangent beats an infinite slope") {
  constexpr auto roots = cg::untraced([](const auto& a) { return a.cwiseSqrt(); });
  const Eigen::Vector2d edge(0, 4);
  CHECK(near(cg::jacobian(roots)(edge), Eigen::Matrix2d{{test::inf, 0}, {0, 0.25}}));
  CHECK(near(cg::grad([roots](auto a) { return roots(a)[1]; })(edge), Eigen::Vector2d(0, 0.25)));
  CHECK(near(cg::jvp(roots)(Eigen::Vector2d(0, 1), edge), Eigen::Vector2d(0, 0.25)));
}
