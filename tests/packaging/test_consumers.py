"""A project outside the checkout builds and runs by each of the four routes, and gets no tests, flags or warnings."""
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))
from toolchain import ROOT, run

COMPILER, *FLAGS = Path(os.environ["CONSTGRAD_COMPILER_FILE"]).read_text().splitlines()
THIRD_PARTY = [flag for flag in FLAGS if flag.startswith("-isystem")]
STRICT = os.environ.get("CONSTGRAD_WERROR") == "ON"
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", *(["-Werror"] if STRICT else [])]
# The consumers use the compiler, Eigen and Boost of the build that runs this test.
CMAKE = ["cmake", f"-DCMAKE_CXX_COMPILER={COMPILER}", *(["-GNinja"] if shutil.which("ninja") else []),
         *(f"-D{name}={os.environ[name]}" for name in ("Eigen3_DIR", "Boost_DIR") if os.environ.get(name))]


def succeed(*command, **options) -> str:
    done = run(command, **options)
    if done.returncode != 0:
        raise AssertionError(f"{shlex.join(done.args)}\n{done.stdout}")
    return done.stdout


class Consumers(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.work = Path(tempfile.mkdtemp(prefix="constgrad-"))
        cls.addClassCleanup(shutil.rmtree, cls.work)
        cls.consumer = shutil.copytree(Path(__file__).parent / "consumer", cls.work / "consumer")
        # A copy of the working tree, so that what is not committed yet is tested too.
        cls.source = cls.work / "source"
        for folder in ("benchmarks", "cmake", "examples", "include", "tests"):
            shutil.copytree(ROOT / folder, cls.source / folder)
        for file in ("CMakeLists.txt", "LICENSE"):
            shutil.copy(ROOT / file, cls.source)

        packing = cls.work / "packing"
        succeed(*CMAKE, "-S", cls.source, "-B", packing, "-DCONSTGRAD_BUILD_TESTS=OFF")
        succeed("cpack", cwd=packing)
        (archive,) = packing.glob("constgrad-*.tar.gz")
        succeed("cmake", "-E", "tar", "xf", archive, cwd=cls.work)
        cls.prefix = cls.work / archive.name.removesuffix(".tar.gz")

    def build_with_cmake(self, name: str, setting: str):
        build = self.work / name
        output = succeed(*CMAKE, "-S", self.consumer, "-B", build, setting, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
                         f"-DCMAKE_CXX_FLAGS={' '.join(WARNINGS)}")
        if STRICT:
            self.assertNotIn("CMake Warning", output)
        succeed("cmake", "--build", build)
        succeed(build / "consumer")

        self.assertIn("Total Tests: 0", succeed("ctest", "-N", cwd=build))
        (only_source,) = json.loads((build / "compile_commands.json").read_text())
        flags = {word for word in shlex.split(only_source["command"]) if word.startswith("-")}
        ours = {flag for flag in flags - {*WARNINGS, "-o", "-c"} if not flag.startswith(("-std=", "-isystem"))}
        self.assertEqual(ours - {"-DBOOST_ALL_NO_LIB"}, set())  # Boost's own target defines that one

    def build_by_hand(self, name: str, flags: list[str]):
        succeed(COMPILER, "-std=c++20", *WARNINGS, *flags, self.consumer / "main.cpp", "-o", self.work / name)
        succeed(self.work / name)

    def test_find_package_in_an_unpacked_archive(self):
        self.build_with_cmake("found", f"-DCMAKE_PREFIX_PATH={self.prefix}")

    def test_fetch_content_from_a_git_url(self):
        git = ["git", "-C", self.source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        succeed(*git, "init", "--initial-branch=main")
        succeed(*git, "add", ".")
        succeed(*git, "commit", "--no-gpg-sign", "--message=Snapshot")
        self.build_with_cmake("fetched", f"-DREPOSITORY={self.source.as_uri()}")

    def configure_consumer(self, name: str, *settings: str) -> list[str]:
        """Its compile commands."""
        succeed(*CMAKE, "-S", self.consumer, "-B", self.work / name, *settings, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
        return [entry["command"] for entry in json.loads((self.work / name / "compile_commands.json").read_text())]

    def test_the_precompiled_target(self):
        commands = self.configure_consumer("precompiled", f"-DCMAKE_PREFIX_PATH={self.prefix}",
                                           "-DLIBRARY=constgrad::precompiled", "-DCMAKE_CXX_FLAGS=-Werror=invalid-pch")
        self.assertEqual(["cmake_pch" in command for command in commands], [True, True])
        succeed("cmake", "--build", self.work / "precompiled")
        succeed(self.work / "precompiled/consumer")

    def test_boost_with_a_target_for_each_library(self):
        for library in ("hana", "math"):
            (self.work / "boost" / library).mkdir(parents=True)
        (command,) = self.configure_consumer("modular", f"-DCMAKE_PREFIX_PATH={self.prefix}",
                                             f"-DMODULAR_BOOST={self.work / 'boost'}")
        self.assertIn("boost/hana", command)
        self.assertIn("boost/math", command)

    def test_a_packager_needs_no_catch2(self):
        for name, setting in ("untested", "-DBUILD_TESTING=OFF"), ("plain", "-DCMAKE_BUILD_TYPE=Release"):
            build = self.work / name
            succeed(*CMAKE, "-S", self.source, "-B", build, setting, "-DCMAKE_DISABLE_FIND_PACKAGE_Catch2=ON")
            succeed("cmake", "--install", build, "--prefix", build / "prefix")
            self.assertTrue((build / "prefix/include/constgrad/constgrad.hpp").exists())
        self.assertFalse((self.work / "untested/examples").exists())
        self.assertNotRegex((self.work / "untested/CMakeCache.txt").read_text(), "CMAKE_C_COMPILER|Ceres_DIR")

    def test_a_later_major_release_answers_a_request_for_the_first(self):
        later = shutil.copytree(self.source, self.work / "later", ignore=shutil.ignore_patterns(".git", "tests"))
        text, count = re.subn(r"(project.constgrad VERSION) \S+", r"\1 3.0.0", (later / "CMakeLists.txt").read_text())
        self.assertEqual(count, 1)
        (later / "CMakeLists.txt").write_text(text)
        succeed(*CMAKE, "-S", later, "-B", later / "build", "-DBUILD_TESTING=OFF")
        succeed("cmake", "--install", later / "build", "--prefix", later / "prefix")
        self.configure_consumer("on_later", f"-DCMAKE_PREFIX_PATH={later / 'prefix'}")

    def test_pkg_config(self):
        beside_eigen = Path(os.environ.get("Eigen3_DIR", ".")) / "../../pkgconfig"
        paths = [self.prefix / "share/pkgconfig", beside_eigen, os.environ.get("PKG_CONFIG_PATH", "")]
        environment = {**os.environ, "PKG_CONFIG_PATH": os.pathsep.join(map(str, paths))}
        flags = shlex.split(succeed("pkg-config", "--cflags", "--libs", "constgrad", env=environment))
        self.assertEqual([flag for flag in flags if not flag.startswith("-I")], [])
        boost = [flag for flag in THIRD_PARTY if "eigen" not in flag.lower()]  # Boost has no .pc file
        self.build_by_hand("configured", flags + boost)

    def test_bare_include_path(self):
        self.build_by_hand("bare", [f"-I{self.source / 'include'}", *THIRD_PARTY])

    def test_the_header_for_traced_functions_serves_alone_and_stays_lean(self):
        program, read = self.work / "traced", self.work / "traced.d"
        succeed(COMPILER, "-std=c++20", *WARNINGS, f"-I{self.source / 'include'}", *THIRD_PARTY, "-MD", "-MF", read,
                self.consumer / "traced.cpp", "-o", program)
        succeed(program)
        self.assertRegex(read.read_text(), "Eigen/Core")
        self.assertNotRegex(read.read_text(), "constgrad/(tape|dual|debug|eigen)/|Eigen/(QR|SVD|Eigenvalues)")


if __name__ == "__main__":
    unittest.main()
