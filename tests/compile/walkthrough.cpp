// The listings of docs/architecture.md are what the engine makes of its example.
#include <constgrad/plan/print.hpp>
#include <fstream>

#include "support/check.hpp"

namespace {

using namespace constgrad::detail;

constexpr auto f = [](auto x) { return cg::sum(sin(x) * x); };
using Function = std::remove_const_t<decltype(f)>;
using Gradient = decltype(cg::value_and_grad(f))::Fn;
using Argument = HandlesOf<Eigen::ArrayXd>;

void check_shown(const std::string& listing) {
  std::ostringstream page;
  page << std::ifstream("docs/architecture.md").rdbuf();
  INFO(listing);
  CHECK(test::contains(page.str(), "```text\n" + listing + "```"));
}

TEST_CASE("architecture: each listing is real") {
  using Differentiated = ProgramOf<Gradient, Argument>;
  const Program& optimised = Optimised<Differentiated, cg::Passes{}>::program;
  const Layout dense{0, true};
  const int output_inner[] = {no_axis, 0};
  check_shown(to_text(ProgramOf<Function, Argument>::program));
  check_shown(to_text(Differentiated::program));
  check_shown(to_text(optimised));
  check_shown(to_text(Planner(optimised, &dense, output_inner, true)));
}

}  // namespace
