"""`dropcast compare`: runs a job's first steps without and with dropcast."""

import sys
from pathlib import Path

from _dropcast_trial.orders import CALL

from dropcast.tune import comparison, plot
from dropcast.tune.experiment import Experiment, Standard
from dropcast.tune.runner import SHIELD_NOTICE, Job, runner_for
from dropcast.tune.speed import Speed, Timing
from dropcast.tune.trial import Trial

_LABEL = "with dropcast"
# A report that the environment asks for would slow every step, and count the lines of all.
_SETTINGS = {"DROPCAST_REPORT": "off"}


def _compare_speeds(experiment: Experiment) -> tuple[Trial, str]:
    """For a job that trains, but shows no loss that could be judged."""
    plain, cast = experiment.judge.plain, experiment.runner.run(_LABEL, _SETTINGS)
    speed = Speed(Timing.of([plain]), Timing.of([cast]))
    verdict = (
        f"Verdict: with dropcast the job {speed}. Nothing is known of what it learns, since "
        f"without dropcast {experiment.judge.problem}."
    )
    return cast, f"{comparison.table_of(speed, plain, cast, [])}\n{verdict}"


def _compare(experiment: Experiment) -> tuple[Trial, str]:
    """The first run with dropcast, and all that there is to say."""
    judge = experiment.judge
    if not judge.problem:
        finding = experiment.measure(_LABEL, _SETTINGS)
        return finding.trials[0], comparison.describe(finding, experiment)
    if judge.metric or judge.plain.kind == CALL or len(judge.plain.steps) < 2:
        raise ValueError(f"{judge.plain.label}, {judge.problem}")
    return _compare_speeds(experiment)


def main(job: Job, standard: Standard, chart: Path | None) -> int:
    """Raises ValueError for the user."""
    if chart:
        plot.check_target(chart)
    count = 2 * (standard.seeds or 1)
    more = "" if standard.seeds else ", and with more seeds if the results differ"
    print(
        f"dropcast: this runs the job {'twice' if count == 2 else f'{count} times'}, {job.length}"
        f"{more}. {SHIELD_NOTICE}",
        file=sys.stderr,
    )
    with runner_for(
        job, compares_outputs=not standard.metric, logs_progress=True, profiles=True
    ) as runner:
        experiment = Experiment(runner, standard)
        cast, text = _compare(experiment)
    if failure := cast.failure():
        raise ValueError(failure)
    plain = experiment.judge.plain
    if job.steps and (common := min(len(plain.steps), len(cast.steps))) < job.steps:
        print(f"dropcast: the job ended by itself after {common} steps", file=sys.stderr)
    print(text)
    curves = comparison.curves_of(plain, cast)
    if chart and curves[0]:
        plot.draw(chart, *curves)
        print(f"The loss curves are in {chart}")
    elif chart:
        print(f"The job has no loss curves, so {chart} was not written.")
    return 0
