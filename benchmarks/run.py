"""Times the ten workloads with and without dropcast, in one run on one GPU.

The modes take turns on the same model, so that drift in the machine affects them alike.
"""

import argparse
import gc
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import accuracy
import bandwidth
import chart
import modes
import torch
import workloads

WARM_UP_STEPS = 3


def milliseconds_per_step(step: Callable[[str], None], mode: str, steps: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(steps):
        step(mode)
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1000 / steps


def time_in_turns(
    workload: workloads.Workload, names: list[str], options: argparse.Namespace
) -> dict:
    step = modes.stepper(workload)
    peaks, times = {}, {mode: [] for mode in names}
    for mode in names:
        with modes.switched_to(mode):
            milliseconds_per_step(step, mode, WARM_UP_STEPS)
            gc.collect()
            torch.cuda.reset_peak_memory_stats()
            milliseconds_per_step(step, mode, 1)
            peaks[mode] = torch.cuda.max_memory_allocated() / 2**30
    for _ in range(options.runs):
        for mode in names:
            with modes.switched_to(mode):
                step(mode)
                times[mode].append(milliseconds_per_step(step, mode, options.steps))
    return {mode: {"ms": statistics.median(times[mode]), "peak_gib": peaks[mode]} for mode in names}


def measure(name: str, options: argparse.Namespace) -> dict:
    workload = workloads.build(name, "cuda")
    errors = accuracy.measure(workload)
    result = time_in_turns(workload, [m for m in options.modes if m not in modes.EDITED], options)
    # Channels-last comes last, since it changes the model.
    for mode in reversed(modes.EDITED):
        if mode in options.modes and (edited := modes.edited(workload, mode)):
            result |= time_in_turns(edited, [mode], options)
    for mode, by_kind in errors.items():
        result[mode]["errors"] = by_kind
    return result


def speed_up(result: dict) -> float:
    return result["autocast"]["ms"] / result["dropcast"]["ms"]


def row(name: str, result: dict, columns: list[str]) -> str:
    ours, theirs = result["dropcast"], result["autocast"]
    cells = [name, *(f"{result[mode]['ms']:.1f}" if mode in result else "" for mode in columns)]
    cells.append(f"{speed_up(result):.2f}")
    cells.append(f"{theirs['peak_gib'] * 1024:.0f} → {ours['peak_gib'] * 1024:.0f}")
    for kind in ("outputs", "gradients"):
        before, after = (each["errors"].get(kind) for each in (theirs, ours))
        cells.append(f"{before:.2%} → {after:.2%} ({after / before:.2f})" if before else "")
    return "| " + " | ".join(cells) + " |"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = list(workloads.WORKLOADS)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="WORKLOAD")
    parser.add_argument("--quick", action="store_true", help="time autocast and dropcast alone")
    parser.add_argument("--compile", action="store_true", help="also time torch.compile (slow)")
    parser.add_argument("--runs", type=int, default=7, help="timed runs; the median is shown")
    parser.add_argument("--steps", type=int, default=4, help="steps in each run")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw them here, as SVG")
    options = parser.parse_args()
    if min(options.runs, options.steps) < 1:
        parser.error("--runs and --steps must be at least 1")
    options.modes = ["autocast"] if options.quick else ["fp32", "tf32", "autocast", "channels-last"]
    options.modes += ["compiled", "dropcast"] if options.compile else ["dropcast"]
    return options


def main() -> None:
    options = parse_arguments()
    if not torch.cuda.is_available():
        sys.exit("The benchmark needs a CUDA GPU. `make demo` runs without one.")
    gpu = torch.cuda.get_device_name()
    print(f"{gpu}, torch {torch.__version__}: ms per step. Arrows go from autocast to dropcast.\n")
    titles = ["workload", *options.modes, "speed-up", "peak MiB", "output error", "gradient error"]
    print("| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")
    results = {}
    for name in options.only:
        results[name] = measure(name, options)
        print(row(name, results[name], options.modes), flush=True)
        torch.compiler.reset()
        gc.collect()
        torch.cuda.empty_cache()
    mean = statistics.geometric_mean(map(speed_up, results.values()))
    print(f"\nGeometric mean of the speed-ups over autocast: {mean:.3f}\n", flush=True)
    figures = {"gpu": gpu, "workloads": results, "geometric_mean": mean}
    if options.chart:
        options.chart.write_text(chart.draw(figures), encoding="utf-8")
    figures["tb_per_s"] = bandwidth.measure()
    print(bandwidth.describe(figures["tb_per_s"]))
    if options.json:
        options.json.write_text(json.dumps(figures))


if __name__ == "__main__":
    main()
