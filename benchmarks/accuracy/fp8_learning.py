"""Trains a wide GPT in bf16 and in FP8, and prints both curves and the time to an equal loss.

The text is the source of Python's standard library, byte by byte, so nothing is downloaded.
"""

import argparse
import math
import sys
import sysconfig
import time
from pathlib import Path
from typing import NamedTuple

import dropcast
import torch
from torch import Tensor

CHECKS = 10
VALIDATION_BATCHES = 16


class Point(NamedTuple):
    step: int
    seconds: float  # of training alone
    loss: float
    share_in_fp8: float


def read_texts(device: str) -> tuple[Tensor, Tensor]:
    """Every tenth file is for validation."""
    root = Path(sysconfig.get_path("stdlib"))
    files = sorted(each for each in root.rglob("*.py") if "site-packages" not in each.parts)
    parts = [each for number, each in enumerate(files) if number % 10], files[::10]
    texts = (bytearray().join(map(Path.read_bytes, part)) for part in parts)
    return tuple(torch.frombuffer(text, dtype=torch.uint8).to(device) for text in texts)


def batches_of(text: Tensor, count: int, seed: int, options: argparse.Namespace) -> Tensor:
    rows = text.unfold(0, options.length, options.length)
    picker = torch.Generator().manual_seed(seed)
    return rows[torch.randint(len(rows), (count, options.batch), generator=picker)]


def train(dtype: str, seed: int, texts: tuple[Tensor, Tensor], options) -> list[Point]:
    from transformers import GPT2Config, GPT2LMHeadModel

    device = texts[0].device
    torch.manual_seed(seed)
    sizes = {"n_embd": options.width, "n_head": max(1, options.width // 128), "n_layer": 4}
    plain = {"resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0, "use_cache": False}
    no_tokens = {"bos_token_id": None, "eos_token_id": None}
    config = GPT2Config(vocab_size=256, n_positions=options.length, **sizes, **plain, **no_tokens)
    with device:
        model = GPT2LMHeadModel(config)
    optimizer = torch.optim.AdamW(model.parameters(), 3e-4, betas=(0.9, 0.95))
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 3e-4, options.steps, pct_start=0.2, cycle_momentum=False
    )

    def loss_on(batch: Tensor) -> Tensor:
        return model(batch.long(), labels=batch.long()).loss

    points, steps, seconds = [], 0, 0.0
    held_back = batches_of(texts[1], VALIDATION_BATCHES, 0, options)
    dropcast.enable(dtype, device)
    for stretch in batches_of(texts[0], options.steps, seed, options).tensor_split(CHECKS):
        before, start = dropcast.report()["matrix_flops"], time.perf_counter()
        for batch in stretch:
            loss_on(batch).backward()
            norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        norm.item()
        steps, seconds = steps + len(stretch), seconds + time.perf_counter() - start
        flops = {key: now - before[key] for key, now in dropcast.report()["matrix_flops"].items()}
        with torch.no_grad():
            loss = torch.stack([loss_on(batch) for batch in held_back]).mean().item()
        points.append(Point(steps, seconds, loss, flops["in_fp8"] / flops["all"]))
    dropcast.disable()
    return points


def seconds_to(loss: float, curve: list[Point]) -> float:
    """Along straight lines between the checks."""
    for before, after in zip([curve[0], *curve], curve, strict=False):
        if after.loss <= loss:
            part = 0 if before is after else (before.loss - loss) / (before.loss - after.loss)
            return before.seconds + part * (after.seconds - before.seconds)
    return math.inf


def describe(bf16: list[Point], fp8: list[Point]) -> str:
    lines = ["| step | bf16 | fp8 | gap | FLOPs in FP8 |", "|---" * 5 + "|"]
    for one, other in zip(bf16, fp8, strict=True):
        losses = f"{one.loss:.4f} | {other.loss:.4f} | {other.loss / one.loss - 1:+.2%}"
        lines.append(f"| {one.step} | {losses} | {other.share_in_fp8:.0%} |")
    goal = max(bf16[-1].loss, fp8[-1].loss)
    times = f"{seconds_to(goal, bf16):.1f} s in bf16, {seconds_to(goal, fp8):.1f} s in FP8"
    return "\n".join([*lines, f"\nTo a validation loss of {goal:.4f}: {times}\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, usual in {"width": 2048, "length": 512, "batch": 32, "steps": 1000}.items():
        parser.add_argument(f"--{name}", type=int, default=usual)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    options = parser.parse_args()
    if min(options.width, options.length, options.batch) < 2 or options.steps < CHECKS:
        parser.error(f"sizes must be at least 2, and --steps at least {CHECKS}")
    if options.device == "cuda" and not torch.cuda.is_available():
        sys.exit("The benchmark needs a CUDA GPU.")
    texts = read_texts(options.device)
    for seed in options.seeds:
        curves = (train(dtype, seed, texts, options) for dtype in ("bf16", "fp8"))
        print(f"Seed {seed}, validation loss\n\n{describe(*curves)}", flush=True)


if __name__ == "__main__":
    main()
