"""Checks the library against reference values and derivatives, one JSON case a line.

Each signature becomes one compiled function that returns the value, the vjp, the jvp and the hvp. A case that does
not compile, throws or crashes counts as failed.
"""
import argparse
import json
import math
import re
import subprocess
import sys
from pathlib import Path
from typing import Optional

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))
import ops
from toolchain import CompileError, Compiler, parallel_map, run

SHARD_SIZE = 8  # signatures in one program: neighbours share most of their Eigen kernels
CASE_SECONDS = 60


class Signature:
    """The cases that share one compiled function."""

    def __init__(self, cases: list[dict], first_order: bool):
        self.cases = cases
        self.name = cases[0]["signature"]
        self.active = [i for i, vjp in enumerate(cases[0]["vjp"]) if vjp is not None]
        self.second_order = not first_order and any("tangents" in case for case in cases)

    def code(self, namespace: str) -> str:
        case = self.cases[0]
        types = ops.input_types(case)
        xs = [f"x{i}" for i in range(len(types))]
        vjps, tangents, hvps = ([f"{prefix}{i}" for i in self.active] for prefix in ("vjp", "t", "hvp"))
        positions = ", ".join(map(str, self.active))
        inputs = ", ".join(xs)

        def bind(names):
            return f"const auto [{', '.join(names)}]" if len(names) > 1 else f"const auto {names[0]}"

        def parameters(names):
            return ", ".join(f"auto {name}" for name in names)

        arguments, types = [*xs, "g"], [*types, ops.type_of(case["cotangent"])]
        steps = [f"{bind(vjps)} = cg::vjp<{positions}>(f)(g, {inputs});"]
        results = [f"f({inputs})", *vjps]
        if self.second_order:
            along = ", ".join(tangents)
            shifted = ", ".join(str(i + 1) for i in self.active)  # the cotangent comes first, and is held fixed
            steps.append(f"{bind(hvps)} = cg::jvp<{shifted}>(cg::vjp<{positions}>(f))({along}, g, {inputs});")
            results += [f"cg::jvp<{positions}>(f)({along}, {inputs})", *hvps]
            arguments += tangents
            types += [types[i] for i in self.active]
        return "\n".join([
            f"// {self.name}",
            *(["#include <Eigen/SparseCore>"] if "Sparse" in types[0] else []),
            f"namespace {namespace} {{",
            f"constexpr auto f = []({parameters(xs)}) {{ {ops.body_of(case)} }};",
            f"constexpr auto all = []({parameters(arguments)}) {{",
            *(f"  {step}" for step in steps),
            f"  return std::tuple{{{', '.join(results)}}};",
            "};",
            f"void run() {{ corpus::run<{', '.join(types)}>(cg::compile(all)); }}",
            "}\n",
        ])

    def arguments(self, case: dict) -> list[dict]:
        tensors = [*case["inputs"], case["cotangent"]]
        if self.second_order:
            zeros = [{**tensor, "data": [0] * len(tensor["data"])} for tensor in case["inputs"]]
            tensors += [case.get("tangents", zeros)[i] for i in self.active]
        return tensors

    def expected(self, case: dict) -> dict[str, dict]:
        """By name, in the order in which the compiled function returns them."""
        results = {"value": case["value"], **{f"vjp[{i}]": case["vjp"][i] for i in self.active}}
        if self.second_order and "tangents" in case:
            results.update({"jvp": case["jvp"], **{f"hvp[{i}]": case["hvp"][i] for i in self.active}})
        return results


def entries(tensor: dict) -> list[complex]:
    pairs = (entry if isinstance(entry, list) else (entry, 0) for entry in tensor["data"])
    return [complex(float(real), float(imag)) for real, imag in pairs]


def encode(tensor: dict) -> str:
    parts = [part for entry in entries(tensor) for part in (entry.real, entry.imag)]
    return " ".join(map(repr, [len(tensor["shape"]), *tensor["shape"], *parts]))


def decode(line: str) -> tuple[list[int], list[complex]]:
    rank, *words = line.split()
    parts = [float(word) for word in words[int(rank):]]
    return [int(word) for word in words[:int(rank)]], [complex(*pair) for pair in zip(parts[::2], parts[1::2])]


def close(got: complex, expected: complex, rtol: float, atol: float) -> bool:
    """A NaN or an infinity must be matched as it is. The finite parts are compared by their modulus."""
    errors, sizes = [], []
    for ours, theirs in ((got.real, expected.real), (got.imag, expected.imag)):
        if math.isfinite(ours) and math.isfinite(theirs):
            errors.append(ours - theirs)
            sizes.append(rtol * theirs)
        elif ours != theirs and not (math.isnan(ours) and math.isnan(theirs)):
            return False
    return math.hypot(*errors) <= atol + math.hypot(*sizes)


