#include "support/references.hpp"

namespace stats = cg::stats;
using test::check_references;

namespace {
constexpr auto conditioned = test::Error::conditioned;
constexpr test::Bounds bounds = test::density_bounds;
}  // namespace

TEST_CASE("the log probabilities of counts agree with mpmath, in the tails too") {
  check_references<2, 1>("bernoulli_lpmf", stats::bernoulli_lpmf, conditioned, bounds);
  check_references<2, 1>("bernoulli_logit_lpmf", stats::bernoulli_logit_lpmf, conditioned, bounds);
  check_references<3, 2>("binomial_lpmf", stats::binomial_lpmf, conditioned, bounds);
  check_references<3, 2>("binomial_logit_lpmf", stats::binomial_logit_lpmf, conditioned, bounds);
  check_references<2, 1>("poisson_lpmf", stats::poisson_lpmf, conditioned, bounds);
  check_references<2, 1>("poisson_log_lpmf", stats::poisson_log_lpmf, conditioned, bounds);
  check_references<3, 1>("neg_binomial_lpmf", stats::neg_binomial_lpmf, conditioned, bounds);
  check_references<3, 1>("neg_binomial_2_lpmf", stats::neg_binomial_2_lpmf, conditioned, bounds);
  check_references<3, 1>("neg_binomial_2_log_lpmf", stats::neg_binomial_2_log_lpmf, conditioned, bounds);
}
