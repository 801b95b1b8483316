"""Runs built benchmarks, and prints one Markdown table of ratios.

Usage: report.py BUILD_DIRECTORY NAME...
"""
import json
import os
import platform
import re
import resource
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[1]
SECONDS_PER_ROUND = 0.08
COMPILE_ROUNDS = 3
COMPILE_TARGET = 2


@dataclass
class Row:
    """Processor seconds of each side, one entry a round."""
    name: str
    target: float
    ours: list[float] = field(default_factory=list)
    baseline: list[float] = field(default_factory=list)

    def cells(self) -> list[str]:
        ratios = [ours / baseline for ours, baseline in zip(self.ours, self.baseline)]
        ratio = median(ratios)
        target = f"{self.target:g}, {'met' if ratio <= self.target else 'MISSED'}" if self.target else "none"
        return [self.name, duration(median(self.ours)), duration(median(self.baseline)), f"{ratio:.2f}",
                f"{min(ratios):.2f} to {max(ratios):.2f}", target]


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def output_of(command, **options) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode != 0:
        sys.exit(f"{command[0]} exits with {done.returncode}\n{done.stderr}")
    return done.stdout


def run_time(program: Path) -> list[Row]:
    text = output_of([program, f"--benchmark_min_time={SECONDS_PER_ROUND}"])
    rows = {}
    while text.strip():  # one JSON document for each comparison
        document, end = json.JSONDecoder().raw_decode(text, text.index("{"))
        text = text[end:]
        for result in document["benchmarks"]:
            name, side = result["name"].rsplit("/", 1)
            getattr(rows.setdefault(name, Row(name, result["target"])), side).append(result["cpu_time"] * 1e-9)
    return list(rows.values())


def compile_time(compiler: list[str]) -> list[Row]:
    def seconds(source: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        output_of([*compiler, "-c", ROOT / source, "-o", os.devnull])
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    row = Row("compiling examples/network.cpp", COMPILE_TARGET)
    for _ in range(COMPILE_ROUNDS):
        row.ours.append(seconds("examples/network.cpp"))
        row.baseline.append(seconds("benchmarks/compile_time/network_by_hand.cpp"))
    return [row]


def describe(compiler: list[str]) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    macros = output_of([*compiler, "-E", "-dM", "-xc++", "-"], input="#include <Eigen/Core>\n")
    version = [re.search(rf"define EIGEN_{part}_VERSION (\d+)", macros)[1] for part in ("WORLD", "MAJOR", "MINOR")]
    eigen = ".".join(version[1:] if int(version[1]) >= 5 else version)
    simd = [name for name in ("SSE2", "AVX", "AVX2", "FMA", "AVX512", "NEON") if f"EIGEN_VECTORIZE_{name} " in macros]
    flags = [flag for flag in compiler[1:] if not flag.startswith(("-I", "-isystem"))]
    return (f"Machine: {model[1] if model else platform.machine()}, {os.cpu_count()} cores, {' '.join(simd)}\n"
            f"Compiler: {output_of([compiler[0], '--version']).splitlines()[0]}, {' '.join(flags)}, Eigen {eigen}")


def main(build: Path, names: list[str]):
    compiler = ((build / "compiler.txt").read_text() + (build / "benchmarks/flags.txt").read_text()).splitlines()
    table = [["Value and gradient of", "Ours", "Baseline", "Ratio", "Spread", "Target"]]
    for name in names:
        print(f"timing {name}", file=sys.stderr, flush=True)
        rows = compile_time(compiler) if name == "compile_time" else run_time(build / "benchmarks" / name)
        table += [row.cells() for row in rows]

    widths = [max(map(len, column)) for column in zip(*table)]
    table.insert(1, ["-" * width for width in widths])
    print()
    for cells in table:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(cells, widths)), "|")
    print("\nRatio: the median, over interleaved rounds, of our processor time over the baseline's. Spread: its range.")
    print(describe(compiler))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
