"""Seeded random programs, each as C++ and as a function on the reference's values."""
import random
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate
from typing import Callable

from reference import dot, each, flat, log_sum_exp, matmul, rank, sin, tanh, transpose

ANY = None
QUARTER = Decimal("0.25")
LARGEST = 20  # keeps the programs well conditioned


@dataclass
class Op:
    ranks: tuple  # of the operands
    text: str
    evaluate: Callable


def entrywise(text: str, f: Callable) -> Op:
    return Op((ANY,) * f.__code__.co_argcount, text, lambda *values: each(f, *values))


def iterate(state, gain):
    for _ in range(3):
        state = each(lambda s, g: sin(s * g) + s / 4, state, gain)
    return state


def ops_for(n: int, indices: list[int]) -> list[Op]:
    return [
        entrywise("{0} + {1}", lambda a, b: a + b),
        entrywise("{0} - {1}", lambda a, b: a - b),
        *[entrywise("{0} * {1}", lambda a, b: a * b)] * 3,
        entrywise("{0} / (2 + {1} * {1})", lambda a, b: a / (2 + b * b)),
        entrywise("cg::max({0}, {1})", lambda a, b: max(a, b)),
        entrywise("cg::where({0} > 0.25, cg::sqrt({0}), {1})", lambda a, b: a.sqrt() if a > QUARTER else b),
        entrywise("cg::pow(1 + cg::square({0}), cg::tanh({1}))", lambda a, b: (1 + a * a) ** tanh(b)),
        entrywise("cg::sin({0})", lambda a: sin(a)),
        entrywise("cg::cos({0}) * cg::sin({0})", lambda a: sin(a, 0) * sin(a)),
        entrywise("cg::exp(-{0})", lambda a: (-a).exp()),
        entrywise("cg::log1p(cg::pow({0}, 2))", lambda a: (1 + a * a).ln()),
        entrywise("0.25 * cg::pow({0}, 3) - 1", lambda a: a ** 3 / 4 - 1),
        Op((ANY,), "cg::mean({0})", lambda a: sum(flat(a)) / len(flat(a))),
        Op((ANY,), "cg::logsumexp({0})", lambda a: log_sum_exp(flat(a))),
        Op((2,), "cg::sum<0>({0})", lambda a: [sum(column) for column in zip(*a)]),
        Op((2,), "cg::logsumexp<1>({0})", lambda a: [log_sum_exp(row) for row in a]),
        Op((2,), "{0} - cg::mean<1, cg::keep>({0})", lambda a: [[x - sum(row) / n for x in row] for row in a]),
        Op((2,), "{0}.transpose()", transpose),
        Op((2,), "{0}(1)", lambda a: a[1]),
        Op((2, 2), "cg::matmul({0}, {1})", matmul),
        Op((2, 1), "cg::matmul({0}, {1})", matmul),
        Op((2, 2), "cg::matmul<true, false>({0}, {1})", lambda a, b: matmul(transpose(a), b)),
        Op((1, 1), "cg::expand_dims<1>({0}) * {1}", lambda a, b: [[x * y for y in b] for x in a]),
        Op((1,), "{0}[0] * {0}[1]", lambda a: a[0] * a[1]),
        Op((1,), "cg::cumsum({0})", lambda a: list(accumulate(a))),
        Op((1,), "cg::gather({0}, at)", lambda a: [a[i] for i in indices]),
        Op((1,), "cg::sum({0}.head(length) * cg::sin({0}.tail(length)))", lambda a: dot(a[:-1], [*map(sin, a[1:])])),
        Op((1, 1), "cg::concat<0>({0}.tail(length), cg::head<1>({1}))", lambda a, b: a[1:] + b[:1]),
        Op((ANY, 0), "cg::repeat(3, [](auto u, auto g) {{ return cg::sin(u * g) + u / 4; }}, {0}, {1})", iterate),
        Op((2, 1), "cg::vmap<0, cg::shared>([](auto r, auto w) {{ return r[1] * cg::sin(cg::sum(r * w)); }})({0}, {1})",
           lambda a, w: [row[1] * sin(dot(row, w)) for row in a]),
        Op((1,), "cg::grad([](auto u) {{ return cg::sin(u[0] * u[1]); }})({0})",
           lambda a: [sin(a[0] * a[1], 0) * entry for entry in (a[1], a[0], *[0] * (n - 2))]),
    ]


class Program:
    """A scalar function of a scalar, a vector and a matrix, with a point and two directions there."""

    def __init__(self, seed: int):
        self.seed, self.random = seed, random.Random(seed)
        self.n = self.random.choice([2, 3, 4, 5, 9, 13])
        self.fixed, self.by_rows = self.random.random() < 0.5, self.random.random() < 0.5
        self.dtype = "float" if self.random.random() < 0.2 else "double"
        self.nested = self.random.choice(["jvp", "jvp_of_grad", "hessian" if self.n <= 5 else "jvp_of_grad"])
        self.indices = self.random.choices(range(self.n), k=self.n)
        self.point, self.u, self.v = self.sample(), self.sample(), self.sample()

        self.steps, values, ops = [], list(self.point), ops_for(self.n, self.indices)
        for _ in range(self.random.randint(4, 12)):
            while not self.try_step(self.random.choice(ops), values):
                pass
        used = {operand for _, operands in self.steps for operand in operands}
        self.ends = [k for k in range(3, len(values)) if k not in used]

    def sample(self) -> list:
        """Entries that float holds exactly."""
        def entry():
            return Decimal(self.random.randrange(-2 ** 20 + 1, 2 ** 20, 2)) / 2 ** 20

        return [entry(), [entry() for _ in range(self.n)], [[entry() for _ in range(self.n)] for _ in range(self.n)]]

    def try_step(self, op: Op, values: list) -> bool:
        operands = []
        for wanted in op.ranks:
            fitting = [k for k, value in enumerate(values) if wanted in (ANY, rank(value))]
            operands.append(self.random.choices(fitting, [k + 1 for k in fitting])[0])
        result = op.evaluate(*(values[k] for k in operands))
        if max(map(abs, flat(result))) > LARGEST:
            return False
        self.steps.append((op, operands)), values.append(result)
        return True

    def value(self, along_u: Decimal = Decimal(0), along_v: Decimal = Decimal(0), u=None) -> Decimal:
        values = [each(lambda x, a, b: x + along_u * a + along_v * b, *parts)
                  for parts in zip(self.point, u or self.u, self.v)]
        for op, operands in self.steps:
            values.append(op.evaluate(*(values[k] for k in operands)))
        return sum(sum(flat(values[k])) / len(flat(values[k])) for k in self.ends)

    def source(self) -> str:
        length = f"{self.n - 1}" if self.fixed else "x.size() - 1"
        lines = ["[](auto v0, auto x, auto m, [[maybe_unused]] auto at) {",
                 f"  [[maybe_unused]] const auto length = {length};",
                 "  [[maybe_unused]] const auto v1 = x.tensor();",
                 "  [[maybe_unused]] const auto v2 = m.tensor();"]
        for k, (op, operands) in enumerate(self.steps, 3):
            lines.append(f"  const auto v{k} = {op.text.format(*(f'v{operand}' for operand in operands))};")
        return "\n".join([*lines, f"  return {' + '.join(f'cg::mean(v{k})' for k in self.ends)};", "}"])
