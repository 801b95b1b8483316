"""The public headers compile after other people's macros, and leave them as they were."""
import os
import re
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))
from toolchain import INCLUDE, Compiler, headers, run

COMPILER = Compiler(os.environ["CONSTGRAD_COMPILER_FILE"], "macros", flags=["-std=gnu++20"])
MISSING_SOLVERS = {solver.trigger for solver in COMPILER.solvers if not solver.found}
PUBLIC = ["constgrad/constgrad.hpp", "constgrad/sparse.hpp", "constgrad/stats.hpp", "constgrad/traced.hpp",
          *sorted(path.relative_to(INCLUDE).as_posix() for path in INCLUDE.glob("constgrad/solvers/*.hpp"))]
USABLE = [name for name in PUBLIC if name not in MISSING_SOLVERS]
HIDDEN = re.findall(r'push_macro\("(\w+)"\)', (INCLUDE / "constgrad/core/hide_macros.hpp").read_text())

# Those that are installed are searched for macros that we should hide.
SYSTEM_HEADERS = """complex.h termios.h sys/sysmacros.h sys/ioctl.h sys/mman.h sys/socket.h sys/stat.h sys/dir.h
    sys/param.h sys/wait.h sys/queue.h netdb.h signal.h syslog.h fcntl.h elf.h regex.h X11/Xlib.h X11/Xutil.h X11/Xatom.h
    curses.h term.h""".split()
# What Xlib.h, Qt and windows.h define, so that the test needs none of them.
FOREIGN = {"Above": " 0", "Below": " 1", "Bool": " int", "Complex": " 0", "None": " 0L", "NoValue": " 0x0000",
           "Status": " int", "True": " 1", "False": " 0", "slots": "", "signals": " public", "emit": "",
           "foreach": " Q_FOREACH", "near": "", "far": "", "small": " char", "interface": " struct",
           "min": "(a,b) (((a) < (b)) ? (a) : (b))", "max": "(a,b) (((a) > (b)) ? (a) : (b))"}
DEFINES = "#include <complex.h>\n" + "".join(f"#define {name}{body}\n" for name, body in FOREIGN.items())

USE = """
struct Twice : constgrad::ElementwiseOp {
  static constexpr std::string_view name = "Twice";
  CONSTGRAD_DEVICE static double eval(double x) { return 2 * x; }
};
static_assert(constgrad::grad([](auto x) { return x * x; })(3.0) == 6);
double twice(double x) { return constgrad::Op<Twice>{}(x); }
"""


def including(*names: str) -> str:
    return "".join(f"#include <{name}>\n" for name in names)


def macros_after(source: str) -> dict[str, str]:
    done = run([*COMPILER.command, *COMPILER.solver_flags(source), "-E", "-dM", "-xc++", "-"], input=source)
    assert done.returncode == 0, done.stdout
    return dict(re.findall(r"^#define ([A-Za-z]\w*)(.*)$", done.stdout, re.MULTILINE))


def identifiers_in(code: str) -> set[str]:
    not_code = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|^#\s*(?:include|pragma|undef)[^\n]*', re.S | re.M)
    return set(re.findall(r"\b[A-Za-z]\w*", not_code.sub(" ", code)))


class Macros(unittest.TestCase):
    def test_each_public_header_is_between_the_pair(self):
        for name in PUBLIC:
            includes = re.findall(r"^#include <(.*)>", (INCLUDE / name).read_text(), re.MULTILINE)
            self.assertEqual((includes[0], includes[-1]),
                             ("constgrad/core/hide_macros.hpp", "constgrad/core/restore_macros.hpp"), name)

    def test_no_macro_of_a_system_header_meets_one_of_our_names(self):
        optional = "".join(f"#if __has_include(<{name}>)\n{including(name)}#endif\n" for name in SYSTEM_HEADERS)
        eigen = including("Eigen/Core")
        theirs = macros_after(eigen + optional).keys() - macros_after(eigen).keys()
        ours = set().union(*(identifiers_in(path.read_text()) for path in headers()))
        self.assertIn("I", theirs & ours)
        self.assertEqual(theirs & ours - set(HIDDEN), set())

    def test_the_headers_compile_after_the_macros(self):
        done = COMPILER.check(DEFINES + including(*USABLE) + USE, prelude=False)
        self.assertEqual(done.returncode, 0, done.stdout)

    def test_the_adapters_compile_when_the_macros_come_after_the_umbrella(self):
        done = COMPILER.check(including(USABLE[0]) + DEFINES + including(*USABLE[1:]) + USE, prelude=False)
        self.assertEqual(done.returncode, 0, done.stdout)

    def test_each_macro_is_as_it_was(self):
        marked = macros_after("".join(f"#define {name} their_{name}\n" for name in HIDDEN) + including(*USABLE))
        self.assertEqual({name: marked.get(name) for name in HIDDEN}, {name: f" their_{name}" for name in HIDDEN})
        self.assertEqual(macros_after(including(*USABLE)).keys() & set(HIDDEN), set())


if __name__ == "__main__":
    unittest.main()
