// The mistakes that constgrad refuses to compile, and how to mend each one.
//
// With -DCASE=n, mistake n gives one error, which has the quoted text. `examples/run refusals` shows them all.
// CASE 0, the default, is the mended code.
#include <Eigen/Core>
#include <cmath>
#include <constgrad/constgrad.hpp>
#include <cstdio>
#include <string_view>

#ifndef CASE
#define CASE 0
#endif

namespace cg = constgrad;
using Eigen::Matrix3d, Eigen::Vector2d, Eigen::Vector3d, Eigen::Vector4d;

// An op of the user's, for which nobody has written a gradient.
struct Gompertz : cg::ElementwiseOp {
  static constexpr std::string_view name = "Gompertz";
  static double eval(double x) { return std::exp(-std::exp(-x)); }
};
inline constexpr cg::Op<Gompertz> gompertz;

template <class T> T run_time_square(T x) { return x * x; }
template <class T> constexpr T square(T x) { return x * x; }

int main() {
#if CASE == 1  // "integer dtype"
  cg::grad([](auto x) { return x * x; })(3);
#elif CASE == 2   // "no gradient registered" "Gompertz"
  cg::grad([](auto x) { return x * gompertz(x); })(0.0);
#elif CASE == 3   // "shape"
  cg::grad([](auto v, auto m) { return (m * v).sum(); })(Vector4d(1, 2, 3, 4), Matrix3d::Identity().eval());
#elif CASE == 4   // "cg::cast"
  cg::grad([](auto a, auto b) { return a * b; })(1.0, 2.0F);
#elif CASE == 5   // "real scalar"
  cg::grad([](auto v) { return 2 * v; })(Vector2d(1, 2));
#elif CASE == 6   // "captures"
  double scale = 2;
  cg::grad([scale](auto x) { return scale * x; })(1.0);
#elif CASE == 7   // "constexpr"
  cg::grad([](auto x) { return run_time_square(x); })(3.0);
#elif CASE == 8   // "auto parameters"
  cg::grad([](double x) { return x * x; })(3.0);
#elif CASE == 9   // "cg::where"
  cg::grad([](auto x) { return x > 0 ? x : -x; })(-1.0);
#elif CASE == 10  // "cannot assign"
  cg::grad([](const auto& v) {
    v[0] = 2 * v[1];
    return v.sum();
  })(Vector2d(1, 2));
#elif CASE == 11  // "argument index"
  cg::grad<2>([](auto a, auto b) { return a * b; })(2.0, 3.0);
#elif CASE == 0
  const bool mended[] = {
      // 1. Differentiate a floating value.
      cg::grad([](auto x) { return x * x; })(3.0) == 6,
      // 2. Specialise cg::Gradient for the op, or say that no derivative passes through it.
      cg::grad([](auto x) { return x * gompertz(cg::stop_gradient(x)); })(0.0) == Gompertz::eval(0),
      // 3. Make the shapes fit.
      cg::grad([](auto v, auto m) { return (m * v).sum(); })(Vector3d(1, 2, 3), Matrix3d::Identity().eval()) ==
          Vector3d(1, 1, 1),
      // 4. Choose the precision.
      cg::grad([](auto a, auto b) { return a * cg::cast<double>(b); })(1.0, 2.0F) == 2,
      // 5. Reduce the result to a scalar, or use cg::vjp.
      cg::grad([](auto v) { return cg::sum(2 * v); })(Vector2d(1, 2)) == Vector2d(2, 2),
      // 6. Pass data as an argument.
      cg::grad([](auto x, auto scale) { return scale * x; })(1.0, 2.0) == 2,
      // 7. Mark the helper constexpr.
      cg::grad([](auto x) { return square(x); })(3.0) == 6,
      // 8. Take auto.
      cg::grad([](auto x) { return x * x; })(3.0) == 6,
      // 9. Choose with cg::where.
      cg::grad([](auto x) { return cg::where(x > 0, x, -x); })(-1.0) == -1,
      // 10. Build a new value.
      cg::grad([](auto v) { return cg::vector(2 * v[1], v[1]).sum(); })(Vector2d(1, 2)) == Vector2d(0, 3),
      // 11. Count the arguments from 0.
      cg::grad<1>([](auto a, auto b) { return a * b; })(2.0, 3.0) == 2,
  };
  int right = 0, total = 0;
  for (const bool is_right : mended) right += is_right, ++total;
  std::printf("%d of %d mended programs are right. `examples/run refusals` shows the mistakes.\n", right, total);
  return right == total ? 0 : 1;
#endif
}
