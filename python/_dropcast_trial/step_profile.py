"""Inside a job that `compare` runs: finds how long the GPU works in each of a few steps."""

import threading
from collections.abc import Iterable
from typing import Any

import torch
from _dropcast_autoload import own_operators
from torch.profiler import ProfilerActivity, profile


def covered_length(spans: Iterable[tuple[float, float]]) -> float:
    """Kernels on several streams overlap, and that time counts once."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted(spans):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


class StepProfile:
    """It lasts for one step, and must end on the thread that began it."""

    def __init__(self, uses_gpu: bool) -> None:
        own_operators.call("name_lines")
        self.thread = threading.get_ident()
        # A profile of operators would switch replay off.
        self._profiler: Any = profile(activities=[ProfilerActivity.CUDA]) if uses_gpu else None
        if self._profiler:
            self._profiler.start()

    def end(self) -> float | None:
        """The GPU's seconds. None if no kernel was seen, since some machines forbid tracing."""
        if not self._profiler:
            return None
        self._profiler.stop()
        spans = [
            (event.time_range.start, event.time_range.end)
            for event in self._profiler.events()
            if event.device_type == torch.autograd.DeviceType.CUDA and not event.is_user_annotation
        ]
        return covered_length(spans) / 1e6 if spans else None
