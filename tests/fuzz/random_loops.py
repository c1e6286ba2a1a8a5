"""Random training loops that repeat and then change. Replay must change no bit of any.

    python tests/fuzz/random_loops.py --device cuda --count 2000 --jobs 8

Each loop runs in two processes, with replay on and off. On the pretend GPUs there are no values, so
there the GPUs' logs of all their work are compared.
"""

import argparse
import contextlib
import copy
import gc
import hashlib
import json
import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dropcast
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

WIDTH = 32
STEPS = 12


class Block(nn.Module):
    def __init__(self, formula, layer=None):
        super().__init__()
        self.formula, self.layer = formula, layer or nn.Linear(WIDTH, WIDTH)

    def forward(self, x):
        return self.formula(self.layer, x)


def attend(layer, x):
    heads = layer(x).unflatten(-1, (2, -1)).transpose(1, 2)
    return F.scaled_dot_product_attention(heads, heads, heads).transpose(1, 2).flatten(2)


def convolve(layer, x):
    return layer(x.transpose(1, 2)[..., None]).squeeze(-1).transpose(1, 2)


def solve(layer, x):
    return x @ torch.linalg.inv(layer.weight / 8 + torch.eye(WIDTH, device=x.device))


BLOCKS = {
    "gelu": lambda: Block(lambda layer, x: F.gelu(layer(x))),
    "norm": lambda: Block(lambda layer, x: layer(x), nn.LayerNorm(WIDTH)),
    "dropout": lambda: Block(lambda layer, x: F.dropout(layer(x), 0.2, layer.training)),
    "noise": lambda: Block(lambda layer, x: layer(x + 0.1 * torch.randn_like(x))),
    "narrow": lambda: Block(lambda layer, x: x * layer(x).sigmoid(), nn.Linear(WIDTH, 1)),
    "product": lambda: Block(lambda layer, x: x @ (layer.weight.T @ layer.weight)),
    "copies": lambda: Block(lambda layer, x: layer(x.clone()) + torch.zeros_like(x).roll(1, 1)),
    "scores": lambda: Block(lambda layer, x: (layer(x) @ x.mT / 8).softmax(-1) @ x),
}
# The pretend GPUs lack what these need.
OTHER_LIBRARIES = {
    "attention": lambda: Block(attend),
    "convolution": lambda: Block(convolve, nn.Conv2d(WIDTH, WIDTH, (3, 1), padding=(1, 0))),
    "fft": lambda: Block(lambda layer, x: torch.fft.rfft(layer(x), 2 * WIDTH - 2).real / 8),
    "solve": lambda: Block(solve),
    "special": lambda: Block(lambda layer, x: torch.special.i0e(layer(x))),
    "sort": lambda: Block(lambda layer, x: layer(x).sort(1).values),
}
OPTIMIZERS = [
    lambda weights: torch.optim.AdamW(weights, 1e-3),
    lambda weights: torch.optim.SGD(weights, 1e-2, 0.9),
    lambda weights: torch.optim.Adagrad(weights, 1e-2, foreach=False),
]


class Loop:
    def __init__(self, choose, device, kinds):
        self.choose, self.device, self.kept = choose, device, []
        self.blocks = nn.ModuleList(make() for make in choose.choices(kinds, k=4)).to(device)
        self.optimizer = choose.choice(OPTIMIZERS)(self.blocks.parameters())
        self.lengths, self.gain, self.reads = [choose.choice([16, 24])], 1.0, choose.random() < 0.5
        self.skipped = self.fails_at = self.stream = self.buffer = None
        self.recomputes, self.every = False, 1

    def forward(self, x):
        for index, block in enumerate(self.blocks):
            if index == self.fails_at:
                self.fails_at = None
                x @ x.new_ones(WIDTH + 1, WIDTH)
            if index != self.skipped:
                change = checkpoint(block, x, use_reentrant=False) if self.recomputes else block(x)
                x = x + self.gain * change
        return x

    def batch(self, number):
        x = torch.randn(4, self.lengths[number % len(self.lengths)], WIDTH)
        if self.buffer is None:
            return x.to(self.device)
        return self.buffer[:, : x.shape[1]].copy_(x)

    def step(self, number):
        fails = self.fails_at is not None
        try:
            loss = (
                self.forward(self.batch(number).requires_grad_(self.buffer is None)).square().mean()
            )
        except RuntimeError:
            assert fails
            return
        loss.backward()
        if number % self.every == 0:
            nn.utils.clip_grad_norm_(self.blocks.parameters(), 1.0)
            self.optimizer.step()
            self.optimizer.zero_grad()
        self.kept.append(torch.tensor(self.read(loss)) if self.reads else loss.detach())

    def read(self, loss):
        # An early read has events of its own, which would show in the pretend GPUs' log.
        return loss.tolist() if "PRETEND_LOG" in os.environ else loss.item()

    def any_block(self):
        return self.choose.choice(self.blocks)

    def change_shape(self):
        self.lengths = self.choose.sample([8, 16, 17, 24, 40], self.choose.randint(1, 3))

    def change_numbers(self):
        self.gain = self.choose.random()
        self.optimizer.param_groups[0]["lr"] *= self.choose.random()

    def change_alias(self):
        self.buffer = torch.zeros(4, 40, WIDTH, device=self.device)

    def change_branch(self):
        self.skipped = self.choose.randrange(len(self.blocks))

    def change_what_is_kept(self):
        self.any_block().register_forward_hook(lambda _, __, out: self.kept.append(out.detach()))

    def change_hook(self):
        weight = self.any_block().layer.weight
        if weight.requires_grad:
            weight.register_hook(lambda gradient: gradient.flip(0))

    def change_weights(self):
        layer = self.any_block().layer
        layer.weight.data = copy.deepcopy(layer.weight.data) * 0.5

    def change_to_frozen(self):
        self.choose.choice(self.blocks[2:]).requires_grad_(False).eval()

    def change_to_checkpoints(self):
        self.recomputes = True

    def change_to_accumulation(self):
        self.every = 2

    def change_by_failing(self):
        self.fails_at = self.choose.randrange(len(self.blocks))

    def change_by_evaluating(self):
        with torch.no_grad():
            self.kept.append(
                self.forward(self.batch(0)) if self.fails_at is None else torch.ones(1)
            )

    def change_by_taking_an_address(self):
        self.any_block().layer.weight.data_ptr()

    def change_stream(self):
        if self.device == "cuda":
            torch.cuda.synchronize()
            self.stream = torch.cuda.Stream()

    def change_by_emptying_the_cache(self):
        torch.cuda.empty_cache()

    def run(self):
        changes = [getattr(self, name) for name in dir(self) if name.startswith("change_")]
        due = {self.choose.randrange(4, STEPS): self.choose.choice(changes) for _ in range(3)}
        for number in range(STEPS):
            due.get(number, lambda: None)()
            with torch.cuda.stream(self.stream) if self.stream else contextlib.nullcontext():
                self.step(number)
            if self.device == "cuda" and number + 1 in due:
                torch.cuda.synchronize()
        if self.stream:
            self.stream.synchronize()
        return [*self.kept, *self.blocks.parameters()]


