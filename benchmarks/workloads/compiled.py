"""Times torch.compile under dropcast against torch.compile with autocast."""

import argparse
import sys
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.timing import free_the_gpu

from workloads import steps, suite
from workloads.measure import time_in_turns


def measure(name: str, runs: int) -> tuple[float, float]:
    workload = steps.compiled(suite.build(name, "cuda"))
    times = time_in_turns(workload, ("autocast", "dropcast"), runs, 4)
    return times["autocast"]["ms"], times["dropcast"]["ms"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    suite.add_only_option(parser)
    parser.add_argument("--runs", type=int, default=7, help="timed runs; the median is shown")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if not torch.cuda.is_available():
        sys.exit("The benchmark needs a CUDA GPU.")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}: ms per compiled step\n")
    print("| workload | autocast | dropcast | speed-up |\n|---|---|---|---|")
    for name in options.only:
        theirs, ours = measure(name, options.runs)
        print(f"| {name} | {theirs:.1f} | {ours:.1f} | {theirs / ours:.2f} |", flush=True)
        free_the_gpu()


if __name__ == "__main__":
    main()
