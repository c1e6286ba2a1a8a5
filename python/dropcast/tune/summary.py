"""What `dropcast tune` tells of its runs."""

import math
import shlex
from pathlib import Path
from typing import NamedTuple

from dropcast.tune import verdicts
from dropcast.tune.experiment import Experiment, Finding
from dropcast.tune.plot import Point
from dropcast.tune.results import Budget
from dropcast.tune.search import Choice

_DO_WITHOUT = "Run this job without dropcast."


class Outcome(NamedTuple):
    number: int
    title: str
    rules: Choice | None  # None for a run without dropcast, or under the check
    finding: Finding

    @property
    def error(self) -> float:
        return max(self.finding.gap.size, 0)

    @property
    def flops(self) -> dict[str, float]:
        return dict((self.finding.trials[0].report or {}).get("matrix_flops", {}))

    @property
    def short_share(self) -> float | None:
        """Of the products' FLOPs."""
        return self.flops["in_16_bits"] / self.flops["all"] if self.flops.get("all") else None

    @property
    def remark(self) -> str:
        if lag := self.finding.deciding_lag:
            return f" (learns {lag.size:.0%} less)"
        return " (within the noise)" if self.finding.gap.is_within_noise else ""


def title_of(rules: Choice) -> str:
    more = f" and {len(rules) - 1} more" if len(rules) > 1 else ""
    return rules[0] + more if rules else "no rules"


def table_of(outcomes: list[Outcome], budget: Budget) -> str:
    rows = [("run", "seeds", "result", "error", "speed", "in 16 bits", "")]
    for each in outcomes:
        trials, value = each.finding.trials, each.finding.value
        rows.append(
            (
                str(each.number),
                str(len(trials)),
                "failed" if trials[-1].code else "" if value is None else f"{value:.5g}",
                budget.show(each.error),
                f"{each.finding.speed.ratio:.2f}×",
                "" if each.short_share is None else f"{each.short_share:.1%}",
                each.title + each.remark,
            )
        )
    return "\n".join("{:>3}{:>7}{:>12}{:>12}{:>8}{:>12}  {}".format(*row).rstrip() for row in rows)


def points_of(outcomes: list[Outcome]) -> list[Point]:
    timed = [outcomes[0], *(each for each in outcomes if each.rules is not None)]
    finite = (each for each in timed if math.isfinite(each.error))
    return [Point(each.number, each.finding.speed.ratio, each.error) for each in finite]


def figures_of(outcome: Outcome, experiment: Experiment) -> str:
    finding, budget = outcome.finding, experiment.standard.budget
    words, limit = verdicts.figures_of(finding, experiment), budget.show(budget.size)
    if finding.fault or outcome.remark or finding.gap.size < 0:
        return words
    return f"{words}, {'over' if finding.gap.is_over else 'within'} the budget of {limit}"


def _speed_of(finding: Finding) -> str:
    if finding.speed.is_slower:
        return f"But with dropcast the job {finding.speed}, so it may be best run without."
    return f"With dropcast the job {finding.speed}."


def _conclusion(
    answer: Outcome, outcomes: list[Outcome], experiment: Experiment, path: Path
) -> str:
    figures, rules, finding = figures_of(answer, experiment), answer.rules or (), answer.finding
    baseline, budget = experiment.judge.baseline, experiment.standard.budget
    only_plain = f"only {'plain fp32' if baseline == 'fp32' else baseline} will do"
    if not any(each.rules is not None and each.finding.passes for each in outcomes):
        return f"{only_plain}. Even with every layer in fp32, {figures}. {_DO_WITHOUT}"
    if not finding.passes:
        return (
            f"the rules in {path} were not confirmed. They had passed, but in the last run "
            f"{figures}. The job varies between runs: give more --seeds, or widen --budget."
        )
    if not rules and (doubt := verdicts.cannot_tell(finding, experiment)):
        return f"with no rules {figures}, but {doubt}. {_speed_of(finding)}"
    if not rules:
        return f"no rule is needed: {figures}. {_speed_of(finding)}"
    if answer.short_share == 0:
        return (
            f"{only_plain}: the budget of {budget.show(budget.size)} was met only with every layer "
            f"in fp32, as {path} has them. {_DO_WITHOUT}"
        )
    share, count = answer.short_share, f"{len(rules)} rule{'s' * (len(rules) > 1)}"
    kept = "" if share is None else f" {share:.1%} of the products stay in 16 bits."
    return "\n".join(
        [
            f"with {count}, {figures}.{kept} {_speed_of(finding)}",
            *(f"  {rule}" for rule in rules),
            f"Add this to `dropcast run`: --rules {shlex.quote(str(path))}",
        ]
    )


def verdict(answer: Outcome, outcomes: list[Outcome], experiment: Experiment, path: Path) -> str:
    # The run with no rules shows whether the rules mend anything that was wrong.
    unruled = next(each for each in outcomes if each.rules == ())
    caveats = (x for each in (answer, unruled) for x in verdicts.caveats(each.finding, experiment))
    conclusion = _conclusion(answer, outcomes, experiment, path)
    return "\n".join([f"Verdict: {conclusion}", *dict.fromkeys(caveats)])


def farewell(best: Outcome, experiment: Experiment, path: Path) -> str:
    return f"Stopped. {path} has the best rules so far: {figures_of(best, experiment)}."
