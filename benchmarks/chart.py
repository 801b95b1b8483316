"""Draws ratios of times as an SVG bar chart, on a logarithmic axis.

Usage: chart.py PAGE.md CHART.svg
draws the page's first table, whose columns are the work, what it is compared against, and a ratio for each instruction set.
"""
import math
import re
import sys
from pathlib import Path
from xml.sax.saxutils import escape

LINE, BAR, CHARACTER, PLOT, MARGIN, TOP = 16, 12, 6.0, 340, 88, 42
FASTER, SLOWER, GRID = "#2a7ab0", "#c8553d", "#d0d0d0"
# A name, what it is compared against, and our time over that under each label, such as an instruction set.
Row = tuple[str, str, dict[str, float]]


def svg(rows: list[Row]) -> str:
    """One bar for each ratio. Rows are grouped by what they are compared against."""
    groups = {}
    for name, against, ratios in rows:
        groups.setdefault(against, []).append((name, ratios))
    logs = [math.log10(ratio) for _, _, ratios in rows for ratio in ratios.values()]
    low, high = math.floor(min([-1, *logs])), max([0.3, *logs])
    left = round(CHARACTER * max((len(name) for name, _, _ in rows), default=0)) + 32
    width, height = left + PLOT + MARGIN, TOP + LINE * len(groups) + BAR * len(logs) + (LINE - BAR) * len(rows) + 8

    def x_of(ratio: float) -> float:
        return round(left + PLOT * (math.log10(ratio) - low) / (high - low), 1)

    def text(x: float, y: float, words: str, style: str = "") -> str:
        return f'<text x="{x:g}" y="{y:g}"{style}>{escape(words)}</text>'

    bold, title = ' font-weight="bold"', "constgrad's time over the baseline's. Below 1 is faster."
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
             f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11">',
             f"<title>{escape(title)}</title>", '<rect width="100%" height="100%" fill="white"/>',
             text(8, 16, title, bold)]
    for power in range(low, math.floor(high) + 1):
        x = x_of(10 ** power)
        parts += [f'<path d="M{x} {TOP - 4}V{height - 4}" stroke="{GRID if power else "black"}"/>',
                  text(x, TOP - 8, f"{10 ** power:g}", ' text-anchor="middle"')]
    y = TOP
    for against, members in groups.items():
        parts.append(text(8, y + 11, f"Against {against}", bold))
        y += LINE
        for name, ratios in members:
            parts.append(text(20, y + 5 + BAR * len(ratios) / 2, name))
            for label, ratio in ratios.items():
                start, end = sorted((x_of(ratio), x_of(1)))
                figure = f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:#.2g}"
                parts += [f'<rect x="{start}" y="{y + 2}" width="{end - start:.1f}" height="{BAR - 2}" '
                          f'fill="{FASTER if ratio <= 1 else SLOWER}"/>',
                          text(end + 4, y + 11, f"{figure} {label}".strip(), ' font-size="10"')]
                y += BAR
            y += LINE - BAR
    return "\n".join([*parts, "</svg>", ""])


def first_table(page: str) -> list[Row]:
    """Links and code marks are dropped, and so is an empty cell."""
    table = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", re.search(r"(^\|.*\n)+", page, re.MULTILINE)[0]).replace("`", "")
    (_, _, *labels), _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
    return [(name, against, {label: float(cell) for label, cell in zip(labels, cells) if cell})
            for name, against, *cells in rows]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    Path(sys.argv[2]).write_text(svg(first_table(Path(sys.argv[1]).read_text())))
