"""The process that starts a trial, ends all that it has started, and cleans up after it."""

import contextlib
import functools
import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from dropcast.shield import libc, overlay, tracer, undo
from dropcast.shield.journal import Journal

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_THREADS_TOO = 0x40000000  # waitpid's __WALL
_STOP = signal.SIGUSR1  # from the command, or from the kernel when the command has died
_INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE = 5  # seconds for a launcher such as srun to pass a SIGTERM on
_WAY_OUT = "Name a folder with --unshielded to let trials change it, or / for all"


class Request(NamedTuple):
    command: Sequence[str]
    environment: Mapping[str, str]
    output: Path  # gets what the job prints
    unshielded: Sequence[Path]
    scratch: Path  # a temporary folder of the command's, for what the trial writes


def _end_descendants() -> None:
    """Orphans become this process's children, so none escapes by starting a session."""
    while True:
        for each in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError, IndexError):  # it has ended meanwhile
                if int(each.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                    os.kill(int(each.parent.name), signal.SIGKILL)
        try:
            while os.waitpid(-1, os.WNOHANG | _THREADS_TOO)[0]:
                pass
        except ChildProcessError:
            return
        time.sleep(0.01)


class _Keeper:
    def __init__(self, request: Request, command_process: int) -> None:
        self.request, self.command_process = request, command_process
        self.layers = request.scratch / "layers"
        self.journal: Journal | None = None
        self.job: subprocess.Popen[bytes] | None = None

    def _spawn(self, shield: Callable[[], None] | None) -> "subprocess.Popen[bytes]":
        def prepare() -> None:
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            libc.set_process_option(_PR_SET_PDEATHSIG, signal.SIGKILL)
            if shield:
                shield()

        command = self.request.command
        try:
            return subprocess.Popen(
                command,
                env=self.request.environment,
                stdin=subprocess.DEVNULL,
                start_new_session=True,
                preexec_fn=prepare,
            )
        except OSError as error:
            raise ValueError(f"cannot run {command[0]!r}: {error.strerror}") from None

    def _start(self) -> "subprocess.Popen[bytes]":
        unshielded = self.request.unshielded
        if Path("/") in unshielded:
            return self._spawn(None)
        self.layers.mkdir()
        with contextlib.suppress(subprocess.SubprocessError):
            return self._spawn(functools.partial(overlay.enter, self.layers, unshielded))
        self.journal = Journal(unshielded)
        try:
            job = self._spawn(tracer.be_traced)
        except subprocess.SubprocessError:
            raise ValueError(
                "the job's files cannot be shielded from its trials, since this system allows "
                "neither mounts nor ptrace. With `--unshielded /` they run all the same"
            ) from None
        tracer.attach(job.pid)
        return job

    def _on_signal(self, number: int, _frame: object) -> None:
        if number in _INTERRUPTS and os.getppid() == self.command_process:
            os.kill(self.command_process, number)
        # With the command gone, the user may be looking at their files already.
        is_urgent = number == signal.SIGALRM or os.getppid() != self.command_process
        if self.job:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.job.pid, signal.SIGKILL if is_urgent else signal.SIGTERM)
        signal.alarm(_GRACE)

    def _run_task(self) -> int:
        self.job = self._start()
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        while True:
            process, status = os.waitpid(-1, _THREADS_TOO)
            if os.WIFSTOPPED(status) and self.journal:
                tracer.resume(process, status, self.journal)
            elif process == self.job.pid:
                return os.waitstatus_to_exitcode(status)

    def run(self) -> int:
        """Returns the job's exit code. Raises ValueError for the user."""
        os.setsid()
        for each in (_STOP, signal.SIGALRM, *_INTERRUPTS):
            signal.signal(each, self._on_signal)
        libc.set_process_option(_PR_SET_CHILD_SUBREAPER, 1)
        libc.set_process_option(_PR_SET_PDEATHSIG, _STOP)
        try:
            return self._run_task()
        except OSError as error:
            raise ValueError(
                f"the trial was ended, since a file could not be shielded: {error}. {_WAY_OUT}"
            ) from None
        finally:
            self.job = None
            _end_descendants()
            if self.journal:
                undo.undo(self.journal.path)
            is_orphan = os.getppid() != self.command_process
            shutil.rmtree(self.request.scratch if is_orphan else self.layers, ignore_errors=True)


def _become_keeper(request: Request, command_process: int, answers: int) -> NoReturn:
    answer: dict[str, Any] = {}
    try:
        # Whoever reads the command's output to its end thus waits for the clean-up too.
        os.dup(2)
        output = os.open(request.output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND)
        for each in (1, 2):
            os.dup2(output, each)
        answer["code"] = _Keeper(request, command_process).run()
    except Exception as error:
        answer["error"] = str(error) if isinstance(error, ValueError) else repr(error)
    finally:
        with contextlib.suppress(BrokenPipeError):
            os.write(answers, json.dumps(answer).encode())
        os._exit(0)


class ShieldedJob:
    """The command's handle on a keeper. `finish` must be called."""

    def __init__(self, request: Request) -> None:
        libc.set_process_option(_PR_SET_CHILD_SUBREAPER, 1)
        self._earlier_journals = undo.abandoned()
        self._answers, answers = os.pipe()
        command_process = os.getpid()
        # The keeper takes its signals once it has a job to pass them on to.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, (_STOP, *_INTERRUPTS))
        if (keeper := os.fork()) == 0:
            _become_keeper(request, command_process, answers)
        self._keeper = keeper
        os.close(answers)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def has_ended(self) -> bool:
        return bool(os.waitid(os.P_PID, self._keeper, os.WEXITED | os.WNOHANG | os.WNOWAIT))

    def finish(self) -> int:
        """Ends the job if need be, and returns its exit code. Raises ValueError for the user."""
        # A second Ctrl-C waits until the files are back.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _INTERRUPTS)
        try:
            os.kill(self._keeper, _STOP)
            with os.fdopen(self._answers) as answers:
                answer = json.loads(answers.read() or "{}")
            os.waitpid(self._keeper, 0)
            if not answer:  # the keeper itself was killed
                _end_descendants()
                for journal in {*undo.abandoned()} - {*self._earlier_journals}:
                    undo.undo(journal)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if "code" not in answer:
            raise ValueError(answer.get("error", "the trial was killed from outside"))
        return int(answer["code"])
