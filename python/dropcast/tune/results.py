"""What a run of a job came to: its result, and how far its loss moved."""

import math
import re
from typing import NamedTuple

from _dropcast_trial.orders import CALL

from dropcast.tune import noise
from dropcast.tune.trial import STEP_NAMES, Trial

_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|\b(?:nan|inf)\b)", re.IGNORECASE)
_LEAST_MOVEMENT = 0.002  # of the loss; rounding alone moves it by a tenth of that


class Budget(NamedTuple):
    size: float
    is_relative: bool

    @classmethod
    def parse(cls, text: str) -> "Budget":
        digits = text.strip().removesuffix("%").strip()
        if not _NUMBER.fullmatch(digits) or not 0 <= float(digits) < math.inf:
            raise ValueError(f"--budget {text!r} is not valid: use a share such as 1%, or a number")
        is_relative = text.strip().endswith("%")
        return cls(float(digits) / (100 if is_relative else 1), is_relative)

    def show(self, error: float) -> str:
        if not math.isfinite(error):
            return "no result"
        return f"{float(f'{100 * error:.3g}'):g}%" if self.is_relative else f"{error:.3g}"


def parse_metric(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.MULTILINE)
    except re.error as error:
        raise ValueError(f"--metric {text!r} is not a regular expression: {error}") from None


def printed_number(metric: re.Pattern[str], printed: str) -> float | None:
    own = re.sub(r"^dropcast: .*", "", printed, flags=re.MULTILINE)
    for match in reversed(list(metric.finditer(own))):
        text = next((each for each in match.groups() if each), "") if metric.groups else match[0]
        if numbers := _NUMBER.findall(text):
            return float(numbers[-1])
    return None


def _later(losses: list[float]) -> list[float]:
    return losses[len(losses) // 2 :]


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)  # fmean refuses infinities of both signs


class Movement(NamedTuple):
    """From a curve's first fifth to its later half."""

    fall: float
    error: float  # the standard error, from how single steps scatter

    @classmethod
    def of(cls, curve: list[float]) -> "Movement":
        first, later = curve[: max(1, len(curve) // 5)], _later(curve)
        error = noise.scatter_of(later) * math.sqrt(1 / len(first) + 1 / len(later))
        return cls(_mean(first) - _mean(later), error)


def has_curve(trial: Trial) -> bool:
    return len(trial.losses) >= 2 and all(map(math.isfinite, trial.losses))


def has_moved(trial: Trial) -> bool:
    """Whether the loss moved far enough to show a job that does not learn."""
    if not has_curve(trial):
        return False
    fall, error = Movement.of(trial.losses)
    return abs(fall) > max(3 * error, _LEAST_MOVEMENT * abs(_mean(_later(trial.losses))))


class Judge:
    """Reads the result of each run, in the way that the first one shows. That has no dropcast."""

    def __init__(self, metric: re.Pattern[str] | None, plain: Trial) -> None:
        self.metric, self.plain = metric, plain
        self.has_number = bool(metric) or plain.kind != CALL

    @property
    def problem(self) -> str | None:
        """Why the first run gave nothing to go by."""
        if (value := self.value_of(self.plain)) is not None:
            return None if math.isfinite(value) else f"{self.subject} is {value}"
        if self.metric:
            cut = " before --steps stopped it" if self.plain.was_stopped else ""
            return (
                f"--metric {self.metric.pattern!r} matched no number in what the job printed{cut}. "
                f"That ends:\n{self.plain.printed[-500:].rstrip()}"
            )
        if self.has_number or not self.plain.output_errors:
            return (
                f"the job took {len(self.plain.steps)} {STEP_NAMES[self.plain.kind]}, and showed "
                "no loss and no outputs. Give a --metric that it prints, or run it in a Python "
                "that has the dropcast package"
            )
        return None

    @property
    def subject(self) -> str:
        if self.metric:
            return "the metric"
        return "the loss" if self.has_number else "the model's output"

    @property
    def is_by_loss(self) -> bool:
        return self.has_number and not self.metric

    @property
    def own_precision(self) -> str | None:
        """How the job leaves fp32 by itself, if it does."""
        if "autocast" in self.plain.uses:
            return "has its own torch.autocast"
        is_short = any(start["is_short"] for start in self.plain.starts.values())
        return "makes its weights 16-bit itself" if is_short else None

    @property
    def baseline(self) -> str:
        """The name of the runs without dropcast."""
        return "the baseline" if self.own_precision else "fp32"

    def value_of(self, trial: Trial) -> float | None:
        if self.metric:
            return printed_number(self.metric, trial.printed)
        return _mean(_later(trial.losses)) if trial.losses else None

    def fault_of(self, trial: Trial, plain: Trial) -> str | None:
        """Why the run has no result to hold against `plain`'s."""
        if trial.code:
            return f"the job ended with code {trial.code}"
        for step, (want, got) in enumerate(zip(plain.losses, trial.losses, strict=False), start=1):
            if self.is_by_loss and math.isfinite(want) and not math.isfinite(got):
                return f"the loss is {got} at step {step}, where {self.baseline}'s is finite"
        if not self.has_number:
            return None if trial.output_errors else "no call of the model got the same inputs"
        if (value := self.value_of(trial)) is None:
            return f"{self.subject} is missing"
        return None if math.isfinite(value) else f"{self.subject} is {value}"
