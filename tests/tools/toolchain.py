"""Runs the compiler for the scripts, with a precompiled header and a cache of built programs."""
import fcntl
import functools
import hashlib
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = ROOT / "include"
LIBRARY = "#include <constgrad/constgrad.hpp>\n#include <Eigen/Dense>\n"
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
SKIPPED = 77  # the exit status that ctest and .ci/run read as a skip
KEPT_CACHES = 2  # of each name: a run that is under way keeps its files when a header changes


class CompileError(Exception):
    """Holds the compiler's whole output."""

    def first(self) -> str:
        return (errors_in(str(self)) or [str(self).strip()])[0]


def errors_in(output: str) -> list[str]:
    return [line for line in output.splitlines() if re.search(r": (fatal |internal compiler )?error: ", line)]


def run(command, **options) -> subprocess.CompletedProcess:
    """Runs a command with its messages in English, and captures both of its streams as `stdout`."""
    options.setdefault("env", {**os.environ, "LC_ALL": "C"})
    return subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, errors="replace", check=False, **options)


def parallel_map(function, items):
    with ThreadPoolExecutor(int(os.environ.get("CONSTGRAD_JOBS", 2))) as pool:
        yield from pool.map(function, items)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def headers() -> list[Path]:
    return sorted(INCLUDE.rglob("*.hpp"))


@functools.cache
def includes_of(header: Path) -> list[str]:
    """What a header includes. Our own headers are named from include/, however the header spells them."""
    names = []
    for bracket, name in re.findall(r'^\s*#\s*include\s*([<"])([^>"]+)', header.read_text(), re.MULTILINE):
        path = ((header.parent if bracket == '"' else INCLUDE) / name).resolve()
        names.append(path.relative_to(INCLUDE).as_posix() if path.is_file() and INCLUDE in path.parents else name)
    return names


def reachable_from(header: Path) -> set[str]:
    """Everything that a header includes, directly or through our other headers."""
    seen, pending = set(), [header]
    while pending:
        fresh = set(includes_of(pending.pop())) - seen
        seen |= fresh
        pending += [INCLUDE / name for name in fresh if (INCLUDE / name).is_file()]
    return seen


def headers_behind(source: str) -> list[Path]:
    """Our headers that a source includes, directly or not. One in quotes may include any."""
    if re.search(r'^#include "', source, re.MULTILINE):
        return headers()
    named = {INCLUDE / name for name in re.findall(r"^#include <(constgrad/.*?)>", source, re.MULTILINE)}
    behind = {INCLUDE / name for header in named if header.is_file() for name in reachable_from(header)}
    return sorted(path for path in named | behind if path.is_file())


def sets_macro_first(source: str) -> bool:
    """Whether the source configures the headers that it includes, which rules out a precompiled one."""
    first = re.search(r"^#(include|define|undef)", source, re.MULTILINE)
    return bool(first) and first[1] != "include"


@dataclass
class Solver:
    """A row of CMake's solvers.txt. Code needs the solver if it includes `trigger`."""
    package: str
    trigger: str
    found: bool
    flags: list[str]
    libraries: list[str]


def solvers_beside(compiler_file) -> list[Solver]:
    rows = (line.split("\t") for line in Path(compiler_file).with_name("solvers.txt").read_text().splitlines())
    return [Solver(package, trigger, state == "found", *([word for word in part.split(";") if word] for part in lists))
            for package, trigger, state, *lists in rows]


class Compiler:
    """The command in CMake's compiler.txt, plus `flags`. `prelude` is precompiled, and precedes every source."""

    def __init__(self, compiler_file, name: str, prelude: str = LIBRARY, flags=()):
        self.command = [*Path(compiler_file).read_text().splitlines(), *flags]
        self.solvers = solvers_beside(compiler_file)
        version = run([self.command[0], "--version"]).stdout
        self.is_clang = "clang" in version
        self.prelude = prelude
        caches = Path(compiler_file).resolve().parent / "cache" / name
        self.cache = caches / digest(version, prelude, *self.command, *self._state_of(prelude))
        self.cache.mkdir(parents=True, exist_ok=True)
        os.utime(self.cache)
        for stale in sorted(caches.iterdir(), key=os.path.getmtime)[:-KEPT_CACHES]:
            shutil.rmtree(stale, ignore_errors=True)

    def _state_of(self, source: str) -> list[str]:
        # Clang rejects a precompiled header whose sources were touched, even if their text is the same.
        return [f"{path} {path.stat().st_mtime_ns if self.is_clang else path.read_text()}"
                for path in headers_behind(source)]

    def solvers_of(self, text: str) -> list[Solver]:
        return [solver for solver in self.solvers if f"<{solver.trigger}>" in text]

    def solver_flags(self, text: str) -> list[str]:
        return [flag for solver in self.solvers_of(text) for flag in solver.flags]

    def _make(self, output: Path, source: Path, text: str, flags) -> Path:
        """Compiles `text` to `output` once, however many threads and processes ask. A failure is remembered too."""
        log = output.with_suffix(".log")
        with open(output.with_suffix(".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if log.exists():
                raise CompileError(log.read_text())
            if not output.exists():
                source.write_text(text)
                partial = output.with_suffix(".partial")
                libraries = [word for solver in self.solvers_of(text) for library in solver.libraries
                             for word in (library, f"-Wl,-rpath,{Path(library).parent}")]
                done = run([*self.command, *flags, *self.solver_flags(text), source, *libraries, "-o", partial])
                if done.returncode != 0:
                    if re.search(r":\d+: error: ", done.stdout):  # the source's fault, and not the machine's
                        log.write_text(done.stdout)
                    raise CompileError(done.stdout)
                partial.rename(output)
        return output

    def precompiled(self) -> list[str]:
        """Precompiles the prelude if need be, and returns the flags that use it."""
        header = self.cache / "prelude.hpp"
        if self.is_clang:
            flags = ["-fpch-instantiate-templates", "-xc++-header"]
            return ["-include-pch", str(self._make(self.cache / "prelude.pch", header, self.prelude, flags))]
        self._make(self.cache / "prelude.hpp.gch", header, self.prelude, ["-xc++-header"])
        return ["-include", str(header)]

    def build(self, text: str, prelude: bool = True) -> Path:
        """The program that `text` compiles to. Raises CompileError."""
        program = self.cache / digest(text, str(prelude), *self._state_of(text))
        return self._make(program, program.with_suffix(".cpp"), text, self.precompiled() if prelude else [])

    def check(self, source, flags=(), prelude: bool = True) -> subprocess.CompletedProcess:
        """Compiles a Path or a text, without generating code."""
        flags = [*flags, *self.solver_flags(source.read_text() if isinstance(source, Path) else source)]
        command = [*self.command, *(self.precompiled() if prelude else []), *flags, "-fsyntax-only", "-xc++"]
        return run([*command, source]) if isinstance(source, Path) else run([*command, "-"], input=source)
