"""Finds out whether a setting keeps a job's result, with as many seeds as it takes to know."""

import math
import re
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dropcast.tune import noise, results
from dropcast.tune.results import Budget, Judge, Movement
from dropcast.tune.runner import Runner
from dropcast.tune.speed import Speed, Timing
from dropcast.tune.trial import Trial

_FEW_SEEDS, _MOST_SEEDS = 3, 5
_MOST_LAG = 0.1  # of how far the loss moves without dropcast


class Standard(NamedTuple):
    """What counts as the same result."""

    metric: re.Pattern[str] | None
    budget: Budget
    better: str | None  # "higher" or "lower"; an error on that side is no miss
    seeds: int | None  # None takes more than one only if that one misses
    checks_learning: bool  # 1% of a loss can be more than all its movement


class Gap(NamedTuple):
    """How much worse a setting is than the plain job, in the mean. It is negative if better."""

    size: float
    allowed: float
    noise: float = 0

    @property
    def is_over(self) -> bool:
        return self.size > self.allowed

    @property
    def is_miss(self) -> bool:
        return self.size > max(self.allowed, self.noise)

    @property
    def is_within_noise(self) -> bool:
        """Over what is allowed, but no miss."""
        return self.is_over and not self.is_miss


@dataclass
class Finding:
    trials: list[Trial]  # one for each seed
    speed: Speed
    gap: Gap  # of the result, in the budget's unit
    difference: float = 0  # the same, but negative if the result is the lower one
    value: float | None = None
    lag: Gap | None = None  # of the loss's movement, as a share of the plain job's
    fault: str | None = None  # why there is no result

    @property
    def gaps(self) -> list[Gap]:
        return [self.gap, self.lag] if self.lag else [self.gap]

    @property
    def passes(self) -> bool:
        return not any(each.is_miss for each in self.gaps)

    @property
    def deciding_lag(self) -> Gap | None:
        """The lag, where it alone makes the miss."""
        return self.lag if self.lag and self.lag.is_miss and not self.gap.is_miss else None


