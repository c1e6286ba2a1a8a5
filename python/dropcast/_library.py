"""The C interface of dropcast.h, through ctypes."""

import ctypes
import functools
import json
import os
from typing import Any

import _dropcast_trial
from _dropcast_autoload import library, prepare_torch

ScopeState = ctypes.c_uint64 * 8


@functools.cache
def _load() -> ctypes.CDLL:
    import torch  # noqa: F401  (the library needs libtorch in the process)

    # torch has done both already, unless TORCH_DEVICE_BACKEND_AUTOLOAD is 0.
    prepare_torch()
    _dropcast_trial.on_torch_import()
    return library.load()


def call(name: str, *arguments: object, raises: type[Exception] = RuntimeError) -> None:
    function = getattr(_load(), f"dropcast_{name}")
    function.restype = ctypes.c_char_p
    if error := function(*(os.fsencode(a) if isinstance(a, str) else a for a in arguments)):
        text = error.decode(errors="replace")
        raise (ValueError if "is not valid" in text else raises)(f"dropcast: {text}")


def query(topic: str) -> dict[str, Any]:
    answer = ctypes.c_char_p()
    call("query", topic, ctypes.byref(answer))
    result: dict[str, Any] = json.loads(answer.value or b"")
    return result
