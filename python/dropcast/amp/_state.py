"""What `initialize` has set up, and how it switches the backend."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

import torch

from dropcast import _api
from dropcast._settings import folded
from dropcast.amp._options import Properties
from dropcast.amp._scaler import LossScaler


@dataclass
class State:
    opt_properties: Properties | None = None
    loss_scalers: list[LossScaler] = field(default_factory=list)
    short_dtype: torch.dtype = torch.float16


state = State()


def _setting(name: str) -> str:
    return folded(os.environ.get(name, ""))


def start_casting(tensors: Iterable[torch.Tensor], dtype: torch.dtype | None = None) -> None:
    """On the devices of the settings and of `tensors`. The dtype is fp16, or as named."""
    devices = set((_setting("DROPCAST_DEVICES") or "cuda").split(","))
    devices |= {tensor.device.type for tensor in tensors} & {"cpu", "cuda"}
    is_fp8 = dtype is None and _setting("DROPCAST").endswith(("fp8", "float8", "float8_e4m3fn"))
    is_bf16 = is_fp8 or _setting("DROPCAST").endswith(("bf16", "bfloat16"))
    state.short_dtype = dtype or (torch.bfloat16 if is_bf16 else torch.float16)
    _api.enable("fp8" if is_fp8 else state.short_dtype, sorted(devices), "lowered")
    torch.ops.dropcast.serve_apex()


def start_repairing(tensors: Iterable[torch.Tensor]) -> None:
    """Nothing is lowered, yet no mix of dtypes raises."""
    start_casting(tensors, torch.bfloat16)  # which has no loss scaling
    torch.ops.dropcast.only_repair()


def ensure_backend(tensors: Iterable[torch.Tensor]) -> None:
    if not _api.is_enabled():
        start_casting(tensors)
