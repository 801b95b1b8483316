"""Draws tutorial-fit.svg from the readings, the guess and the solver's printed result in tutorial.md."""
import math
import re
from pathlib import Path

DOCS = Path(__file__).resolve().parent
PAGE = (DOCS / "tutorial.md").read_text(encoding="utf-8")
FIT, GUESS, GRID = "#2a7ab0", "#c8553d", "#d0d0d0"


def numbers(pattern: str) -> list[float]:
    return [float(word) for word in re.findall(r"[\d.]+", re.search(pattern, PAGE)[1])]


def x_of(minutes: float) -> float:
    return round(50 + 7 * minutes, 1)


def y_of(degrees: float) -> float:
    return round(230 - 2 * degrees, 1)


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = "black") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def curve(p: list[float], name: str, colour: str, dashes: str, label_degrees: float) -> list[str]:
    points = " ".join(f"{x_of(t):g},{y_of(p[0] + p[1] * math.exp(-t / p[2])):g}" for t in range(61))
    y = y_of(label_degrees)
    stroke = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
    return [f'<polyline {stroke} points="{points}"/>', f'<path {stroke} d="M200 {y}h24"/>',
            text(230, y + 4, f"{name}: {p[0]:g} + {p[1]:g} exp(-t / {p[2]:g})", colour=colour)]


parts = ['<svg xmlns="http://www.w3.org/2000/svg" width="490" height="270" viewBox="0 0 490 270" '
         'font-family="sans-serif" font-size="12">',
         "<title>A cooling curve, fitted to nine readings</title>", '<rect width="100%" height="100%" fill="white"/>',
         text(8, 16, "Temperature, °C"), text(x_of(30), 264, "t, minutes", "middle")]
for degrees in range(0, 101, 20):
    parts += [f'<path d="M{x_of(0)} {y_of(degrees)}H{x_of(60)}" stroke="{GRID if degrees else "black"}"/>',
              text(42, y_of(degrees) + 4, str(degrees), "end")]
parts += [text(x_of(minutes), 246, str(minutes), "middle") for minutes in range(0, 61, 10)]
parts += curve(numbers(r"Vector3d guess\((.*)\)"), "guess", GUESS, "5 4", 85.5)
parts += curve(numbers(r"\d Jacobians: .* at (.*)"), "fit", FIT, "none", 74.5)
for minutes, degrees in zip(numbers(r"minutes\{(.*)\}"), numbers(r"degrees\{(.*)\}")):
    parts.append(f'<circle cx="{x_of(minutes):g}" cy="{y_of(degrees):g}" r="3.5"/>')
parts += [f'<circle cx="212" cy="{y_of(94.5):g}" r="3.5"/>', text(230, y_of(94.5) + 4, "readings")]
(DOCS / "tutorial-fit.svg").write_text("\n".join([*parts, "</svg>", ""]), encoding="utf-8")
