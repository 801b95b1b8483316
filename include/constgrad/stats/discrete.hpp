// Log probabilities of counts, elementwise, with Stan's names and order of arguments.
#pragma once
#include <constgrad/stats/saddle_point.hpp>

namespace constgrad {
namespace detail {

/// How the chance of a hit is given.
struct ByProbability {
  static constexpr auto is_valid(const auto& p) { return is_probability(p); }
  static constexpr auto odds(const auto& p) { return odds_of_probability(p); }
};
struct ByLogit {
  static constexpr auto is_valid(const auto& x) { return is_number(x); }
  static constexpr auto odds(const auto& x) { return odds_of_logit(x); }
};

template <class Chance> struct BernoulliLpmf {
  constexpr auto operator()(const auto& count, const auto& chance) const {
    const auto n = traced<EventCount>(count);
    return log_density(Chance::is_valid(chance) && is_number(n), n != 0 && n != 1, outcome(n == 1, chance));
  }

 private:
  static constexpr auto outcome(const auto& hit, const auto& chance) {
    if constexpr (std::is_same_v<Chance, ByLogit>) {
      return -softplus(where(hit, -chance, chance));
    } else {
      return where(hit, constgrad::log(chance), constgrad::log1p(-chance));
    }
  }
};

template <class Chance> struct BinomialLpmf {
  constexpr auto operator()(const auto& count, const auto& trial_count, const auto& chance) const {
    const auto n = traced<EventCount>(count);
    const auto trials = traced<EventCount>(trial_count);
    return log_density(Chance::is_valid(chance) && trials >= 0 && !is_no_count(trials), is_no_count(n) || n > trials,
                       log_binomial(n, trials - n, Chance::odds(chance)));
  }
};

struct PoissonLpmf {
  constexpr auto operator()(const auto& count, const auto& rate) const {
    const auto n = traced<EventCount>(count);
    return log_density(rate >= 0, is_no_count(n), poisson_peak(n) - deviance(n, rate, constgrad::log(rate / n)));
  }
};

struct PoissonLogLpmf {
  constexpr auto operator()(const auto& count, const auto& log_rate) const {
    const auto n = traced<EventCount>(count);
    return log_density(is_number(log_rate), is_no_count(n),
                       poisson_peak(n) - deviance(n, constgrad::exp(log_rate), log_rate - constgrad::log(n)));
  }
};

/// The negative binomial is phi / (phi + n) times a binomial, of phi hits and n misses with the odds phi to mu.
/// Those expect phi and mu times one `growth`, whose logarithm tends to 0 with no cancellation as phi grows.
/// `misses_of(log_growth)` is the second of them.
constexpr auto log_negative_binomial(const auto& n, const auto& log_mu, const auto& phi, const auto& log1p_mu_over_phi,
                                     const auto& misses_of) {
  const auto log1p_n_over_phi = constgrad::log1p(n / phi);
  const auto log_growth = log1p_n_over_phi - log1p_mu_over_phi;
  const auto peak = poisson_peak(n) + (stirling_error(phi + n) - stirling_error(phi)) - 0.5 * log1p_n_over_phi;
  const auto hits = deviance(phi, phi * constgrad::exp(log_growth), log_growth);
  const auto misses = deviance(n, misses_of(log_growth), log_growth + (log_mu - constgrad::log(n)));
  return where(n == 0, -phi * log1p_mu_over_phi, peak - hits - misses);
}

constexpr auto log_negative_binomial(const auto& n, const auto& mu, const auto& phi) {
  return log_negative_binomial(n, constgrad::log(mu), phi, constgrad::log1p(mu / phi),
                               [&](const auto& log_growth) { return mu * constgrad::exp(log_growth); });
}

struct NegBinomialLpmf {
  constexpr auto operator()(const auto& count, const auto& shape, const auto& rate) const {
    const auto n = traced<EventCount>(count);
    return log_density(is_finite_positive(shape) && is_finite_positive(rate), is_no_count(n),
                       log_negative_binomial(n, shape / rate, shape));
  }
};

struct NegBinomial2Lpmf {
  constexpr auto operator()(const auto& count, const auto& mu, const auto& phi) const {
    const auto n = traced<EventCount>(count);
    return log_density(mu >= 0 && mu < plus_infinity && is_finite_positive(phi), is_no_count(n),
                       log_negative_binomial(n, mu, phi));
  }
};

struct NegBinomial2LogLpmf {
  constexpr auto operator()(const auto& count, const auto& log_mu, const auto& phi) const {
    const auto n = traced<EventCount>(count);
    const auto misses_of = [&](const auto& log_growth) { return constgrad::exp(log_mu + log_growth); };
    return log_density(log_mu < plus_infinity && is_finite_positive(phi), is_no_count(n),
                       log_negative_binomial(n, log_mu, phi, softplus(log_mu - constgrad::log(phi)), misses_of));
  }
};

}  // namespace detail

namespace stats {

/// (n, the probability of a 1), and (n, its logit).
inline constexpr detail::EntrywiseFunction<detail::BernoulliLpmf<detail::ByProbability>, 2> bernoulli_lpmf;
inline constexpr detail::EntrywiseFunction<detail::BernoulliLpmf<detail::ByLogit>, 2> bernoulli_logit_lpmf;
/// (n, trials, the probability of a hit), and (n, trials, its logit).
inline constexpr detail::EntrywiseFunction<detail::BinomialLpmf<detail::ByProbability>, 3> binomial_lpmf;
inline constexpr detail::EntrywiseFunction<detail::BinomialLpmf<detail::ByLogit>, 3> binomial_logit_lpmf;
/// (n, rate), and (n, its logarithm).
inline constexpr detail::EntrywiseFunction<detail::PoissonLpmf, 2> poisson_lpmf;
inline constexpr detail::EntrywiseFunction<detail::PoissonLogLpmf, 2> poisson_log_lpmf;
/// (n, shape, rate) of the gamma distribution that the Poisson's rate is drawn from.
inline constexpr detail::EntrywiseFunction<detail::NegBinomialLpmf, 3> neg_binomial_lpmf;
/// (n, mu, phi), and (n, log mu, phi), for the mean mu and the variance mu + mu^2 / phi.
inline constexpr detail::EntrywiseFunction<detail::NegBinomial2Lpmf, 3> neg_binomial_2_lpmf;
inline constexpr detail::EntrywiseFunction<detail::NegBinomial2LogLpmf, 3> neg_binomial_2_log_lpmf;

}  // namespace stats
}  // namespace constgrad
