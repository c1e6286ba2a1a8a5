"""Loss curves, and error against speed: SVG by itself, and other formats through matplotlib."""

import importlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from dropcast.output import files

_LABELS = ("without dropcast", "with dropcast")
_COLOURS = ("#555555", "#d9480f")
_LEFT, _TOP, _WIDTH, _HEIGHT = 70, 30, 600, 320
_BOTTOM, _RIGHT = _TOP + _HEIGHT, _LEFT + _WIDTH
_TEXT_COLUMNS, _TEXT_ROWS = 56, 10


class Point(NamedTuple):
    number: int
    speed: float
    error: float


def _new_figure() -> Any:
    return importlib.import_module("matplotlib.figure").Figure()


def check_target(path: Path) -> None:
    """Raises ValueError now, rather than after the runs."""
    if not files.can_write(path):
        raise ValueError(f"cannot write {path}. Name a file in a folder that exists")
    if (kind := path.suffix.lower()[1:]) == "svg":
        return
    try:
        kinds = _new_figure().canvas.get_supported_filetypes()
    except ImportError:
        raise ValueError(f"{path} needs matplotlib. Install it, or name a .svg file") from None
    if kind not in kinds:
        raise ValueError(f"{path} has no known format. End its name in .svg, .png or .pdf")


def _text(x: float, y: float, words: object, colour: str = "black") -> str:
    return f'<text x="{x:g}" y="{y:g}" fill="{colour}" text-anchor="end">{words}</text>'


def _svg(title: str, ys: tuple[str, str], xs: tuple[str, str], marks: list[str]) -> str:
    """`ys` and `xs` label the ends of the axes."""
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_RIGHT + 20}" height="{_BOTTOM + 35}" '
        'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>',
        f'<path d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}" fill="none" stroke="black"/>',
        _text(_LEFT - 6, _TOP - 14, title) + _text(_LEFT - 6, _TOP + 4, ys[1]),
        _text(_LEFT - 6, _BOTTOM + 4, ys[0]) + _text(_LEFT + 4, _BOTTOM + 20, xs[0]),
        _text(_RIGHT, _BOTTOM + 20, xs[1]),
    ]
    return "\n".join([*parts, *marks, "</svg>\n"])


def _curves_as_svg(curves: tuple[list[float], ...]) -> str:
    finite = [loss for curve in curves for loss in curve if math.isfinite(loss)] or [0.0]
    low, high, last = min(finite), max(finite), len(curves[0]) - 1
    stretch, marks = _HEIGHT / (high - low or 1), []
    for row, (curve, label, colour) in enumerate(zip(curves, _LABELS, _COLOURS, strict=True)):
        points = " ".join(
            f"{_LEFT + _WIDTH * i / last:.1f},{_BOTTOM - (y - low) * stretch:.1f}"
            for i, y in enumerate(curve)
            if math.isfinite(y)
        )
        marks.append(f'<polyline points="{points}" fill="none" stroke="{colour}"/>')
        marks.append(_text(_RIGHT, _TOP + 16 * row, label, colour))
    return _svg("loss", (f"{low:.4g}", f"{high:.4g}"), ("1", f"step {last + 1}"), marks)


def draw(path: Path, plain: list[float], cast: list[float]) -> None:
    if path.suffix.lower() == ".svg":
        path.write_text(_curves_as_svg((plain, cast)))
        return
    figure = _new_figure()
    axes = figure.subplots()
    for curve, label, colour in zip((plain, cast), _LABELS, _COLOURS, strict=True):
        axes.plot(range(1, len(curve) + 1), curve, label=label, color=colour)
    axes.set(xlabel="step", ylabel="loss")
    axes.legend()
    figure.savefig(path)


class _Axes:
    """Errors span many powers of ten, and fp32's own is zero, which lies at the bottom."""

    def __init__(self, points: list[Point], budget: float) -> None:
        errors = [each for each in (budget, *(point.error for point in points)) if each] or [1.0]
        self.floor, self.worst = min(errors) / 3, max(errors)
        self.slowest, self.fastest = (pick(each.speed for each in points) for pick in (min, max))

    def height(self, error: float) -> float:
        return math.log(max(error, self.floor) / self.floor, self.worst / self.floor)

    def across(self, speed: float) -> float:
        return (speed - self.slowest) / (self.fastest - self.slowest or 1)

    def speeds(self) -> tuple[str, str]:
        return f"{self.slowest:.2f}×", f"speed, {self.fastest:.2f}×"


def scatter_as_text(points: list[Point], budget: float, show: Callable[[float], str]) -> str:
    """Each run is shown by its number, and the budget by dots."""
    axes, last_row = _Axes(points, budget), _TEXT_ROWS - 1
    budget_row = round(axes.height(budget) * last_row)
    rows = [("·" if row == budget_row else " ") * _TEXT_COLUMNS for row in range(_TEXT_ROWS)]
    for point in points:
        row, mark = round(axes.height(point.error) * last_row), f"{point.number} "
        column = round(axes.across(point.speed) * (_TEXT_COLUMNS - 1))
        while rows[row][max(column - 1, 0) : column + len(mark)].strip(" ·"):
            column += 1
        rows[row] = rows[row][:column].ljust(column) + mark + rows[row][column + len(mark) :]
    labels = {0: show(0), last_row: show(axes.worst), budget_row: f"budget {show(budget)}"}
    lines = [f"{labels.get(row, ''):>15} |{rows[row]}".rstrip() for row in range(last_row, -1, -1)]
    slowest, fastest = axes.speeds()
    foot = [f"{'+':>17}{'-' * _TEXT_COLUMNS}", f"{'':17}{slowest:<8}{fastest:>{_TEXT_COLUMNS - 8}}"]
    return "\n".join([f"{'error':>15}", *lines, *foot])


def draw_scatter(path: Path, points: list[Point], show: Callable[[float], str]) -> None:
    axes = _Axes(points, budget=0)
    if path.suffix.lower() == ".svg":
        marks = []
        for point in points:
            x = _LEFT + _WIDTH * axes.across(point.speed)
            y = _BOTTOM - _HEIGHT * axes.height(point.error)
            marks.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" fill="{_COLOURS[1]}"/>')
            marks.append(_text(x + 16, y - 6, point.number))
        path.write_text(_svg("error", (show(0), show(axes.worst)), axes.speeds(), marks), "utf-8")
        return
    figure = _new_figure()
    chart = figure.subplots()
    for point in points:
        chart.scatter(point.speed, point.error, color=_COLOURS[1])
        chart.annotate(f" {point.number}", (point.speed, point.error))
    chart.set_yscale("symlog", linthresh=axes.floor)
    chart.set(xlabel="speed, as a multiple of that without dropcast", ylabel="error")
    figure.savefig(path)
