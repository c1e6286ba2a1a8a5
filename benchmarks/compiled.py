"""Times torch.compile under dropcast against torch.compile with autocast."""

import argparse
import gc
import sys

import modes
import torch
import workloads
from run import time_in_turns


def measure(name: str, runs: int) -> tuple[float, float]:
    workload = modes.edited(workloads.build(name, "cuda"), "compiled")
    times = time_in_turns(
        workload, ["autocast", "dropcast"], argparse.Namespace(runs=runs, steps=4)
    )
    return times["autocast"]["ms"], times["dropcast"]["ms"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = list(workloads.WORKLOADS)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="WORKLOAD")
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
        torch.compiler.reset()
        gc.collect()
        torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
