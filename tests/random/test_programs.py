"""Random programs, with the passes on and off, against differences in 60 digits.

Usage: test_programs.py [FIRST_SEED COUNT]. CONSTGRAD_COMPILER_FILE names the compiler, as in the other script tests.
"""
import os
import subprocess
import sys
import tempfile
from decimal import Decimal
from pathlib import Path

from programs import Program
from reference import dot, each, flat

STEP = Decimal("1e-15")
TOLERANCE = {"double": Decimal("1e-10"), "float": Decimal("1e-3")}
PER_FILE = 3

PRELUDE = """#include <constgrad/constgrad.hpp>
#include <cstdio>
namespace cg = constgrad;
constexpr cg::Passes off{false, false, false, false, false, false};
template <class X> void print(const X& x) {
  if constexpr (requires { std::get<0>(x); }) std::apply([](const auto&... part) { (print(part), ...); }, x);
  else if constexpr (requires { x.rows(); }) for (const auto entry : x.transpose().eval().template reshaped<Eigen::ColMajor>()) print(entry);
  else std::printf("%.17g ", static_cast<double>(x));
}
void line(const auto& x) { print(x), std::puts(""); }
"""
NESTED = {
    "jvp": "cg::jvp<0, 1, 2>(f)(us, ux, um, s, x, m, at)",
    "jvp_of_grad": "cg::jvp<0, 1, 2>(cg::grad<0, 1, 2>(f))(us, ux, um, s, x, m, at)",
    "hessian": "cg::hessian<1>(f)(s, x, m, at)",
}


def harness(p: Program) -> str:
    extent, order = p.n if p.fixed else "Eigen::Dynamic", "RowMajor" if p.by_rows else "ColMajor"
    lines = [f"void program_{p.seed}() {{", f"constexpr auto f = {p.source()};"]
    for prefix, (s, x, m) in ("", p.point), ("u", p.u):
        lines += [f"const {p.dtype} {prefix}s = {s};",
                  f"Eigen::Matrix<{p.dtype}, {extent}, 1> {prefix}x; {prefix}x.resize({p.n});",
                  f"Eigen::Matrix<{p.dtype}, {extent}, {extent}, Eigen::{order}> {prefix}m; {prefix}m.resize({p.n}, {p.n});",
                  f"{prefix}x << {', '.join(map(str, x))}; {prefix}m << {', '.join(map(str, flat(m)))};"]
    return "\n".join([*lines, f"Eigen::Array<int, {extent}, 1> at; at.resize({p.n}); at << {', '.join(map(str, p.indices))};",
                      "line(cg::value_and_grad<0, 1, 2>(f)(s, x, m, at));",
                      "line(cg::with<off>(cg::value_and_grad<0, 1, 2>(f))(s, x, m, at));",
                      f"line({NESTED[p.nested]});", "}"])


def comparisons(p: Program, optimised: list, plain: list, nested: list):
    """Each is a name, what the library gave, and what is right."""
    def mixed(u=None):
        return sum(a * b * p.value(a * STEP, b * STEP, u) for a in (1, -1) for b in (1, -1)) / (4 * STEP * STEP)

    slope = (p.value(STEP) - p.value(-STEP)) / (2 * STEP)
    yield "value", optimised[0], p.value()
    yield "gradient", dot(optimised[1:], p.u), slope
    for a, b in zip(optimised, plain, strict=True):
        yield "passes off", a, b
    if p.nested == "jvp":
        yield "jvp", nested[0], slope
    elif p.nested == "jvp_of_grad":
        yield "jvp of grad", dot(nested, p.v), mixed()
    else:
        p.u, p.v = ([each(lambda _: 0, s), x, each(lambda _: 0, m)] for s, x, m in (p.u, p.v))
        yield "hessian", dot(nested, [[a * b for b in p.v[1]] for a in p.u[1]]), mixed()


def faults_in(programs: list[Program], compiler: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        source, binary = Path(folder, "programs.cpp"), Path(folder, "programs")
        calls = "".join(f"program_{p.seed}();" for p in programs)
        source.write_text("\n".join([PRELUDE, *map(harness, programs), f"int main() {{ {calls} }}"]))
        ran = subprocess.run([*compiler, source, "-o", binary], capture_output=True, text=True)
        if ran.returncode == 0:
            ran = subprocess.run([binary], capture_output=True, text=True)
    if ran.returncode != 0:
        errors = [line[:400] for line in ran.stderr.splitlines() if "error" in line or "what()" in line]
        return [f"seeds {programs[0].seed} to {programs[-1].seed}: status {ran.returncode}\n" + "\n".join(errors[:3])]

    rows = [[Decimal(word) for word in line.split()] for line in ran.stdout.splitlines()]
    faults = []
    for k, p in enumerate(programs):
        for name, got, right in comparisons(p, *rows[3 * k:3 * k + 3]):
            if not (got.is_finite() and right.is_finite() and abs(got - right) <= TOLERANCE[p.dtype] * (1 + abs(right))):
                faults.append(f"seed {p.seed}, {p.dtype}, n = {p.n}: {name} is {got:.12g}, not {right:.12g}\n{p.source()}")
                break
    return faults


def main(first: int = 0, count: int = PER_FILE) -> int:
    compiler = Path(os.environ["CONSTGRAD_COMPILER_FILE"]).read_text().splitlines()
    failed = 0
    for start in range(first, first + count, PER_FILE):
        seeds = range(start, min(start + PER_FILE, first + count))
        faults = faults_in([Program(seed) for seed in seeds], compiler)
        print(*faults, f"seeds {seeds[0]} to {seeds[-1]}: {len(faults)} faults", sep="\n", flush=True)
        failed += len(faults)
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
