"""Checks a file of mistakes, each of which must be refused with one error that points at the user's line.

    #if CASE == 0                       compiles
    #elif CASE == 1  // "text" "more"   one error, which starts with `constgrad:` and says "text";
    #endif                              "more" is anywhere in the output, and so is a line of this case

A case whose line ends in `first` may give more errors after ours.
"""
import argparse
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from toolchain import ROOT, CompileError, Compiler, errors_in, parallel_map, sets_macro_first

# What GCC and Clang put between `error:` and the text of a static_assert or of a deleted or unavailable function.
OUR_TEXT = re.compile(r"error: (?:static assertion failed.*?: |.* is unavailable: )?(constgrad: .*)")


@dataclass
class Case:
    number: int
    texts: list[str]
    lines: set[int]
    may_have_more: bool = False


def cases_in(source: str) -> list[Case]:
    cases, open_branches = {}, []  # for each open #if, the case that its current branch belongs to, or None
    for number, line in enumerate(source.splitlines(), 1):
        if re.match(r"\s*#\s*(elif|else|endif)", line):
            open_branches.pop()
        if found := re.match(r"\s*#\s*(?:el)?if CASE == (\d+)(.*)", line):
            case = cases.setdefault(int(found[1]), Case(int(found[1]), [], set()))
            case.texts += re.findall(r'"([^"]+)"', found[2])
            case.may_have_more |= found[2].endswith(" first")
            open_branches.append(case)
        elif re.match(r"\s*#\s*(if|elif|else)", line):
            open_branches.append(None)
        for case in filter(None, open_branches):
            case.lines.add(number)
    return list(cases.values())


def fault(case: Case, file_name: str, output: str) -> Optional[str]:
    """What is wrong with the compiler's output for this case, if anything."""
    errors = errors_in(output)
    if case.number == 0:
        return "it does not compile" if errors else None
    if not case.texts:
        return "the case names no text to look for"
    if not errors or (len(errors) > 1 and not case.may_have_more):
        return f"{len(errors)} errors, not 1"
    if not (ours := OUR_TEXT.search(errors[0])):
        return "the error does not start with 'constgrad:'"
    if case.texts[0] not in ours[1]:
        return f"the error does not say '{case.texts[0]}'"
    # The compiler quotes lines of source, which must not count as naming the culprit.
    said = "\n".join(line for line in output.splitlines() if not re.match(r"\s*\d* \|", line))
    if missing := [text for text in case.texts[1:] if text not in said]:
        return f"the output lacks {missing}"
    if not case.lines & {int(line) for line in re.findall(rf"(?<![\w.-]){re.escape(file_name)}:(\d+)", said)}:
        return f"the output names no line of this case in {file_name}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("compiler_file", help="the compiler.txt of a build directory")
    parser.add_argument("source", type=Path)
    parser.add_argument("--show", action="store_true", help="print each mistake and its error")
    arguments = parser.parse_args()

    compiler = Compiler(arguments.compiler_file, "library")
    text = arguments.source.read_text()
    cases = cases_in(text)

    def compile_case(case: Case) -> str:
        flags = [f"-DCASE={case.number}", f"-I{ROOT / 'tests'}"]
        done = compiler.check(arguments.source, flags, prelude=not sets_macro_first(text))
        if done.returncode != 0 and not errors_in(done.stdout):
            raise CompileError(done.stdout)
        return done.stdout

    passed = 0
    for case, output in zip(cases, parallel_map(compile_case, cases)):
        if problem := fault(case, str(arguments.source), output):
            print(f"{arguments.source}:{min(case.lines)}: case {case.number}: {problem}")
            print(*(f"    {line[:400]}" for line in output.splitlines()[:40]), sep="\n")
            continue
        passed += 1
        if arguments.show and case.number != 0:
            print(*(text.splitlines()[line - 1] for line in sorted(case.lines)[1:]), sep="\n")
            print(f"error: {OUR_TEXT.search(errors_in(output)[0])[1]}\n", flush=True)
    print(f"passed {passed} of {len(cases)}")
    return int(not cases or passed != len(cases))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except CompileError as error:
        sys.exit(str(error))
