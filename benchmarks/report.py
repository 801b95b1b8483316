"""Runs built benchmarks, and prints one Markdown table of ratios.

Usage: report.py BUILD_DIRECTORY [--chart FILE] NAME...
"""
import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import chart

ROOT = Path(__file__).resolve().parents[1]
SECONDS_PER_ROUND = 0.08
COMPILE_ROUNDS = 3
COMPILE_LIMITS = {"seconds": 20, "bytes": 1.5e9}
UNITS = {"seconds": (("s", 1), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9)),
         "bytes": (("GB", 1e9), ("MB", 1e6), ("kB", 1e3), ("B", 1))}
HOW_TO_GET = {
    "ceres::Jet": "Debian's libceres-dev",
    "Sacado": "Debian's libtrilinos-sacado-dev",
    "ADOL-C": "Debian's libadolc-dev",
    "CppAD": "conda-forge's cppad, with its prefix in CONSTGRAD_PEERS",
    "Stan Math": "conda-forge's cmdstan, with its prefix in CONSTGRAD_PEERS",
    "JAX": "conda-forge's jax, with its Python in CONSTGRAD_PYTHON",
    "PyTorch": "conda-forge's pytorch-cpu, with its Python in CONSTGRAD_PYTHON",
}
# glibc then keeps freed memory, so a peer that allocates its arrays at each call does not pay for fresh pages.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2 ** 32), "MALLOC_ARENA_MAX": "1"}


class Failure(Exception):
    """A benchmark that gave no rows. The others still run."""


@dataclass
class Row:
    """Processor seconds, or bytes, of each side: one entry a round."""
    name: str
    against: str
    target: float
    ours: list[float] = field(default_factory=list)
    baseline: list[float] = field(default_factory=list)
    unit: str = "seconds"

    def ratios(self) -> list[float]:
        """Empty if the baseline is zero, as for a program that needs no workspace."""
        return [ours / baseline for ours, baseline in zip(self.ours, self.baseline) if baseline]

    def cells(self) -> list[str]:
        ratios = self.ratios()
        met = median(ratios) <= self.target if ratios else not any(self.ours)
        return [self.name, self.against, amount(median(self.ours), self.unit), amount(median(self.baseline), self.unit),
                number(median(ratios)) if ratios else "",
                f"{number(min(ratios))} to {number(max(ratios))}" if len(ratios) > 1 else "",
                f"{self.target:.3g}, {'met' if met else 'MISSED'}" if self.target else "none"]


