"""Two loss curves in a file: SVG by itself, and other formats through matplotlib."""

import importlib
import math
import os
from pathlib import Path
from typing import Any

_LABELS = ("without dropcast", "with dropcast")
_COLOURS = ("#555555", "#d9480f")
_LEFT, _TOP, _WIDTH, _HEIGHT = 70, 30, 600, 320


def _new_figure() -> Any:
    return importlib.import_module("matplotlib.figure").Figure()


def check_target(path: Path) -> None:
    """Raises ValueError now, rather than after the runs."""
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"cannot write {path}. Name a file in a folder that exists")
    if (kind := path.suffix.lower()[1:]) == "svg":
        return
    try:
        kinds = _new_figure().canvas.get_supported_filetypes()
    except ImportError:
        raise ValueError(f"{path} needs matplotlib. Install it, or name a .svg file") from None
    if kind not in kinds:
        raise ValueError(f"{path} has no known format. End its name in .svg, .png or .pdf")


def _svg(curves: tuple[list[float], ...]) -> str:
    finite = [loss for curve in curves for loss in curve if math.isfinite(loss)] or [0.0]
    low, high, last = min(finite), max(finite), len(curves[0]) - 1
    bottom, right, stretch = _TOP + _HEIGHT, _LEFT + _WIDTH, _HEIGHT / (high - low or 1)

    def text(x: float, y: float, words: object, colour: str = "black") -> str:
        return f'<text x="{x}" y="{y}" fill="{colour}" text-anchor="end">{words}</text>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{right + 20}" height="{bottom + 35}" '
        'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>',
        f'<path d="M{_LEFT} {_TOP}V{bottom}H{right}" fill="none" stroke="black"/>',
        text(_LEFT - 6, _TOP - 14, "loss") + text(_LEFT - 6, _TOP + 4, f"{high:.4g}"),
        text(_LEFT - 6, bottom + 4, f"{low:.4g}") + text(_LEFT + 4, bottom + 20, 1),
        text(right, bottom + 20, f"step {last + 1}"),
    ]
    for row, (curve, label, colour) in enumerate(zip(curves, _LABELS, _COLOURS, strict=True)):
        points = " ".join(
            f"{_LEFT + _WIDTH * i / last:.1f},{bottom - (y - low) * stretch:.1f}"
            for i, y in enumerate(curve)
            if math.isfinite(y)
        )
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}"/>')
        parts.append(text(right, _TOP + 16 * row, label, colour))
    return "\n".join([*parts, "</svg>\n"])


def draw(path: Path, plain: list[float], cast: list[float]) -> None:
    if path.suffix.lower() == ".svg":
        path.write_text(_svg((plain, cast)))
        return
    figure = _new_figure()
    axes = figure.subplots()
    for curve, label, colour in zip((plain, cast), _LABELS, _COLOURS, strict=True):
        axes.plot(range(1, len(curve) + 1), curve, label=label, color=colour)
    axes.set(xlabel="step", ylabel="loss")
    axes.legend()
    figure.savefig(path)
