"""Tells the way out when a job dies of a 16-bit tensor that it never asked for."""

import atexit
import functools
import re
import sys

from _dropcast_autoload import own_operators

# As C++ extensions, Triton kernels and asserts word it.
_ABOUT_DTYPES = re.compile(
    r"\b(b?float16|Half|[bf][fp]16)\b|(expected|must be|only).{0,40}\b(float|float32|fp32)\b",
    re.IGNORECASE,
)


def _advise() -> None:
    error = getattr(sys, "last_value", None)
    if error is None or hasattr(sys, "ps1") or str(error).startswith("dropcast"):
        return
    if _ABOUT_DTYPES.search(str(error)) and own_operators.call("has_made_lowered_tensors"):
        print(
            "dropcast: this error may come from a layer's 16-bit result, which an extension or an "
            "assert refused. With `--outputs fp32`, or DROPCAST_OUTPUTS=fp32, it is float32.",
            file=sys.stderr,
        )


@functools.cache
def advise_at_exit() -> None:
    atexit.register(_advise)