def run_loops(options):
    device = "cpu" if options.device == "cpu" else "cuda"
    kinds = BLOCKS if options.device == "pretend" else BLOCKS | OTHER_LIBRARIES
    torch.set_num_threads(1)
    torch.backends.cudnn.enabled = options.device != "pretend"
    torch.use_deterministic_algorithms(options.device == "cuda")
    torch.utils.deterministic.fill_uninitialized_memory = False
    # The collector's timing rests on things such as cached bytecode. It would free a loop's tensors
    # at other moments in the two processes, and all later addresses would differ.
    gc.disable()
    digests = []
    for seed in range(options.seed, options.seed + options.count):
        choose, digest = random.Random(seed), hashlib.sha256()
        torch.manual_seed(seed)
        dropcast.enable(choose.choice(["bf16", "bf16", "fp16"]), device)
        for result in Loop(choose, device, list(kinds.values())).run():
            digest.update(result.detach().cpu().contiguous().numpy().tobytes())
        digests.append(digest.hexdigest())
        gc.collect(0)
    print(json.dumps({"digests": digests, "replay": dropcast.report()["replay"]}))


def outcome(device, seed, count, replay):
    variables = {"DROPCAST_REPLAY": replay, "CUBLAS_WORKSPACE_CONFIG": ":4096:8"}
    variables["DROPCAST_FUSION"] = "always" if device == "cpu" or seed % 2 else "on"
    with tempfile.NamedTemporaryFile("r") as log:
        if device == "pretend":
            sys.path.append(str(Path(__file__).parents[1] / "support"))
            import two_gpus

            variables |= two_gpus.variables() | {"PRETEND_LOG": log.name}
        command = [sys.executable, __file__, "--alone"]
        command += [f"--device={device}", f"--seed={seed}", f"--count={count}"]
        found = json.loads(subprocess.check_output(command, env=os.environ | variables))
        return found | {"log": log.read().splitlines()}


def compare(device, seed, count):
    """Gives what differs, and the report's counts with replay on."""
    on, off = (outcome(device, seed, count, replay) for replay in ("on", "off"))
    assert off["replay"]["matched_calls"] == 0 and (device != "pretend" or off["log"])
    pairs = enumerate(zip(on["digests"], off["digests"], strict=True), seed)
    faults = [f"seed {number}" for number, (one, other) in pairs if one != other]
    if on["log"] != off["log"]:
        lines = enumerate(zip([*on["log"], ""], [*off["log"], ""], strict=False), 1)
        faults.append(next(f"line {n} of the log: {a}, not {b}" for n, (a, b) in lines if a != b))
    return faults, on["replay"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda", "pretend"], default="cpu")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--alone", action="store_true", help="only print each loop's digest")
    options = parser.parse_args()
    if options.alone:
        return run_loops(options)
    share = -(-options.count // options.jobs)
    seeds = range(options.seed, options.seed + options.count, share)
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(lambda seed: compare(options.device, seed, share), seeds))
    faults = [fault for found, _ in results for fault in found]
    matched, unmatched = (
        sum(counts[key] for _, counts in results) for key in ("matched_calls", "unmatched_calls")
    )
    print(*faults, f"{len(faults)} faults in {share * len(seeds)} loops", sep="\n")
    print(f"{matched} of {matched + unmatched} calls were matched")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
