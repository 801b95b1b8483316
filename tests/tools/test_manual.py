"""The manual lists every public name and every refusal, names nothing that is gone, and its links lead somewhere."""
import re
import unittest
from pathlib import Path
from urllib.parse import urlsplit

from toolchain import ROOT, headers

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = [header.read_text() for header in headers()]
PUBLIC = ("constgrad", "constgrad::op", "constgrad::expression", "constgrad::stats")
# The macros that declare an op and its function, or a function alone, from their leading arguments.
OP_AND_FUNCTION = r"CONSTGRAD_(?:\w+_FUNCTION|PREDICATE)\((\w+),\s*(\w+)"
ONE_NAME = r"CONSTGRAD_(?:SCALAR_OP|CORNER|EDGE)\((\w+)"


def declared_by(line: str) -> list[str]:
    if line.startswith("CONSTGRAD_") and (macro := re.match(OP_AND_FUNCTION, line) or re.match(ONE_NAME, line)):
        return list(macro.groups())
    line = re.sub(r"\[\[.*?\]\]", "", line)
    while (bare := re.sub(r"<[^<>]*>", " ", line)) != line:
        line = bare
    if typed := re.match(r"(?:template)? *(?:struct|class|enum class|concept|using) (?:\w+::)*(\w+)", line):
        return [typed[1]]
    if function := re.match(r"[^=(]*[ &*](\w+)\(", line):
        return [function[1]]
    return re.findall(r" (\w+)(?= = |;|\{)", line) if "inline constexpr" in line else []


def public_names(source: str) -> set[str]:
    """Relies on clang-format, which starts each declaration at namespace scope in the first column."""
    source = re.sub(r"""^#define(?:.*\\\n)*.*|'\\?.'|"(?:\\.|[^"\n])*"| *//.*""", "", source, flags=re.MULTILINE)
    source = re.sub(r"^(inline constexpr [^;\n]*)\n +", r"\1 ", source, flags=re.MULTILINE)
    names, scopes = set(), []  # for each open brace, its namespace, or "{" if it is not one
    for line in source.splitlines():
        if opened := re.match(r"namespace ([\w:]*) ?\{$", line):
            scopes.append(opened[1])
            continue
        if "::".join(scopes) in PUBLIC and re.match(r"[\w\[]", line):
            names.update(declared_by(line))
        for brace in re.findall("[{}]", line):
            scopes = [*scopes, brace] if brace == "{" else scopes[:-1]
    return names


def prose_of(page: Path) -> str:
    """The page without its fenced blocks, which the compiler checks."""
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Manual(unittest.TestCase):
    maxDiff = None
    names = set().union(*map(public_names, SOURCES))

    def test_each_way_of_declaring_is_found(self):
        wanted = "grad Tensor TensorX Var Scalar Memory dyn bind upper Let Pow Exp exp Less Asin topRows logical_not"
        self.assertLessEqual(set(wanted.split()), self.names)

    def test_every_public_name_is_in_a_table(self):
        text = "\n".join(prose_of(ROOT / "docs" / page) for page in ("reference.md", "ops.md", "models.md", "statistics.md", "signals.md"))
        rows = "\n".join(re.findall(r"^\|.*", text, re.MULTILINE))
        listed = re.findall(r"\w+", " ".join(re.findall(r"`([^`]*)`", rows)))
        self.assertEqual(sorted(self.names.difference(listed)), [])

    def test_every_name_in_the_prose_exists(self):
        named = {name for page in PAGES for name in re.findall(r"\bcg::(?:op::|expression::|stats::)?(\w+)", prose_of(page))}
        self.assertEqual(sorted(named - self.names - {"op", "expression", "stats"}), [])

    def test_every_refusal_is_shown(self):
        refusals = re.findall(r"^CONSTGRAD_REFUSAL\((\w+)", "\n".join(SOURCES), re.MULTILINE)
        shown = re.findall(r"^```text\n(\w+)<", (ROOT / "docs/refusals.md").read_text(), re.MULTILINE)
        self.assertIn("Captures", refusals)
        self.assertEqual(set(refusals), set(shown))

    def test_every_link_resolves(self):
        broken = []
        for page in PAGES:
            for link in map(urlsplit, re.findall(r"\]\(([^)]*)\)", re.sub(r"`[^`]*`", "", prose_of(page)))):
                target = page.parent / link.path if link.path else page
                if link.scheme:
                    continue
                if not target.exists() or (link.fragment and link.fragment not in anchors_of(target)):
                    broken.append(f"{page.name}: {link.geturl()}")
        self.assertEqual(broken, [])


if __name__ == "__main__":
    unittest.main()
