"""A CUDA program compiles cleanly where nvcc exists, and agrees with the host where a device does.

Usage: check.py COMPILER_FILE SOURCE
"""
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))
from toolchain import SKIPPED, run


def include_flags(compiler_file: str) -> list[str]:
    words = Path(compiler_file).read_text().splitlines()
    folders = [word.removeprefix("-isystem").removeprefix("-I") for word in words if word.startswith(("-I", "-isystem"))]
    folders += [after for word, after in zip(words, words[1:]) if word in ("-I", "-isystem")]
    return [f"-I{folder}" for folder in folders if folder and folder != "/usr/include"]


def main(compiler_file: str, source: str) -> int:
    nvcc = shutil.which("nvcc")
    if not nvcc:
        print("SKIPPED: nvcc is not installed")
        return SKIPPED
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "program")
        # A virtual architecture leaves the slow last step to the driver, and so to a machine that has a device.
        built = run([nvcc, "-std=c++20", "--expt-relaxed-constexpr", "-arch=compute_75", "--keep", "--keep-dir", folder,
                     *include_flags(compiler_file), source, "-o", program])
        warns = os.environ.get("CONSTGRAD_WERROR") == "ON" and re.search(r"include/constgrad/.*: warning", built.stdout)
        if built.returncode != 0 or warns:
            sys.exit(built.stdout)

        # nvcc drops the code after a call that only the host can make, at times with no warning.
        kernels = re.findall(r"\.entry (\w+).*?\n\{(.*?)\n\}", next(Path(folder).glob("*.ptx")).read_text(), re.S)
        empty = [name for name, code in kernels if not re.search(r"st\.global|call", code)]
        if empty or not kernels:
            sys.exit(f"{source} has {len(kernels)} kernels, and these store nothing: {empty}")

        ran = run([program])
    print(ran.stdout)
    return SKIPPED if ran.returncode == 0 and "no CUDA device" in ran.stdout else int(ran.returncode != 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
