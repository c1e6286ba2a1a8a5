"""Finds few rules that bring a job's result within a budget of fp32's."""

import math
import sys
from dataclasses import dataclass, field
from pathlib import Path

from dropcast.output import files
from dropcast.tune import rule_file, search, summary
from dropcast.tune.experiment import Experiment, Finding
from dropcast.tune.search import Choice
from dropcast.tune.summary import Outcome
from dropcast.tune.trial import Trial

_NO_FP8 = ("linear=bf16", "addmm=bf16", "matmul=bf16", "mm=bf16")


def say(words: str) -> None:
    print(f"dropcast: {words}", file=sys.stderr, flush=True)


@dataclass
class Tuning:
    experiment: Experiment
    given_rules: str
    outcomes: list[Outcome] = field(default_factory=list)
    errors: dict[str, float] = field(default_factory=dict)  # of the candidates, worst first
    checked: Trial | None = None

    def note(self, finding: Finding, title: str, rules: Choice | None) -> Outcome:
        self.outcomes.append(outcome := Outcome(len(self.outcomes) + 1, title, rules, finding))
        error = self.experiment.standard.budget.show(outcome.error)
        say(f"run {outcome.number}, {title}: error {error}{outcome.remark}")
        return outcome

    def table(self) -> str:
        # More seeds may have run without dropcast since that row was made.
        plain = self.experiment.judged(list(self.experiment.plain.values()))
        rows = [self.outcomes[0]._replace(finding=plain), *self.outcomes[1:]]
        return summary.table_of(rows, self.experiment.standard.budget)

    @property
    def _label(self) -> str:
        return f"run {len(self.outcomes) + 1}"

    def _settings_for(self, rules: Choice) -> dict[str, str]:
        path = self.experiment.runner.folder / "rules"
        files.write(path, "\n".join([self.given_rules, *rules]))
        return {"DROPCAST_RULES": f"@{path}"}

    def attempt(self, rules: Choice, is_final: bool = False) -> Outcome:
        finding = self.experiment.measure(self._label, self._settings_for(rules), is_final)
        return self.note(finding, summary.title_of(rules), rules)

    def rank_layers(self, base: Choice) -> Choice:
        runner = self.experiment.runner
        watch = {"DROPCAST_CHECK": "1", "DROPCAST_REPORT": runner.report_setting}
        # The check does not see into compiled code.
        settings = {**self._settings_for(base), **watch, "TORCH_COMPILE_DISABLE": "1"}
        self.checked = runner.run(self._label, settings)
        finding = self.experiment.judged([self.checked])
        finding.gap = finding.gap._replace(noise=0)  # one run says nothing of that
        self.note(finding, f"{summary.title_of(base)}, with the check", None)
        layers = ((self.checked.report or {}).get("check") or {}).get("layers")
        if not layers:
            raise ValueError(self.checked.failure() or "the check saw no layer that was lowered")
        self.errors = {each["rule"]: each["error"] for each in layers}
        return tuple(self.errors)

    def fewest_of(self, ranked: Choice, base: Choice = ()) -> Choice | None:
        return search.fewest(ranked, lambda rules: self.attempt((*base, *rules)).finding.passes)

    def search_rules(self, base: Choice = ()) -> Choice | None:
        """Every attempt has the `base` rules too."""
        ranked = self.rank_layers(base)
        if (chosen := self.fewest_of(ranked, base)) is None:
            return None
        return (*base, *search.merged(chosen, ranked))

    def search_from_fp8(self) -> Choice | None:
        if not self.attempt(_NO_FP8).finding.passes:
            return self.search_rules(_NO_FP8)
        self.rank_layers(())
        self.errors = {f"{rule.removesuffix('fp32')}bf16": x for rule, x in self.errors.items()}
        chosen = self.fewest_of(ranked := tuple(self.errors))
        if chosen is None or len(chosen) == len(ranked):
            return _NO_FP8
        return tuple(search.merged(chosen, ranked))

    def find(self) -> Outcome:
        """The run with the answer."""
        unruled = self.attempt(())
        if not unruled.finding.trials[0].code and unruled.short_share == 0:
            raise ValueError(
                "nothing was lowered, so there is nothing to tune. A job on the CPU needs "
                "--devices cpu; `dropcast run` names any other cause"
            )
        if unruled.finding.passes:
            return unruled
        rules = self.search_from_fp8() if unruled.flops.get("in_fp8") else self.search_rules()
        if rules is not None:
            return self.attempt(rules, is_final=True)
        if failure := self.outcomes[-1].finding.trials[-1].failure():
            raise ValueError(failure)
        return self.outcomes[-1]

    def best_so_far(self) -> Outcome | None:
        def cost(each: Outcome) -> tuple[float, float]:
            return (0, len(each.rules or ())) if each.finding.passes else (1, each.error)

        tried = (each for each in self.outcomes if each.rules and math.isfinite(each.error))
        return min(tried, key=cost, default=None)

    def reason_for(self, rule: str) -> str:
        if rule in _NO_FP8:
            return "the budget leaves no room for FP8"
        members = search.merged(tuple(self.errors), tuple(self.errors)).get(rule, [rule])
        worst = max(self.errors.get(each, 0) for each in members)
        precision = "FP8" if rule.endswith("=bf16") else "16 bits"
        return f"in {precision}, it or a reader of its result is off by up to {worst:.2%}"

    def save(self, outcome: Outcome, path: Path) -> Path:
        figures = summary.figures_of(outcome, self.experiment)
        reasons = {rule: self.reason_for(rule) for rule in outcome.rules or ()}
        if (saved := rule_file.save(path, figures, self.given_rules, reasons)) != path:
            say(f"{path} has been edited meanwhile, so the rules are in {saved}")
        return saved

    def say_farewell(self, path: Path) -> None:
        print("\n" + self.table())
        if best := self.best_so_far():
            print(summary.farewell(best, self.experiment, self.save(best, path)))
        else:
            print("Stopped before any rule was tried, so none was written.")
