"""Times torch.compile under dropcast against torch.compile with autocast."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import command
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
    command.add_runs_option(parser, 7)
    options = parser.parse_args()
    print(f"{command.gpu_and_torch()}: ms per compiled step\n")
    print("| workload | autocast | dropcast | speed-up |\n|---|---|---|---|")
    for name in options.only:
        theirs, ours = measure(name, options.runs)
        print(f"| {name} | {theirs:.1f} | {ours:.1f} | {theirs / ours:.2f} |", flush=True)
        free_the_gpu()


if __name__ == "__main__":
    main()
