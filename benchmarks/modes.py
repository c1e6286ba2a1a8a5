"""The ways in which a workload is run."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

import dropcast
import torch
from torch import Tensor, nn
from workloads import Workload

# These two edit the job, and then run it under torch.autocast.
EDITED = ("channels-last", "compiled")


@contextlib.contextmanager
def switched_to(mode: str, dtype: torch.dtype = torch.bfloat16) -> Iterator[None]:
    """Only TF32 touches a PyTorch flag; in every mode, cuDNN keeps its default."""
    torch.backends.cuda.matmul.allow_tf32 = mode == "tf32"
    if mode == "dropcast":
        dropcast.enable(dtype, "cuda")
    try:
        yield
    finally:
        dropcast.disable()


def edited(workload: Workload, mode: str) -> Workload | None:
    """None if the edit does not apply. The model may be changed in place."""
    if mode == "compiled":
        return replace(workload, forward=torch.compile(workload.forward))
    if not any(isinstance(module, nn.Conv2d) for module in workload.model.modules()):
        return None
    layout = {"memory_format": torch.channels_last}
    inputs = tuple(x.to(**layout) if x.dim() == 4 else x for x in workload.inputs)
    return replace(workload, model=workload.model.to(**layout), inputs=inputs)


def forward(workload: Workload, mode: str) -> Tensor:
    by_hand = mode == "autocast" or mode in EDITED
    casting = torch.autocast("cuda", torch.bfloat16) if by_hand else contextlib.nullcontext()
    with torch.set_grad_enabled(workload.make_optimizer is not None), casting:
        return workload.forward(workload.model, *workload.inputs)


def stepper(workload: Workload) -> Callable[[str], None]:
    make = workload.make_optimizer
    optimizer = make(workload.model.parameters()) if make else None

    def step(mode: str) -> None:
        result = forward(workload, mode)
        if optimizer:
            result.backward()
            optimizer.step()
            optimizer.zero_grad()

    return step
