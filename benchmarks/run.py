"""Times the twenty workloads with and without dropcast, in one run on one GPU.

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
import chart
import gpu_time
import modes
import suite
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


def time_edits(workload: workloads.Workload, options: argparse.Namespace) -> dict:
    result = {}
    if "compiled" in options.modes:
        compiled = modes.compiled(workload)
        result |= time_in_turns(compiled, ["compiled"], options)
        if workload.make_optimizer:
            fused = modes.with_fused_optimizer(compiled)
            result |= time_in_turns(fused, ["compiled, fused"], options)
    # Last, since it changes the model.
    if "channels-last" in options.modes and (edited := modes.channels_last(workload)):
        result |= time_in_turns(edited, ["channels-last"], options)
    return result


def profile_a_step(workload: workloads.Workload) -> dict[str, float]:
    step = modes.stepper(workload)
    with modes.switched_to("dropcast"):
        milliseconds_per_step(step, "dropcast", WARM_UP_STEPS)
        return gpu_time.by_kernel(lambda: step("dropcast"))


def measure(name: str, options: argparse.Namespace) -> dict:
    workload = suite.build(name, "cuda")
    errors = accuracy.measure(workload)
    result = time_in_turns(workload, [m for m in options.modes if m not in modes.EDITED], options)
    for mode, by_kind in errors.items():
        result[mode]["errors"] = by_kind
    return result | time_edits(workload, options)


def speed_up(result: dict, mode: str = "dropcast") -> float:
    # With no optimizer there is none to fuse.
    timed = result["compiled"] if mode == "compiled, fused" and mode not in result else result[mode]
    return result["autocast"]["ms"] / timed["ms"]


def describe_means(results: dict[str, dict], columns: list[str]) -> str:
    compared = [mode for mode in columns if mode.startswith(("compiled", "dropcast"))]
    titles = ["Geometric mean of the speed-ups over autocast", *compared]
    lines = ["| " + " | ".join(titles) + " |", "|---" * len(titles) + "|"]
    for title, names in suite.GROUPS.items():
        if timed := [results[name] for name in names if name in results]:
            means = (statistics.geometric_mean(speed_up(r, m) for r in timed) for m in compared)
            lines.append(f"| {title} ({len(timed)}) | {' | '.join(f'{m:.3f}' for m in means)} |")
    return "\n".join(lines)


def free_the_gpu() -> None:
    torch.compiler.reset()
    gc.collect()
    torch.cuda.empty_cache()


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
    suite.add_only_option(parser)
    parser.add_argument("--quick", action="store_true", help="time only autocast and dropcast")
    parser.add_argument("--compile", action="store_true", help="also time torch.compile (slow)")
    parser.add_argument("--outputs", action="store_true", help="also time lowered outputs")
    parser.add_argument("--profile", action="store_true", help="also show where GPU time goes")
    parser.add_argument("--runs", type=int, default=7, help="timed runs; the median is shown")
    parser.add_argument("--steps", type=int, default=4, help="steps in each run")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw them here, as SVG")
    options = parser.parse_args()
    if min(options.runs, options.steps) < 1:
        parser.error("--runs and --steps must be at least 1")
    options.modes = ["autocast"] if options.quick else ["fp32", "tf32", "autocast", "channels-last"]
    options.modes += ["compiled", "compiled, fused"] if options.compile else []
    options.modes += ["dropcast, lowered outputs"] if options.outputs else []
    options.modes += ["dropcast, unfused", "dropcast"]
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
        free_the_gpu()
    print("\n" + describe_means(results, options.modes), flush=True)
    mean = statistics.geometric_mean(map(speed_up, results.values()))
    figures = {"gpu": gpu, "workloads": results, "geometric_mean": mean}
    if options.chart:
        options.chart.write_text(chart.draw(figures), encoding="utf-8")
    if options.json:
        options.json.write_text(json.dumps(figures))
    # Afterwards, since launches stay slower in a process that has been profiled.
    if options.profile:
        kernels = {}
        for name in options.only:
            kernels[name] = profile_a_step(suite.build(name, "cuda"))
            free_the_gpu()
        print("\nKernel time of one step under dropcast, in ms\n\n" + gpu_time.describe(kernels))


if __name__ == "__main__":
    main()
