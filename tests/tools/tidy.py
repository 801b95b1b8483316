"""Runs clang-tidy on the given files.

Usage: tidy.py CLANG_TIDY COMPILER_FILE FILE...

The library's headers are read once, all in one translation unit. Any other header is read through the sources that
include it.
"""
import sys
from pathlib import Path

from toolchain import INCLUDE, ROOT, CompileError, Compiler, headers, parallel_map, run, sets_macro_first


def sources_for(files: list[Path]) -> set[Path]:
    sources = {file for file in files if file.suffix == ".cpp"}
    for header in (file for file in files if file.suffix == ".hpp" and INCLUDE not in file.parents):
        candidates = sorted((ROOT / header.relative_to(ROOT).parts[0]).rglob("*.cpp"))
        users = [source for source in candidates if header.name in source.read_text()]
        if not sources.intersection(users):
            sources.add(users[0] if users else header)
    return sources


def main(tidy: str, compiler_file: str, *names: str) -> int:
    files = [Path(name).resolve() for name in names]
    compiler = Compiler(compiler_file, "tidy")
    sources = sorted(sources_for(files))
    library = compiler.cache / "library.cpp"
    if any(INCLUDE in file.parents for file in files):
        library.write_text("".join(f"#include <{header.relative_to(INCLUDE)}>\n" for header in headers()))
        sources.insert(0, library)

    def check(source: Path):
        flags = [*compiler.command[1:], f"-I{ROOT / 'tests'}", "-DCASE=0", "-w", "-xc++"]
        flags += compiler.solver_flags(source.read_text())
        if source != library and not sets_macro_first(source.read_text()):
            flags += compiler.precompiled()
        shown = "/include/constgrad/" if source == library else "/(tests|examples|benchmarks)/"
        return run([tidy, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", f"--header-filter={shown}", source,
                    "--", *flags])

    passed = 0
    for done in parallel_map(check, sources):
        if done.returncode == 0:
            passed += 1
        else:
            print(done.stdout, flush=True)
    print(f"passed {passed} of {len(sources)} translation units")
    return int(passed != len(sources))


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except CompileError as error:
        sys.exit(str(error))
