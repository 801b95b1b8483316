"""Holds today's headers to the programs of each release in commits.txt. Usage: check.py COMPILER_FILE

A page's blocks are built and run, and an example is built, unless today's is the same: the other tests build that. A
block that shows a refusal is left out, as a later release may accept it. So is one that CHANGELOG.md names in a line
`<!-- broken: VERSION PAGE:LINE -->`, where LINE is that of its opening fence in the release.
"""
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))
from docs import Block, blocks_in, faults_in
from toolchain import ROOT, SKIPPED, CompileError, Compiler, parallel_map, run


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


def broken_in(changelog: str, version: str) -> set[str]:
    """The places, as PAGE:LINE, of that release's blocks that are broken on purpose."""
    return set(re.findall(rf"^ *<!-- broken: {re.escape(version)} (\S+:\d+) -->$", changelog, re.MULTILINE))


def blocks_to_check(page: str, released: str, current: str, broken: set[str]) -> list[Block]:
    """A page is one program, so it is checked whole, or not at all if today's still has all of its code."""
    def code_of(blocks: list[Block]) -> list[tuple[bool, str]]:
        return [(block.is_global, block.code.partition("\n")[2]) for block in blocks if not block.refused]

    blocks = [block for block in blocks_in(page, released) if not block.refused and block.place not in broken]
    todays = iter(code_of(blocks_in(page, current)))
    return [] if all(code in todays for code in code_of(blocks)) else blocks


def faults_of_release(compiler: Compiler, commit: str, broken: set[str], folder: Path) -> list[str]:
    paths = unpack(commit, folder)
    changed = {path for path in paths
               if not (ROOT / path).exists() or (ROOT / path).read_text() != (folder / path).read_text()}

    def faults_of(path: Path) -> list[str]:
        text = (folder / path).read_text()
        if path.suffix == ".md":
            current = (ROOT / path).read_text() if (ROOT / path).exists() else ""
            return faults_in(compiler, str(path), blocks_to_check(str(path), text, current, broken), update=False)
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
        broken = broken_in((ROOT / "CHANGELOG.md").read_text(), version)
        faults = faults_of_release(compiler, commit, broken, compiler_file.resolve().parent / "released" / commit)
        print(*faults, f"release {version} ({commit}): {len(faults)} faults", sep="\n")
        status |= bool(faults)
    return status


if __name__ == "__main__":
    sys.exit(main())
