"""The CUDA example and kernels compile cleanly where nvcc exists, and agree with the host where a device does."""
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NVCC = shutil.which("nvcc")
STRICT = os.environ.get("CONSTGRAD_WERROR") == "ON"
SKIPPED = 77  # the exit status that ctest reads as a skip


def include_flags() -> list[str]:
    words = Path(os.environ["CONSTGRAD_COMPILER_FILE"]).read_text().splitlines()
    folders = [word.removeprefix("-isystem").removeprefix("-I") for word in words if word.startswith(("-I", "-isystem"))]
    folders += [after for word, after in zip(words, words[1:]) if word in ("-I", "-isystem")]
    return [f"-I{folder}" for folder in folders if folder and folder != "/usr/include"]


@unittest.skipUnless(NVCC, "nvcc is not installed")
class Kernels(unittest.TestCase):
    def check(self, source: str):
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder, "program")
            # A virtual architecture leaves the slow last step to the driver, and so to a machine that has a device.
            built = subprocess.run(
                [NVCC, "-std=c++20", "--expt-relaxed-constexpr", "-arch=compute_75", "--keep", "--keep-dir", folder,
                 *include_flags(), ROOT / source, "-o", program], capture_output=True, text=True)
            self.assertEqual(built.returncode, 0, built.stderr)
            if STRICT:
                self.assertEqual(re.findall(r".*include/constgrad/.*: warning.{0,200}", built.stderr), [])

            # nvcc drops the code after a call that only the host can make, at times with no warning.
            kernels = re.findall(r"\.entry (\w+).*?\n\{(.*?)\n\}", next(Path(folder).glob("*.ptx")).read_text(), re.S)
            self.assertTrue(kernels)
            self.assertEqual([name for name, code in kernels if not re.search(r"st\.global|call", code)], [])

            ran = subprocess.run([program], capture_output=True, text=True)
            print(ran.stdout, file=sys.stderr)
            self.assertEqual(ran.returncode, 0, ran.stderr)
            if "no CUDA device" in ran.stdout:
                self.skipTest("it compiles, but there is no device to run it on")

    def test_example(self):
        self.check("examples/device.cu")

    def test_families(self):
        self.check("tests/cuda/kernels.cu")


if __name__ == "__main__":
    result = unittest.main(verbosity=2, exit=False).result
    sys.exit(1 if not result.wasSuccessful() else SKIPPED if result.skipped else 0)
