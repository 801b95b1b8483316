"""Compiles and runs random programs, and compares their results with each other and with differences."""
import argparse
import re
import sys
import tempfile
from itertools import groupby
from pathlib import Path

import mpmath as mp

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))
from cases import Case
from programs import PER_FILE, on_scalars, with_loops
from toolchain import WARNINGS, Compiler, errors_in, parallel_map, run

HARNESS = Path(__file__).with_name("harness.hpp").read_text().replace("#pragma once", "")


def numbers(line: str) -> list:
    return [mp.mpc(*word.replace("-nan", "nan").split(",")) for word in line.split()]


def outputs(compiler: Compiler, sources: dict[int, str]) -> dict:
    """For each seed, its printed lines, or else a text that says what went wrong."""
    if not sources:
        return {}
    calls = "".join(f"case {seed}: seed_{seed}::run(); break;" for seed in sources)
    text = "".join(f'#line 1 "seed_{seed}"\n{source}\n' for seed, source in sources.items())
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "programs.cpp"), Path(folder, "programs")
        source.write_text(f"{text}int main(int, char** words) {{ switch (std::atoi(words[1])) {{ {calls} }} }}")
        built = run([*compiler.command, *compiler.precompiled(), "-ftemplate-backtrace-limit=0", source, "-o", program])
        if built.returncode == 0:
            ran = {seed: run([program, seed]) for seed in sources}
            return {seed: f"it stops with status {done.returncode}: {done.stdout.strip()}" if done.returncode
                    else done.stdout.splitlines() for seed, done in ran.items()}
    blamed = {int(seed) for seed in re.findall(r"^seed_(\d+):", built.stdout, re.MULTILINE)} or set(sources)
    reason = (errors_in(built.stdout) or [built.stdout[-400:]])[0][:400]
    return {**{seed: f"it does not compile: {reason}" for seed in blamed},
            **outputs(compiler, {seed: source for seed, source in sources.items() if seed not in blamed})}


def faults_of(case: Case, results: dict) -> list[str]:
    """`results` has the lines that each compiler printed, with the passes that each line had."""
    faults, rows = [], {}
    for name, (switches, lines) in results.items():
        if isinstance(lines, str):
            faults.append(f"{name}: {lines}")
        else:
            rows |= {f"{name}, passes {switch}": numbers(line) for switch, line in zip(switches, lines, strict=True)}
    first = next(iter(rows), None)
    for name, row in rows.items():
        faults += [f"{name}: {fault}" for fault in case.faults(row)]
        scale = case.tolerance * (1 + max(map(abs, row)))
        if not all(abs(a - b) <= scale for a, b in zip(row, rows[first])):
            faults.append(f"{name}: differs from {first}")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", action="append", required=True, help="a compiler.txt")
    parser.add_argument("--crossed", action="store_true")
    parser.add_argument("--scalars", action="store_true")
    parser.add_argument("--show", action="store_true")
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int, nargs="?", default=1)
    options = parser.parse_args()
    if options.show:
        print(Case(options.first).source(["on", "off"]))
        return 0

    # Updates in place are where the optimiser's view of aliases matters.
    name, flags = ("random-loops", [*WARNINGS, "-O2"]) if with_loops(options.first) else ("random", WARNINGS)
    compilers = [Compiler(file, name, HARNESS, flags) for file in options.compiler]
    chosen = [seed for seed in range(options.first, options.first + options.count) if on_scalars(seed) or not options.scalars]
    passed = 0
    for _, seeds in groupby(chosen, lambda seed: seed // PER_FILE):
        cases = [Case(seed) for seed in seeds]

        def results_of(k: int) -> dict:
            switches = {case.seed: [("on", "off")[(case.seed // 2 + k) % 2]] if options.crossed else ["on", "off"]
                        for case in cases}
            printed = outputs(compilers[k], {case.seed: case.source(switches[case.seed]) for case in cases})
            return {seed: (switches[seed], lines) for seed, lines in printed.items()}

        results = dict(zip((compiler.command[0] for compiler in compilers),
                           parallel_map(results_of, range(len(compilers))), strict=True))
        for case in cases:
            faults = faults_of(case, {name: result[case.seed] for name, result in results.items()})
            passed += not faults
            for fault in faults:
                print(f"seed {case.seed}: {fault}")
        print(f"up to seed {cases[-1].seed}: passed {passed} of {chosen.index(cases[-1].seed) + 1}", flush=True)
    return int(passed != len(chosen))


if __name__ == "__main__":
    sys.exit(main())
