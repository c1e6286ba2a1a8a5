"""`dropcast tune`: finds few rules that bring a job's result within a budget of fp32's."""

import json
import math
import re
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from dropcast import launcher, plot, results, rule_file, saved_reports, search, trials, tune_summary
from dropcast.results import Budget, Judge
from dropcast.search import Choice
from dropcast.trials import Trial
from dropcast.tune_summary import Outcome

_FP32_OUTPUTS = "outputs=fp32"
_NO_FP8 = ("linear=bf16", "addmm=bf16", "matmul=bf16", "mm=bf16")
_CLEARLY_FASTER = 1.1  # a run's time is not known more closely


@dataclass
class Request:
    metric: re.Pattern[str] | None
    budget: Budget
    steps: int | None
    output: Path
    chart: Path | None
    report: str | None  # as for `run`, of the last run
    shows_check: bool


def _say(words: str) -> None:
    print(f"dropcast: {words}", file=sys.stderr, flush=True)


@dataclass
class _Tuning:
    runner: trials.Runner
    judge: Judge
    budget: Budget
    given_rules: str
    outcomes: list[Outcome] = field(default_factory=list)
    errors: dict[str, float] = field(default_factory=dict)  # of the candidates, worst first
    checked: Trial | None = None

    def note(self, trial: Trial, title: str, rules: Choice | None) -> Outcome:
        flops = (trial.report or {}).get("matrix_flops", {})
        outcome = Outcome(
            number=len(self.outcomes) + 1,
            title=title,
            rules=rules,
            value=self.judge.value_of(trial),
            error=self.budget.error_in(self.judge.gap_of(trial)),
            speed=results.seconds_of(self.judge.plain) / results.seconds_of(trial),
            short_share=flops["in_16_bits"] / flops["all"] if flops.get("all") else None,
            trial=trial,
        )
        self.outcomes.append(outcome)
        _say(f"run {outcome.number}, {title}: error {self.budget.show(outcome.error)}")
        return outcome

    def _run(self, rules: Choice, settings: Mapping[str, str]) -> Trial:
        path = self.runner.folder / "rules"
        rule_file.write(path, "\n".join([self.given_rules, *rules]))
        label = f"run {len(self.outcomes) + 1}"
        return self.runner.run(label, {"DROPCAST_RULES": f"@{path}", **settings})

    def attempt(self, rules: Choice) -> Outcome:
        return self.note(self._run(rules, {}), tune_summary.title_of(rules), rules)

    def is_within(self, outcome: Outcome) -> bool:
        return outcome.error <= self.budget.size

    def measure_spread(self) -> None:
        again = self.runner.run_plain("run 2")
        spread = self.note(again, "fp32 again", None).error
        if not math.isfinite(spread):
            raise ValueError(
                f"two runs in fp32 did not both give {self.judge.subject}, or not for the same "
                "inputs. Make the job repeatable, or give another --metric"
            )
        if spread > self.budget.size:
            asked, self.budget = self.budget, self.budget._replace(size=2 * spread)
            print(
                f"The budget of {asked.show(asked.size)} is below fp32's own spread: two runs "
                f"differ by {asked.show(spread)}. Twice that is used instead, so seed the job "
                "for a closer answer."
            )

    def rank_layers(self, base: Choice) -> Choice:
        watch = {"DROPCAST_CHECK": "1", "DROPCAST_REPORT": self.runner.report_setting}
        # The check does not see into compiled code.
        self.checked = self._run(base, {**watch, "TORCH_COMPILE_DISABLE": "1"})
        self.note(self.checked, f"{tune_summary.title_of(base)}, with the check", None)
        layers = ((self.checked.report or {}).get("check") or {}).get("layers")
        if not layers:
            raise ValueError(self.checked.failure() or "the check saw no layer that was lowered")
        self.errors = {each["rule"]: each["error"] for each in layers}
        return tuple(self.errors)

    def fewest_of(self, ranked: Choice, base: Choice = ()) -> Choice | None:
        return search.fewest(ranked, lambda rules: self.is_within(self.attempt((*base, *rules))))

    def search_rules(self, base: Choice = ()) -> Choice | None:
        """Every attempt has the `base` rules too."""
        ranked = self.rank_layers(base)
        by_outputs = self.attempt((*base, _FP32_OUTPUTS))
        if (chosen := self.fewest_of(ranked, base)) is None:
            return by_outputs.rules if self.is_within(by_outputs) else None
        by_rules = next(each for each in self.outcomes if each.rules == (*base, *chosen))
        is_quicker = by_outputs.speed > _CLEARLY_FASTER * by_rules.speed
        if self.is_within(by_outputs) and (is_quicker or len(chosen) == len(ranked)):
            return by_outputs.rules
        return (*base, *search.merged(chosen, ranked))

    def search_from_fp8(self) -> Choice | None:
        if not self.is_within(self.attempt(_NO_FP8)):
            return self.search_rules(_NO_FP8)
        self.rank_layers(())
        self.errors = {f"{rule.removesuffix('fp32')}bf16": x for rule, x in self.errors.items()}
        chosen = self.fewest_of(ranked := tuple(self.errors))
        if chosen is None or len(chosen) == len(ranked):
            return _NO_FP8
        return tuple(search.merged(chosen, ranked))

    def find(self) -> Outcome:
        """The run with the answer."""
        self.measure_spread()
        unruled = self.attempt(())
        if not unruled.trial.code and unruled.short_share == 0:
            raise ValueError(
                "nothing was lowered, so there is nothing to tune. A job on the CPU needs "
                "--devices cpu; `dropcast run` names any other cause"
            )
        if self.is_within(unruled):
            return unruled
        has_fp8 = (unruled.trial.report or {}).get("matrix_flops", {}).get("in_fp8")
        if (rules := self.search_from_fp8() if has_fp8 else self.search_rules()) is not None:
            return self.attempt(rules)
        if failure := self.outcomes[-1].trial.failure():
            raise ValueError(failure)
        return self.outcomes[-1]

    def best_so_far(self) -> Outcome | None:
        def cost(each: Outcome) -> tuple[float, float]:
            return (0, len(each.rules or ())) if self.is_within(each) else (1, each.error)

        tried = (each for each in self.outcomes if each.rules and math.isfinite(each.error))
        return min(tried, key=cost, default=None)

    def reason_for(self, rule: str) -> str:
        if rule == _FP32_OUTPUTS:
            return "layers multiply in 16 bits, and the work between them stays fp32"
        if rule in _NO_FP8:
            return "the budget leaves no room for FP8"
        members = search.merged(tuple(self.errors), tuple(self.errors)).get(rule, [rule])
        worst = max(self.errors.get(each, 0) for each in members)
        precision = "FP8" if rule.endswith("=bf16") else "16 bits"
        return f"in {precision}, it or a reader of its result is off by up to {worst:.2%}"

    def save(self, outcome: Outcome, path: Path, command: list[str]) -> None:
        figures = tune_summary.figures_of(outcome, self.judge, self.budget)
        reasons = {rule: self.reason_for(rule) for rule in outcome.rules or ()}
        rule_file.write(path, rule_file.text_of(command, figures, self.given_rules, reasons))


