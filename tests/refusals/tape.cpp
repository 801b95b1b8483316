// With -DCASE=0 this compiles. Each other case gives one error, with the quoted texts.
#include <constgrad/constgrad.hpp>

namespace cg = constgrad;
using Eigen::Vector2d, Eigen::Vector3d;

struct Unknown : cg::ElementwiseOp {
  static constexpr std::string_view name = "Unknown";
  static double eval(double x) { return x; }
};

inline constexpr auto outside =
    cg::custom_gradient([](double x) { return x; }, [](double g, double, double) { return g; });

void mistakes() {
  cg::GradientTape tape;
  const auto x = tape.watch(1.0);
#if CASE == 0
  (void)tape.gradient(x * cg::Op<Unknown>{}(x.value()), x);
#elif CASE == 1   // "integer dtype" "int"
  const auto n = tape.watch(3);
  (void)tape.gradient(n * x, n);
#elif CASE == 2   // "integer dtype"
  (void)std::get<1>(cg::gradients_function([](auto a, auto n) { return a * n; })(1.0, 3));
#elif CASE == 3   // "no gradient registered" "Unknown"
  (void)tape.gradient(cg::Op<Unknown>{}(x)*x, x);
#elif CASE == 4   // "fixed shapes"
  (void)tape.gradient((tape.watch(Vector2d()) + Vector3d()).sum() * x, x);
#elif CASE == 5   // "what tape.watch() returned"
  (void)tape.gradient(x, 1.0);
#elif CASE == 6   // "fixed shapes"
  auto v = tape.watch(Vector2d());
  v.head(2) = x;
#elif CASE == 7   // "cannot hold"
  double total = 0;
  total += x;
#elif CASE == 8   // "same structure"
  (void)tape.vjp(Vector2d(), x, x);
#elif CASE == 9   // "needs real arguments"
  (void)tape.jacobian(x, tape.watch(std::complex(1.0)));
#elif CASE == 10  // "integer dtype"
  const cg::Variable<int> count(3);
#elif CASE == 11  // "on a tape only"
  (void)outside(cg::Dual<double, 1>(1.0, 0));
#elif CASE == 12  // "on a tape only"
  (void)outside(cg::Var<cg::Var<double>>(x));
#elif CASE == 13  // "on a tape only"
  (void)cg::grad([](auto y) { return outside(y); })(1.0);
#elif CASE == 14  // "on a tape only"
  (void)cg::custom_gradient([&](double y) { return x * y; }, [](double g, double, double) { return g; })(x);
#elif CASE == 15  // "cannot be an argument or a result"
  (void)cg::custom_gradient([](double y) { return std::to_string(y); }, [](auto, auto, double y) { return y; })(x);
#endif
}
