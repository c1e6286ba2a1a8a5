"""What the loops are made of: batches, and the usual training, sampling and serving steps."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from harness.summary import PERIOD
from harness.timing import Step
from torch import Tensor, nn
from workloads.first_ten import tokens


@dataclass
class Edit:
    """What a user could add to a loop by hand. The default adds nothing."""

    device: str = "cuda"
    cast: Callable[[], Any] = contextlib.nullcontext
    compile: Callable[[Any], Any] = lambda forward: forward
    fused: bool | None = None

    def model(self, make: Callable[[], nn.Module]) -> nn.Module:
        with torch.device(self.device):
            return make().to(self.device)

    def loader(self, make: Callable[[], tuple[Tensor, ...]]) -> Callable[[int], list[Tensor]]:
        batches = [
            [t.pin_memory() if self.device == "cuda" else t for t in make()] for _ in range(PERIOD)
        ]
        return lambda i: [t.to(self.device, non_blocking=True) for t in batches[i % PERIOD]]

    def adamw(self, model: nn.Module, lr: float = 1e-4) -> torch.optim.Optimizer:
        return torch.optim.AdamW(model.parameters(), lr, fused=self.fused)


def between(low: int, high: int) -> int:
    return int(torch.randint(low, high, ()))


def padded(vocab: int, batch: int, low: int, high: int) -> tuple[Tensor, Tensor]:
    """Tokens and their mask, padded to the batch's longest row."""
    length = between(low, high)
    mask = torch.arange(length) < torch.randint(length // 2, length + 1, (batch, 1))
    mask[0] = True
    return (tokens(vocab - 5, batch, length) + 5) * mask + ~mask, mask.long()


def training(
    edit: Edit,
    model: nn.Module,
    loss_of: Callable[..., Tensor],
    batch: Callable[[int], list[Tensor]],
    optimizer: torch.optim.Optimizer | None = None,
) -> Step:
    optimizer = optimizer or edit.adamw(model)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 10_000)
    forward = edit.compile(model)

    def step(i):
        with edit.cast():
            loss = loss_of(forward, *batch(i))
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        return loss.item()

    return step


def update(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def generating(edit: Edit, model: nn.Module, vocab: int, **options: Any) -> Step:
    model.forward = edit.compile(model.forward)
    batch = edit.loader(lambda: (tokens(vocab - 5, 4, between(24, 96)) + 5,))

    def step(i):
        (ids,) = batch(i)
        with edit.cast():
            made = model.generate(
                ids,
                attention_mask=torch.ones_like(ids),
                max_new_tokens=8,
                min_new_tokens=8,
                **options,
            )
        return float(len(made.tolist()))

    return step


def serving(
    edit: Edit,
    model: nn.Module,
    answer: Callable[..., Tensor],
    batch: Callable[[int], list[Tensor]],
) -> Step:
    forward = edit.compile(model.eval())

    @torch.inference_mode()
    def step(i):
        with edit.cast():
            result = answer(forward, *batch(i))
        return float(result.float().cpu().numpy().std())

    return step
