"""The ways in which fp32 code is run: as it is, under torch.autocast, or under dropcast."""

import contextlib
from collections.abc import Iterator

import dropcast
import torch

MODES = ("fp32", "autocast", "dropcast")


@contextlib.contextmanager
def switched_to(mode: str, dtype: torch.dtype = torch.bfloat16) -> Iterator[None]:
    """This goes around whole steps, since dropcast is on for the whole process."""
    if mode.startswith("dropcast"):
        dropcast.enable("fp8" if mode == "dropcast, fp8" else dtype, "cuda", "fp32")
    try:
        yield
    finally:
        dropcast.disable()


def casting(mode: str, **options: bool) -> contextlib.AbstractContextManager:
    """This goes around a forward pass, where a user would place torch.autocast."""
    if mode == "autocast":
        return torch.autocast("cuda", torch.bfloat16, **options)
    return contextlib.nullcontext()
