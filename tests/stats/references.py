"""Prints values and two derivatives of the functions of stats.hpp, from mpmath and the textbook formulas.

Usage: references.py [POINTS] > references.txt
Each line has a name, the arguments, the value, the gradient and the Hessian's upper triangle. Counts and the order of
a Bessel function come first, and have no derivative. The points are seeded, and spread over each function's range.
"""
import itertools
import random
import sys

import mpmath as mp
from mpmath import exp, log, loggamma, mpf, pi, sqrt

uniform = random.uniform


def decades(low: float, high: float) -> float:
    return 10 ** uniform(low, high)


def signed(x: float) -> float:
    return random.choice((-1, 1)) * x


def either(*choices):
    return random.choice(choices)


def probability() -> float:
    return either(uniform(0, 1), decades(-100, 0), 1 - decades(-15, 0))


def around(centre: float, spread: float) -> float:
    """A positive number in the bulk of a distribution, or in a tail."""
    return abs(either(centre + spread * uniform(-4, 4), centre + spread * uniform(-20, 20), centre * decades(-3, 2)))


def scaled_bessel_point() -> list:
    return [either(0, 1, uniform(-3, 3), uniform(-100, 100), uniform(200, 400)), either(decades(-3, 3), decades(2, 12))]


def erfinv(x):
    """Newton's method on the logarithm of the tail, where mpmath's own is slow."""
    if abs(x) < 0.5:
        return mp.erfinv(x)
    target = log(1 - abs(x))
    z, step = sqrt(-target), 1
    while abs(step) > mpf(10) ** -130:
        tail = mp.erfc(z)
        step = (log(tail) - target) * tail * exp(z * z) * sqrt(pi) / 2
        z += step
    return mp.sign(x) * z


def ndtr(x):
    return mp.erfc(-x / sqrt(2)) / 2


def log_ndtr(x):
    return log(ndtr(x)) if x < 0 else mp.log1p(-ndtr(-x))


def betaln(a, b):
    return loggamma(a) + loggamma(b) - loggamma(a + b)


def gammainc(a, x):
    return exp(a * log(x) - x - loggamma(a + 1)) * mp.hyp1f1(1, a + 1, x, maxterms=10**7)


def gammaincc(a, x):
    if x < a + 1:
        return complement(gammainc(a, x))
    with mp.extradps(int((a * log(a / x) + x - a) / 2) + 20):
        return 1 - gammainc(a, x)


def complement(x):
    return mp.fsub(1, x, exact=True)


def betainc(a, b, x):
    if x > (a + 1) / (a + b + 2):
        return complement(betainc(b, a, 1 - x))
    series = mp.hyp2f1(a + b, 1, a + 1, x, maxterms=10**7, maxprec=10**6)
    return exp(a * log(x) + b * log(1 - x) - betaln(a, b)) / a * series


def binomial(n, trials, p, q):
    return loggamma(trials + 1) - loggamma(n + 1) - loggamma(trials - n + 1) + n * log(p) + (trials - n) * log(q)


def negative_binomial(n, mu, phi):
    return loggamma(n + phi) - loggamma(n + 1) - loggamma(phi) + n * log(mu / (mu + phi)) + phi * log(phi / (mu + phi))


def student_t(y, nu, location, scale):
    constant = loggamma((nu + 1) / 2) - loggamma(nu / 2) - log(nu * pi) / 2 - log(scale)
    return constant - (nu + 1) / 2 * log(1 + ((y - location) / scale) ** 2 / nu)


def normal(y, mean, scale):
    return -((y - mean) / scale) ** 2 / 2 - log(scale * sqrt(2 * pi))


def gamma_point(largest: int):
    a = either(decades(-8, largest), decades(-1, 2), random.randint(1, 5))
    return a, around(max(a, 0.1), a ** 0.5)