@dataclass
class Experiment:
    """Its methods raise ValueError with a message for the user."""

    runner: Runner
    standard: Standard
    plain: dict[int, Trial] = field(default_factory=dict)  # by seed
    ignores_seeds: bool = False
    _next_seed: int = 1
    _repeat: Trial | None = None  # of the first run, in a job that is judged by its outputs
    _has_missed: bool = False

    def __post_init__(self) -> None:
        self.plain[0] = first = self.runner.run_plain("without dropcast")
        if failure := first.failure():
            raise ValueError(failure)
        self.judge = Judge(self.standard.metric, first)

    def measure(self, label: str, settings: Mapping[str, str], is_final: bool = False) -> Finding:
        """One seed is enough to pass, unless the finding `is_final` and others have been needed."""
        trials = [self.runner.run(label, settings)]
        if not self.judge.has_number:
            return self._with_spread_of_outputs(self.judged(trials))
        fewest = self.standard.seeds or (min(_FEW_SEEDS, len(self.plain)) if is_final else 1)
        while not (finding := self.judged(trials)).fault:
            if len(trials) >= fewest and not any(each.is_over for each in finding.gaps):
                break
            self._run_plain_seeds(max(_FEW_SEEDS, len(trials)))
            # Until some setting has missed on several seeds, one bad seed proves nothing.
            is_enough = len(trials) >= max(fewest, 1 if self._has_missed else _FEW_SEEDS)
            if is_enough and not (finding := self.judged(trials)).passes:
                break
            self._run_plain_seeds(len(trials) + 1)
            if len(trials) == len(self.plain):
                finding = self.judged(trials, is_last_look=True)
                break
            seed = list(self.plain)[len(trials)]
            trials.append(self.runner.run(f"{label}, seed {seed}", settings, seed))
        self._has_missed |= not finding.passes
        return finding

    def _run_plain_seeds(self, count: int) -> None:
        """Until there are so many, or no more may run. One that fails here too is left out."""
        first, most = self.plain[0], self.standard.seeds or _MOST_SEEDS
        while len(self.plain) < count and self._next_seed < most and not self.ignores_seeds:
            seed, self._next_seed = self._next_seed, self._next_seed + 1
            trial = self.runner.run_plain(f"without dropcast, seed {seed}", seed)
            # Two seeds may well reach one result, such as the highest reward, by different ways.
            signs = [(self.judge.value_of(x), x.losses or x.printed) for x in (trial, first)]
            self.ignores_seeds = len(self.plain) == 1 and signs[0] == signs[1]
            if not self.ignores_seeds and not self.judge.fault_of(trial, first):
                self.plain[seed] = trial

    def _with_spread_of_outputs(self, finding: Finding) -> Finding:
        """Outputs are compared call by call, so it is a repeat and not a seed that shows noise."""
        if finding.passes:
            return finding
        self._repeat = self._repeat or self.runner.run_plain("without dropcast, again")
        repeat = self.judged([self._repeat])
        if repeat.fault:
            raise ValueError(
                f"in a second run without dropcast, {repeat.fault}. Make the job repeatable, or "
                "give a --metric that it prints"
            )
        return replace(finding, gap=finding.gap._replace(noise=2 * repeat.gap.size))

    def judged(self, trials: list[Trial], is_last_look: bool = False) -> Finding:
        plain, budget = list(self.plain.values()), self.standard.budget
        speed = Speed(Timing.of(plain), Timing.of(trials))
        if fault := next(filter(None, map(self.judge.fault_of, trials, plain)), None):
            return Finding(trials, speed, Gap(math.inf, budget.size), fault=fault)
        if not self.judge.has_number:
            errors = (each[0 if budget.is_relative else 1] for each in trials[0].output_errors)
            return Finding(
                trials, speed, Gap(error := statistics.fmean(errors), budget.size), error
            )
        wants, gots = ([self.judge.value_of(x) or 0 for x in each] for each in (plain, trials))
        scale = statistics.fmean(map(abs, wants[: len(gots)])) if budget.is_relative else 1
        difference, reach = self._mean_gap(wants, gots, scale, is_last_look)
        size = {"lower": difference, "higher": -difference, None: abs(difference)}
        gap = Gap(size[self.standard.better], budget.size, reach)
        lag = self._lag_of(trials, is_last_look)
        return Finding(trials, speed, gap, difference, statistics.fmean(gots), lag)

    def _mean_gap(
        self, wants: list[float], gots: list[float], scale: float, is_last_look: bool
    ) -> tuple[float, float]:
        """With its noise, and both as shares of `scale`."""
        gaps = [got - want for want, got in zip(wants, gots, strict=False)]
        reach = noise.noise_of(gaps, wants, is_last_look) if len(wants) > 1 else 0
        mean = statistics.fmean(gaps)
        if not scale:
            return (math.copysign(math.inf, mean) if abs(mean) > reach else 0), 0
        return mean / scale, reach / abs(scale)

    def _lag_of(self, trials: list[Trial], is_last_look: bool) -> Gap | None:
        plain = list(self.plain.values())
        has_curves = all(map(results.has_curve, plain + trials))
        if not (self.standard.checks_learning and has_curves and results.has_moved(plain[0])):
            return None
        steps = min(len(each.losses) for each in plain + trials)
        wants, gots = (
            [Movement.of(each.losses[:steps]).fall for each in runs] for runs in (plain, trials)
        )
        if not (moved := statistics.fmean(wants[: len(gots)])):
            return None
        lead, reach = self._mean_gap(wants, gots, moved, is_last_look)
        # Dropout draws other masks in 16 bits, so single steps scatter.
        apart = [got - want for want, got in zip(plain[0].losses, trials[0].losses, strict=False)]
        return Gap(-lead, _MOST_LAG + 2 * Movement.of(apart).error / abs(moved), reach)
