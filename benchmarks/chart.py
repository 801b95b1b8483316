"""Draws ratios of times as an SVG bar chart, on a logarithmic axis."""
import math
from xml.sax.saxutils import escape

LINE, CHARACTER, PLOT, MARGIN, TOP = 16, 6.0, 340, 48, 42
FASTER, SLOWER, GRID = "#2a7ab0", "#c8553d", "#d0d0d0"


def svg(bars: list[tuple[str, str, float]]) -> str:
    """Each bar is a name, what it is compared against, and our time over that. Bars are grouped by the second."""
    groups = {}
    for name, against, ratio in bars:
        groups.setdefault(against, []).append((name, ratio))
    logs = [math.log10(ratio) for _, _, ratio in bars]
    low, high = math.floor(min([-1, *logs])), max([0.3, *logs])
    left = round(CHARACTER * max((len(name) for name, _, _ in bars), default=0)) + 32
    width, height = left + PLOT + MARGIN, TOP + LINE * (len(bars) + len(groups)) + 8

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
        for name, ratio in members:
            start, end = sorted((x_of(ratio), x_of(1)))
            parts += [text(20, y + 11, name),
                      f'<rect x="{start}" y="{y + 2}" width="{end - start:.1f}" height="{LINE - 4}" '
                      f'fill="{FASTER if ratio <= 1 else SLOWER}"/>', text(end + 4, y + 11, f"{ratio:#.2g}")]
            y += LINE
    return "\n".join([*parts, "</svg>", ""])
