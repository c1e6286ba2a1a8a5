"""Turns the options that `compare` and `tune` share into a job and a standard to judge it by."""

import argparse

from dropcast._settings import OFF, folded
from dropcast.cli import compare, launcher, tune
from dropcast.cli.arguments import DEFAULT_STEPS
from dropcast.tune import results, rule_file
from dropcast.tune.experiment import Standard
from dropcast.tune.runner import Job

_DEFAULT_BUDGETS = {"compare": "2%", "tune": "1%"}


def main(options: argparse.Namespace, environment: dict[str, str]) -> int:
    metric = None if options.metric is None else results.parse_metric(options.metric)
    steps = options.steps or (None if metric else DEFAULT_STEPS)
    job = Job(options.command, environment, steps, options.unshielded)
    budget = getattr(options, "budget", None)
    standard = Standard(
        metric=metric,
        budget=results.Budget.parse(_DEFAULT_BUDGETS[options.action] if budget is None else budget),
        better=options.better,
        seeds=options.seeds,
        checks_learning=budget is None,
    )
    if options.action == "compare":
        return compare.main(job, standard, options.plot)
    if folded(environment["DROPCAST"]) in OFF:
        raise ValueError("dropcast is off, so there is nothing to tune. Give --dtype bf16 or fp16")
    request = tune.Request(
        output=options.output or rule_file.DEFAULT,
        chart=options.plot,
        report=options.report and launcher.report_setting(options.report),
        shows_check=options.check,
    )
    return tune.main(job, standard, request)
