"""What the report's counters and the check cost, against the same steps without them."""

import argparse
import statistics
import sys

import dropcast
import modes
import torch
import workloads
from run import milliseconds_per_step

WARM_UP_STEPS = 20  # the check samples a line's first calls more often


def cost_of(name: str, switch: str, runs: int, steps: int, average) -> str:
    step = modes.stepper(workloads.build(name, "cuda"))
    set_state, times = getattr(torch.ops.dropcast, switch), {False: [], True: []}
    set_state(True)
    milliseconds_per_step(step, "dropcast", WARM_UP_STEPS)
    for run in range(runs):
        for state in (False, True) if run % 2 else (True, False):
            set_state(state)
            times[state].append(milliseconds_per_step(step, "dropcast", steps))
    without, added = (
        average(times[False]),
        average([*map(float.__sub__, times[True], times[False])]),
    )
    return f"{name}: {without:.1f} ms a step without, and {added / without:+.1%} with"


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    if not torch.cuda.is_available():
        sys.exit("The benchmark needs a CUDA GPU.")
    dropcast.enable(torch.bfloat16, "cuda")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    # Samples are rare and dear, so a median would hide them.
    print(
        "The check on", cost_of("gpt2_train", "set_checking", 4, 16, statistics.fmean), flush=True
    )
    torch.ops.dropcast.set_checking(False)
    print(
        "Counters on", cost_of("bert_train", "set_counting", 60, 1, statistics.median), flush=True
    )


if __name__ == "__main__":
    main()
