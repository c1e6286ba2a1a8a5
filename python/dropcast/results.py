"""What a run of a job came to, and how far that is from fp32's."""

import math
import re
import statistics
from typing import NamedTuple

from _dropcast_autoload.trial_orders import CALL

from dropcast.trials import STEP_NAMES, Trial

_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|\b(?:nan|inf)\b)", re.IGNORECASE)


class Gap(NamedTuple):
    relative: float
    absolute: float


UNKNOWN = Gap(math.inf, math.inf)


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

    def error_in(self, gap: Gap) -> float:
        return gap.relative if self.is_relative else gap.absolute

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


def seconds_of(trial: Trial) -> float:
    """Of a step in the later half, since the first ones pay for warming up; or else of the job."""
    later = [step["seconds"] for step in trial.steps[len(trial.steps) // 2 :] if step["seconds"]]
    return float(statistics.median(later)) if later else trial.seconds


def _later_loss(trial: Trial) -> float | None:
    losses = [step["loss"] for step in trial.steps if step["loss"] is not None]
    return sum(losses[len(losses) // 2 :]) / len(losses[len(losses) // 2 :]) if losses else None


def _outputs_gap(trial: Trial) -> Gap | None:
    errors = [step["errors"] for step in trial.steps if step.get("errors")]
    return Gap(*map(statistics.fmean, zip(*errors, strict=True))) if errors else None


class Judge:
    """Holds runs against the first one, which is in fp32."""

    def __init__(self, metric: re.Pattern[str] | None, plain: Trial) -> None:
        """Raises ValueError if that has no result."""
        self.metric, self.plain = metric, plain
        self.has_number = bool(metric) or plain.kind != CALL
        self.value = self.value_of(plain)
        if problem := self._problem():
            raise ValueError(f"{plain.label}, {problem}")

    def _problem(self) -> str | None:
        if self.value is not None:
            return None if math.isfinite(self.value) else f"{self.subject} is {self.value}"
        if self.metric:
            cut = " before --steps stopped it" if self.plain.was_stopped else ""
            return (
                f"--metric {self.metric.pattern!r} matched no number in what the job printed{cut}. "
                f"That ends:\n{self.plain.printed[-500:].rstrip()}"
            )
        if self.has_number or _outputs_gap(self.plain) is None:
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

    def value_of(self, trial: Trial) -> float | None:
        return printed_number(self.metric, trial.printed) if self.metric else _later_loss(trial)

    def gap_of(self, trial: Trial) -> Gap:
        if trial.code:
            return UNKNOWN
        if self.value is None:
            return _outputs_gap(trial) or UNKNOWN
        value = self.value_of(trial)
        if value is None or not math.isfinite(value):
            return UNKNOWN
        apart = abs(value - self.value)
        return Gap(apart / abs(self.value) if self.value else math.inf if apart else 0, apart)
