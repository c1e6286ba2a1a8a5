"""Says where a step's time goes under dropcast, and which lines stand in the way of replay."""

import os
import statistics

from dropcast.output.merging import Report
from dropcast.tune.runner import FEWEST_STEPS_TO_PROFILE
from dropcast.tune.speed import Timing
from dropcast.tune.trial import Trial

_MOST_LINES = 5
_GPU_IS_LIMIT = 0.8  # of a step


def _split(cast: Trial, profiled: list[float | None]) -> str:
    if cast.steps[-1]["memory"] != "GPU":
        return "The job uses no GPU, so all of a step's time is the host's."
    if not (seen := [each for each in profiled if each is not None]):
        return "The profiler saw no kernel on this machine, so the GPU's part of a step is unknown."
    step = Timing.of([cast]).median
    busy = min(statistics.median(seen), step)
    limit = "GPU" if busy >= _GPU_IS_LIMIT * step else "host"
    return (
        f"With dropcast, the GPU works for {busy * 1000:.2f} ms of a step, and waits for the host "
        f"for {(step - busy) * 1000:.2f} ms. The {limit} is the limit."
    )


def _lines(heading: str, sites: list[Report], steps: int) -> list[str]:
    def place(site: Report) -> str:
        if site["file"] is None:
            return "no Python line"
        return f"{min(site['file'], os.path.relpath(site['file']), key=len)}:{site['line']}"

    rows = [
        f"{site['segments'] / steps:>7.1f} a step  {place(site)}  {site['operator']}"
        for site in sites[:_MOST_LINES]
    ]
    return [heading, *rows] if rows else []


def describe(plain: Trial, cast: Trial) -> list[str]:
    profiled = [step["gpu_seconds"] for step in cast.steps if "gpu_seconds" in step]
    if not profiled:
        is_short = plain.steps and len(plain.steps) < FEWEST_STEPS_TO_PROFILE
        hint = f"To see where a step's time goes, run at least {FEWEST_STEPS_TO_PROFILE} steps."
        return [hint, ""] if is_short else []
    replay = (cast.report or {}).get("replay", {})
    ends, misses = (replay.get(key, []) for key in ("end_lines", "miss_lines"))
    return [
        _split(cast, profiled),
        *_lines("These lines cut replay's CUDA graphs short:", ends, len(profiled)),
        *_lines(
            "These lines end work that did not repeat, and so had no graph:", misses, len(profiled)
        ),
        "",
    ]
