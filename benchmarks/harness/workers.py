"""Runs a measurement in a process of its own, one turn at a time.

A measurement is a generator. It warms up and yields, and then yields again after each turn of
timing. Each time it gives all its figures so far, as {column: {figure: value}}. Between turns its
process sleeps.
"""

import contextlib
import ctypes
import faulthandler
import gc
import multiprocessing
import os
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from pathlib import Path
from unittest import mock

import dropcast
import torch

PR_SET_PDEATHSIG = 1


def start_other_build(folder: Path, libraries: list[str]) -> None:
    """Starts the process that the workers of another build are forked from.

    They cannot be forked from this one, since `import torch` has run a part of this build.
    """
    path = [str(folder), *sys.path]
    forkserver.set_forkserver_preload([*libraries, "dropcast"])
    with (
        mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(path)),
        mock.patch.object(sys, "path", path),
    ):
        forkserver.ensure_running()


def give_back_memory() -> float:
    """Returns the GiB of the GPU's memory that the process keeps."""
    if not torch.cuda.is_initialized():
        return 0.0
    gc.collect()
    torch.cuda.empty_cache()
    return torch.cuda.memory_reserved() / 2**30


def serve(measure: Callable[[], Iterator[dict]], build: Path | None, cache: str, pipe: Connection):
    os.setsid()  # so that the compilers which it starts can be ended with it
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # a run may be cut off
    os.environ["DROPCAST_KERNEL_CACHE"] = cache
    warnings.simplefilter("ignore")
    faulthandler.enable(sys.__stderr__)  # a crash should say where it was
    try:
        if build and not Path(dropcast.__file__).is_relative_to(build):
            raise ImportError(f"dropcast came from {dropcast.__file__}, and not from {build}")
        for turn, figures in enumerate(measure()):
            pipe.send({"figures": figures} | ({} if turn else {"held_gib": give_back_memory()}))
            pipe.recv()
        pipe.send({"is_done": True})
    except Exception as error:
        traceback.print_exc()
        pipe.send({"is_done": True, "failure": f"{type(error).__name__}: {error}"[:300]})
    signal.pause()  # tearing CUDA down would take longer than being killed


@dataclass
class Worker:
    """The runner's side of one such process."""

    label: str
    measure: Callable[[], Iterator[dict]]
    gib: float  # of the GPU's memory, at most
    build: Path | None = None  # another build of dropcast, after `start_other_build`
    figures: dict = field(default_factory=dict)
    failure: str | None = None

    def start(self, seconds: float) -> None:
        """Starts the warm-up, which may take so many seconds."""
        self.figures, self.failure, self.held_gib, self.is_done = {}, None, 0.0, False
        self.cache = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        context = multiprocessing.get_context("forkserver" if self.build else "fork")
        self.pipe, theirs = context.Pipe()
        arguments = (self.measure, self.build, self.cache.name, theirs)
        self.process = context.Process(target=serve, args=arguments)
        self.process.start()
        theirs.close()
        self.deadline = time.monotonic() + seconds

    @property
    def is_busy(self) -> bool:
        return self.deadline is not None

    def collect(self, seconds: float = 0) -> None:
        """Takes its answer if that comes within the seconds, and ends it if it is overdue."""
        try:
            if self.pipe.poll(seconds):
                answer = self.pipe.recv()
            elif time.monotonic() >= self.deadline:
                answer = {"is_done": True, "failure": "gave no answer in time"}
            else:
                return
        except (EOFError, ConnectionError):
            self.process.join(5)
            answer = {"is_done": True, "failure": f"died with exit code {self.process.exitcode}"}
        self.deadline = None
        self.figures = answer.get("figures", self.figures)
        self.held_gib = answer.get("held_gib", self.held_gib)
        self.failure, self.is_done = answer.get("failure"), answer.get("is_done", False)
        if self.failure:
            self.stop()

    def take_turn(self, seconds: float) -> None:
        with contextlib.suppress(ConnectionError):  # `collect` tells that it has died
            self.pipe.send("go")
        self.deadline = time.monotonic() + seconds
        while self.is_busy:
            self.collect(seconds)

    def kill(self) -> None:
        if not self.pipe.closed:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()  # it may have no group yet

    def stop(self) -> None:
        """Returns once its memory is free."""
        self.kill()
        self.process.join(10)
        self.pipe.close()
        self.cache.cleanup()
