"""Calls to torch.ops.dropcast, whose operators exist only once dropcast has been switched on."""

from typing import Any


def exist() -> bool:
    import torch

    return hasattr(torch.ops.dropcast, "report")


def call(operator: str, *arguments: object) -> Any:
    """Gives None if dropcast was never on. No mode or subclass of the job's sees the call."""
    import torch

    if not hasattr(torch.ops.dropcast, operator):
        return None
    with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
        return getattr(torch.ops.dropcast, operator)(*arguments)


def notify(operator: str, *arguments: object) -> None:
    """The same, in code that torch.compile may trace."""
    import torch

    if not torch.compiler.is_compiling():
        call(operator, *arguments)
