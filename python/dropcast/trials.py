"""Runs a job again and again for `compare` and `tune`, and reads what each run logs."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from _dropcast_autoload import trial_orders
from _dropcast_autoload.trial_orders import CALL, KINDS, PASS, UPDATE

from dropcast import saved_reports

STEP_NAMES = {UPDATE: "optimizer steps", PASS: "backward passes", CALL: "calls of the model"}
_BAR_WIDTH = 30
_OUTPUT_SHOWN = 2000  # letters
_FILE_CLOCK_LAG = 0.02  # seconds


@dataclass
class Trial:
    label: str
    by_kind: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    starts: dict[str, Any] = field(default_factory=dict)  # its weights, before each kind of step
    earlier_files: list[str] = field(default_factory=list)  # that it read, and a run before wrote
    was_stopped: bool = False
    code: int = 0
    printed: str = ""
    seconds: float = 0
    report: saved_reports.Report | None = None

    @property
    def kind(self) -> str:
        return max(self.by_kind, key=KINDS.index, default=UPDATE)

    @property
    def steps(self) -> list[dict[str, Any]]:
        return self.by_kind.get(self.kind, [])

    def take(self, event: dict[str, Any]) -> None:
        if "kind" in event:
            self.by_kind.setdefault(event["kind"], []).append(event)
        elif "start" in event:
            self.starts.setdefault(event["start"], event)
        elif "read" in event:
            self.earlier_files.append(event["read"])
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


def _show_progress(label: str, done: int, steps: int | None) -> None:
    if steps is None:
        bar = f"{label:<17} {done} steps"
    else:
        filled = _BAR_WIDTH * done // steps
        bar = f"{label:<17} [{'#' * filled}{'.' * (_BAR_WIDTH - filled)}] {done}/{steps}"
    print(bar, end="\r" if sys.stderr.isatty() else "\n", file=sys.stderr, flush=True)


def _end(job: "subprocess.Popen[bytes]") -> None:
    """With its workers, and whatever a shell script would start next. torchrun needs a SIGTERM."""
    for each in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(job.pid, each)
        with contextlib.suppress(subprocess.TimeoutExpired):
            job.wait(10)


@dataclass
class Runner:
    """Its methods raise ValueError with a message for the user."""

    command: list[str]
    environment: Mapping[str, str]  # the job's under the launcher
    steps: int | None
    compares_outputs: bool
    folder: Path
    logs_progress: bool = True  # a few lines for each run, where there is no terminal
    first: Trial | None = None
    first_start: float = 0

    def run_plain(self, label: str) -> Trial:
        """In fp32. The first run must be such a one."""
        off = {"DROPCAST": "off", "DROPCAST_FUSION": "off", "DROPCAST_REPORT": self.report_setting}
        trial = self.run(label, off, is_plain=True)
        if failure := trial.failure():
            raise ValueError(failure)
        if trial.report and trial.report["lowered_calls"] and not trial.starts:
            raise ValueError(
                "the job switches dropcast on by itself, so it has no fp32 run to go by. Take its "
                "call of dropcast::enable out; this command does that for it"
            )
        return trial

    @property
    def report_setting(self) -> str:
        return str(self.folder / "report")

    def run(self, label: str, settings: Mapping[str, str], is_plain: bool = False) -> Trial:
        log, output, report = (self.folder / name for name in ("log", "output", "report"))
        log.write_text("")
        report.unlink(missing_ok=True)
        time.sleep(_FILE_CLOCK_LAG)
        start = time.time() - _FILE_CLOCK_LAG
        self.first_start = self.first_start or start
        kind = self.first.kind if self.first else None
        orders = trial_orders.Orders(
            str(self.folder),
            self.steps,
            kind,
            is_plain,
            self.compares_outputs,
            self.first_start,
            start,
        )
        own = {trial_orders.VARIABLE: json.dumps(orders), "PYTHONUNBUFFERED": "1"}
        job, trial = self._start({**self.environment, **settings, **own}, output), Trial(label)
        try:
            self._follow(job, log, trial)
            trial.code = 0 if trial.was_stopped else job.returncode
            trial.seconds = time.time() - start
        finally:
            _end(job)
        trial.printed = output.read_text(errors="replace")
        trial.report = saved_reports.load(report) if report.exists() else None
        self.first = self.first or trial
        self._refuse_resumed(trial, self.first)
        return trial

    def _start(self, environment: Mapping[str, str], output: Path) -> "subprocess.Popen[bytes]":
        try:
            with output.open("wb") as file:
                return subprocess.Popen(
                    self.command,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=file,
                    stderr=file,
                    start_new_session=True,
                )
        except OSError as error:
            raise ValueError(f"cannot run {self.command[0]!r}: {error.strerror}") from None

    def _follow(self, job: "subprocess.Popen[bytes]", log: Path, trial: Trial) -> None:
        shown, unread = -1, ""
        with log.open() as file:
            while True:
                has_ended = job.poll() is not None
                *lines, unread = (unread + file.read()).split("\n")
                for line in lines:
                    trial.take(json.loads(line))
                done = min(len(trial.steps), self.steps or sys.maxsize)
                fifths = 5 * done // (self.steps or sys.maxsize) if self.logs_progress else shown
                if (mark := done if sys.stderr.isatty() else fifths) != shown:
                    _show_progress(trial.label, done, self.steps)
                    shown = mark
                if has_ended or trial.was_stopped:
                    break
                time.sleep(0.02)
        if sys.stderr.isatty():
            print(file=sys.stderr)

    @staticmethod
    def _refuse_resumed(trial: Trial, first: Trial) -> None:
        # A run that failed may not have come so far.
        kinds = trial.starts if trial.code else (CALL, PASS)
        if trial.earlier_files and not all(trial.starts_like(first, kind) for kind in kinds):
            files = ", ".join(list(dict.fromkeys(trial.earlier_files))[:3])
            raise ValueError(
                f"the job resumes from its own checkpoint: it read {files}, which an earlier run "
                "wrote, and started from other weights. So the runs cannot be compared. Turn its "
                "resuming off, or give each run a folder of its own"
            )


@contextlib.contextmanager
def runner(
    command: list[str], environment: Mapping[str, str], steps: int | None, compares_outputs: bool
) -> Iterator[Runner]:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # to end the job too
    with tempfile.TemporaryDirectory() as folder:
        yield Runner(command, environment, steps, compares_outputs, Path(folder))
