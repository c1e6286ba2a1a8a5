"""Helpers for the tests of the deferred window."""

import contextlib

import dropcast
import torch
from torch.utils._pytree import tree_leaves


@contextlib.contextmanager
def fusing(device, level="always", dtype=torch.bfloat16, outputs=None):
    dropcast.enable(dtype, device, outputs)
    set_level(level)
    try:
        yield
    finally:
        dropcast.disable()
        set_usual_level(device)


def set_usual_level(device):
    """Tests on the CPU go through the window too, which a job's CPU tensors do not."""
    set_level("always" if device == "cpu" else "on")


def set_level(level):
    if not hasattr(torch.ops.dropcast, "set_fusion"):
        dropcast.enable(torch.bfloat16, "cpu")
        dropcast.disable()
    torch.ops.dropcast.set_fusion(level)


def counted(name):
    return dropcast.report()["fusion"][name]


@contextlib.contextmanager
def counting(name):
    """Gives a function that says how far the count has moved."""
    before = counted(name)
    yield lambda: counted(name) - before


def is_held(x):
    return torch._C._storage_Use_Count(torch._C._storage_address(x)) > 1


def materialize(x):
    """Gives the tensor its memory. Taking its address would also expose it for good."""
    torch._C._storage_address(x)
    return x


def launches_of(action):
    with counting("launches") as launches:
        materialize(action())
    return launches()


def outcome(program, device, level, dtype=torch.bfloat16):
    """The tensors that `program(rand)` returns, and how many operators were recorded."""
    torch.manual_seed(0)

    def rand(*shape, dtype=torch.float32):
        return torch.randn(shape, device=device, dtype=dtype)

    with fusing(device, level, dtype), counting("operators") as recorded:
        return tree_leaves(program(rand)), recorded()


def assert_unseen(program, device, dtype=torch.bfloat16, **tolerance):
    """The program goes through the window, and gives what it does without."""
    want, _ = outcome(program, device, "off", dtype)
    got, recorded = outcome(program, device, "always", dtype)
    assert recorded > 0
    torch.testing.assert_close(got, want, check_stride=True, equal_nan=True, **tolerance)
