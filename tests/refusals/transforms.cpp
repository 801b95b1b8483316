// With -DCASE=0 this compiles. Each other case gives one error, with the quoted texts.
#include <constgrad/constgrad.hpp>

namespace cg = constgrad;
using Eigen::Vector2d, Eigen::Vector3d;

struct Unknown : cg::ElementwiseOp {
  static constexpr std::string_view name = "Unknown";
  static double eval(double x) { return x; }
};

inline constexpr auto same = [](auto x) { return x; };

template <int Steps>
constexpr auto unrolled = [](auto x) {
  for (int i = 0; i < Steps; ++i) x = x * x + x;
  return x;
};

void mistakes() {
#if CASE == 0
  (void)cg::jvp(cg::custom_gradient(same, [](auto g, auto, auto x) { return g * x; }))(1.0, 2.0);
#elif CASE == 1   // "not linear"
  (void)cg::jvp(cg::custom_gradient(same, [](auto g, auto, auto) { return g * g; }))(1.0, 2.0);
#elif CASE == 2   // "not linear"
  (void)cg::jvp(cg::custom_gradient(same, [](auto g, auto, auto x) { return g + x; }))(1.0, 2.0);
#elif CASE == 3   // "not linear"
  (void)cg::jacfwd(cg::custom_gradient(same, [](auto g, auto, auto) { return cg::sign(g); }))(2.0);
#elif CASE == 4   // "gradient rule returns the wrong"
  (void)cg::grad(cg::custom_gradient(same, [](auto g, auto, auto) { return cg::vector(g, g); }))(2.0);
#elif CASE == 5   // "needs real arguments"
  (void)cg::hessian([](auto z) { return cg::real(z); })(std::complex<double>{});
#elif CASE == 6   // "same structure"
  (void)cg::vjp(same)(std::tuple{1.0, 2.0}, 3.0);
#elif CASE == 7   // "fixed shapes"
  (void)cg::repeat(3, [](auto v) { return cg::vector(v, 1); }, Vector2d{});
#elif CASE == 8   // "fixed shapes"
  (void)cg::cond(true, same, [](auto v) { return v.sum(); }, Vector3d{});
#elif CASE == 9   // "no gradient registered" "Unknown"
  (void)cg::grad([](auto x) { return cg::repeat(3, [](auto s) { return cg::Op<Unknown>{}(s); }, x); })(1.0);
#elif CASE == 10  // "captures"
  const Vector2d data;
  const auto [last, all] = cg::scan([data](auto s, auto x) { return std::tuple{s * data[0], x}; }, 1.0, Vector2d{});
  (void)(last + all.sum());
#elif CASE == 11  // "must name its axis"
  (void)cg::vmap(same)(Eigen::MatrixXd{});
#elif CASE == 12  // "for each argument"
  (void)cg::vmap<0, 0>(same)(Vector3d{});
#elif CASE == 13  // "8,000 nodes" "cg::for_loop"
  (void)cg::compile(unrolled<4100>)(1.0);
#elif CASE == 14  // "8,000 nodes" "cg::for_loop"
  (void)cg::grad(unrolled<1'000'000>)(1.0);
#elif CASE == 15  // "number of threads"
  (void)cg::with<cg::Threads{-1}>(same)(1.0);
#elif CASE == 16  // "number of threads"
  (void)cg::with<cg::Threads{1'000'000}>(same)(1.0);
#elif CASE == 17  // "a constant index, slice or extent" "repeat"
  (void)cg::grad([](auto x) { return cg::repeat(1LL << 50, same, x); })(1.0);
#endif
}
