"""What the check costs, against the same steps without it."""

import argparse
import statistics
import sys
from pathlib import Path

import dropcast
import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.timing import milliseconds_per_step
from workloads import steps, suite

WORKLOAD, RUNS, STEPS = "gpt2_train", 4, 16
WARM_UP_STEPS = 20  # the check samples a line's first calls more often


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    if not torch.cuda.is_available():
        sys.exit("The benchmark needs a CUDA GPU.")
    dropcast.enable(torch.bfloat16, "cuda")
    step = steps.by_mode(suite.build(WORKLOAD, "cuda"), ("dropcast",))["dropcast"]
    times = {False: [], True: []}
    torch.ops.dropcast.set_checking(True)
    milliseconds_per_step(step, WARM_UP_STEPS)
    for run in range(RUNS):
        for is_checking in (False, True) if run % 2 else (True, False):
            torch.ops.dropcast.set_checking(is_checking)
            times[is_checking].append(milliseconds_per_step(step, STEPS))
    # Samples are rare and dear, so a median would hide them.
    without, checked = (statistics.fmean(times[each]) for each in (False, True))
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    print(f"{WORKLOAD}: {without:.1f} ms a step, and {checked / without - 1:+.1%} with the check")


if __name__ == "__main__":
    main()
