"""Two runs of a job side by side, with a verdict."""

import math
import statistics
from typing import Any

Run = list[dict[str, Any]]  # one entry for each optimizer step

_LOSS_TOLERANCE = 0.02
_TIME_TOLERANCE = 0.03
_LEVELS = "▁▂▃▄▅▆▇█"
_CURVE_WIDTH = 60
_LOSS_ROWS = 10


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
    if abs(gap) <= _LOSS_TOLERANCE:
        return True, f"the loss follows fp32's ({gap:+.2%} over the later half)"
    # Dropout draws other masks in 16 bits, so single steps scatter.
    if len(gaps) > 1 and abs(gap) < 2 * statistics.stdev(gaps) / math.sqrt(len(gaps)):
        return False, f"the loss is {gap:+.1%} from fp32's, which may be noise: try more --steps"
    return False, f"the loss differs from fp32's by {gap:+.1%} over the later half"


def _verdict(speed_up: float, plain: list[float], cast: list[float]) -> str:
    if abs(speed_up - 1) <= _TIME_TOLERANCE:
        speed = "is about as fast"
    else:
        speed = f"is {max(speed_up, 1 / speed_up):.2f}× {'faster' if speed_up > 1 else 'slower'}"
    if plain == cast and any(map(math.isfinite, plain)):
        return "Verdict: the losses are identical, so probably nothing was cast. Run with --report."
    agrees, words = loss_verdict(plain, cast)
    advice = "" if agrees else " `dropcast run --check` shows which lines lose digits."
    return f"Verdict: with dropcast the job {speed}, {'and' if agrees else 'but'} {words}.{advice}"


def describe(plain: Run, cast: Run) -> str:
    runs = (plain, cast)
    want, got = map(losses_of, runs)
    rows = [
        ["", "without", "with dropcast"],
        ["step time", *(f"{_step_time(run) * 1000:.2f} ms" for run in runs)],
        [
            f"peak {plain[-1]['memory']} memory",
            *(f"{max(step['peak'] for step in run) / 2**20:.0f} MiB" for run in runs),
        ],
    ]
    has_losses = any(map(math.isfinite, want + got))
    for i in _spread(len(want), _LOSS_ROWS) if has_losses else ():
        rows.append([f"loss at step {i + 1}", f"{want[i]:.5g}", f"{got[i]:.5g}"])
    lines = [f"{name:<20}{before:>14}{after:>16}" for name, before, after in rows]
    lines += ["", *_curves(want, got)] if has_losses else []
    return "\n".join([*lines, "", _verdict(_step_time(plain) / _step_time(cast), want, got)])
