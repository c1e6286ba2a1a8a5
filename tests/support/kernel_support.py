"""Holds a layer's hand-written kernels against float64."""

import dropcast
import pytest
import torch
import torch.nn.functional as F
from layer_support import node_of
from support import (
    BF16,
    FP16,
    FP32,
    enabled,
    error,
    stored_short,
)


def rounding(dtype):
    """A little over the relative error, in norm, of rounding once."""
    return torch.finfo(dtype).eps / 2 if dtype != FP32 else 5e-6


def misaligned(x):
    return torch.cat([x.flatten()[:1], x.flatten()])[1:].view(x.shape)


def strided(x):
    return x.transpose(0, -1).contiguous().transpose(0, -1)


# A scaled fp16 result is floats to the next layer, so fp16 reaches kernels only where it is seen.
SHORT_INPUTS = pytest.mark.parametrize(
    ("dtype", "outputs"), [(BF16, "fp32"), (BF16, "lowered"), (FP16, "lowered")], ids=str
)


ARRANGEMENTS = pytest.mark.parametrize("arrange", [torch.clone, misaligned, strided])


def check(
    function, values, parameters, device, dtype, node, *, prepare=None, roundings=1, outputs=None
):
    """Compares `function(x, *parameters)` and its gradients, for a layer's x, with float64."""
    values = values.to(device, dtype).float().requires_grad_()
    parameters = [each.to(device).requires_grad_() for each in parameters]
    with enabled(device, dtype, outputs):
        x = stored_short(values)
        x = prepare(x) if prepare else x
        stored = dropcast.stored_as(x)
        output = function(x, *parameters)
        formats = [dropcast.stored_as(output), stored, *[FP32] * len(parameters)]
        seed = torch.randn(output.shape, device=device).to(dtype).to(output.dtype)
        got = [output, *torch.autograd.grad(output, [x, *parameters], seed)]
    name = node_of(output)
    assert name == f"Dropcast{node}Backward" if node else not name.startswith("Dropcast")
    exact = [each.detach().double().requires_grad_() for each in (values, *parameters)]
    want = function(*exact)
    want = [want, *torch.autograd.grad(want, exact, seed.double())]
    # A gradient may be rounded as its tensor is stored.
    for index, (a, b, like) in enumerate(zip(got, want, formats, strict=True)):
        assert error(a, b) < roundings * rounding(like), f"result {index}"
    return output


def layer_norm(x, *parameters):
    return F.layer_norm(x, x.shape[-1:], *parameters)


def rms_norm(x, weight=None, _bias=None):
    return F.rms_norm(x, x.shape[-1:], weight, 1e-6)


def channels_last(x):
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    return x.contiguous(memory_format=formats.get(x.dim(), torch.contiguous_format))


def convolved(x):
    """The same values, contiguous, and backed channels-last. They must be many."""
    return F.conv2d(x, torch.eye(x.shape[1], device=x.device)[..., None, None])


def batch_norm(x, *parameters):
    return F.batch_norm(x, None, None, *parameters, training=True)
