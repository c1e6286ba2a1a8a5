"""Draws the speed-ups over torch.autocast as an SVG bar chart."""

import math
from html import escape

WIDTH, LEFT, RIGHT, TOP, ROW = 680, 130, 60, 62, 26
INK, RULE, BAR = "#1f2328", "#d0d7de", "#0969da"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def draw(figures: dict) -> str:
    ratios = {
        name: result["autocast"]["ms"] / result["dropcast"]["ms"]
        for name, result in figures["workloads"].items()
    }
    halves = math.ceil(2 * max(1, *ratios.values()))
    scale, bottom = (WIDTH - LEFT - RIGHT) * 2 / halves, TOP + ROW * len(ratios)
    title = (
        f"dropcast is {figures['geometric_mean']:.2f}× as fast as torch.autocast (geometric mean)"
    )
    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        text(16, 24, title, 'font-size="15" font-weight="bold"'),
        text(16, 43, f"bf16 on one {figures['gpu']}. The dark line is autocast."),
    ]
    for index, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda each: -each[1])):
        y, length = TOP + ROW * index, ratio * scale
        parts += [
            text(LEFT - 8, y + 17, name, 'text-anchor="end"'),
            f'<rect x="{LEFT}" y="{y + 4}" width="{length:.0f}" height="18" fill="{BAR}"/>',
            text(LEFT + length + 6, y + 17, f"{ratio:.2f}×"),
        ]
    for half in range(halves + 1):
        x = LEFT + half * scale / 2
        top, colour = (TOP - 4, INK) if half == 2 else (bottom, RULE)
        parts += [
            f'<path d="M{x:.0f} {top}V{bottom + 6}" stroke="{colour}" stroke-width="1.5"/>',
            text(x, bottom + 20, f"{half / 2:g}×", 'text-anchor="middle"'),
        ]
    size = f'width="{WIDTH}" height="{bottom + 32}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"]
    )
