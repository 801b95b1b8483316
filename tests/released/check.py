"""Holds today's headers to the programs of each release in commits.txt. Usage: check.py COMPILER_FILE

The manual's blocks are built and run, except those that show a refusal, which a later release may accept. An example is
built if it has changed since, as examples/run builds the others.
"""
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))
from docs import blocks_in, faults_in
from toolchain import ROOT, CompileError, Compiler, parallel_map, run

SKIPPED = 77


def git(*arguments: str) -> str:
    done = run(["git", "-C", ROOT, *arguments])
    if done.returncode != 0:
        sys.exit(done.stdout)
    return done.stdout


def unpack(commit: str, folder: Path) -> list[Path]:
    """Writes out that commit's pages and examples, and returns their paths in the repository."""
    paths = [Path(name) for name in git("ls-tree", "-r", "--name-only", commit, "README.md", "docs", "examples").split()]
    paths = [path for path in paths if path.suffix in (".md", ".cpp", ".hpp")]
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(git("show", f"{commit}:{path}"))
    return paths


def faults_of_release(compiler: Compiler, commit: str, folder: Path) -> list[str]:
    paths = unpack(commit, folder)
    changed = {path for path in paths
               if not (ROOT / path).exists() or (ROOT / path).read_text() != (folder / path).read_text()}

    def faults_of(path: Path) -> list[str]:
        text = (folder / path).read_text()
        if path.suffix == ".md":
            blocks = [block for block in blocks_in(f"{commit}:{path}", text) if not block.refused]
            return faults_in(compiler, f"{commit}:{path}", blocks, update=False)
        own_headers = {header for header in paths if f'#include "{header.name}"' in text}
        if path.suffix == ".cpp" and changed & {path, *own_headers}:
            try:
                compiler.build(text.replace('#include "', f'#include "{folder / path.parent}/'), prelude=False)
            except CompileError as error:
                return [f"{commit}:{path}: does not compile\n{error}"]
        return []

    return [fault for faults in parallel_map(faults_of, paths) for fault in faults]


def main() -> int:
    compiler_file = Path(sys.argv[1])
    if git("rev-parse", "--is-shallow-repository").strip() == "true":
        print("SKIPPED: this clone lacks the history. `git fetch --unshallow` gets it.")
        return SKIPPED
    compiler = Compiler(compiler_file, "library")
    lines = Path(__file__).with_name("commits.txt").read_text().splitlines()
    status = 0
    for commit, version in (line.split() for line in lines if not line.startswith("#")):
        faults = faults_of_release(compiler, commit, compiler_file.resolve().parent / "released" / commit)
        print(*faults, f"release {version} ({commit}): {len(faults)} faults", sep="\n")
        status |= bool(faults)
    return status


if __name__ == "__main__":
    sys.exit(main())
