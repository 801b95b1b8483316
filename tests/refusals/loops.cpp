// With -DCASE=0 this compiles. Each other case gives one error, with the quoted texts.
#include <constgrad/constgrad.hpp>

namespace cg = constgrad;
using Eigen::Vector3d;

// `write(v)` is a statement of a traced function.
template <class Write> void trace(Write /*write*/) {
  (void)cg::compile([](auto v) {
    Write{}(v);
    return v;
  })(Vector3d());
}

inline constexpr auto halve = [](auto x) { return x / 2; };

int main() {
#if CASE == 0
  trace([](auto& v) { v[0] = cg::while_loop([](auto x) { return x > 1; }, halve, v[1]); });
#elif CASE == 1  // "cannot assign"
  trace([](auto& v) { (v + v)[0] = 1; });
#elif CASE == 2  // "cannot assign"
  trace([](auto& v) { v.sum() = 1; });
#elif CASE == 3  // "cannot assign"
  trace([](auto& v) { v = cg::for_loop(3, [](const auto& y, auto i) { return y[i] = 0, y; }, v); });
#elif CASE == 4  // "fixed shapes"
  trace([](auto& v) { v.template head<2>() = v; });
#elif CASE == 5  // "fixed shapes" "WhileName"
  trace([](auto& v) { v = cg::while_loop([](auto y) { return y.array() > 1; }, halve, v); });
#elif CASE == 6  // "same structure"
  trace([](auto& v) { v = cg::for_loop(3, [](auto y, auto i) { return std::tuple{y, i}; }, v); });
#elif CASE == 7  // "returns nothing"
  trace([](auto& v) { v = cg::for_loop(3, [](auto& y, auto i) { y[i] = 0; }, v); });
#endif
}
