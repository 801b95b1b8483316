#include <constgrad/constgrad.hpp>

namespace cg = constgrad;

int main() {
  constexpr auto cube = [](auto x) { return x * x * x; };
  return cg::grad(cube)(2.0) == 12.0 ? 0 : 1;
}
