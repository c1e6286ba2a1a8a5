"""The functions that `import dropcast` offers."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
from collections import deque
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from _dropcast_autoload import own_operators
from _dropcast_autoload.backend import follow_backend
from _dropcast_trial.orders import is_plain_run

from dropcast import _library, _notebook

if TYPE_CHECKING:
    import torch

    Dtype: TypeAlias = torch.dtype | str | None
    Devices: TypeAlias = Iterable[str | torch.device] | str | torch.device | None

_TORCH_DTYPES = {"torch.bfloat16": "bf16", "torch.float16": "fp16", "torch.float8_e4m3fn": "fp8"}


def _dtype_name(dtype: Dtype) -> str | None:
    if dtype is None or isinstance(dtype, str):
        return dtype
    if str(dtype) not in _TORCH_DTYPES:
        raise ValueError(
            f"dropcast: dtype must be torch.bfloat16 or torch.float16, or 'fp8', not {dtype}"
        )
    return _TORCH_DTYPES[str(dtype)]


def _device_names(devices: Devices) -> str | None:
    if devices is None:
        return None
    several = isinstance(devices, Iterable) and not isinstance(devices, str)
    # Casting is by kind of device, so "cuda:1" means "cuda".
    return ",".join(str(each).partition(":")[0] for each in (devices if several else [devices]))


def _outputs_name(outputs: Dtype) -> str | None:
    return None if outputs is None else str(outputs)


def _forget_compiled_casts() -> None:
    if dynamo := sys.modules.get("torch._dynamo"):
        dynamo.reset()


_settings_in_turn: deque[tuple[str, str]] = deque(maxlen=2)
_follow_backend_once = functools.cache(follow_backend)


def _note_settings() -> None:
    """Dynamo guards on neither of these, which the launcher or C++ may have set too."""
    if (state := _library.query("state"))["dtype"] is not None:
        _settings_in_turn.append((state["dtype"], state["outputs"]))
    if len(set(_settings_in_turn)) > 1:
        _settings_in_turn.popleft()
        _forget_compiled_casts()


def _switch(function: str, dtype: str | None, *arguments: object) -> None:
    """The fp32 run of `compare` or `tune` only mends dtypes. bf16 has no loss scaling."""
    _library.call(function, "bf16" if is_plain_run() and dtype != "off" else dtype, *arguments)
    if is_plain_run():
        own_operators.call("only_repair")
    elif own_operators.exist():
        _follow_backend_once()


def _tell_if_nothing_will_be_cast() -> None:
    obstacles = _library.query("obstacles")
    if obstacles["no_gpu"]:
        cause = f"{obstacles['no_gpu']}. To cast on the CPU, call dropcast.enable(devices='cpu')"
    elif obstacles["no_bf16"]:
        cause = "the GPU has no bf16. To use fp16, call dropcast.enable('fp16')"
    else:
        return
    print(f"dropcast: nothing will be cast, since {cause}", file=sys.stderr)


def enable(dtype: Dtype = None, devices: Devices = None, outputs: Dtype = None) -> None:
    """Cast in every thread, until `disable()`.

    `dtype` defaults to `DROPCAST`, or else to bf16 where the GPU has it. `devices` defaults to
    `DROPCAST_DEVICES`, or else to CUDA. With `outputs="lowered"`, layers hand back 16 bits, as
    under `torch.autocast`. If nothing can be cast, as with no GPU, a line on stderr says why.
    """
    _note_settings()
    _switch("enable_with", _dtype_name(dtype), _device_names(devices), _outputs_name(outputs))
    _note_settings()
    _tell_if_nothing_will_be_cast()
    _notebook.watch_cells()


def disable() -> None:
    """Stop casting in every thread, and free the 16-bit copies of weights."""
    _note_settings()
    _library.call("disable")


def is_enabled() -> bool:
    """Whether dropcast is switched on for the calling thread."""
    return _library.query("state")["dtype"] is not None


def clear_cache() -> None:
    """Free the 16-bit copies of weights."""
    _library.call("clear_cache")


def set_rules(rules: str | os.PathLike[str] | Mapping[str, str] | None) -> None:
    """Replace the rules in every thread.

    Give text as for `DROPCAST_RULES`, a rule file's `Path`, or a mapping such as
    `{"softmax": "fp32"}`. None restores the environment's. Bad rules leave the former in force.
    """
    if isinstance(rules, os.PathLike):
        rules = f"@{os.fspath(rules)}"
    elif isinstance(rules, Mapping):
        rules = "\n".join(f"{target}={rule}" for target, rule in rules.items())
    elif not isinstance(rules, str | None):
        raise TypeError(f"dropcast: rules must be text, a path or a mapping, not {rules!r}")
    _library.call("set_rules", rules, raises=ValueError)
    follow_backend()
    _forget_compiled_casts()


def stored_as(tensor: torch.Tensor) -> torch.dtype:
    """The dtype in which the tensor's values lie in memory now. Asking changes nothing.

    A layer's result is float32 to the job, but may still be held in 16 bits.
    """
    import torch

    if tensor.dtype != torch.float32:
        return tensor.dtype
    short = {"bf16": torch.bfloat16, "fp16": torch.float16}
    return short.get(own_operators.call("stored_as", tensor), tensor.dtype)


class autocast(contextlib.ContextDecorator):
    """Cast in the calling thread, within a `with` block or a decorated function.

    The defaults are those of `enable`, but `outputs` stays as it is around the block. With
    `enabled=False` the block stays in fp32.
    """

    def __init__(
        self,
        dtype: Dtype = None,
        devices: Devices = None,
        enabled: bool = True,
        outputs: Dtype = None,
    ) -> None:
        self._dtype = _dtype_name(dtype) if enabled else "off"
        self._devices, self._outputs = _device_names(devices), _outputs_name(outputs)
        # One object can be entered again, and by several threads, as a decorator's is.
        self._open: dict[int, list[Any]] = {}

    def __enter__(self) -> autocast:
        state = _library.ScopeState()
        _switch("open_scope_with", self._dtype, self._devices, self._outputs, state)
        if "torch._dynamo" in sys.modules:
            _note_settings()
        self._open.setdefault(threading.get_ident(), []).append(state)
        return self

    def __exit__(self, *exception: object) -> None:
        states = self._open[threading.get_ident()]
        _library.call("close_scope", states.pop())
        if not states:
            del self._open[threading.get_ident()]
