"""Acts as the compiler of a compiler.txt at -O1, and gives a precompiled constgrad.hpp to each program that can use it.

Usage: precompiling.py COMPILER_FILE ARGUMENT...
"""
import os
import re
import sys
from pathlib import Path

from toolchain import Compiler

UMBRELLA = "#include <constgrad/constgrad.hpp>\n"


def can_precompile(source: str) -> bool:
    """What precedes the umbrella, or a flag such as -fopenmp, may change its meaning. A library to link does not."""
    flags = " ".join(re.findall(r"^// Flags: (.*)$", source, re.MULTILINE)).split()
    return re.findall(r"^#.*\n", source, re.MULTILINE)[:1] == [UMBRELLA] and all(flag.startswith("-l") for flag in flags)


def main(compiler_file: str, *arguments: str):
    compiler = Compiler(compiler_file, "precompiling", UMBRELLA, ["-O1"])
    (source,) = (Path(word).read_text() for word in arguments if word.endswith(".cpp"))
    command = [*compiler.command, *(compiler.precompiled() if can_precompile(source) else []), *arguments]
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
