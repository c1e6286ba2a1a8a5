"""Inside a job that `compare` or `tune` runs: logs its steps, and ends it after enough of them."""

import json
import os
import resource
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch

from _dropcast_autoload import own_operators
from _dropcast_autoload.trial_orders import CALL, KINDS, PASS, UPDATE, Orders

_PATIENCE = 20  # seconds for a job that has only called its model to start training
_ELEMENTS_SUMMED = 2**16


def _is_readable(weight: torch.Tensor) -> bool:
    is_plain = type(weight) in (torch.Tensor, torch.nn.Parameter) and weight.layout == torch.strided
    return bool(
        is_plain
        and weight.is_floating_point()
        and not weight.is_meta
        and weight.untyped_storage().nbytes()  # FSDP frees its weights between uses
    )


def wait_for_device() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def _peak_memory() -> dict[str, object]:
    if torch.cuda.is_initialized():
        return {"memory": "GPU", "peak": torch.cuda.max_memory_allocated()}
    return {"memory": "host", "peak": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024}


class StepLog:
    def __init__(self, orders: Orders) -> None:
        self.orders, self.folder, self.process = orders, Path(orders.folder), os.getpid()
        self.kind = orders.kind or CALL
        self.counts = dict.fromkeys(KINDS, 0)
        self.last_ends: dict[str, float] = {}
        self.has_optimizer = False
        self._described: set[str] = set()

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

    def note_read(self, path: Path) -> None:
        is_ours = path.parent == self.folder or path.suffix == ".pyc"
        if is_ours or not os.path.isfile(path):  # noqa: PTH113  (it never raises)
            return
        if self.orders.first_start <= path.stat().st_mtime < self.orders.start:
            self._write(read=str(path.absolute()))

    def note_weights(self, kind: str, weights: Iterable[torch.Tensor]) -> None:
        """Their sums at the start show whether runs start alike, even if one has rounded them."""
        if kind in self._described:
            return
        self._described.add(kind)
        local = (getattr(each, "_local_tensor", each) for each in weights)
        parts = [each.detach().flatten()[:_ELEMENTS_SUMMED] for each in filter(_is_readable, local)]
        sums = [
            repr(sum(sorted(float(each.to(short).cpu().double().sum()) for each in parts)))
            for short in (torch.float16, torch.bfloat16)
        ]
        self._write(start=kind, sums=sums, is_short=any(each.itemsize < 4 for each in parts))

    def note_step(self, kind: str, **facts: Any) -> None:
        wait_for_device()
        last_end = self.last_ends.get(kind)
        seconds = None if last_end is None else time.perf_counter() - last_end
        self._write(kind=kind, **{"seconds": seconds, "loss": None, **_peak_memory(), **facts})
        self.kind = kind
        self.counts[kind] += 1
        self.last_ends[kind] = time.perf_counter()
        self.end_if_done()

    def end_if_done(self) -> None:
        if self.counts[self.kind] != self.orders.steps:
            return
        if self.orders.kind is None and self.kind != UPDATE:
            waited = time.perf_counter() - self.last_ends[self.kind]
            if self.has_optimizer or (self.kind != PASS and waited < _PATIENCE):
                return
        self.write_report()
        sys.stdout.flush()
        sys.stderr.flush()
        self._write(end=True)
        # An exception would let the job save this short run over its real results.
        os._exit(0)

    def write_report(self) -> None:
        if self._described and self.is_speaker() and own_operators.exist():
            import dropcast

            (self.folder / "report").write_text(json.dumps(dropcast.report()))
