"""`dropcast tune`: runs the search for rules, and shows and saves what it has found."""

import json
from dataclasses import dataclass
from pathlib import Path

from dropcast._settings import OFF, ON
from dropcast.output import files, saved_reports
from dropcast.output.merging import merged
from dropcast.tune import plot, rule_file, summary
from dropcast.tune.experiment import Experiment, Standard
from dropcast.tune.runner import SHIELD_NOTICE, Job, runner_for
from dropcast.tune.trial import Trial
from dropcast.tune.tuning import Tuning, say


@dataclass
class Request:
    output: Path
    chart: Path | None
    report: str | None  # as for `run`, of the last run
    shows_check: bool


def _show_insight(tuning: Tuning, answer: Trial, request: Request) -> None:
    wants_table = request.report in ON
    for is_wanted, trial in ((request.shows_check, tuning.checked), (wants_table, answer)):
        if is_wanted and trial and trial.report:
            print(saved_reports.layout(merged([trial.report])), end="\n\n")
    if request.report and request.report not in (*ON, *OFF):
        if not files.may_put_report_at(path := Path(request.report)):
            path = files.free_name_beside(path)
            say(f"{request.report} is not a report, so the report is in {path}")
        files.write(path, json.dumps(answer.report or merged([{}])))


def main(job: Job, standard: Standard, request: Request) -> int:
    """Raises ValueError for the user."""
    given_rules = rule_file.expanded(job.environment.get("DROPCAST_RULES", ""))
    rule_file.check_target(request.output, given_rules)
    if request.chart:
        plot.check_target(request.chart)
    say(
        f"this runs the job many times, {job.length}. {SHIELD_NOTICE} Ctrl-C keeps the "
        "best rules so far."
    )
    with runner_for(job, compares_outputs=not standard.metric, logs_progress=False) as runner:
        experiment = Experiment(runner, standard)
        judge, budget = experiment.judge, standard.budget
        if judge.problem:
            raise ValueError(f"{judge.plain.label}, {judge.problem}")
        tuning = Tuning(experiment, given_rules)
        tuning.note(experiment.judged([judge.plain]), judge.baseline, None)
        try:
            answer = tuning.find()
        except (KeyboardInterrupt, SystemExit):
            tuning.say_farewell(request.output)
            raise
    path = tuning.save(answer, request.output)
    _show_insight(tuning, answer.finding.trials[0], request)
    points = summary.points_of(tuning.outcomes)
    print(tuning.table(), end="\n\n")
    print(plot.scatter_as_text(points, budget.size, budget.show), end="\n\n")
    if request.chart:
        plot.draw_scatter(request.chart, points, budget.show)
    print(summary.verdict(answer, tuning.outcomes, experiment, path))
    return 0
