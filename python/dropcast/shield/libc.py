"""The few functions of Linux that Python's `os` lacks."""

import ctypes
import os

_LIBC = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: object) -> None:
    """Raises OSError if the function returns -1."""
    converted = [
        os.fsencode(each) if isinstance(each, str | os.PathLike) else each for each in arguments
    ]
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in converted]
    if getattr(_LIBC, name)(*words) == -1:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


def set_process_option(option: int, *values: object) -> None:
    call("prctl", option, *values, *[0] * (4 - len(values)))  # unused arguments must be zero
