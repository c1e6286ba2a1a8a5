"""What `dropcast tune` tells of its runs."""

import math
import shlex
from pathlib import Path
from typing import NamedTuple

from dropcast.plot import Point
from dropcast.results import Budget, Judge
from dropcast.search import Choice
from dropcast.trials import Trial


class Outcome(NamedTuple):
    number: int
    title: str
    rules: Choice | None  # None for a run in fp32, or under the check
    value: float | None
    error: float
    speed: float  # as a multiple of fp32's
    short_share: float | None  # of the products' FLOPs
    trial: Trial


def title_of(rules: Choice) -> str:
    more = f" and {len(rules) - 1} more" if len(rules) > 1 else ""
    return rules[0] + more if rules else "no rules"


def table_of(outcomes: list[Outcome], budget: Budget) -> str:
    rows = [("run", "result", "error", "speed", "in 16 bits", "")]
    for each in outcomes:
        rows.append(
            (
                str(each.number),
                "failed" if each.trial.code else "" if each.value is None else f"{each.value:.5g}",
                budget.show(each.error),
                f"{each.speed:.2f}×",
                "" if each.short_share is None else f"{each.short_share:.1%}",
                each.title,
            )
        )
    return "\n".join("{:>3}{:>12}{:>12}{:>8}{:>12}  {}".format(*row).rstrip() for row in rows)


def points_of(outcomes: list[Outcome]) -> list[Point]:
    timed = [outcomes[0], *(each for each in outcomes if each.rules is not None)]
    return [
        Point(each.number, each.speed, each.error) for each in timed if math.isfinite(each.error)
    ]


def figures_of(outcome: Outcome, judge: Judge, budget: Budget) -> str:
    side = "within" if outcome.error <= budget.size else "over"
    gap = f"{budget.show(outcome.error)} from" if math.isfinite(outcome.error) else "nothing like"
    return f"{judge.subject} is {gap} fp32's, {side} the budget of {budget.show(budget.size)}"


def verdict(
    answer: Outcome, outcomes: list[Outcome], judge: Judge, budget: Budget, path: Path
) -> str:
    figures, rules = figures_of(answer, judge, budget), answer.rules or ()
    if not any(each.rules is not None and each.error <= budget.size for each in outcomes):
        return (
            f"Verdict: only plain fp32 will do. Even with every layer in fp32, {figures}. Run this "
            "job without dropcast."
        )
    if answer.error > budget.size:
        return (
            f"Verdict: the rules in {path} were not confirmed. They had passed, but in the last "
            f"run {figures}. The job varies between runs: seed it, or widen --budget."
        )
    if not rules:
        return f"Verdict: no rule is needed: {figures}."
    if answer.short_share == 0:
        return (
            f"Verdict: only plain fp32 will do: the budget of {budget.show(budget.size)} was met "
            f"only with every layer in fp32, as {path} has them. Run this job without dropcast."
        )
    share = answer.short_share
    kept = "" if share is None else f" {share:.1%} of the products stay in 16 bits."
    count = f"{len(rules)} rule{'s' * (len(rules) > 1)}"
    return "\n".join(
        [
            f"Verdict: with {count}, {figures}.{kept} The speed is {answer.speed:.2f}× fp32's.",
            *(f"  {rule}" for rule in rules),
            f"Add this to `dropcast run`: --rules {shlex.quote(str(path))}",
        ]
    )


def farewell(best: Outcome | None, judge: Judge, budget: Budget, path: Path) -> str:
    if best is None:
        return "Stopped before any rule was tried, so none was written."
    return f"Stopped. {path} has the best rules so far: {figures_of(best, judge, budget)}."