@dataclass
class Results:
    rows: list[Row] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def number(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:#.2g}"


def amount(value: float, unit: str) -> str:
    name, size = next((entry for entry in UNITS[unit] if value >= 0.9995 * entry[1]), UNITS[unit][-1])
    return f"{value / size:.3g} {name}"


def output_of(command, **options) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode != 0:
        raise Failure(f"{command[0]} exits with {done.returncode}\n{done.stderr}")
    return done.stdout


def run_time(command: list) -> Results:
    """Reads a series of JSON documents: Google Benchmark's for one comparison, a whole row, or a skipped peer."""
    text = output_of(command, env=os.environ | KEEP_MEMORY)
    results = Results()
    while text.strip():
        document, end = json.JSONDecoder().raw_decode(text, text.index("{"))
        text = text[end:]
        if "skipped" in document:
            results.skipped.append(document["skipped"])
        elif "benchmarks" in document:
            first = document["benchmarks"][0]
            row = Row(first["name"].rsplit("/", 1)[0], first["label"], first["target"])
            for timing in document["benchmarks"]:
                getattr(row, timing["name"].rsplit("/", 1)[1]).append(timing["cpu_time"] * 1e-9)
            results.rows.append(row)
        else:
            results.rows.append(Row(**document))
    return results


def compile_cost(compiler: list[str], source: str, *flags: str) -> dict[str, float]:
    """The processor time and the peak resident memory of one compilation."""
    command = [*compiler, *flags, "-c", str(ROOT / source), "-o", os.devnull]
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    if status != 0:
        raise Failure(f"{source} does not compile: {' '.join(command)}")
    return {"seconds": usage.ru_utime + usage.ru_stime,
            "bytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)}


def precompiled_gain(compiler: list[str], source: str) -> Row:
    """What linking to constgrad::precompiled saves on a file, once the header is built."""
    row = Row("compiling the reprojection Jacobian, with a precompiled header", "ours without", 0)
    with tempfile.TemporaryDirectory() as folder:
        header = Path(folder, "precompiled.hpp")
        header.write_text("#include <constgrad/constgrad.hpp>\n")
        output_of([*compiler, "-xc++-header", header, "-o", f"{header}.gch"])
        for _ in range(COMPILE_ROUNDS):
            row.ours.append(compile_cost(compiler, source, "-Werror=invalid-pch", "-include", str(header))["seconds"])
            row.baseline.append(compile_cost(compiler, source)["seconds"])
    return row


def compile_time(compiler: list[str]) -> Results:
    def twins(row: Row, ours: str, baseline: str, *flags: str):
        for _ in range(COMPILE_ROUNDS):
            row.ours.append(compile_cost(compiler, ours, *flags)["seconds"])
            row.baseline.append(compile_cost(compiler, baseline, *flags)["seconds"])
        results.rows.append(row)

    results = Results()
    twins(Row("compiling examples/network.cpp", "hand-written Eigen", 2),
          "examples/network.cpp", "benchmarks/compile_time/network_by_hand.cpp")
    probe = "#if __has_include(<ceres/jet.h>)\nhas_jets\n#endif\n"
    if "has_jets" in output_of([*compiler, "-E", "-xc++", "-"], input=probe):
        for header, flag in ("constgrad.hpp", "-UTRACED_ONLY"), ("traced.hpp", "-DTRACED_ONLY"):
            twins(Row(f"compiling the reprojection Jacobian, with {header}", "ceres::Jet<12>", 1.6),
                  "benchmarks/compile_time/reprojection.cpp", "benchmarks/compile_time/reprojection_jets.cpp", flag)
        results.rows.append(precompiled_gain(compiler, "benchmarks/compile_time/reprojection.cpp"))
        for name, flag in ("reprojection", "-URELATIVE_POSE"), ("relative pose", "-DRELATIVE_POSE"):
            twins(Row(f"compiling the {name} functor", "ceres::AutoDiffCostFunction", 1.3),
                  "benchmarks/compile_time/functor.cpp", "benchmarks/compile_time/functor_jets.cpp", flag)
        twins(Row("compiling the arm's Jacobian", "inlined Jets", 1.3),
              "benchmarks/compile_time/arm.cpp", "benchmarks/compile_time/arm_jets.cpp")
        twins(Row("compiling the arm's Jacobian, traced", "inlined Jets", 0),
              "benchmarks/compile_time/traced_arm.cpp", "benchmarks/compile_time/arm_jets.cpp")
    else:
        results.skipped.append("ceres::Jet")
    return results


def compile_growth(compiler: list[str]) -> Results:
    results = Results()
    for source, size, what in ("scalar_program", 5000, "scalar nodes"), ("array_program", 100, "array statements"):
        full, half = (compile_cost(compiler, f"benchmarks/compile_time/{source}.cpp", f"-DSIZE={n}")
                      for n in (size, size // 2))
        for unit, limit in COMPILE_LIMITS.items():
            name = f"compiling {size:,} {what}" + (", peak memory" if unit == "bytes" else "")
            results.rows += [Row(name, "the limit", 1, [full[unit]], [limit], unit),
                             Row(name, f"ours at {size // 2:,}", 2.4, [full[unit]], [half[unit]], unit)]
    return results


def measure(name: str, build: Path, compiler: list[str]) -> Results:
    programs = build / "benchmarks"
    if name == "compile_time":
        return compile_time(compiler)
    if name == "compile_growth":
        return compile_growth(compiler)
    if name == "python":
        python = os.environ.get("CONSTGRAD_PYTHON") or sys.executable
        return run_time([python, ROOT / "benchmarks/python/peers.py", programs / "libgradients.so"])
    return run_time([programs / name, f"--benchmark_min_time={SECONDS_PER_ROUND}"])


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


def print_table(rows: list[Row]):
    table = [["Work", "Against", "Ours", "Baseline", "Ratio", "Spread", "Target"], *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table)]
    table.insert(1, ["-" * width for width in widths])
    print()
    for cells in table:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(cells, widths)), "|")
    print("\nRatio: the median, over interleaved rounds, of our processor time over the baseline's. Spread: its range.")


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("build", type=Path)
    parser.add_argument("--chart", type=Path)
    parser.add_argument("names", nargs="+")
    options = parser.parse_intermixed_args()
    build = options.build
    compiler = ((build / "compiler.txt").read_text() + (build / "benchmarks/flags.txt").read_text()).splitlines()

    rows, skipped, failed = [], [], []
    for name in options.names:
        print(f"timing {name}", file=sys.stderr, flush=True)
        try:
            results = measure(name, build, compiler)
        except (Failure, OSError) as error:
            print(error, file=sys.stderr)
            failed.append(name)
            continue
        rows += results.rows
        skipped += results.skipped

    print_table(rows)
    print(describe(compiler))
    for peer in dict.fromkeys(skipped):
        print(f"Skipped: {peer} was not found. It is in {HOW_TO_GET[peer]}.")
    if failed:
        print(f"FAILED: {', '.join(failed)}")
    if options.chart:
        others = [row for row in rows
                  if row.unit == "seconds" and not row.against.startswith(("our ", "ours ", "the limit", "the same"))]
        bars = [(row.name, row.against, {"": median(row.ratios())}) for row in others]
        options.chart.write_text(chart.svg(bars))
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
