"""Compiles and runs the C++ blocks of a Markdown page. docs/testing.md gives the conventions.

A `text` block right after a refused one quotes the compiler's output, as `excerpt` trims it. GCC 12 must give all of
it, and any other compiler the error's text.
"""
import argparse
import re
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from refusals import OUR_TEXT
from toolchain import CompileError, Compiler, errors_in, run

SUPPLIED = "#include <cassert>\n#include <iostream>\nnamespace cg = constgrad;\n"
INCLUDE_LINE = re.compile(r"^#include.*$", re.MULTILINE)
QUOTED_COMPILER = "12"  # the version of GCC whose output the pages show


@dataclass
class Block:
    place: str
    code: str  # starts with a #line, so that errors and failed assertions name the page
    is_global: bool
    refused: Optional[str]
    quote: Optional[str] = None
    quote_line: int = 0  # the number of the line that opens the quote

    @property
    def is_program(self) -> bool:
        return bool(re.search(r"\bint main\b", self.code))


def blocks_in(page: str, text: str) -> list[Block]:
    blocks, markers, lines = [], [], enumerate(text.splitlines(), 1)
    after_refused = False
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
            elif fence[3] == "text" and after_refused:
                blocks[-1].quote, blocks[-1].quote_line = code.partition("\n")[2], number
            after_refused = fence[3] in ("cpp", "c++") and bool(blocks[-1].refused)
            markers = []
        elif marker := re.fullmatch(r"[ >]*<!--\s*(.*?)\s*-->\s*", line):
            markers.append(marker[1])
        elif line.strip(" >"):
            markers, after_refused = [], False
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


def excerpt(block: Block, output: str) -> str:
    """The culprit, the user's line and the error, from GCC's output. The block is main.cpp, and namespaces are cut."""
    page, _, fence = block.place.rpartition(":")
    lines = [f"{name}<{culprit}>" for name, culprit in re.findall(r"(\w+)<Culprit>::say.*?Culprit = \{(.*)\}\]", output)]
    places = re.findall(rf"^{re.escape(page)}:(\d+):\d+: +required ", output, re.MULTILINE)
    inside = [int(number) - int(fence) for number in places if int(number) > int(fence)]
    lines += [f"main.cpp:{number}: required from …" for number in inside[:1]]
    lines.append(errors_in(output)[0].split(": ", 1)[1])
    lines = [re.sub(r"constgrad::(detail::(\w+::)*)?|(?<=auto):\d+| (?=>)", "", line) for line in lines]
    return "".join(textwrap.fill(line, 110, subsequent_indent="    ", break_on_hyphens=False) + "\n" for line in lines)


def quote_fault(block: Block, output: str, whole: bool) -> Optional[str]:
    if whole:
        fits = block.quote == excerpt(block, output)
    else:
        said = OUR_TEXT.search(errors_in(output)[0])
        fits = said and " ".join(block.quote.split()).endswith(said[1])
    return None if fits else f"the quoted output is stale. On GCC 12, --update rewrites it\n{excerpt(block, output)}"


def is_quoted_compiler(compiler: Compiler) -> bool:
    return not compiler.is_clang and run([compiler.command[0], "-dumpversion"]).stdout.startswith(QUOTED_COMPILER)


def refusal_fault(compiler: Compiler, block: Block, earlier: list[Block], update: bool) -> Optional[str]:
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
            if block.quote is None:
                return None
            if update:
                block.quote = excerpt(block, output)
            return quote_fault(block, output, is_quoted_compiler(compiler))
    return f"expected one error that says '{block.refused}', and got {len(errors)}\n{output}"


def faults_in(compiler: Compiler, page: str, blocks: list[Block], update: bool) -> list[str]:
    faults, shared = [], []
    for block in blocks:
        if block.refused:
            faults.append((block.place, refusal_fault(compiler, block, shared, update)))
        elif block.is_program:
            faults.append((block.place, run_fault(compiler, block.code, prelude=False)))
        else:
            shared.append(block)
    if shared:
        faults.append((page, run_fault(compiler, translation_unit(shared), prelude=True)))
    return [f"{place}: {fault}" for place, fault in faults if fault]


def with_quotes(text: str, blocks: list[Block]) -> str:
    lines = text.splitlines(keepends=True)
    for block in reversed(blocks):
        if block.quote is not None:
            lines[block.quote_line:lines.index("```\n", block.quote_line)] = [block.quote]
    return "".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("compiler_file", help="the compiler.txt of a build directory")
    parser.add_argument("page", type=Path)
    parser.add_argument("--update", action="store_true", help="rewrite the page's quotes of the compiler's output")
    arguments = parser.parse_args()

    compiler = Compiler(arguments.compiler_file, "library")
    if arguments.update and not is_quoted_compiler(compiler):
        parser.error(f"--update needs GCC {QUOTED_COMPILER}")
    page, text = str(arguments.page), arguments.page.read_text()
    blocks = blocks_in(page, text)
    faults = faults_in(compiler, page, blocks, arguments.update)
    if arguments.update:
        arguments.page.write_text(with_quotes(text, blocks))
    print(*faults, f"{page}: {len(blocks)} blocks, {len(faults)} faults", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except CompileError as error:
        sys.exit(str(error))
