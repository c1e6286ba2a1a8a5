"""Times optimizers' steps on two models: by default, with fused=True, and under dropcast."""

import argparse
import statistics
import sys
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import command
from harness.modes import switched_to
from harness.timing import milliseconds_per_step
from workloads import steps, suite

OPTIMIZERS = {
    "AdamW": torch.optim.AdamW,
    "SGD with momentum": lambda weights, **options: torch.optim.SGD(
        weights, momentum=0.9, **options
    ),
}
WAYS = {
    "default": ("fp32", {}),
    "fused=True": ("fp32", {"fused": True}),
    "dropcast": ("dropcast", {}),
}


def measure(weights: list[torch.Tensor], name: str, way: str) -> float:
    mode, options = WAYS[way]
    optimizer = OPTIMIZERS[name](weights, **options)
    with switched_to(mode):
        times = [milliseconds_per_step(lambda _: optimizer.step(), 5) for _ in range(6)]
    return statistics.median(times[1:])


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(f"{command.gpu_and_torch()}: ms per step\n")
    print(f"| weights of | optimizer | {' | '.join(WAYS)} |\n" + "|---" * (2 + len(WAYS)) + "|")
    for workload in ("llama_train", "bert_train"):
        weights = steps.trainable(suite.build(workload, "cuda"))
        for weight in weights:
            weight.grad = torch.randn_like(weight)
        for name in OPTIMIZERS:
            times = " | ".join(f"{measure(weights, name, way):.2f}" for way in WAYS)
            print(f"| {workload} | {name} | {times} |", flush=True)


if __name__ == "__main__":
    main()
