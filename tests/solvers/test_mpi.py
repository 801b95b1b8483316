"""The example that includes <mpi.h> gives the same descent on two ranks as on one."""
import os
import re
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))
from toolchain import ROOT, Compiler, run


class Ranks(unittest.TestCase):
    def descent(self, program, ranks):
        done = run([ROOT / "cmake" / "ranks.sh", ranks, program], timeout=120)
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertIn(f"ranks: {ranks}\n", done.stdout)
        return [float(number) for number in re.findall(r"-?\d+\.\d{12}", done.stdout)]

    def test_two_ranks_agree_with_one(self):
        source = (ROOT / "examples" / "solvers" / "mpi.cpp").read_text()
        program = Compiler(os.environ["CONSTGRAD_COMPILER_FILE"], "library").build(source)
        one, two = self.descent(program, 1), self.descent(program, 2)
        self.assertEqual((len(one), len(two)), (30, 30))
        for alone, sharded in zip(one, two):
            self.assertAlmostEqual(alone, sharded, delta=2e-12)


if __name__ == "__main__":
    unittest.main()
