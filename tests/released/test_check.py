"""The check of the releases builds a page whose code has changed, less the blocks that are broken on purpose."""
import unittest

from check import blocks_to_check, broken_in

PAGE = "Text.\n```cpp\na();\n```\n```cpp\nb();\n```\n"


def places(current: str, broken=frozenset()) -> list[str]:
    return [block.place for block in blocks_to_check("p.md", PAGE, current, broken)]


class Pages(unittest.TestCase):
    def test_new_prose_and_new_blocks_need_no_check(self):
        self.assertEqual(places("More\ntext.\n" + PAGE + "```cpp\nc();\n```\n"), [])

    def test_any_other_change_checks_the_whole_page(self):
        for current in ("", PAGE.replace("b()", "c()"), PAGE.replace("Text.", "<!-- refused: no -->")):
            self.assertEqual(places(current), ["p.md:2", "p.md:5"])

    def test_a_block_is_passed_over_only_in_the_release_that_is_named(self):
        changelog = "- A step.\n  <!-- broken: 0.2 p.md:5 -->\n"
        self.assertEqual(places("", broken_in(changelog, "0.2")), ["p.md:2"])
        self.assertEqual(places("", broken_in(changelog, "0.1")), ["p.md:2", "p.md:5"])


if __name__ == "__main__":
    unittest.main()
