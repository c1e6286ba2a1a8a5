"""`dropcast compare`: runs a job's first steps without and with dropcast."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from _dropcast_autoload import step_log

from dropcast import comparison, plot
from dropcast.comparison import Run

_BAR_WIDTH = 30
_OUTPUT_SHOWN = 2000  # bytes


def _steps_in(log: Path) -> Run:
    return [json.loads(line) for line in log.read_text().split("\n")[:-1]]


def _show_progress(label: str, done: int, steps: int) -> None:
    filled = _BAR_WIDTH * done // steps
    bar = f"{label:<17} [{'#' * filled}{'.' * (_BAR_WIDTH - filled)}] {done}/{steps}"
    print(bar, end="\r" if sys.stderr.isatty() else "\n", file=sys.stderr, flush=True)


def _follow(job: "subprocess.Popen[bytes]", log: Path, label: str, steps: int) -> None:
    shown = -1
    while True:
        has_ended = job.poll() is not None
        done = min(log.read_bytes().count(b"\n"), steps)
        mark = done if sys.stderr.isatty() else 5 * done // steps  # a log gets few lines
        if mark != shown:
            _show_progress(label, done, steps)
            shown = mark
        if has_ended or done == steps:
            break
        time.sleep(0.02)
    if sys.stderr.isatty():
        print(file=sys.stderr)


def _end(job: "subprocess.Popen[bytes]") -> None:
    """With its workers, and whatever a shell script would start next. torchrun needs a SIGTERM."""
    for each in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(job.pid, each)
        with contextlib.suppress(subprocess.TimeoutExpired):
            job.wait(10)


def _run(command: list[str], environment: Mapping[str, str], label: str, steps: int) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        log, output = Path(folder, "steps"), Path(folder, "output")
        log.touch()
        try:
            with output.open("wb") as file:
                job = subprocess.Popen(
                    command,
                    env={**environment, step_log.VARIABLE: f"{steps}:{log}"},
                    stdin=subprocess.DEVNULL,
                    stdout=file,
                    stderr=file,
                    start_new_session=True,
                )
        except OSError as error:
            raise ValueError(f"cannot run {command[0]!r}: {error.strerror}") from None
        try:
            _follow(job, log, label, steps)
            code = job.poll()
        finally:
            _end(job)
        run, printed = _steps_in(log)[:steps], output.read_bytes()
    last_words = printed[-_OUTPUT_SHOWN:].decode(errors="replace").rstrip()
    if code and len(run) < steps:
        raise ValueError(f"{label}, the job ended with code {code}. It printed:\n{last_words}")
    if len(run) < 2:
        raise ValueError(
            f"{label}, the job took {len(run)} optimizer steps, and at least 2 are needed. It must "
            "step a torch.optim.Optimizer, in a Python that has the dropcast package"
        )
    return run


def main(command: list[str], environment: Mapping[str, str], steps: int, chart: Path | None) -> int:
    """`environment` is the job's under the launcher. Raises ValueError for the user."""
    if chart:
        plot.check_target(chart)
    print(
        f"dropcast: this runs `{shlex.join(command)}` twice, and stops it after {steps} optimizer "
        "steps each time. Whatever it writes until then is written twice.",
        file=sys.stderr,
    )
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # to end the job too
    plain = _run(command, {**environment, "DROPCAST": "off"}, "without dropcast", steps)
    cast = _run(command, environment, "with dropcast", steps)
    if (common := min(len(plain), len(cast))) < steps:
        print(f"dropcast: the job ended by itself after {common} steps", file=sys.stderr)
    plain, cast = plain[:common], cast[:common]
    print(comparison.describe(plain, cast))
    if chart:
        plot.draw(chart, comparison.losses_of(plain), comparison.losses_of(cast))
        print(f"The loss curves are in {chart}")
    return 0
