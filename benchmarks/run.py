"""Times the ten workloads in fp32, TF32, torch.autocast and dropcast, in one run on one GPU.

The modes take turns on the same model, so that drift in the machine affects them alike.
"""

import argparse
import contextlib
import gc
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cast_bandwidth
import dropcast
import torch
import workloads

MODES = ("fp32", "tf32", "autocast", "dropcast")
WARM_UP_STEPS = 3


@contextlib.contextmanager
def switched_to(mode: str) -> Iterator[None]:
    """Only TF32 touches a PyTorch flag; in every mode, cuDNN keeps its default."""
    torch.backends.cuda.matmul.allow_tf32 = mode == "tf32"
    if mode == "dropcast":
        dropcast.enable(torch.bfloat16, "cuda")
    try:
        yield
    finally:
        dropcast.disable()


def stepper(workload: workloads.Workload) -> Callable[[str], None]:
    make = workload.make_optimizer
    optimizer = make(workload.model.parameters()) if make else None

    def step(mode: str) -> None:
        by_hand = torch.autocast("cuda", torch.bfloat16) if mode == "autocast" else None
        with torch.set_grad_enabled(optimizer is not None), by_hand or contextlib.nullcontext():
            result = workload.forward(workload.model, *workload.inputs)
        if optimizer:
            result.backward()
            optimizer.step()
            optimizer.zero_grad()

    return step


def milliseconds_per_step(step: Callable[[str], None], mode: str, steps: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(steps):
        step(mode)
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1000 / steps


def measure(name: str, options: argparse.Namespace) -> dict[str, dict[str, float]]:
    step = stepper(workloads.build(name, "cuda"))
    peaks, times = {}, {mode: [] for mode in options.modes}
    for mode in options.modes:
        with switched_to(mode):
            milliseconds_per_step(step, mode, WARM_UP_STEPS)
            torch.cuda.reset_peak_memory_stats()
            milliseconds_per_step(step, mode, 1)
            peaks[mode] = torch.cuda.max_memory_allocated() / 2**30
    for _ in range(options.runs):
        for mode in options.modes:
            with switched_to(mode):
                step(mode)
                times[mode].append(milliseconds_per_step(step, mode, options.steps))
    return {m: {"ms": statistics.median(times[m]), "peak_gib": peaks[m]} for m in options.modes}


def speed_up(result: dict[str, dict[str, float]]) -> float:
    return result["autocast"]["ms"] / result["dropcast"]["ms"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = list(workloads.WORKLOADS)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="WORKLOAD")
    parser.add_argument("--quick", action="store_true", help="skip fp32 and TF32")
    parser.add_argument("--runs", type=int, default=7, help="timed runs; the median is shown")
    parser.add_argument("--steps", type=int, default=4, help="steps in each run")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    options = parser.parse_args()
    if min(options.runs, options.steps) < 1:
        parser.error("--runs and --steps must be at least 1")
    options.modes = MODES[2:] if options.quick else MODES
    return options


def main() -> None:
    options = parse_arguments()
    if not torch.cuda.is_available():
        sys.exit("The benchmark needs a CUDA GPU. `make demo` runs without one.")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}: ms per step (peak GiB)\n")
    print("| workload |", " | ".join(options.modes), "| autocast / dropcast |")
    print("|---" * (len(options.modes) + 2) + "|")
    results = {}
    for name in options.only:
        results[name] = measure(name, options)
        cells = [f"{each['ms']:.1f} ({each['peak_gib']:.1f})" for each in results[name].values()]
        print(f"| {name} |", " | ".join(cells), f"| {speed_up(results[name]):.2f} |", flush=True)
        gc.collect()
        torch.cuda.empty_cache()
    mean = statistics.geometric_mean(map(speed_up, results.values()))
    print(f"\nGeometric mean of autocast / dropcast: {mean:.3f}")
    bandwidth = cast_bandwidth.measure()
    print(cast_bandwidth.describe(bandwidth))
    if options.json:
        figures = {"workloads": results, "geometric_mean": mean, "cast_kernel": bandwidth}
        options.json.write_text(json.dumps({"gpu": torch.cuda.get_device_name(), **figures}))


if __name__ == "__main__":
    main()
