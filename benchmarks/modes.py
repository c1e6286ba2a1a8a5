"""The ways in which a workload is run."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import replace

import dropcast
import torch
from torch import Tensor, nn
from workloads import Workload

# These edit the job, and then run it under torch.autocast.
EDITED = ("channels-last", "compiled", "compiled, fused")


@contextlib.contextmanager
def switched_to(mode: str, dtype: torch.dtype = torch.bfloat16) -> Iterator[None]:
    """Only TF32 touches a PyTorch flag; in every mode, cuDNN keeps its default."""
    torch.backends.cuda.matmul.allow_tf32 = mode == "tf32"
    if mode.startswith("dropcast"):
        outputs = "lowered" if mode == "dropcast, lowered outputs" else "fp32"
        dropcast.enable("fp8" if mode == "dropcast, fp8" else dtype, "cuda", outputs)
        torch.ops.dropcast.set_fusion("off" if mode == "dropcast, unfused" else "on")
    try:
        yield
    finally:
        dropcast.disable()


def compiled(workload: Workload) -> Workload:
    if workload.loops_over_model:
        return replace(workload, model=torch.compile(workload.model))
    return replace(workload, forward=torch.compile(workload.forward))


def with_fused_optimizer(workload: Workload) -> Workload:
    return replace(workload, make_optimizer=functools.partial(workload.make_optimizer, fused=True))


def channels_last(workload: Workload) -> Workload | None:
    """None if the model has no 2-D or 3-D convolution. Otherwise it is changed in place."""
    rank = max(weight.dim() for weight in workload.model.parameters())
    if rank < 4:
        return None
    layout = {"memory_format": torch.channels_last if rank == 4 else torch.channels_last_3d}
    inputs = tuple(x.to(**layout) if x.dim() == rank else x for x in workload.inputs)
    return replace(workload, model=workload.model.to(**layout), inputs=inputs)


def forward(workload: Workload, mode: str) -> Tensor:
    by_hand = mode == "autocast" or mode in EDITED
    casting = torch.autocast("cuda", torch.bfloat16) if by_hand else contextlib.nullcontext()
    with torch.set_grad_enabled(workload.make_optimizer is not None), casting:
        return workload.forward(workload.model, *workload.inputs)


def trainable(workload: Workload) -> list[nn.Parameter]:
    return [each for each in workload.model.parameters() if each.requires_grad]


def stepper(workload: Workload) -> Callable[[str], None]:
    make = workload.make_optimizer
    optimizer = make(trainable(workload)) if make else None

    def step(mode: str) -> None:
        result = forward(workload, mode)
        if optimizer:
            result.backward()
            optimizer.step()
            optimizer.zero_grad()

    return step
