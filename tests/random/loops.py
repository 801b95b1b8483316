"""Assignments and loops for the random programs. Each takes an array `u` and a scalar `s`, and changes a copy of `u`."""
from typing import Callable

import mpmath as mp

from ops import ARITHMETIC, CHOICES, REDUCTIONS, Op
from values import array, away, each, require


def sin(value):
    """A complex sine of itself soon overflows."""
    require(all(abs(entry.imag) < 3 for entry in array(value).flat))
    return each(mp.sin, value)[()]


def changing(ranks: tuple, statements: str, real_only: bool = False, data: str = "") -> Callable:
    """Makes an Op of a function that changes its first argument as the C++ `statements` change `u`."""
    def make(change: Callable) -> Op:
        def evaluate(u, s, *rest):
            u = u.copy()
            change(u, s.item(), *rest)
            return u

        body = statements.replace("{", "{{").replace("}", "}}")
        parameter, argument = (f", auto {data}_", f", {data}") if data else ("", "")
        text = f"[](auto u, [[maybe_unused]] auto s{parameter}) {{{{ {body} return u; }}}}({{0}}, {{1}}{argument})"
        return Op((ranks, (0,)), text, evaluate, real_only, data)

    return make


LENGTH = "cg::extent<0>(u)"


def step(statements: str) -> str:
    return f"[](auto y, auto i, auto g) {{ {statements} return y; }}"


def inner_step(statements: str) -> str:
    return f"[](auto z, auto j, auto h) {{ {statements} return z; }}"


@changing((1, 2), f"u(1) = s * u(0); u({LENGTH} - 1) *= u(1);")
def entries(u, s):
    u[1] = s * u[0]
    u[-1] = u[-1] * u[1]


@changing((1,), "const auto first = u.head(2).eval(); u.tail(u.size() - 1) = u.head(u.size() - 1) * s; u.tail(2) += first;")
def overlap(u, s):
    first = u[:2].copy()
    u[1:] = u[:-1] * s
    u[-2:] = u[-2:] + first


@changing((2,), f"u.col(1) = cg::sin(u.col(0)); u.col(0).reverse()[1] = s; u.block({LENGTH} - 2, 0, 2, 2) *= s;")
def blocks(u, s):
    u[:, 1] = sin(u[:, 0])
    u[-2, 0] = s
    u[-2:, :2] = u[-2:, :2] * s


@changing((1,), "u(at_) = cg::sin(u(at_) + s * cg::arange(at_.size()).tensor());", data="at")
def listed(u, s, at):
    for index, value in zip(at, [sin(u[index] + s * k) for k, index in enumerate(at)]):
        u[index] = value


RECUR = inner_step("z(j + 1) += h * cg::sin(z(j));")


def recur(u, s, i):
    u[i + 1] = u[i + 1] + s * sin(u[i])


@changing((1, 2), f"u = cg::for_loop({LENGTH} - 1, {RECUR}, u, s);")
def recurrence(u, s):
    for i in range(len(u) - 1):
        recur(u, s, i)


@changing((1, 2), f"u = cg::for_loop<cg::Memory::checkpoints>({LENGTH}, " +
          step("const auto old = y(i); y(i) = cg::sin(y(i / 2) * g); y(0) = cg::sin(old * y(i));") + ", u, s);")
def overwriting(u, s):
    for i in range(len(u)):
        old = u[i] * 1
        u[i] = sin(u[i // 2] * s)
        u[0] = sin(old * u[i])


@changing((1,), f"u = cg::for_loop({LENGTH} - 1, " +
          step(f"y = cg::cond(y[i] > 0.25, {RECUR}, " + inner_step("z[j] = h * z[j] * z[j + 1];") + ", y, i, g);") + ", u, s);", True)
def branching(u, s):
    for i in range(len(u) - 1):
        if u[i] > 0.25:
            require(u[i] > 0.251)
            recur(u, s, i)
        else:
            require(u[i] < 0.249)
            u[i] = s * u[i] * u[i + 1]


@changing((1, 2), f"u = cg::for_loop({LENGTH} / 2, " + step(f"y = cg::for_loop(i, {RECUR}, y, g / 4); y(i) *= g;") + ", u, s);")
def triangular(u, s):
    for i in range(len(u) // 2):
        for j in range(i):
            recur(u, s / 4, j)
        u[i] = u[i] * s


@changing((1,), "u = cg::vmap<0, cg::shared, cg::shared>([](auto i, auto all, auto g) { "
          "return cg::for_loop(2, [](auto t, auto j, auto y, auto k) { return t * y[k / (j + 1)]; }, g, all, i); })"
          "(cg::arange(u.size()), u, s).tensor();")
def lookups(u, s):
    u[:] = [s * u[i] * u[i // 2] for i in range(len(u))]


@changing((1,), "u = std::get<0>(cg::scan<cg::Direction::backward>([](auto y, auto x, auto g) { "
          "const auto [i, v] = x; y[i / 2] = cg::sin(y[i] + g * v); return std::tuple{y, v}; }, "
          "u, std::tuple{cg::arange(u.size()), u}, s));")
def scanned(u, s):
    for i, v in reversed(list(enumerate(u))):
        u[i // 2] = sin(u[i] + s * v)


@changing((1, 2), "u = std::get<1>(cg::while_loop([](auto both, auto) { return cg::norm(std::get<1>(both)) > 0.5; }, "
          "[](auto both, auto g) { auto [k, y] = both; y = y / 2; y(cg::min(k, 1)) *= cg::sin(g * y(0)); "
          "return std::tuple{k + 1, y}; }, std::tuple{0, u}, s));")
def shrinking(u, s):
    count = 0
    while away(mp.norm(list(u.flat)), 0.5) > 0.5:
        u[...] = u / 2
        u[min(count, 1)] = u[min(count, 1)] * sin(s * u[0])
        count += 1


@changing((1,), "u = cg::vmap<0, cg::shared>([](auto x, auto g) { "
          "const auto y = cg::while_loop([](auto t, auto) { return cg::abs(t) > 0.125; }, "
          "[](auto t, auto h) { return t * (0.5 + cg::sin(h * t) / 4); }, x, g); "
          "return cg::cond(y > 0, [](auto t, auto h) { return cg::sqrt(t) * h; }, "
          "[](auto t, auto h) { return cg::repeat(2, [](auto v) { return cg::sin(v); }, t * h); }, y, g); })(u, s).tensor();", True)
def diverging(u, s):
    for i, y in enumerate(list(u)):
        while away(abs(y), 0.125) > 0.125:
            y = y * (0.5 + sin(s * y) / 4)
        u[i] = mp.sqrt(y) * s if away(y, 0) > 0 else sin(sin(y * s))


ASSIGNMENTS = [entries, overlap, blocks, listed]
LOOPS = [recurrence, overwriting, branching, triangular, lookups, scanned, shrinking, diverging]
ON_LOOPS = [(ASSIGNMENTS, 5), (LOOPS, 8), (ARITHMETIC, 2), (CHOICES, 1), (REDUCTIONS, 1)]