def beta_point(largest: int):
    a, b = (either(decades(-3, largest), decades(-1, 2), random.randint(1, 5)) for _ in range(2))
    mean = a / (a + b)
    x = around(mean, (mean * (1 - mean) / (a + b + 1)) ** 0.5)
    return a, b, x if x < 1 else uniform(0, 1)


def poisson_point():
    rate = either(decades(-10, 12), decades(-1, 2))
    return round(around(rate, rate ** 0.5 + 1)), rate


def binomial_point():
    trials, p = round(decades(0, 12)), probability()
    return min(trials, round(around(trials * p, (trials * p * (1 - p)) ** 0.5 + 1))), trials, p


def negative_binomial_point():
    mu, phi = either(decades(-10, 9), decades(-1, 2)), either(decades(-8, 18), decades(-1, 2))
    return round(min(1e12, around(mu, (mu + mu * mu / phi) ** 0.5 + 1))), mu, phi


def with_log(point, position: int):
    """That argument as its logarithm, or one whose exponential is out of range."""
    return [either(*[float(log(x))] * 4, uniform(-900, 600)) if k == position else x for k, x in enumerate(point)]


def located():
    return signed(decades(-3, 3)), signed(decades(-3, 3)), decades(-6, 6)


# The function, how many of its arguments are data, and a random point.
FUNCTIONS = {
    "lgamma": (loggamma, 0, lambda: [either(uniform(0, 12), decades(-100, 100), either(1, 2) + signed(decades(-12, -1)))]),
    "erfcx": (lambda x: exp(x * x) * mp.erfc(x), 0, lambda: [either(uniform(-26, 8), uniform(-1, 4), decades(-20, 30))]),
    "ndtr": (ndtr, 0, lambda: [either(uniform(-37, 20), uniform(-3, 3))]),
    "log_ndtr": (log_ndtr, 0, lambda: [either(uniform(-40, 37), uniform(-3, 3), -decades(0, 30))]),
    "ndtri": (lambda p: sqrt(2) * erfinv(2 * p - 1), 0, lambda: [probability()]),
    "erfinv": (erfinv, 0, lambda: [signed(probability())]),
    "log1mexp": (lambda x: mp.log1p(-exp(x)), 0, lambda: [-either(decades(-100, 0), uniform(0, 3), uniform(0, 700))]),
    "betaln": (betaln, 0, lambda: [either(decades(-20, 20), uniform(0, 20)) for _ in range(2)]),
    "gammainc": (lambda a, x: gammainc(a, x) if x < a + 1 else complement(gammaincc(a, x)), 0,
                 lambda: gamma_point(5)),
    "gammaincc": (gammaincc, 0, lambda: gamma_point(5)),
    "betainc": (betainc, 0, lambda: beta_point(4)),
    "bessel_i": (mp.besseli, 1, lambda: [either(0, 1, uniform(0, 3), uniform(0, 100)), decades(-10, 2.8)]),
    "bessel_ie": (lambda order, x: mp.besseli(order, x) * exp(-x), 1, scaled_bessel_point),
    "bessel_ke": (lambda order, x: mp.besselk(order, x) * exp(x), 1, scaled_bessel_point),
    "bessel_k": (mp.besselk, 1, lambda: [either(0.5, uniform(0, 3), uniform(0, 100)), decades(-10, 2.8)]),
    "normal_lpdf": (normal, 0, located),
    "normal_lcdf": (lambda y, mean, scale: log_ndtr((y - mean) / scale), 0, located),
    "lognormal_lpdf": (lambda y, *rest: normal(log(y), *rest) - log(y), 0, lambda: [decades(-50, 50), *located()[1:]]),
    "student_t_lpdf": (student_t, 0, lambda: [signed(either(decades(-3, 3), decades(0, 100))), decades(-3, 18),
                                              uniform(-1, 1), decades(-2, 2)]),
    "gamma_lpdf": (lambda y, a, rate: a * log(rate) + (a - 1) * log(y) - rate * y - loggamma(a), 0,
                   lambda: (lambda a, x, rate: [x / rate, a, rate])(*gamma_point(15), decades(-8, 8))),
    "beta_lpdf": (lambda y, a, b: (a - 1) * log(y) + (b - 1) * log(1 - y) - betaln(a, b), 0,
                  lambda: (lambda a, b, x: [x, a, b])(*beta_point(12))),
    "exponential_lpdf": (lambda y, rate: log(rate) - rate * y, 0, lambda: [decades(-20, 20), decades(-20, 20)]),
    "bernoulli_lpmf": (lambda n, p: binomial(n, 1, p, 1 - p), 1, lambda: [either(0, 1), probability()]),
    "bernoulli_logit_lpmf": (lambda n, x: -mp.log1p(exp(-x if n else x)), 1,
                             lambda: [either(0, 1), signed(decades(-3, 2.5))]),
    "binomial_lpmf": (lambda n, trials, p: binomial(n, trials, p, 1 - p), 2, binomial_point),
    "binomial_logit_lpmf": (lambda n, trials, x: binomial(n, trials, 1 / (1 + exp(-x)), 1 / (1 + exp(x))), 2,
                            lambda: (lambda n, trials, p: with_log([n, trials, p / (1 - p)], 2))(*binomial_point())),
    "poisson_lpmf": (lambda n, rate: n * log(rate) - rate - loggamma(n + 1), 1, poisson_point),
    "poisson_log_lpmf": (lambda n, x: n * x - exp(x) - loggamma(n + 1), 1, lambda: with_log(poisson_point(), 1)),
    "neg_binomial_lpmf": (lambda n, a, rate: negative_binomial(n, a / rate, a), 1,
                          lambda: (lambda n, mu, phi: [n, phi, phi / mu])(*negative_binomial_point())),
    "neg_binomial_2_lpmf": (negative_binomial, 1, negative_binomial_point),
    "neg_binomial_2_log_lpmf": (lambda n, x, phi: negative_binomial(n, exp(x), phi), 1,
                                lambda: with_log(negative_binomial_point(), 1)),
}


