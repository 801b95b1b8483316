// The leaner header alone: a solve in a loop, and a gradient.
#include <constgrad/traced.hpp>

namespace cg = constgrad;

int main() {
  constexpr auto twice_solved = [](auto b, auto a) {
    return cg::sum(cg::for_loop(2, [](auto x, auto /*i*/, auto m) { return cg::solve(m, x); }, b, a));
  };
  const Eigen::Matrix2d a = Eigen::Vector2d(2, 4).asDiagonal();
  return cg::grad(twice_solved)(Eigen::Vector2d(1, 1), a) == Eigen::Vector2d(1.0 / 4, 1.0 / 16) ? 0 : 1;
}
