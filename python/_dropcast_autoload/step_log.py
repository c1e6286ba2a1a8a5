"""Inside a job that `dropcast compare` runs: logs each optimizer step, and ends the job."""

import functools
import json
import os
import random
import resource
import sys
import time
from pathlib import Path
from typing import Any

VARIABLE = "_DROPCAST_STEP_LOG"  # holds "STEPS:FILE"


class _StepLog:
    def __init__(self, steps: int, path: Path) -> None:
        self.steps_left, self.path = steps, path
        self.losses: list[Any] = []
        self.optimizer: object = None  # the first to step, since a loop may have several
        self.last_end: float | None = None

    def note_backward(self, roots: Any) -> None:
        import torch

        roots = roots if isinstance(roots, list | tuple) else [roots]
        # A reentrant checkpoint starts passes of its own.
        if torch._C._current_graph_task_id() < 0:
            tensors = (each for each in roots if isinstance(each, torch.Tensor))
            self.losses += [each.detach() for each in tensors if each.numel() == 1]

    def note_step(self, optimizer: object, *_: object) -> None:
        import torch

        self.optimizer = self.optimizer or optimizer
        if optimizer is not self.optimizer:
            return
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
            memory, peak = "GPU", torch.cuda.max_memory_allocated()
        else:
            memory, peak = "host", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        seconds = None if self.last_end is None else time.perf_counter() - self.last_end
        loss = sum(map(float, self.losses)) if self.losses else None
        self.losses.clear()
        if not torch.distributed.is_initialized() or torch.distributed.get_rank() == 0:
            with self.path.open("a") as file:
                step = {"seconds": seconds, "loss": loss, "memory": memory, "peak": peak}
                file.write(json.dumps(step) + "\n")
        self.steps_left -= 1
        if self.steps_left == 0:
            # An exception would let the job save this short run over its real results.
            sys.stdout.flush()
            os._exit(0)
        self.last_end = time.perf_counter()


def start(setting: str) -> None:
    import torch
    from torch.optim.optimizer import register_optimizer_step_post_hook

    steps, _, path = setting.partition(":")
    log, backward = _StepLog(int(steps), Path(path)), torch.autograd.backward

    @functools.wraps(backward)
    def note_and_run(tensors: Any, *args: Any, **kwargs: Any) -> Any:
        log.note_backward(tensors)
        return backward(tensors, *args, **kwargs)

    torch.autograd.backward = note_and_run
    register_optimizer_step_post_hook(log.note_step)
    _seed()


def _seed() -> None:
    """So that both runs start alike, even if the job sets no seed of its own after this."""
    import torch

    seed = int(os.environ.get("RANK", "0"))
    torch.manual_seed(seed)
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed)
