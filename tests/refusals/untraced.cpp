// With -DCASE=0 this compiles. Each other case gives one error, with the quoted texts.
#include <constgrad/constgrad.hpp>

namespace cg = constgrad;

struct Unknown : cg::ElementwiseOp {
  static constexpr std::string_view name = "Unknown";
  static double eval(double x) { return x; }
};

void mistakes() {
  [[maybe_unused]] const cg::Dual<double, 2> x(1.0, 0);
  [[maybe_unused]] constexpr auto square = cg::untraced([](auto y) { return y * y; });
#if CASE == 0
  (void)cg::compile(cg::untraced([](auto y) { return cg::Op<Unknown>{}(y); }))(x.a);
#elif CASE == 1  // "integer dtype" "int"
  (void)cg::Dual<int, 2>(1, 0);
#elif CASE == 2  // "no gradient registered" "Unknown"
  (void)cg::Op<Unknown>{}(x);
#elif CASE == 3  // "same cg::Dual type"
  (void)cg::atan2(x, cg::Dual<double, 3>(1.0));
#elif CASE == 4  // "integer dtype"
  (void)cg::grad(square)(3);
#elif CASE == 5  // "any scalar type"
  (void)cg::grad(cg::untraced([](const Eigen::Vector2d& y) { return y.sum(); }))(Eigen::Vector2d());
#elif CASE == 6  // "any scalar type"
  (void)cg::grad<1>(cg::untraced([](auto y, double z) { return y * z; }))(1.0, 2.0);
#elif CASE == 7  // "real scalars"
  (void)square(std::complex<double>());
#elif CASE == 8  // "no gradient registered" "Unknown"
  (void)cg::grad(cg::untraced([](auto y) { return cg::Op<Unknown>{}(y); }))(1.0);
#elif CASE == 9  // "captures" "cg::untraced"
  const auto scaled = cg::untraced([k = x.a](auto y) { return k * y; });
  (void)cg::grad([scaled](auto y) { return scaled(y); })(1.0);
#endif
}