def derivatives(function, data: int, point: list) -> list:
    """Central differences, with a relative step of 1e-40."""
    steps = [abs(x) * mpf(10) ** -40 for x in point]

    def at(*moves):
        moved = list(point)
        for axis, sign in moves:
            moved[axis] += sign * steps[axis]
        return function(*moved)

    def change(axis, *moves):
        return at((axis, 1), *moves) - at((axis, -1), *moves)

    axes = range(data, len(point))
    gradient = [change(i) / (2 * steps[i]) for i in axes]
    hessian = [(change(i, (j, 1)) - change(i, (j, -1))) / (4 * steps[i] * steps[j])
               for i, j in itertools.combinations_with_replacement(axes, 2)]
    return [at(), *gradient, *hessian]


def main() -> None:
    points = int(sys.argv[1]) if len(sys.argv) > 1 else 16
    for name, (function, data, draw) in FUNCTIONS.items():
        random.seed(name)
        mp.mp.dps = 120 if name.startswith(("bessel", "gammainc", "betainc")) else 420
        printed = 0
        while printed < points:
            point = [float(x) for x in draw()]
            if name.startswith(("gammainc", "betainc")) and not is_in_range(name, point):
                continue
            results = [x if abs(x) > 1e-300 else 0 for x in derivatives(function, data, [mpf(x) for x in point])]
            if all(abs(x) < 1e300 for x in results):
                print(name, *map(repr, point), *(repr(float(x)) for x in results))
                printed += 1


def is_in_range(name: str, point: list) -> bool:
    """Whether neither tail underflows."""
    if name == "betainc":
        a, b, x = point
        return a * log(x) + b * mp.log1p(-x) - betaln(a, b) > -550
    a, x = point
    return a * log(x) - x - loggamma(a) > -550


if __name__ == "__main__":
    main()
