"""Long and large jobs: memory over many steps, weights swapped under threads, and many weights."""

import argparse
import contextlib
import copy
import gc
import itertools
import os
import random
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dropcast
import torch
import torch.nn.functional as F
from torch import Tensor, nn

SHAPES = list(itertools.product((2, 5, 16), (6, 9, 16, 23)))  # batch, length
MODEL_LIFE = 50  # steps
THREADS = 8


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolution, self.lstm = nn.Conv2d(8, 16, (3, 1)), nn.LSTM(16, 32, batch_first=True)
        self.norm, self.head = nn.LayerNorm(32), nn.Linear(32, 8)

    def forward(self, x: Tensor) -> Tensor:
        features = self.convolution(x).relu().squeeze(3).mT
        return self.head(self.norm(self.lstm(features)[0])).flatten(0, 1)


def synchronise(device: str) -> None:
    if device == "cuda":
        torch.cuda.current_stream().synchronize()


def memory_in_use(device: str) -> dict[str, int]:
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    used = {"host": pages * os.sysconf("SC_PAGE_SIZE")}
    if device == "cuda":
        used["GPU, allocated"] = torch.cuda.memory_allocated()
        used["GPU, reserved"] = torch.cuda.memory_reserved()
    return used


def memory_over(steps: int, device: str) -> dict[str, tuple[int, int]]:
    """Bytes after a warm-up of a twentieth as many steps, and at the end."""
    chance = random.Random(0)

    def train(count: int) -> dict[str, int]:
        for step in range(count):
            if step % MODEL_LIFE == 0:
                model = Tagger().to(device)
                optimizer = torch.optim.Adam(model.parameters())
            batch, length = chance.choice(SHAPES)
            logits = model(torch.randn(batch, 8, length, 1, device=device, requires_grad=True))
            F.cross_entropy(logits, torch.randint(8, logits.shape[:1], device=device)).backward()
            optimizer.step()
            optimizer.zero_grad()
        del logits
        return memory_in_use(device)

    before, after = train(max(steps // 20, MODEL_LIFE)), train(steps)
    return {name: (before[name], after[name]) for name in before}


class SharedLock:
    """For many readers, or one writer, who goes first."""

    def __init__(self) -> None:
        self.changed, self.turn, self.readers = threading.Condition(), threading.Lock(), 0

    @contextlib.contextmanager
    def reading(self):
        with self.turn, self.changed:
            self.readers += 1
        try:
            yield
        finally:
            with self.changed:
                self.readers -= 1
                self.changed.notify_all()

    @contextlib.contextmanager
    def writing(self):
        with self.turn, self.changed:
            self.changed.wait_for(lambda: self.readers == 0)
            yield


def swap_weights(model: nn.Module, source: nn.Module, way: int) -> None:
    if way == 0:
        model.load_state_dict(source.state_dict())
        return
    for ours, theirs in zip(model.parameters(), source.parameters(), strict=True):
        if way == 1:
            ours.data.copy_(theirs.data)
        else:
            ours.data = theirs.data.clone()


@torch.no_grad()
def serve_while_swapping(requests: int, device: str, width: int) -> tuple[int, int]:
    """How many swaps there were, and how many answers were not those of the weights in force."""
    versions = [nn.Sequential(*(nn.Linear(width, width) for _ in range(6))) for _ in range(4)]
    x = torch.randn(16, width, device=device)
    answers = [each.to(device)(x) for each in versions]
    model, lock, swaps = copy.deepcopy(versions[0]), SharedLock(), 0
    synchronise(device)

    @torch.no_grad()
    def serve() -> int:
        wrong = 0
        with torch.cuda.stream(torch.cuda.Stream() if device == "cuda" else None):
            for _ in range(requests // THREADS):
                with lock.reading():
                    wrong += not torch.equal(model(x), answers[swaps % len(versions)])
        return wrong

    with ThreadPoolExecutor(THREADS) as pool:
        servers = [pool.submit(serve) for _ in range(THREADS)]
        while not all(each.done() for each in servers):
            with lock.writing():
                swaps += 1
                swap_weights(model, versions[swaps % len(versions)], swaps % 3)
                synchronise(device)
            time.sleep(0.001)
    return swaps, sum(each.result() for each in servers)


def microseconds_per_weight(count: int, device: str) -> float:
    layers = nn.ModuleList(nn.Linear(8, 8, bias=False, device=device) for _ in range(count))
    optimizer, x = torch.optim.SGD(layers.parameters(), 1e-3), torch.randn(4, 8, device=device)
    times = []
    for _ in range(6):
        start = time.perf_counter()
        torch.stack([layer(x) for layer in layers]).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        synchronise(device)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) / count * 1e6


def main() -> None:
    parts = ["memory", "threads", "weights"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--dtype", choices=["bf16", "fp16", "off"], default="bf16")
    parser.add_argument("--steps", type=int, default=20_000, help="steps, and requests served")
    options = parser.parse_args()
    if options.steps < THREADS:
        parser.error(f"--steps must be at least {THREADS}")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    name = torch.cuda.get_device_name() if device == "cuda" else "CPU"
    print(f"{name}, torch {torch.__version__}, {options.dtype}")
    torch.manual_seed(0)
    dropcast.enable(options.dtype, device)
    if "memory" in options.only:
        for kind, (before, after) in memory_over(options.steps, device).items():
            change = f"{before / 2**20:.1f} → {after / 2**20:.1f} MiB ({after / before - 1:+.2%})"
            print(f"Memory over {options.steps} steps, {kind}: {change}", flush=True)
    if "threads" in options.only:
        swaps, wrong = serve_while_swapping(options.steps, device, 1024 if device == "cuda" else 64)
        print(f"{THREADS} threads, {options.steps} requests, {swaps} swaps: {wrong} wrong answers")
    if "weights" in options.only:
        for count in (1000, 3000, 10_000):
            cost = microseconds_per_weight(count, device)
            print(f"{count} weights: {cost:.1f} µs per weight and step", flush=True)


if __name__ == "__main__":
    main()
