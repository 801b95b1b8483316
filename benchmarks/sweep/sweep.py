"""Times each op of the random programs by itself, and prints the worst first.

Usage: sweep.py COMPILER_FILE REGEX
"""
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parent), str(HERE.parents[1] / "tests/random")]

import ops
from report import KEEP_MEMORY
from twins import TWINS, Twin

WORST_VALUE, WORST_GRADIENT = 1.5, 4
ELEMENTWISE = ops.ARITHMETIC + ops.FOLDED + ops.SMOOTH + ops.CHOICES
LAST_AXIS = {op.text for op in ops.reductions(-1)}  # which is axis 1 again
PLAIN_NAMES = set(re.findall(r"(?:\(|auto )(\w+)[()]", (HERE / "plain.hpp").read_text()))

PROGRAM = """#include "timing.hpp"

template <class Scalar> void run() {{
  using Real [[maybe_unused]] = Scalar;
  const auto ours = []({handles}, auto count, auto at) {{ return {ours}; }};
  const auto twin = {twin};
  sweep::Timing<Scalar, std::remove_const_t<decltype(ours)>, std::remove_const_t<decltype(twin)>, {batched}, {ranks}>::{sizes};
}}

int main() {{
  run<float>();
  run<double>();
}}
"""


@dataclass
class Row:
    op: str
    case: str
    value: float
    twin: float
    gradient: float

    def value_ratio(self) -> float:
        return self.value / self.twin if self.twin else 0

    def gradient_ratio(self) -> float:
        return self.gradient / self.value

    def badness(self) -> float:
        return max(self.value_ratio() / WORST_VALUE, self.gradient_ratio() / WORST_GRADIENT)


def twin_of(op: ops.Op) -> Twin:
    if op not in ELEMENTWISE:
        return TWINS.get(op.text) or Twin(tuple(1 if 1 in ranks else min(ranks) for ranks in op.ranks))
    is_known = PLAIN_NAMES.issuperset(re.findall(r"cg::(\w+)", op.text))
    text = re.sub(r"\b\d+\.\d+", r"Scalar(\g<0>)", op.text).replace("cg::", "plain::")
    return Twin((1,) * len(op.ranks), text if is_known else None)


def source_of(op: ops.Op) -> str:
    twin = twin_of(op)
    names = [f"x{k}" for k in range(len(twin.ranks))]
    handles = [f"{name}.tensor()" if rank and op not in ELEMENTWISE else name for name, rank in zip(names, twin.ranks)]
    shape = ", ".join(f"cg::extent<{axis}>(x0)" for axis in range(twin.ranks[0]))
    arguments = ", ".join(f"const auto& {name}" for name in names)
    is_linear = max(twin.ranks) < 2 and not re.search(r"outer|diag|expand_dims", op.text)
    return PROGRAM.format(
        handles=", ".join(f"auto {name}" for name in names),
        ours=op.text.format(*handles, n="cg::extent<0>(x0)", shape=shape),
        twin=f"[](auto take, {arguments}, int count, const auto& at) {{ return take({twin.text.format(*names, n='x0.rows()')}); }}"
        if twin.text else "sweep::NoTwin{}",
        batched="true" if op in ELEMENTWISE else "false",
        ranks=", ".join(map(str, twin.ranks)),
        sizes="at_fixed_size()" if twin.fixed_only else "at_every_size(12, 50'000)" if is_linear else "at_every_size(6, 100)")


def can_be_timed(op: ops.Op) -> bool:
    """Operands are Eigen arrays, and the only data are the count and the indices."""
    return all(min(ranks) < 3 for ranks in op.ranks) and op.data != "stretched" and op.text not in LAST_AXIS


def label(op: ops.Op) -> str:
    text = op.text.format("x", "y", "z", n="n", shape="...").replace("cg::", "")
    return text if len(text) < 70 else text[:66] + " ..."


def build(compiler: list[str], folder: Path, number: int, op: ops.Op) -> subprocess.CompletedProcess:
    source = folder / f"op{number}.cpp"
    source.write_text(source_of(op))
    return subprocess.run([*compiler, source, "-o", source.with_suffix("")], capture_output=True, text=True, check=False)


def print_table(rows: list[Row]):
    print("| Op | Case | Value, ns | Over plain | Gradient over value |\n|---|---|---|---|---|")
    for row in sorted(rows, key=Row.badness, reverse=True):
        over_plain = f"{row.value_ratio():.2f}" if row.twin else ""
        print(f"| `{row.op}` | {row.case} | {row.value * 1e9:.1f} | {over_plain} | {row.gradient_ratio():.2f} |")
    print(f"\nOf {len(rows)} cases, {sum(row.value_ratio() > WORST_VALUE for row in rows)} values take over {WORST_VALUE} "
          f"of the plain time, and {sum(row.gradient_ratio() > WORST_GRADIENT for row in rows)} gradients take over "
          f"{WORST_GRADIENT} of the value's.")


def main(compiler_file: str, pattern: str) -> int:
    every_op = {op.text: op for family, _ in ops.ON_ARRAYS for op in family}.values()
    chosen = [op for op in every_op if can_be_timed(op) and re.search(pattern, label(op))]
    if not chosen:
        sys.exit(f"constgrad: no op matches '{pattern}'")
    rows, failed = [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compiler = [*Path(compiler_file).read_text().splitlines(), "-O3", "-DNDEBUG", "-w", f"-I{folder}", f"-I{HERE}"]
        subprocess.run([*compiler, "-xc++-header", HERE / "timing.hpp", "-o", folder / "timing.hpp.gch"], check=True)
        print(f"compiling {len(chosen)} programs", file=sys.stderr, flush=True)
        with ThreadPoolExecutor(int(os.environ["CONSTGRAD_JOBS"])) as pool:
            builds = list(pool.map(lambda numbered: build(compiler, folder, *numbered), enumerate(chosen)))
        for number, (op, done) in enumerate(zip(chosen, builds)):
            if done.returncode == 0:
                done = subprocess.run([folder / f"op{number}"], env=os.environ | KEEP_MEMORY, capture_output=True, text=True,
                                      check=False)
            if done.returncode != 0:
                failed.append(label(op))
                print(f"{label(op)}:\n{done.stderr}", file=sys.stderr)
                continue
            for line in done.stdout.splitlines():
                case, *times = line.split(";")
                rows.append(Row(label(op), case, *map(float, times)))
    print_table(rows)
    if failed:
        print(f"FAILED: {'; '.join(failed)}")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
