"""Draws the loops' speed-ups over torch.autocast as an SVG bar chart."""

import math
from html import escape

from harness.summary import mean, speed_ups

WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 680, 140, 60, 92, 14, 10
INK, RULE = "#1f2328", "#d0d7de"
SERIES = {
    "dropcast": ("dropcast, with no edit", "#0969da"),
    "graphs": ("torch.compile with CUDA graphs, autocast and fused optimizers", "#afb8c1"),
}


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def bar(x: float, y: float, length: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{length:.0f}" height="{BAR - 1}" fill="{colour}"/>'


def draw(run: dict) -> str | None:
    """None if the run timed no loop."""
    series = {column: found for column in SERIES if (found := speed_ups(run, "loops", column))}
    if "dropcast" not in series:
        return None
    names = sorted(series["dropcast"], key=series["dropcast"].get, reverse=True)
    halves = math.ceil(2 * max(1, *(max(each.values()) for each in series.values())))
    scale, row = (WIDTH - LEFT - RIGHT) * 2 / halves, BAR * len(series) + GAP
    bottom = TOP + row * len(names)
    title = f"Speed-up over torch.autocast (the dark line), in bf16 on one {run['card']}"
    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        text(16, 24, title, 'font-size="15" font-weight="bold"'),
    ]
    for half in range(halves + 1):
        x = LEFT + half * scale / 2
        top, colour = (TOP - 4, INK) if half == 2 else (bottom, RULE)
        parts += [
            f'<path d="M{x:.0f} {top}V{bottom + 6}" stroke="{colour}" stroke-width="1.5"/>',
            text(x, bottom + 20, f"{half / 2:g}×", 'text-anchor="middle"'),
        ]
    for index, name in enumerate(names):
        parts.append(text(LEFT - 8, TOP + row * (index + 0.5), name, 'text-anchor="end"'))
    for place, (column, by_name) in enumerate(series.items()):
        (label, colour), y = SERIES[column], 38 + 20 * place
        legend = f"{label}: {mean(by_name):.2f}× in the geometric mean"
        parts += [bar(16, y, BAR, colour), text(36, y + 11, legend)]
        for index, name in enumerate(names):
            if ratio := by_name.get(name):
                y, length = TOP + row * index + BAR * place, ratio * scale
                parts.append(bar(LEFT, y, length, colour))
                parts.append(text(LEFT + length + 6, y + 11, f"{ratio:.2f}×", 'font-size="11"'))
    size = f'width="{WIDTH}" height="{bottom + 32}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"]
    )
