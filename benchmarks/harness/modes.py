"""The ways in which fp32 code is run: as it is, under torch.autocast, or under dropcast."""

import contextlib
from collections.abc import Iterator

import dropcast
import torch

from harness.summary import NO_GUARD, NO_REPLAY

MODES = ("fp32", "autocast", "dropcast")
_LAYERS = """linear addmm conv1d conv2d conv3d conv_transpose2d lstm gru
    lstm_cell gru_cell scaled_dot_product_attention"""


@contextlib.contextmanager
def switched_to(mode: str, dtype: torch.dtype = torch.bfloat16) -> Iterator[None]:
    """This goes around whole steps, since dropcast is on for the whole process."""
    if mode.startswith("dropcast"):
        dropcast.enable("fp8" if mode == "dropcast, fp8" else dtype, "cuda", "fp32")
    if mode == NO_REPLAY:
        torch.ops.dropcast.pause_replay(True)
    if mode == NO_GUARD:
        dropcast.set_rules(",".join(f"{name}=lower" for name in _LAYERS.split()))
    try:
        yield
    finally:
        if mode in (NO_REPLAY, NO_GUARD):
            torch.ops.dropcast.pause_replay(False)
            dropcast.set_rules(None)
        dropcast.disable()


def casting(mode: str, **options: bool) -> contextlib.AbstractContextManager:
    """This goes around a forward pass, where a user would place torch.autocast."""
    if mode == "autocast":
        return torch.autocast("cuda", torch.bfloat16, **options)
    return contextlib.nullcontext()
