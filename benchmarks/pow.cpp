// sum(pow(x, y)), and its gradients in both arguments.
#include "compare.hpp"

using Eigen::ArrayXd;

constexpr auto f = [](auto x, auto y) { return cg::sum(cg::pow(x, y)); };

void compare(const std::string& size, Eigen::Index n) {
  const ArrayXd x = 2.1 + 2 * ArrayXd::Random(n), y = 3 * ArrayXd::Random(n);
  ArrayXd dx(n), dy(n), base_dx(n), base_dy(n);
  double value = 0, base_value = 0;
  cg::Workspace workspace;

  const auto ours = [&] { cg::value_and_grad<0, 1>(f).into(workspace, std::tie(value, dx, dy), x, y); };
  const auto same = [&] {
    return bench::agree(value, base_value) && bench::agree(dx, base_dx) && bench::agree(dy, base_dy);
  };
  bench::compare(
      "sum(pow(x, y)), " + size, 0.25, ours, [&] { base_value = baseline::pow_sum(x, y, base_dx, base_dy); }, same);
  bench::compare(
      "sum(pow(x, y)), " + size + ", against one shared pow", bench::no_target, ours,
      [&] { base_value = baseline::pow_sum_shared(x, y, base_dx, base_dy); }, same);
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  compare("1e3", 1'000);
  compare("1e6", 1'000'000);
}
