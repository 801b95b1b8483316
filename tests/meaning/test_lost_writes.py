"""A write to a named part, which Eigen would pass on to its source, is a warning on the line of the call."""
import os
import re
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))
from toolchain import Compiler

# The bodies of functions of a matrix `m`.
LOST = [
    "auto c = m.col(0); c /= 2; return m.sum();",
    "auto c = m.row(0); c = 2 * c; return m(0, 0);",
    "auto c = m.template block<1, 2>(0, 0); c *= 2; return m;",
    "auto c = m.col(1).head(1); c += c; auto copy = m; return copy.sum();",
    "auto c = m.transpose(); c -= m; return m.sum();",
    "auto c = m.array(); c += 1; return m.sum();",
    "auto c = m.diagonal(); c *= 2; return m.sum();",
    "auto c = m(Eigen::indexing::all, 1); c *= 2; return m.sum();",
    "auto b = m.leftCols(2); auto c = b.col(0); c *= 2; return b.sum();",
    "[](auto c) { c *= 2; }(m.col(0)); return m.sum();",
    "auto z = cg::matrix<2, 2>(0, 0, 0, 0); auto c = z.col(0); c += m.col(0); return z.sum();",
    "return cg::grad(halved)(m).sum();",
    "return cg::repeat(2, [](auto s) { return s * halved(s); }, m).sum();",
]
KEPT = [
    "auto c = m.col(0); c /= 2; return c.sum() / m.rows();",
    "auto c = m.col(0).eval(); c /= 2; return c.sum() + m.sum();",
    "auto c = cg::head<1>(m.col(0)); c /= 2; return c.sum() + m.sum();",
    "auto c = m(0, 0); c /= 2; return c + m.sum();",
    "auto c = m[0]; c /= 2; return c.sum() + m.sum();",
    "auto c = m; c /= 2; return c.sum() + m.sum();",
    "auto copy = m; auto c = copy.col(0); c /= 2; return c.sum() + m.sum();",
    "auto c = (m + m).col(0); c /= 2; return c.sum() + (m + m).sum();",
    "auto c = m.col(0).eval(); c = m.col(1); c /= 2; return c.sum() + m.sum();",
    "auto c = m.col(0); const auto before = m.sum(); c /= 2; return before + c.sum();",
    "auto c = m.col(0); c /= 2; m = c * c.transpose(); return m.sum();",
    "m = m.transpose(); return m.sum();",
]
# Each way to run `halved`, which has the fault.
CALLS = [
    "cg::value_and_grad(halved)(m);",
    "cg::compile(halved).into(value, m);",
    "cg::compile(halved).into(workspace, value, m);",
    "cg::compile(halved)(cg::Var<Eigen::MatrixXd>(m));",
    "cg::bind(halved, m)();",
]
OPENING = """namespace cg = constgrad;
constexpr auto halved = [](auto x) { auto c = x.col(0); c /= 2; return x.sum(); };
void run(const Eigen::MatrixXd& m, double& value, cg::Workspace& workspace) {
"""


class LostWrites(unittest.TestCase):
    maxDiff = None

    def test_only_a_write_whose_source_is_read_afterwards_warns(self):
        lost, kept = ([f"cg::compile([](auto m) {{ {body} }})(m);" for body in bodies] for bodies in (LOST, KEPT))
        source = OPENING + "\n".join([*lost, *CALLS, *kept, "}"])
        done = Compiler(os.environ["CONSTGRAD_COMPILER_FILE"], "library").check(source)
        self.assertEqual(done.returncode, 0, done.stdout)

        warnings = [line for line in done.stdout.splitlines() if "warning: " in line]
        places = [re.match(r"<stdin>:(\d+):.*constgrad: the function writes to a named part", line) for line in warnings]
        self.assertTrue(all(places), done.stdout)
        warned = [source.splitlines()[number - 1] for number in sorted({int(place[1]) for place in places})]
        self.assertEqual(warned, [*lost, *CALLS])


if __name__ == "__main__":
    unittest.main()
