#include "support/references.hpp"

namespace stats = cg::stats;
using test::check_references;

namespace {
constexpr auto conditioned = test::Error::conditioned;
constexpr test::Bounds bounds = test::density_bounds;
}  // namespace

TEST_CASE("the log densities of real values agree with mpmath, in the tails too") {
  check_references<3>("normal_lpdf", stats::normal_lpdf, conditioned, bounds);
  check_references<3>("normal_lcdf", stats::normal_lcdf, conditioned, bounds);
  check_references<3>("lognormal_lpdf", stats::lognormal_lpdf, conditioned, bounds);
  check_references<4>("student_t_lpdf", stats::student_t_lpdf, conditioned, bounds);
  check_references<3>("gamma_lpdf", stats::gamma_lpdf, conditioned, bounds);
  check_references<3>("beta_lpdf", stats::beta_lpdf, conditioned, bounds);
  check_references<2>("exponential_lpdf", stats::exponential_lpdf, conditioned, bounds);
}
