"""Two runs of a job side by side, with a verdict."""

import math
import statistics
from typing import Any

from dropcast.results import Budget, Judge, seconds_of
from dropcast.trials import STEP_NAMES, Trial

Run = list[dict[str, Any]]  # one entry for each step

_TOLERANCE = 0.02
_TIME_TOLERANCE = 0.03
_LEVELS = "▁▂▃▄▅▆▇█"
_CURVE_WIDTH = 60
_LOSS_ROWS = 10
_ADVICE = "`dropcast tune` finds rules that mend it, and `run --check` the lines that lose digits."
_NOTHING_CAST = "Verdict: the {} are identical, so probably nothing was cast. Run with --report."


def losses_of(run: Run) -> list[float]:
    return [math.nan if step["loss"] is None else step["loss"] for step in run]


def _step_time(run: Run) -> float:
    """The later half, since the first steps pay for warming up."""
    return float(statistics.median(step["seconds"] for step in run[len(run) // 2 :]))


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


def loss_verdict(plain: list[float], cast: list[float]) -> tuple[bool, str]:
    """Whether the curves agree over their later half, and that in words."""
    if not any(map(math.isfinite, plain + cast)):
        return False, "no finite loss was seen, so nothing is known of what the job learns"
    pairs = list(zip(plain, cast, strict=True))
    for step, (want, got) in enumerate(pairs, start=1):
        if math.isfinite(want) and not math.isfinite(got):
            return False, f"the loss is {got} at step {step}, and finite in fp32"
    later = [pair for pair in pairs[len(pairs) // 2 :] if math.isfinite(pair[0])]
    if not later:
        return False, "the loss is not finite even in fp32"
    size = statistics.fmean(abs(want) for want, _ in later) or 1
    gaps = [(got - want) / size for want, got in later]
    gap = statistics.fmean(gaps)
    if abs(gap) <= _TOLERANCE:
        return True, f"the loss follows fp32's ({gap:+.2%} over the later half)"
    # Dropout draws other masks in 16 bits, so single steps scatter.
    if len(gaps) > 1 and abs(gap) < 2 * statistics.stdev(gaps) / math.sqrt(len(gaps)):
        return False, f"the loss is {gap:+.1%} from fp32's, which may be noise: try more --steps"
    return False, f"the loss differs from fp32's by {gap:+.1%} over the later half"


def _verdict(speed_up: float, agrees: bool, words: str) -> str:
    if abs(speed_up - 1) <= _TIME_TOLERANCE:
        speed = "is about as fast"
    else:
        speed = f"is {max(speed_up, 1 / speed_up):.2f}× {'faster' if speed_up > 1 else 'slower'}"
    verdict = f"Verdict: with dropcast the job {speed}, {'and' if agrees else 'but'} {words}."
    return verdict if agrees else f"{verdict}\n{_ADVICE}"


def _table(seconds: tuple[float, float], runs: tuple[Run, Run], rows: list[list[str]]) -> list[str]:
    costs = [["step time" if all(runs) else "time", *(f"{each * 1000:.2f} ms" for each in seconds)]]
    if all(runs):
        peaks = (f"{max(step['peak'] for step in run) / 2**20:.0f} MiB" for run in runs)
        costs.append([f"peak {runs[0][-1]['memory']} memory", *peaks])
    rows = [["", "without", "with dropcast"], *costs, *rows]
    want, got = map(losses_of, runs)
    has_losses = len(want) == len(got) and any(map(math.isfinite, want + got))
    for i in _spread(len(want), _LOSS_ROWS) if has_losses else ():
        rows.append([f"loss at step {i + 1}", f"{want[i]:.5g}", f"{got[i]:.5g}"])
    lines = [f"{name:<20}{before:>14}{after:>16}" for name, before, after in rows]
    return [*lines, *(["", *_curves(want, got)] if has_losses else []), ""]


def describe(plain: Run, cast: Run) -> str:
    """By the loss curves."""
    seconds, want, got = (_step_time(plain), _step_time(cast)), losses_of(plain), losses_of(cast)
    verdict = _verdict(seconds[0] / seconds[1], *loss_verdict(want, got))
    if want == got and any(map(math.isfinite, want)):
        verdict = _NOTHING_CAST.format("losses")
    return "\n".join([*_table(seconds, (plain, cast), []), verdict])


def describe_results(judge: Judge, cast: Trial, curves: tuple[Run, Run] | None) -> str:
    """By a metric, or by the outputs of inference."""
    plain, error = judge.plain, judge.gap_of(cast).relative
    shown = Budget(_TOLERANCE, is_relative=True).show(error)
    if judge.has_number:
        values = (judge.value, judge.value_of(cast))
        row = [judge.subject[4:], *("none" if each is None else f"{each:.5g}" for each in values)]
    else:
        row = ["error of outputs", "", shown]
    seconds = seconds_of(plain), seconds_of(cast)
    gap = f"{shown} from" if math.isfinite(error) else "nothing like"
    words = f"{judge.subject} is {gap} fp32's"
    if not judge.has_number:
        words += f", over {len(cast.steps)} {STEP_NAMES[cast.kind]}"
    verdict = _verdict(seconds[0] / seconds[1], error <= _TOLERANCE, words)
    if error == 0 and not (cast.report and cast.report["lowered_calls"]):
        verdict = _NOTHING_CAST.format("results")
    return "\n".join([*_table(seconds, curves or (plain.steps, cast.steps), [row]), verdict])
