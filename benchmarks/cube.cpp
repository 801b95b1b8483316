// sum(pow(x, 3)) and its gradient, against multiplications written by hand.
#include "compare.hpp"

using Eigen::ArrayXd;

constexpr auto f = [](auto x) { return cg::sum(cg::pow(x, 3)); };

void compare(const std::string& size, Eigen::Index n) {
  const ArrayXd x = 0.5 + ArrayXd::Random(n);
  ArrayXd dx(n), base_dx(n);
  double value = 0, base_value = 0;
  cg::Workspace workspace;

  const auto ours = [&] { cg::value_and_grad(f).into(workspace, std::tie(value, dx), x); };
  const auto by_hand = [&] { base_value = baseline::cube_sum(x, base_dx); };
  const auto same = [&] { return bench::agree(value, base_value) && bench::agree(dx, base_dx); };
  bench::compare("sum(pow(x, 3)), " + size, 0.8, ours, by_hand, same);
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  compare("1e3", 1'000);
  compare("1e6", 1'000'000);
}
