"""Calls that skip the rules end as they would have under them."""

import contextlib
import random

import pytest
import torch
from fast_path import described, slow_path
from support import BF16, FP16, FP32, FP64, lowered

pytestmark = pytest.mark.usefixtures("unguarded")

CALLS = [
    lambda a, b: a + b,
    lambda a, b: a * b,
    lambda a, b: a.sub(b, alpha=0.5),
    lambda a, b: a.clone().add_(b),
    lambda a, b: a.clone().mul_(b),
    lambda a, b: torch.cat([a, b])[:2],
    lambda a, b: torch.maximum(a, b),
    lambda a, b: torch.where(a > 0, a, b),
    lambda a, b: a * b.sum(),
    lambda a, _: a + 1,
    lambda a, _: a + 3000.0,
    lambda a, _: a * 1e-12,
    lambda a, _: a.clamp(max=1 - 1e-6),
    lambda a, _: a + torch.arange(4, device=a.device),
    lambda a, _: a.relu(),
    lambda a, _: a.clone().relu_(),
    lambda a, _: a.erf(),
    lambda a, _: a.tanh().pow(3),
]


SCOPES = {
    "none": lambda _device: contextlib.nullcontext(),
    "autocast": lambda device: torch.autocast(device, BF16),
    "fence": lambda device: torch.autocast(device, enabled=False),
}


def random_arithmetic(seed, scope, device):
    """The tensors have four dimensions, so that a wrong lineage shows in how a ReLU is rounded."""
    torch.manual_seed(seed)
    draw, shape, results = random.Random(seed), (2, 1, 1, 4), []
    pool = [lowered(device, *shape, requires_grad=each) for each in (False, True) * 3]
    pool += [torch.randn(shape, device=device).to(each) for each in (BF16, FP16, FP32, FP64)]
    for _ in range(150):
        with SCOPES[scope](device):
            result = draw.choice(CALLS)(*draw.choices(pool, k=2))
        results.append(described(result))
        if result.dtype != FP64 and result.abs().max() < 100:
            pool.append(result)
    return results


@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize("seed", range(3))
def test_random_arithmetic(seed, scope, casting):
    fast = random_arithmetic(seed, scope, casting)
    with slow_path():
        assert random_arithmetic(seed, scope, casting) == fast


def test_a_write_without_autograd_still_counts_as_one(casting):
    x, weight = torch.ones(3, device=casting), torch.ones(3, device=casting, requires_grad=True)
    loss = (x * weight).sum()
    x.add_(x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_tangents_are_carried(casting):
    with torch.autograd.forward_ad.dual_level():
        ones = torch.ones(3, device=casting)
        result = (torch.autograd.forward_ad.make_dual(ones, ones) * 3).erf().relu()
        assert torch.autograd.forward_ad.unpack_dual(result).tangent.all()
