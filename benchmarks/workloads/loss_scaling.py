"""Times the training workloads in fp16: dropcast's scaling against autocast with a GradScaler.

Then it holds the GPU's own time for a step in fp16 against that in bf16.
"""

import argparse
import statistics
import sys
from functools import partial
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import command, gpu_time
from harness.modes import switched_to
from harness.timing import free_the_gpu, milliseconds_per_step

from workloads import steps, suite
from workloads.first_ten import Workload

SETTLING_STEPS = 12  # for the GradScaler's scale to stop falling
CHECKED_STEPS = 4  # after `enable`, the guard waits for a layer's first calls
STEPS_BEFORE_PROFILE = 16  # the next check is at call 64
STEPS = 4


def measure(workload: Workload, runs: int) -> tuple[float, float, int]:
    """Each one's time, and how many timed steps the GradScaler skipped: those are cheaper."""
    optimizer = workload.make_optimizer(steps.trainable(workload))
    scaler = torch.amp.GradScaler()

    def step(mode: str, _number: int) -> None:
        if mode == "dropcast":
            workload.forward(workload.model, *workload.inputs).backward()
            optimizer.step()
        else:
            with torch.autocast("cuda", torch.float16):
                loss = workload.forward(workload.model, *workload.inputs)
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
        optimizer.zero_grad()

    times, skipped = {"autocast": [], "dropcast": []}, 0
    for run in range(runs):
        for mode in times:
            with switched_to(mode, torch.float16):
                # From one line, as in a job's loop: the guard knows some layers by their callers.
                for count in (CHECKED_STEPS if run else SETTLING_STEPS, STEPS):
                    scale = scaler.get_scale()
                    milliseconds = milliseconds_per_step(partial(step, mode), count)
                times[mode].append(milliseconds)
                skipped += int(scale).bit_length() - int(scaler.get_scale()).bit_length()
    return *map(statistics.median, times.values()), skipped


def gpu_milliseconds(workload: Workload) -> list[float]:
    """Of a step under dropcast, in bf16 and in fp16."""
    step, times = steps.by_mode(workload, ("dropcast",))["dropcast"], []
    for dtype in (torch.bfloat16, torch.float16):
        with switched_to("dropcast", dtype):
            milliseconds_per_step(step, STEPS_BEFORE_PROFILE)
            times.append(gpu_time.measure(step, STEPS)["gpu_ms"])
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    command.add_runs_option(parser, 5)
    suite.add_only_option(parser, [name for name in suite.WORKLOADS if name.endswith("_train")])
    options = parser.parse_args()
    print(f"{command.gpu_and_torch()}: ms per step in fp16\n")
    print("| workload | autocast, GradScaler | dropcast | speed-up | skipped by the GradScaler |")
    print("|---|---|---|---|---|")
    ratios = []
    for name in options.only:
        theirs, ours, skipped = measure(suite.build(name, "cuda"), options.runs)
        ratios.append(theirs / ours)
        cells = f"{theirs:.1f} | {ours:.1f} | {ratios[-1]:.2f} | {skipped}"
        print(f"| {name} | {cells} |", flush=True)
        free_the_gpu()
    print(f"\nGeometric mean of the speed-ups: {statistics.geometric_mean(ratios):.3f}")

    print("\n| workload | GPU busy in bf16 | in fp16 | fp16 / bf16 |\n|---|---|---|---|")
    ratios = []
    for name in options.only:
        bf16, fp16 = gpu_milliseconds(suite.build(name, "cuda"))
        ratios.append(fp16 / bf16)
        print(f"| {name} | {bf16:.1f} | {fp16:.1f} | {ratios[-1]:.2f} |", flush=True)
        free_the_gpu()
    print(f"\nGeometric mean of fp16 / bf16: {statistics.geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    main()
