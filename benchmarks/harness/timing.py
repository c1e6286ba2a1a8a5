"""Time and memory of steps on the GPU. A step is called with its number, from 0."""

import gc
import time
from collections.abc import Callable

import dropcast
import torch

Step = Callable[[int], object]


def milliseconds_per_step(step: Step, steps: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for i in range(steps):
        step(i)
    torch.cuda.synchronize()
    return round((time.perf_counter() - start) * 1000 / steps, 3)


def peak_mib() -> int:
    return round(torch.cuda.max_memory_allocated() / 2**20)


def free_the_gpu() -> None:
    torch.compiler.reset()
    gc.collect()
    torch.cuda.empty_cache()


def cold_start(step: Step, steps: int) -> dict[str, float]:
    """Runs dropcast's first steps, and gives the state after the last that compiled a kernel."""
    last = {"kernels": 0, "compile_seconds": 0.0, "steps": 0, "seconds": 0.0}
    seconds = 0.0
    for i in range(steps):
        # Each step is timed by itself, so that the reports' time is left out.
        seconds += milliseconds_per_step(lambda _, i=i: step(i), 1) / 1000
        counts = dropcast.report()["fusion"]
        if counts["compiles"] > last["kernels"]:
            last = {
                "kernels": counts["compiles"],
                "compile_seconds": round(counts["compile_seconds"], 2),
                "steps": i + 1,
                "seconds": round(seconds, 2),
            }
    return last
