"""A program of names, references, parts and writes gives what plain Eigen does, or is refused."""
import os
import random
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))
from toolchain import Compiler, run

# The bodies of functions of a 3 x 3 matrix `m`. These can tell a view from a copy.
REFUSED = [
    "auto c = m.col(0); c /= 2; return m.sum();",
    "auto c = m.row(0); c = 2 * c; return m(0, 0) + 0;",
    "auto c = m.col(1).head(1); c += c; auto copy = m; return copy.sum();",
    "auto c = m.transpose(); c -= m.eval(); return m.sum();",
    "auto c = m.array(); c += 1; return m.sum();",
    "auto c = m.diagonal(); c *= 2; return m.sum();",
    "auto b = m.leftCols(2); auto c = b.col(0); c *= 2; return b.sum();",
    "auto c = m.col(0); auto d = c; d *= 2; return c.sum();",
    "[](auto c) { c *= 2; }(m.col(0)); return m.sum();",
    "auto z = cg::matrix<3, 1>(0, 0, 0); auto c = z.head(3); c += m.col(0); return z.sum();",
    "auto z = cg::vector(0, 0, 0.0); auto e = z + m.col(0); z[1] = 2; return e.sum();",
    "const auto c = m.col(0); m *= 2; return c.sum();",
    "const auto c = m.row(1); m(1, 2) = 0; return c.sum();",
    "const auto e = (2 * m).array().exp(); m(0, 0) = 1; return e.sum();",
    "const auto& e = m(0, 1); m.row(0) *= 2; return e + 0;",
    "const auto e = m.colwise().sum(); m.setZero(); return e.sum();",
    "return m.transpose()(1) + 0;",
]
# These cannot, or write through a reference.
KEPT = [
    "auto c = m.col(0); c /= 2; return c.sum() / m.rows();",
    "auto c = m.col(0).eval(); c /= 2; return c.sum() + m.sum();",
    "auto c = m(0, 0); c /= 2; return c + m.sum();",
    "auto c = m; c /= 2; return c.sum() + m.sum();",
    "auto copy = m; auto c = copy.col(0); c /= 2; return c.sum() + m.sum();",
    "auto c = m.col(0); const auto before = m.sum(); c /= 2; return before + c.sum();",
    "auto c = m.col(0); c /= 2; m = (c * c.transpose()).eval(); return m.sum();",
    "auto c = m.col(0); c /= 2; return c.sum() + m.col(1).sum() + m(2, 2);",
    "const auto c = m.col(0); m.col(1) -= c.dot(m.col(1)) * c; m(0, 2) = c[1]; return c.sum() + m.sum();",
    "const auto r = m.row(0).tail(2); m.row(1) *= 2; m(0, 0) = 7; return r.sum() + m.sum();",
    "const auto e = 2 * m.col(0); m.col(1) += e; return e.sum() + m.sum();",
    "[](auto&& e) { e *= 3; e += 1; }(m(0, 1)); return m.sum();",
    "auto& e = m.col(1)[2]; m(0, 0) = 4; e = e * e; return m.sum() + e;",
    "auto c = m.col(0); c[1] = 3; c[2] += c[1]; return c.sum();",
    "return m(1) + (m.transpose() * m).sum();",
    "std::swap(m(0, 1), m(2, 2)); return m(0, 1) - 2 * m(2, 2);",
    "auto&& same = m.matrix(); same(0, 0) = 9; same *= 2; return m.sum();",
]
PARTS = ["col({i})", "row({i}).transpose()", "diagonal()", "col({i}).reverse()"]


def random_body(rng: random.Random) -> str:
    """Each write is of a constant or a plain number, so that Eigen's result does not depend on its order of work."""
    vectors, read_only, entries, lines = [], [], [], []

    def part() -> str:
        return "m." + rng.choice(PARTS).format(i=rng.randrange(3))

    def vector(names) -> str:
        return rng.choice([part(), *names])

    def entry() -> str:
        return rng.choice([f"m({rng.randrange(3)}, {rng.randrange(3)})", f"{vector(vectors)}[{rng.randrange(3)}]", *entries])

    for k in range(rng.randint(2, 5)):
        kind = rng.randrange(8)
        if kind == 0:
            lines.append(f"{rng.choice(['auto', 'auto&&'])} v{k} = {vector(vectors)}{rng.choice(['', '', '.reverse()'])};")
            vectors.append(f"v{k}")
        elif kind == 1:
            lines.append(f"auto v{k} = {vector(vectors + read_only)}.eval();")
            vectors.append(f"v{k}")
        elif kind == 2:
            lines.append(f"const auto v{k} = {vector(vectors + read_only)} + 2 * {part()};")
            read_only.append(f"v{k}")
        elif kind == 3:
            lines.append(f"{rng.choice(['auto', 'auto&&'])} e{k} = {entry()};")
            entries.append(f"e{k}")
        elif kind < 6:
            lines.append(f"{rng.choice([vector(vectors), 'm'])} *= {k + 2};")
        else:
            lines.append(f"{{ const auto t = {entry()}; [t](auto&& e) {{ e += t; }}({entry()}); }}")
    terms = ["m.sum()", *(f"{name}.sum()" for name in vectors + read_only), *entries]
    return " ".join(lines) + f" return 0.0 + {' + 3 * '.join(rng.sample(terms, min(len(terms), 2)))};"


DRIVER = """#include <cstdio>
namespace cg = constgrad;
using Handle = cg::detail::HandlesOf<Eigen::Matrix3d>;
const Eigen::Matrix3d m{{1, 2, 3}, {5, 7, 11}, {13, 17, 19}};
template <class F> void report(F f) {
  using Diagnostic = cg::detail::TraceDiagnostic<F, Handle>;
  if constexpr (std::is_void_v<Diagnostic>) {
    std::puts(cg::compile(f)(m) == f(m) ? "agrees" : "DIFFERS");
  } else {
    const bool is_ours = std::is_same_v<Diagnostic, cg::detail::ViewOrCopy<F>> ||
                         std::is_same_v<Diagnostic, cg::detail::LinearIndexByRows<F>>;
    std::puts(is_ours ? "refused" : "FAILS");
  }
}
int main() {
"""


class Aliases(unittest.TestCase):
    maxDiff = None

    def verdicts(self, bodies: list[str]) -> dict[str, str]:
        source = DRIVER + "".join(f"report([](auto m) {{ {body} }});\n" for body in bodies) + "}\n"
        done = run([Compiler(os.environ["CONSTGRAD_COMPILER_FILE"], "library").build(source)])
        self.assertEqual((done.returncode, len(done.stdout.split())), (0, len(bodies)), done.stdout)
        return dict(zip(bodies, done.stdout.split()))

    def test_only_a_program_that_can_tell_is_refused(self):
        self.assertEqual(self.verdicts(REFUSED + KEPT), dict.fromkeys(REFUSED, "refused") | dict.fromkeys(KEPT, "agrees"))

    def test_random_programs(self):
        first = int(os.environ.get("CONSTGRAD_FIRST_SEED", 0))
        verdicts = self.verdicts([random_body(random.Random(seed)) for seed in range(first, first + 50)])
        self.assertEqual({body: verdict for body, verdict in verdicts.items() if verdict.isupper()}, {})
        self.assertGreater(list(verdicts.values()).count("agrees"), len(verdicts) // 2)


if __name__ == "__main__":
    unittest.main()
