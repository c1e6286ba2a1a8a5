"""Makes a step of a workload, and the edits that a user could make to it."""

import functools
from dataclasses import replace

import torch
from harness.modes import casting
from harness.timing import Step
from torch import Tensor, nn

from workloads.first_ten import Workload


def compiled(workload: Workload) -> Workload:
    if workload.loops_over_model:
        return replace(workload, model=torch.compile(workload.model))
    return replace(workload, forward=torch.compile(workload.forward))


def with_fused_optimizer(workload: Workload) -> Workload:
    if not workload.make_optimizer:
        return workload
    return replace(workload, make_optimizer=functools.partial(workload.make_optimizer, fused=True))


def forward(workload: Workload, mode: str) -> Tensor:
    with torch.set_grad_enabled(workload.make_optimizer is not None), casting(mode):
        return workload.forward(workload.model, *workload.inputs)


def trainable(workload: Workload) -> list[nn.Parameter]:
    return [each for each in workload.model.parameters() if each.requires_grad]


def by_mode(workload: Workload, modes: tuple[str, ...]) -> dict[str, Step]:
    """A step for each mode. They share the model and one optimizer."""
    make = workload.make_optimizer
    optimizer = make(trainable(workload)) if make else None

    def step(mode: str, _number: int) -> None:
        result = forward(workload, mode)
        if optimizer:
            result.backward()
            optimizer.step()
            optimizer.zero_grad()

    return {mode: functools.partial(step, mode) for mode in modes}
