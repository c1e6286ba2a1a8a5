"""Times a loop. Only whole periods are timed, so every mode sees the same batches."""

from collections.abc import Iterator
from functools import partial

import dropcast
import torch
from harness import gpu_time
from harness.modes import NO_GUARD, NO_REPLAY, casting, switched_to
from harness.summary import PERIOD
from harness.timing import Step, cold_start, milliseconds_per_step, peak_mib

from loops import ten
from loops.parts import Edit

TURNS = 2
COMPILED_PERIODS = 3
# After it is switched on, dropcast learns a loop anew.
SETTLING_PERIODS = {"autocast": 1, "dropcast": 2, NO_GUARD: 2, NO_REPLAY: 1}
COLD_PERIODS = 4
PROFILED_STEPS = 4  # some loops update their weights only at every second or fourth step


def build(name: str, edit: Edit) -> Step:
    torch.manual_seed(0)
    return (ten.LOOPS | ten.EXTRA)[name](edit)


def eager(name: str, modes: tuple[str, ...]) -> Iterator[dict]:
    """The modes take turns on one model. The loop casts as `mode` says at the time."""
    mode = "fp32"
    step, figures = build(name, Edit(cast=lambda: casting(mode))), {each: {} for each in modes}
    for mode in ("fp32", "autocast"):
        with switched_to(mode):
            milliseconds_per_step(step, PERIOD)
        torch.cuda.empty_cache()
    with switched_to(mode := "dropcast"):
        figures[mode]["cold_start"] = cold_start(step, COLD_PERIODS * PERIOD)
        figures["dropcast"]["moved_by_guard"] = dropcast.report().get("moved_by_guard", [])
    yield figures

    if (mode := "fp32") in modes:
        milliseconds_per_step(step, 2)
        figures[mode]["ms"] = milliseconds_per_step(step, PERIOD)
    times = {each: [] for each in modes if each != "fp32"}
    for _ in range(TURNS):
        for mode in times:
            with switched_to(mode):
                torch.cuda.empty_cache()
                milliseconds_per_step(step, SETTLING_PERIODS[mode] * PERIOD)
                torch.cuda.reset_peak_memory_stats()
                times[mode].append(milliseconds_per_step(step, PERIOD))
                figures[mode] |= {"ms": min(times[mode]), "turns": times[mode]}
                figures[mode]["peak_mib"] = peak_mib()
        yield figures

    with switched_to(mode := "dropcast"):
        milliseconds_per_step(step, PERIOD)
        figures[mode] |= gpu_time.measure(step, PROFILED_STEPS)
    yield figures


class CudaGraphs:
    """Switches Inductor's CUDA graphs on and off, so that one compile serves two columns."""

    def __init__(self) -> None:
        import torch._inductor.compile_fx as inductor

        self.are_on, cudagraphify = False, inductor.cudagraphify

        def either(model, *args, **kwargs):
            replayed = cudagraphify(model, *args, **kwargs)
            return lambda inputs: (replayed if self.are_on else model)(inputs)

        inductor.cudagraphify = either


def compiled(name: str) -> Iterator[dict]:
    """torch.compile with autocast and fused optimizers, with its CUDA graphs and without."""
    graphs, with_graphs = CudaGraphs(), partial(torch.compile, mode="reduce-overhead")
    loop = build(name, Edit(cast=partial(casting, "autocast"), compile=with_graphs, fused=True))

    def step(i: int) -> None:
        torch.compiler.cudagraph_mark_step_begin()
        loop(i)

    def best_period() -> float:
        return min(milliseconds_per_step(step, PERIOD) for _ in range(COMPILED_PERIODS))

    # Gradients that accumulate must first be made outside the graphs, whose replays reuse memory.
    seconds = milliseconds_per_step(step, PERIOD) * PERIOD / 1000
    figures = {"compiled": {"first_period_seconds": round(seconds, 1)}}
    graphs.are_on = True
    best_period()  # each shape is warmed up, then recorded, then replayed
    yield figures

    figures["graphs"] = {"ms": best_period()}
    yield figures

    graphs.are_on = False
    figures["compiled"]["ms"] = best_period()
    yield figures
