"""Pretrained GPT-2's perplexity with FP8 forced on. Without a GPU, FP8 is emulated."""

import argparse
import contextlib

import dropcast
import pretrained
import torch
import torch.nn.functional as F


@torch.no_grad()
def perplexity(task: pretrained.Task, scope) -> float:
    labels = task.labels.view(len(task.batches), -1)
    with scope:
        losses = [
            F.cross_entropy(task.logits(batch), wanted.to(batch.device))
            for batch, wanted in zip(task.batches, labels, strict=True)
        ]
    return torch.stack(losses).mean().exp().item()


def measure(task: pretrained.Task, device: str) -> dict[str, float]:
    figures = {"fp32": perplexity(task, contextlib.nullcontext())}
    dropcast.set_rules("linear=fp8, addmm=fp8")
    before = dropcast.report()["matrix_flops"]
    figures["fp8"] = perplexity(task, dropcast.autocast("fp8", device))
    after = dropcast.report()["matrix_flops"]
    dropcast.set_rules(None)
    share = (after["in_fp8"] - before["in_fp8"]) / (after["all"] - before["all"])
    return figures | {"share": share}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, choices=range(1, 129), default=32, metavar="1..128")
    options = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    task = pretrained.language_model(device, options.batches, "openai-community/gpt2")
    figures = measure(task, device)
    for dtype in ("fp32", "fp8"):
        print(f"{dtype}: {figures[dtype]:.3f} ({figures[dtype] / figures['fp32'] - 1:+.2%})")
    print(f"{len(task.labels)} predictions, with {figures['share']:.1%} of the FLOPs in FP8")


if __name__ == "__main__":
    main()
