"""Two runs of a job side by side, with a verdict."""

import math

from dropcast.tune import bottleneck, verdicts
from dropcast.tune.experiment import Experiment, Finding
from dropcast.tune.speed import Speed
from dropcast.tune.trial import STEP_NAMES, Trial

_LEVELS = "▁▂▃▄▅▆▇█"
_CURVE_WIDTH = 60
_LOSS_ROWS = 10
_ADVICE = "`dropcast tune` finds rules that mend it, and `run --check` the lines that lose digits."


def curves_of(plain: Trial, cast: Trial) -> tuple[list[float], list[float]]:
    """The losses of the steps that both took. Both are empty if there is no curve to show."""
    steps = min(len(plain.steps), len(cast.steps))
    want, got = (
        [math.nan if step["loss"] is None else step["loss"] for step in each.steps[:steps]]
        for each in (plain, cast)
    )
    return (want, got) if steps >= 2 and any(map(math.isfinite, want + got)) else ([], [])


def _spread(count: int, most: int) -> list[int]:
    return sorted({round(i * (count - 1) / (most - 1)) for i in range(most)})


def _curves(plain: list[float], cast: list[float]) -> list[str]:
    finite = [each for each in plain + cast if math.isfinite(each)]
    low, span = min(finite), max(finite) - min(finite) or 1

    def level(loss: float) -> str:
        return _LEVELS[round((loss - low) / span * 7)] if math.isfinite(loss) else "?"

    shown = _spread(len(plain), _CURVE_WIDTH)
    return [
        f"{label:<20}" + "".join(level(losses[i]) for i in shown)
        for label, losses in (("loss without", plain), ("loss with", cast))
    ]


def table_of(speed: Speed, plain: Trial, cast: Trial, results: list[list[str]]) -> str:
    has_steps = plain.steps and cast.steps
    rows = [
        ["", "without", "with dropcast"],
        ["step time" if has_steps else "time", *(f"{x.median * 1000:.2f} ms" for x in speed)],
    ]
    if all(each.samples > 1 for each in speed):
        rows.append(
            ["  its quartiles", *(f"{x.low * 1000:.2f}-{x.high * 1000:.2f}" for x in speed)]
        )
    if has_steps:
        peaks = (max(step["peak"] for step in each.steps) / 2**20 for each in (plain, cast))
        rows.append([f"peak {plain.steps[-1]['memory']} memory", *(f"{x:.0f} MiB" for x in peaks)])
    want, got = curves_of(plain, cast)
    rows += results
    for i in _spread(len(want), _LOSS_ROWS) if want else ():
        rows.append([f"loss at step {i + 1}", f"{want[i]:.5g}", f"{got[i]:.5g}"])
    lines = [f"{name:<20}{before:>16} {after:>16}" for name, before, after in rows]
    return "\n".join(
        [
            *lines,
            *(["", *_curves(want, got)] if want else []),
            "",
            *bottleneck.describe(plain, cast),
        ]
    )


def _result_rows(finding: Finding, experiment: Experiment) -> list[list[str]]:
    judge = experiment.judge
    if not judge.has_number:
        return [["error of outputs", "", experiment.standard.budget.show(finding.gap.size)]]
    rows = []
    for (seed, plain), cast in zip(experiment.plain.items(), finding.trials, strict=False):
        name = judge.subject[4:] + (f", seed {seed}" if len(finding.trials) > 1 else "")
        values = map(judge.value_of, (plain, cast))
        rows.append([name, *("none" if each is None else f"{each:.5g}" for each in values)])
    return rows if judge.metric or len(rows) > 1 else []


def _verdict(finding: Finding, experiment: Experiment) -> str:
    judge, cast = experiment.judge, finding.trials[0]
    was_lowered = cast.report and cast.report["lowered_calls"]
    if not finding.fault and not finding.difference and not was_lowered:
        return (
            "Verdict: the results are identical, so probably nothing was cast. Run with --report."
        )
    start, words = "Verdict: with dropcast the job", verdicts.figures_of(finding, experiment)
    if not judge.has_number and not finding.fault:
        words += f", over {len(cast.output_errors)} {STEP_NAMES[cast.kind]}"
    if not finding.passes:
        return f"{start} {finding.speed}, but {words}.\n{_ADVICE}"
    if doubt := verdicts.cannot_tell(finding, experiment):
        return f"{start} {finding.speed}. At this point {words}, but {doubt}."
    if judge.is_by_loss and abs(finding.difference) <= finding.gap.allowed:
        words = (
            f"the loss follows {judge.baseline}'s ({finding.difference:+.2%} over the later half)"
        )
    return f"{start} {finding.speed}, and {words}."


def describe(finding: Finding, experiment: Experiment) -> str:
    rows = _result_rows(finding, experiment)
    table = table_of(finding.speed, experiment.judge.plain, finding.trials[0], rows)
    return "\n".join([table, _verdict(finding, experiment), *verdicts.caveats(finding, experiment)])
