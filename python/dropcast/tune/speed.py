"""How much faster a job is with dropcast, and how closely that is known."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from dropcast.tune.trial import Trial

_SAME = 0.03  # a smaller difference is not worth a word


class Timing(NamedTuple):
    """Seconds: the median, and the quartiles round it."""

    median: float
    low: float
    high: float
    samples: int

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "Timing":
        """Of the later half's steps, since the first ones pay for warming up; or of whole runs."""
        timed = ([step["seconds"] for step in each.steps if step["seconds"]] for each in trials)
        seconds = [step for each in timed for step in each[len(each) // 2 :]]
        seconds = seconds or [each.seconds for each in trials]
        is_alone = len(seconds) == 1
        low, median, high = (
            seconds * 3 if is_alone else statistics.quantiles(seconds, method="inclusive")
        )
        return cls(median, low, high, len(seconds))


class Speed(NamedTuple):
    plain: Timing
    cast: Timing

    @property
    def ratio(self) -> float:
        return self.plain.median / self.cast.median

    @property
    def is_slower(self) -> bool:
        return self.ratio < 1 - _SAME

    def __str__(self) -> str:
        """It follows "the job"."""
        low, high = self.plain.low / self.cast.high, self.plain.high / self.cast.low
        is_known = min(self.plain.samples, self.cast.samples) > 1
        spread = f"{low:.2f}× to {high:.2f}× the speed" if is_known else "timed only once"
        if abs(self.ratio - 1) <= _SAME:
            return f"is about as fast ({spread})"
        verb = "is" if is_known and not low <= 1 <= high else "may be"
        way = "slower" if self.is_slower else "faster"
        return f"{verb} {max(self.ratio, 1 / self.ratio):.2f}× {way} ({spread})"
