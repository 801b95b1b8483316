"""The scripts and the headers say what they need on a platform that lacks it, and use nothing that macOS lacks."""
import os
import pty
import re
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))
from toolchain import INCLUDE, ROOT, errors_in, run

COMMAND = Path(os.environ["CONSTGRAD_COMPILER_FILE"]).read_text().splitlines()
SCRIPTS = [ROOT / ".ci/run", *ROOT.glob("cmake/*.sh"), *ROOT.glob("[be]*/run"), *ROOT.glob("tests/**/run")]
NEWER_BASH = re.compile(r"\b(mapfile|readarray|coproc|wait -n|(declare|local) -[Anlu]|set -\w*u\w*)\b"
                        r"|\[\[ -v |\[-\d\]\}|(,,|\^\^)\}|\|&|&>>|;;&")


class Platforms(unittest.TestCase):
    def setUp(self):
        self.work = Path(tempfile.mkdtemp(prefix="constgrad-"))
        self.addCleanup(shutil.rmtree, self.work)

    def stand_in(self, **programs: str):
        for name, body in programs.items():
            (self.work / name).write_text(f"#!/bin/sh\n{body}\n")
            (self.work / name).chmod(0o755)

    def in_script(self, code: str, **options):
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("CONSTGRAD", "CXX"))}
        environment["PATH"] = f"{self.work}{os.pathsep}{os.environ['PATH']}"
        return run(["bash", "-c", f'source "$0"; {code}', ROOT / "cmake/setup.sh"], env=environment, **options)

    def first_error(self, header: str, *flags: str) -> str:
        return errors_in(run([*COMMAND, *flags, "-E", "-xc++", INCLUDE / header, "-o", os.devnull]).stdout)[0]

    def test_the_scripts_keep_to_bash_3(self):
        self.assertGreater(len(SCRIPTS), 8)
        lines = [line for script in SCRIPTS for line in script.read_text().splitlines() if not line.startswith("#")]
        self.assertEqual(list(filter(NEWER_BASH.search, lines)), [])

    def test_sudo_waits_for_a_yes_on_a_terminal(self):
        self.stand_in(id="echo 1000", sudo=f"touch {self.work / 'used'}", flock='shift; "$@"', **{"apt-get": "exit 1"})
        for answer, agreed in (b"\n", False), (b"n\n", False), (b"y\n", True):
            keyboard, terminal = pty.openpty()
            os.write(keyboard, answer)
            done = self.in_script("install_packages some-package", stdin=terminal)
            os.close(keyboard)
            os.close(terminal)
            self.assertIn("some-package", done.stdout)
            self.assertEqual((done.returncode == 0, (self.work / "used").exists()), (agreed, agreed))

    def test_the_jobs_follow_the_cores_unless_the_user_chooses(self):
        self.assertIn(int(self.in_script("choose_jobs; echo $CONSTGRAD_JOBS").stdout), range(1, os.cpu_count() + 1))
        self.assertEqual(self.in_script("CONSTGRAD_JOBS=99; choose_jobs; echo $CONSTGRAD_JOBS").stdout, "99\n")

    def test_an_old_system_compiler_is_passed_over(self):
        as_gcc_11 = f'exec {COMMAND[0]} -U__clang__ -U__GNUC__ -D__GNUC__=11 "$@"'
        self.stand_in(**{"c++": as_gcc_11, "g++-12": "exit 1"})
        self.assertRegex(self.in_script("need_compiler; echo $CXX").stdout, r"too old.*\ng\+\+-12\n$")

    def test_the_first_error_names_what_is_too_old(self):
        main = "constgrad/constgrad.hpp"
        self.assertIn("needs C++20", self.first_error(main, "-std=c++17"))
        self.assertIn("needs GCC 12", self.first_error(main, "-U__clang__", "-U__GNUC__", "-D__GNUC__=11"))
        self.assertIn("ROW_MAJOR is not supported", self.first_error(main, "-DEIGEN_DEFAULT_TO_ROW_MAJOR"))
        (self.work / "sundials").mkdir()
        (self.work / "sundials/sundials_config.h").write_text("#define SUNDIALS_VERSION_MAJOR 5\n")
        self.assertIn("needs SUNDIALS 6", self.first_error("constgrad/solvers/cvode.hpp", f"-I{self.work}"))


if __name__ == "__main__":
    unittest.main()
