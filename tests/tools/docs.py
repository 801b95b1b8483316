"""Compiles and runs the C++ blocks of a Markdown page. docs/building.md gives the conventions.

Usage: docs.py COMPILER_FILE PAGE
"""
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from toolchain import CompileError, Compiler, errors_in, run

SUPPLIED = "#include <cassert>\n#include <iostream>\nnamespace cg = constgrad;\n"
INCLUDE_LINE = re.compile(r"^#include.*$", re.MULTILINE)


@dataclass
class Block:
    place: str
    code: str  # starts with a #line, so that errors and failed assertions name the page
    is_global: bool
    refused: Optional[str]

    @property
    def is_program(self) -> bool:
        return bool(re.search(r"\bint main\b", self.code))


def blocks_in(page: str, text: str) -> list[Block]:
    blocks, markers, lines = [], [], enumerate(text.splitlines(), 1)
    for number, line in lines:
        if fence := re.match(r"([ >]*)(`{3,})\s*([^`\s]*)[^`]*$", line):
            code = f'#line {number + 1} "{page}"\n'
            for _, inside in lines:
                if inside.lstrip(" >").rstrip() == fence[2]:
                    break
                code += inside[len(fence[1]):] + "\n"
            if fence[3] in ("cpp", "c++"):
                refused = [marker.split(":", 1)[1].strip() for marker in markers if marker.startswith("refused:")]
                blocks.append(Block(f"{page}:{number}", code, "global" in markers, refused[0] if refused else None))
            markers = []
        elif marker := re.fullmatch(r"[ >]*<!--\s*(.*?)\s*-->\s*", line):
            markers.append(marker[1])
        elif line.strip(" >"):
            markers = []
    return blocks


def translation_unit(blocks: list[Block]) -> str:
    """Each local block opens a scope inside the one before, so it sees the earlier names and may reuse them."""
    includes = "".join(f"{line}\n" for block in blocks for line in INCLUDE_LINE.findall(block.code))
    outer = [INCLUDE_LINE.sub("", block.code) for block in blocks if block.is_global]
    inner = ["{\n" + INCLUDE_LINE.sub("", block.code) for block in blocks if not block.is_global]
    return f"{SUPPLIED}{includes}{''.join(outer)}int main() {{\n{''.join(inner)}{'}' * len(inner)}}}\n"


def run_fault(compiler: Compiler, source: str, prelude: bool) -> Optional[str]:
    try:
        done = run([compiler.build(source, prelude)], timeout=120)
    except CompileError as error:
        return f"does not compile\n{error}"
    return f"exits with {done.returncode}\n{done.stdout}" if done.returncode != 0 else None


def refusal_fault(compiler: Compiler, block: Block, earlier: list[Block]) -> Optional[str]:
    if block.is_program:
        sources = [block.code]
    else:
        # Most mistakes stand alone, and the blocks before them are slow to compile: add those only if need be.
        contexts = [[other for other in earlier if other.is_global], earlier]
        sources = dict.fromkeys(translation_unit([*context, block]) for context in contexts)
    for source in sources:
        output = compiler.check(source, prelude=not block.is_program).stdout
        errors = errors_in(output)
        if len(errors) == 1 and block.refused in errors[0]:
            return None
    return f"expected one error that says '{block.refused}', and got {len(errors)}\n{output}"


def faults_in(compiler_file: str, page: str, blocks: list[Block]) -> list[str]:
    compiler = Compiler(compiler_file, "library")
    faults, shared = [], []
    for block in blocks:
        if block.refused:
            faults.append((block.place, refusal_fault(compiler, block, shared)))
        elif block.is_program:
            faults.append((block.place, run_fault(compiler, block.code, prelude=False)))
        else:
            shared.append(block)
    if shared:
        faults.append((page, run_fault(compiler, translation_unit(shared), prelude=True)))
    return [f"{place}: {fault}" for place, fault in faults if fault]


def main(compiler_file: str, page: str) -> int:
    blocks = blocks_in(page, Path(page).read_text())
    faults = faults_in(compiler_file, page, blocks)
    print(*faults, f"{page}: {len(blocks)} blocks, {len(faults)} faults", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except CompileError as error:
        sys.exit(str(error))