def mismatch(line: str, expected: dict, rtol: float, atol: float) -> Optional[str]:
    shape, got = decode(line)
    wanted = entries(expected)
    if shape != expected["shape"] or len(got) != len(wanted):
        return f"has the shape {shape} with {len(got)} entries, not {expected['shape']}"
    wrong = [i for i, pair in enumerate(zip(got, wanted)) if not close(*pair, rtol, atol)]
    if not wrong:
        return None
    ours, theirs = (z if z.imag else z.real for z in (got[wrong[0]], wanted[wrong[0]]))
    return f"entry {wrong[0]} is {ours}, not {theirs} ({len(wrong)} of {len(got)} differ)"


def case_fault(program: Path, index: int, signature: Signature, case: dict) -> Optional[str]:
    try:
        request = "\n".join([str(index), *map(encode, signature.arguments(case))])
        done = run([program], input=request, timeout=CASE_SECONDS)
        if done.returncode != 0:
            return f"exits with {done.returncode}: {done.stdout.strip()[-400:]}"
        lines, expected = done.stdout.splitlines(), signature.expected(case)
        if len(lines) < len(expected):
            return f"gives {len(lines)} results, not {len(expected)}"
        faults = {name: mismatch(line, expected[name], case["rtol"], case["atol"])
                  for name, line in zip(expected, lines)}
    except (subprocess.TimeoutExpired, LookupError, TypeError, ValueError) as error:
        return f"cannot be run: {error!r}"
    return "; ".join(f"{name} {fault}" for name, fault in faults.items() if fault) or None


def run_shard(compiler: Compiler, shard: list[Signature]) -> tuple[int, list[str]]:
    """The number of cases that pass, and a report on the others."""
    try:
        code = "".join(signature.code(f"s{i}") for i, signature in enumerate(shard))
        table = ", ".join(f"s{i}::run" for i in range(len(shard)))
        program = compiler.build(f"{code}int main() {{ return corpus::serve({{{table}}}); }}\n")
    except (CompileError, LookupError) as error:
        if len(shard) > 1:
            parts = [run_shard(compiler, [signature]) for signature in shard]
            return sum(passed for passed, _ in parts), [line for _, report in parts for line in report]
        reason = error.first()[:600] if isinstance(error, CompileError) else f"no C++ spelling: {error!r}"
        failed = [f"FAILED {case['id']}: does not compile" for case in shard[0].cases]
        return 0, [f"{shard[0].name}: {reason}", *failed]

    faults = [(signature, case, case_fault(program, i, signature, case))
              for i, signature in enumerate(shard) for case in signature.cases]
    report = [f"FAILED {case['id']}: {signature.name}: {fault}" for signature, case, fault in faults if fault]
    return len(faults) - len(report), report


def load(file: Path, only: str, first_order: bool) -> tuple[list[Signature], int]:
    """A file's signatures, and the number of its lines that are not cases."""
    groups, unreadable = {}, 0
    for number, line in enumerate(file.read_text().splitlines(), 1):
        if not line.strip():
            continue
        try:
            case = json.loads(line)
            if missing := {"id", "signature", "vjp"} - set(case):
                raise ValueError(f"no {sorted(missing)}")
            if re.search(only, case["signature"]):
                groups.setdefault(case["signature"], []).append(case)
        except (TypeError, ValueError) as error:
            print(f"FAILED {file}:{number}: not a case: {error}")
            unreadable += 1
    return [Signature(cases, first_order) for cases in groups.values()], unreadable


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/corpus/run", description=__doc__)
    parser.add_argument("directory", type=Path, help="the folder of .jsonl files")
    parser.add_argument("stems", nargs="*", metavar="stem", help="the files to run, such as pow (default: all)")
    parser.add_argument("--first-order", action="store_true", help="check the value and the vjp only")
    parser.add_argument("--only", default="", metavar="REGEX", help="run only the signatures that match")
    parser.add_argument("--optimize", default="0", metavar="LEVEL", help="the compiler's -O level (default: 0)")
    parser.add_argument("--compiler-file", required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()

    files = [arguments.directory / f"{stem}.jsonl" for stem in arguments.stems]
    files = files or sorted(arguments.directory.glob("*.jsonl"))
    if absent := [str(file) for file in files if not file.is_file()]:
        parser.error(f"no such file: {', '.join(absent)}")
    if not files:
        parser.error(f"no .jsonl files in {arguments.directory}")

    shards, passed, total = [], 0, 0
    for file in files:
        signatures, unreadable = load(file, arguments.only, arguments.first_order)
        shards += [signatures[i:i + SHARD_SIZE] for i in range(0, len(signatures), SHARD_SIZE)]
        total += unreadable + sum(len(signature.cases) for signature in signatures)

    harness = Path(__file__).with_name("harness.hpp").read_text().replace("#pragma once", "")
    compiler = Compiler(arguments.compiler_file, "corpus", harness, [f"-O{arguments.optimize}", "-w"])
    for count, report in parallel_map(lambda shard: run_shard(compiler, shard), shards):
        passed += count
        for line in report:
            print(line, flush=True)
    print(f"passed {passed} of {total}")
    return int(total == 0 or passed != total)


if __name__ == "__main__":
    sys.exit(main())
