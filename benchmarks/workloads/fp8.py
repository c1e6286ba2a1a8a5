"""Times the workloads in FP8 beside dropcast's own bf16, and on request beside torchao's float8."""

import argparse
import statistics
import sys
from pathlib import Path

import dropcast
import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import command
from harness.modes import switched_to
from harness.timing import free_the_gpu

from workloads import steps, suite
from workloads.first_ten import Workload
from workloads.measure import time_in_turns

OURS = ("dropcast", "dropcast, fp8")


def for_torchao(workload: Workload) -> Workload:
    """As its documentation advises: every linear layer that it can take, but for the head."""
    from torchao.float8 import convert_to_float8_training

    def suits(layer: torch.nn.Module, name: str) -> bool:
        return "head" not in name and all(size % 16 == 0 for size in layer.weight.shape)

    convert_to_float8_training(workload.model, module_filter_fn=suits)
    return workload


def share_in_fp8(workload: Workload) -> float:
    with switched_to("dropcast, fp8"):
        before = dropcast.report()["matrix_flops"]
        steps.forward(workload, "dropcast, fp8")
        after = dropcast.report()["matrix_flops"]
    return (after["in_fp8"] - before["in_fp8"]) / (after["all"] - before["all"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    suite.add_only_option(parser, ["wide_llama_train", *suite.WORKLOADS])
    parser.add_argument("--torchao", action="store_true", help="also time it, on the Llamas (slow)")
    command.add_runs_option(parser, 5)
    parser.add_argument("--steps", type=command.positive, default=4, help="steps in each run")
    options = parser.parse_args()
    print(f"{command.gpu_and_torch()}: ms per step\n")
    titles = ["workload", "bf16", "fp8", "speed-up", "peak MiB", "FLOPs in FP8"]
    titles += ["torchao", "torchao, compiled"] if options.torchao else []
    print("| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")
    ratios = []
    for name in options.only:
        workload = suite.build(name, "cuda")
        plain, fp8 = time_in_turns(workload, OURS, options.runs, options.steps).values()
        ratios.append(plain["ms"] / fp8["ms"])
        cells = [name, f"{plain['ms']:.1f}", f"{fp8['ms']:.1f}", f"{ratios[-1]:.2f}"]
        cells.append(f"{plain['peak_mib']} → {fp8['peak_mib']}")
        cells.append(f"{share_in_fp8(workload):.0%}")
        if options.torchao and name.endswith("llama_train"):
            workload = for_torchao(workload)
            for each in (workload, steps.compiled(workload)):
                theirs = time_in_turns(each, ("autocast",), options.runs, options.steps)
                cells.append(f"{theirs['autocast']['ms']:.1f}")
        print("| " + " | ".join(cells) + " |", flush=True)
        del workload
        free_the_gpu()
    print(f"\nGeometric mean of the speed-ups: {statistics.geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    main()
