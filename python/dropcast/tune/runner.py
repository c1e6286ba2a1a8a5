"""Runs a job again and again for `compare` and `tune`, and reads what each run logs."""

import contextlib
import json
import signal
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from _dropcast_trial.orders import PROFILED_STEPS, VARIABLE, Orders

from dropcast.output import saved_reports
from dropcast.shield import caches, keeper, undo
from dropcast.tune.trial import Trial

_BAR_WIDTH = 30
FEWEST_STEPS_TO_PROFILE = 20  # so that enough are left to be timed
SHIELD_NOTICE = (
    "What it writes to files is undone after each run. What it sends elsewhere, as to a remote "
    "logger or a database, is not."
)


def _show_progress(label: str, done: int, steps: int | None) -> None:
    if steps is None:
        bar = f"{label:<17} {done} steps"
    else:
        filled = _BAR_WIDTH * done // steps
        bar = f"{label:<17} [{'#' * filled}{'.' * (_BAR_WIDTH - filled)}] {done}/{steps}"
    print(bar, end="\r" if sys.stderr.isatty() else "\n", file=sys.stderr, flush=True)


@dataclass
class Job:
    command: list[str]
    environment: Mapping[str, str]  # the job's under the launcher
    steps: int | None
    unshielded: Sequence[Path]

    @property
    def length(self) -> str:
        return f"for {self.steps} steps" if self.steps else "to its end"


@dataclass
class Runner:
    """Its methods raise ValueError with a message for the user."""

    job: Job
    compares_outputs: bool
    scratch: Path
    logs_progress: bool  # a few lines for each run, where there is no terminal
    profiles: bool  # the last steps of each run with dropcast
    first: Trial | None = None

    @property
    def folder(self) -> Path:
        """For the files that this process and the trials share."""
        return self.scratch / "shared"

    @property
    def report_setting(self) -> str:
        return str(self.folder / "report")

    def run_plain(self, label: str, seed: int = 0) -> Trial:
        """Without dropcast. The first run must be such a one."""
        off = {"DROPCAST": "off", "DROPCAST_FUSION": "off", "DROPCAST_REPORT": self.report_setting}
        trial = self.run(label, off, seed, is_plain=True)
        if trial.report and trial.report["lowered_calls"] and not trial.starts:
            raise ValueError(
                "the job switches dropcast on by itself, so it has no plain run to go by. Take its "
                "call of dropcast::enable out; this command does that for it"
            )
        return trial

    def run(
        self, label: str, settings: Mapping[str, str], seed: int = 0, is_plain: bool = False
    ) -> Trial:
        log, output, report = (self.folder / name for name in ("log", "output", "report"))
        log.write_text("")
        report.unlink(missing_ok=True)
        kind = self.first.kind if self.first else None
        orders = Orders(
            str(self.folder),
            self.job.steps,
            kind,
            is_plain,
            self.compares_outputs,
            seed,
            None if is_plain else self._first_profiled_step(),
        )
        environment = {
            "PYTHONHASHSEED": str(seed),
            **self.job.environment,
            **settings,
            VARIABLE: json.dumps(orders),
            "DROPCAST_SEED": str(seed),
            "PYTHONUNBUFFERED": "1",
        }
        unshielded = [self.folder, *caches.folders(environment), *self.job.unshielded]
        request = keeper.Request(self.job.command, environment, output, unshielded, self.scratch)
        trial, start = Trial(label), time.perf_counter()
        job = keeper.ShieldedJob(request)
        try:
            self._follow(job, log, trial)
            trial.seconds = time.perf_counter() - start
        finally:
            code = job.finish()
        trial.code = 0 if trial.was_stopped else code
        trial.printed = output.read_text(errors="replace")
        trial.report = saved_reports.load(report) if report.exists() else None
        self.first = self.first or trial
        return trial

    def _first_profiled_step(self) -> int | None:
        # Two profilers cannot run at once.
        if not self.profiles or self.first is None or "profiler" in self.first.uses:
            return None
        steps = len(self.first.steps)
        return steps - PROFILED_STEPS if steps >= FEWEST_STEPS_TO_PROFILE else None

    def _follow(self, job: keeper.ShieldedJob, log: Path, trial: Trial) -> None:
        shown, unread, steps = -1, "", self.job.steps
        with log.open() as file:
            while True:
                has_ended = job.has_ended()
                *lines, unread = (unread + file.read()).split("\n")
                for line in lines:
                    trial.take(json.loads(line))
                done = min(len(trial.steps), steps or sys.maxsize)
                fifths = 5 * done // (steps or sys.maxsize) if self.logs_progress else shown
                if (mark := done if sys.stderr.isatty() else fifths) != shown:
                    _show_progress(trial.label, done, steps)
                    shown = mark
                if has_ended or trial.was_stopped:
                    break
                time.sleep(0.02)
        if sys.stderr.isatty():
            print(file=sys.stderr)


@contextlib.contextmanager
def runner_for(
    job: Job, compares_outputs: bool, logs_progress: bool, profiles: bool = False
) -> Iterator[Runner]:
    if undo.abandoned():
        raise ValueError(undo.ABANDONED)
    for each in (signal.SIGTERM, signal.SIGHUP):  # so that the trial is ended and undone too
        if signal.getsignal(each) != signal.SIG_IGN:
            signal.signal(each, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="dropcast-") as scratch:
        made = Runner(job, compares_outputs, Path(scratch).resolve(), logs_progress, profiles)
        made.folder.mkdir()
        yield made
