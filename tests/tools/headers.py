"""Compiles each header by itself, with warnings as errors.

Usage: headers.py COMPILER_FILE FILE...

It checks those of the files that are headers of the library.
"""
import sys
from pathlib import Path

from toolchain import INCLUDE, WARNINGS, CompileError, Compiler, headers, parallel_map, reachable_from

# What many headers include, largest first. Each is precompiled.
COMMON = ["constgrad/untraced/rules.hpp", "constgrad/compile/invocation.hpp", "constgrad/trace/dispatch.hpp", "Eigen/Core"]


def main(compiler_file: str, *names: str) -> int:
    chosen = sorted(set(headers()) & {Path(name).resolve() for name in names})
    compilers = {name: Compiler(compiler_file, f"headers-{Path(name).stem}", f"#include <{name}>\n", WARNINGS)
                 for name in COMMON}
    compiler = compilers[COMMON[-1]]

    def check(header):
        # A header gets a precompiled copy only of what it includes anyway, so that hides no missing include.
        included = reachable_from(header)
        common = next((name for name in COMMON if name in included), None)
        # The second copy tests the include guard.
        source = f"#include <{header.relative_to(INCLUDE)}>\n" * 2
        return compilers[common].check(source) if common else compiler.check(source, prelude=False)

    passed = 0
    for header, done in zip(chosen, parallel_map(check, chosen)):
        if done.returncode == 0:
            passed += 1
        else:
            print(f"{header.relative_to(INCLUDE)} does not compile by itself:\n{done.stdout}", flush=True)
    print(f"{compiler.command[0]}: passed {passed} of {len(chosen)} headers")
    return int(passed != len(chosen))


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except CompileError as error:
        sys.exit(str(error))
