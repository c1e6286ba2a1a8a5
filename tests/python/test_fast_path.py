"""Calls that skip the rules end as they would have under them."""

import random

import pytest
import torch
from support import BF16, FP16, FP32, FP64, lowered
from torch.utils._python_dispatch import TorchDispatchMode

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
    lambda a, _: a.erf(),
    lambda a, _: a.tanh().pow(3),
]


class Watching(TorchDispatchMode):
    """Under a dispatch mode, every call goes by the rules."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return function(*args, **(kwargs or {}))


def described(tensor):
    return tensor.dtype, torch.zeros_like(tensor).dtype, tensor.requires_grad, tensor.tolist()


@pytest.mark.parametrize("fenced", [False, True])
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.usefixtures("atens_bits")
def test_random_arithmetic(seed, fenced, casting):
    draw = random.Random(seed)
    pool = [lowered(casting, 2, 4, requires_grad=each) for each in (False, True) * 3]
    pool += [torch.randn(2, 4, device=casting).to(each) for each in (FP16, FP32, FP64)]
    for _ in range(150):
        call, arguments = draw.choice(CALLS), draw.choices(pool, k=2)
        with torch.autocast(casting, BF16, enabled=not fenced):
            got = call(*arguments)
            with Watching():
                want = call(*arguments)
        # A mode keeps a long in-place sum from being widened, so there it is rounded instead.
        is_widened = "add_" in call.__code__.co_names and (got.dtype, want.dtype) == (FP32, BF16)
        if is_widened:
            assert described(got)[1:3] == described(want)[1:3]
            assert got.to(BF16).tolist() == want.tolist()
        else:
            assert described(got) == described(want)
        if got.dtype == BF16 and got.abs().max() < 100:
            pool.append(got)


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
