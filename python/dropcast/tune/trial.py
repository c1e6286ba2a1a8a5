"""What is known of one run of the job, from the log that it writes."""

from dataclasses import dataclass, field
from typing import Any

from _dropcast_trial.orders import CALL, KINDS, PASS, UPDATE

from dropcast.output.merging import Report

STEP_NAMES = {UPDATE: "optimizer steps", PASS: "backward passes", CALL: "calls of the model"}
_OUTPUT_SHOWN = 2000  # letters


@dataclass
class Trial:
    label: str
    by_kind: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    starts: dict[str, Any] = field(default_factory=dict)  # its weights, before each kind of step
    # Relative and absolute, of each call of the model that the first run made too.
    output_errors: list[tuple[float, float]] = field(default_factory=list)
    uses: set[str] = field(default_factory=set)  # of autocast and profiler, by the job itself
    was_stopped: bool = False
    code: int = 0
    printed: str = ""
    seconds: float = 0
    report: Report | None = None

    @property
    def kind(self) -> str:
        return max(self.by_kind, key=KINDS.index, default=UPDATE)

    @property
    def steps(self) -> list[dict[str, Any]]:
        return self.by_kind.get(self.kind, [])

    @property
    def losses(self) -> list[float]:
        return [step["loss"] for step in self.steps if step["loss"] is not None]

    def take(self, event: dict[str, Any]) -> None:
        if "kind" in event:
            self.by_kind.setdefault(event["kind"], []).append(event)
        elif "start" in event:
            self.starts.setdefault(event["start"], event)
        elif "errors" in event:
            self.output_errors += event["errors"]
        elif "uses" in event:
            self.uses.add(event["uses"])
        else:
            self.was_stopped = True

    def failure(self) -> str | None:
        if not self.code:
            return None
        last_words = self.printed[-_OUTPUT_SHOWN:].rstrip()
        return f"{self.label}, the job ended with code {self.code}. It printed:\n{last_words}"

    def starts_like(self, other: "Trial", kind: str) -> bool:
        if kind not in self.starts or kind not in other.starts:
            return kind not in self.starts and kind not in other.starts
        return bool({*self.starts[kind]["sums"]} & {*other.starts[kind]["sums"]})
