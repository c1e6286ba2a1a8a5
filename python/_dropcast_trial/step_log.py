"""Inside a job that `compare` or `tune` runs: logs its steps, and ends it after enough of them."""

import functools
import json
import os
import resource
import sys
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from _dropcast_autoload import own_operators

from _dropcast_trial import outputs
from _dropcast_trial.orders import CALL, KINDS, PASS, PROFILED_STEPS, UPDATE, Orders
from _dropcast_trial.step_profile import StepProfile

_PATIENCE = 20  # seconds for a job that has only called its model to start training
_ELEMENTS_SUMMED = 2**16


def _gpus_in_use() -> list[int]:
    """Not simply the current one, where a job on cuda:1 would gain a context."""
    count = torch.cuda.device_count() if torch.cuda.is_initialized() else 0
    return [each for each in range(count) if torch._C._cuda_hasPrimaryContext(each)]


def wait_for_device() -> None:
    for gpu in _gpus_in_use():
        torch.cuda.synchronize(gpu)


def _peak_memory() -> dict[str, object]:
    if gpus := _gpus_in_use():
        return {"memory": "GPU", "peak": sum(map(torch.cuda.max_memory_allocated, gpus))}
    return {"memory": "host", "peak": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024}


class StepLog:
    """Any of the job's threads may call it."""

    def __init__(self, orders: Orders) -> None:
        self.orders, self.folder, self.process = orders, Path(orders.folder), os.getpid()
        self.kind = orders.kind or CALL
        self.counts = dict.fromkeys(KINDS, 0)
        self.last_ends: dict[str, float] = {}
        self.has_optimizer = False
        self.outputs = outputs.Recorder(self.folder, is_first_run=orders.kind is None)
        self._described: set[str] = set()
        self._profile: StepProfile | None = None
        self._lock = threading.RLock()

    def is_speaker(self) -> bool:
        """Neither a data loader's worker nor a further rank."""
        has_rank = torch.distributed.is_initialized() and torch.distributed.get_rank()
        return os.getpid() == self.process and not has_rank

    def _write(self, **event: object) -> None:
        if self.is_speaker():
            with (self.folder / "log").open("a") as file:
                file.write(json.dumps(event) + "\n")

    def wants(self, kind: str) -> bool:
        if os.getpid() != self.process or self.counts[kind] == self.orders.steps:
            return False
        return kind == self.kind or (
            self.orders.kind is None and KINDS.index(kind) > KINDS.index(self.kind)
        )

    @functools.cache  # noqa: B019  (there is one log, which lasts as long as the process)
    def note_use_of(self, tool: str) -> None:
        self._write(uses=tool)

    def note_weights(self, kind: str, weights: Iterable[torch.Tensor]) -> None:
        """Their sums at the start show whether runs start alike, even if one has rounded them."""
        if kind in self._described:
            return
        self._described.add(kind)
        local = (getattr(each, "_local_tensor", each) for each in weights)
        parts = [
            each.detach().flatten()[:_ELEMENTS_SUMMED]
            for each in filter(outputs.is_readable, local)
        ]
        sums = [
            repr(sum(sorted(float(each.to(short).cpu().double().sum()) for each in parts)))
            for short in (torch.float16, torch.bfloat16)
        ]
        self._write(start=kind, sums=sums, is_short=any(each.itemsize < 4 for each in parts))

    def note_step(self, kind: str, **facts: Any) -> None:
        wait_for_device()
        with self._lock:
            if not self.wants(kind):  # another thread has taken the last step
                return
            last_end = self.last_ends.get(kind)
            seconds = None if last_end is None else time.perf_counter() - last_end
            facts = {"seconds": seconds, "loss": None, **_peak_memory(), **facts}
            self._write(kind=kind, **facts | self._end_profile(kind))
            self.kind = kind
            self.last_ends[kind] = time.perf_counter()
            self.counts[kind] += 1
            self.end_if_done()
            self._begin_profile(kind)

    def _begin_profile(self, kind: str) -> None:
        first = self.orders.profiled_from
        is_due = first is not None and first <= self.counts[kind] < first + PROFILED_STEPS
        if is_due and self._profile is None and self.is_speaker():
            self._profile = StepProfile(uses_gpu=bool(_gpus_in_use()))

    def _end_profile(self, kind: str) -> dict[str, object]:
        """A step's time does not count once a profile has begun, since launches stay slower."""
        if self.orders.profiled_from is None or self.counts[kind] < self.orders.profiled_from:
            return {}
        if self._profile is None or self._profile.thread != threading.get_ident():
            return {"seconds": None}
        ended, self._profile = self._profile, None
        return {"seconds": None, "gpu_seconds": ended.end()}

    def end_if_done(self) -> None:
        if self.counts[self.kind] != self.orders.steps or os.getpid() != self.process:
            return
        if self.orders.kind is None and self.kind != UPDATE:
            waited = time.perf_counter() - self.last_ends[self.kind]
            if self.has_optimizer or (self.kind != PASS and waited < _PATIENCE):
                return
        with self._lock:
            self.finish()
            sys.stdout.flush()
            sys.stderr.flush()
            self._write(end=True)
            # An exception would let the job send this short run's results to a logger or a hub.
            os._exit(0)

    def finish(self) -> None:
        if not self._described or not self.is_speaker():
            return
        if report := own_operators.call("report"):
            (self.folder / "report").write_text(report, "utf-8")
        if self.kind == CALL:
            self._write(errors=self.outputs.finish())