def _show_insight(tuning: _Tuning, answer: Outcome, request: Request) -> None:
    wants_table = request.report in launcher.ON
    for is_wanted, trial in ((request.shows_check, tuning.checked), (wants_table, answer.trial)):
        if is_wanted and trial and trial.report:
            print(saved_reports.layout(saved_reports.merged([trial.report])), end="\n\n")
    if request.report and request.report not in (*launcher.ON, *launcher.OFF):
        Path(request.report).write_text(
            json.dumps(answer.trial.report or saved_reports.merged([{}]))
        )


def main(command: list[str], environment: Mapping[str, str], request: Request) -> int:
    """`environment` is the job's under the launcher. Raises ValueError for the user."""
    rule_file.check_target(request.output)
    if request.chart:
        plot.check_target(request.chart)
    given_rules = rule_file.expanded(environment.get("DROPCAST_RULES", ""))
    length = f"for {request.steps} steps" if request.steps else "to its end"
    _say(
        f"this runs `{shlex.join(command)}` many times, {length}. Whatever it writes is "
        "written each time. Ctrl-C keeps the best rules so far."
    )
    with trials.runner(command, environment, request.steps, not request.metric) as runner:
        runner.logs_progress = False
        plain = runner.run_plain("in fp32")
        tuning = _Tuning(runner, Judge(request.metric, plain), request.budget, given_rules)
        tuning.note(plain, "fp32", None)
        try:
            answer = tuning.find()
        except (KeyboardInterrupt, SystemExit):
            if best := tuning.best_so_far():
                tuning.save(best, request.output, command)
            print("\n" + tune_summary.table_of(tuning.outcomes, tuning.budget))
            print(tune_summary.farewell(best, tuning.judge, tuning.budget, request.output))
            raise
    tuning.save(answer, request.output, command)
    _show_insight(tuning, answer, request)
    points = tune_summary.points_of(tuning.outcomes)
    print(tune_summary.table_of(tuning.outcomes, tuning.budget), end="\n\n")
    print(plot.scatter_as_text(points, tuning.budget.size, tuning.budget.show), end="\n\n")
    if request.chart:
        plot.draw_scatter(request.chart, points, tuning.budget.show)
    print(
        tune_summary.verdict(answer, tuning.outcomes, tuning.judge, tuning.budget, request.output)
    )
    return 0
