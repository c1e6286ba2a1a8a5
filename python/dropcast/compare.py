"""`dropcast compare`: runs a job's first steps without and with dropcast."""

import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from _dropcast_autoload.trial_orders import CALL, PASS

from dropcast import comparison, plot, trials
from dropcast.results import Judge
from dropcast.trials import STEP_NAMES, Trial


def _caveats(plain: Trial, cast: Trial) -> list[str]:
    caveats = []
    if any(start["is_short"] for start in plain.starts.values()):
        caveats.append("The job makes its weights 16-bit itself, so neither run is in fp32.")
    if not cast.starts_like(plain, CALL if CALL in plain.starts else PASS):
        caveats.append(
            "The runs started from different weights, so their results say little of dropcast. "
            "Give the job a fixed seed, and do not let it resume."
        )
    return caveats


def main(
    command: list[str],
    environment: Mapping[str, str],
    steps: int | None,
    chart: Path | None,
    metric: re.Pattern[str] | None = None,
) -> int:
    """`environment` is the job's under the launcher. Raises ValueError for the user."""
    if chart:
        plot.check_target(chart)
    length = f"and stops it after {steps} steps each time" if steps else "to its end"
    print(
        f"dropcast: this runs `{shlex.join(command)}` twice, {length}. Whatever it writes until "
        "then is written twice.",
        file=sys.stderr,
    )
    with trials.runner(command, environment, steps, compares_outputs=not metric) as runner:
        plain = runner.run_plain("without dropcast")
        has_curves = plain.kind != CALL and len(plain.steps) >= 2
        judge = Judge(metric, plain) if metric or not has_curves else None
        cast = runner.run("with dropcast", {})
    if failure := cast.failure():
        raise ValueError(failure)
    common = min(len(plain.steps), len(cast.steps), steps or sys.maxsize)
    if steps and common < steps:
        print(f"dropcast: the job ended by itself after {common} steps", file=sys.stderr)
    if has_curves and common < 2:
        raise ValueError(
            f"with dropcast, the job took {common} {STEP_NAMES[plain.kind]}, and without it "
            f"{len(plain.steps)}. Does it resume from its own checkpoint?"
        )
    curves = (plain.steps[:common], cast.steps[:common]) if has_curves else None
    if judge:
        print(comparison.describe_results(judge, cast, curves))
    elif curves:
        print(comparison.describe(*curves))
    for caveat in _caveats(plain, cast):
        print(caveat)
    if chart and curves:
        plot.draw(chart, *map(comparison.losses_of, curves))
        print(f"The loss curves are in {chart}")
    elif chart:
        print(f"The job has no loss curves, so {chart} was not written.")
    return 0
