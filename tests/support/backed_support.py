"""Helpers for the tests of backed storages."""

import dropcast
import torch
import torch.nn.functional as F
from dropcast import stored_as
from support import BF16, FP32

IMAGES, ROWS = (8, 16, 32, 32), (8, 128, 64)


MAPS = (4, 16, 24, 24)  # enough for a convolution to run channels-last


def backed(device, layout="plain", shape=MAPS, dtype=BF16):
    """A layer's result, and a tensor with memory of its own and the same values."""
    values = torch.randn(shape).to(dtype).float().to(device)
    if layout == "plain":
        result = F.linear(values, torch.eye(shape[-1], device=device))
    else:
        before = dropcast.report()["layout"]["relaid"]
        identity = torch.eye(shape[1], device=device).view(shape[1], -1, *[1] * (len(shape) - 2))
        result = getattr(F, f"conv{len(shape) - 2}d")(values, identity)
        assert dropcast.report()["layout"]["relaid"] > before
    assert (result.dtype, result.stride(), stored_as(result)) == (FP32, values.stride(), dtype)
    return result, values


def assert_same(got, want, message=None):
    torch.testing.assert_close(got, want, rtol=0, atol=0, check_stride=True, msg=message)
