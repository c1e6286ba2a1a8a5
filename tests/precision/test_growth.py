"""Pointwise work between fp16's layers has the range of fp32."""

import random

import pytest
import torch
import torch.nn.functional as F
from fp16_support import PAST_THE_FIRST_CALLS, data, with_weight
from layer_support import residual_network
from support import (
    FP16,
    assert_agrees,
    both_ways,
    enabled,
    error,
    gradients,
)
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")

SHAPE = (2, 4, 4, 4)


def at_the_limit(device):
    return F.linear(torch.full(SHAPE, 65504.0, device=device), torch.eye(4, device=device))


def places(h):
    return torch.arange(h.numel(), device=h.device).view(h.shape) % 3 == 0


def with_a_part_added(h, other):
    h = h.clone()
    h[:, :2] += other[:, :2]
    return h


def with_a_part_scaled(h, _other):
    h = h.clone()
    h[:, :2].mul_(3)
    return h


def with_a_part_assigned(h, other):
    h = h.clone()
    h[:, :2] = other[:, :2]
    return h


def piled_up(h, other):
    return h.index_put((h.new_zeros(6, dtype=torch.long),), other[0], accumulate=True)


# Each takes the tensor so far, and an earlier one.
STEPS = {
    "sum": lambda h, other: h + other,
    "sum in place": lambda h, other: h.clone().add_(other),
    "difference": lambda h, other: h.sub(-other, alpha=1.5),
    "offset": lambda h, _: h + 8,
    "offset in a tensor": lambda h, _: h + torch.tensor(5e4, device=h.device),
    "factor": lambda h, _: h * 8,
    "factor in place": lambda h, _: h.clone().mul_(1.2),
    "divisor": lambda h, _: h / 0.4,
    "dividend": lambda h, _: torch.div(4, (h * 0).clamp(min=2**-14)),
    "slope": lambda h, _: F.leaky_relu(-h, 3).abs(),
    "selu": lambda h, _: F.selu(h),
    "hypotenuse": torch.hypot,
    "relu": lambda h, _: h.relu(),
    "mask": lambda h, _: h * places(h),
    "fill": lambda h, _: h.masked_fill(places(h), 1e5),
    "fill with a tensor": lambda h, _: h.clone().masked_fill_(places(h), torch.tensor(1e5)),
    "larger": torch.maximum,
    "joined": lambda h, other: torch.cat([h[:1], other[1:]]),
    "rearranged": lambda h, _: h.transpose(1, 2).reshape(-1).view(SHAPE),
    "moved": lambda h, _: h.to(h.device, copy=True),
    "largest of a pool": lambda h, _: F.max_pool2d(h, 3, 1, 1),
    "mean of a pool": lambda h, _: F.avg_pool2d(h, 3, 1, 1),
    "part added": with_a_part_added,
    "part scaled": with_a_part_scaled,
    "part assigned": with_a_part_assigned,
    "piled up": piled_up,
}


def chain(seed, device):
    """The names of some random steps, and their result."""
    choose, results = random.Random(seed), [at_the_limit(device)]
    names = choose.choices(list(STEPS), k=6)
    for name in names:
        results.append(STEPS[name](results[-1], choose.choice(results)))
    return names, results[-1]


def test_random_steps_agree_with_fp32(device):
    def program():
        return [chain(seed, device) for seed in range(100)]

    for (names, want), (_, got) in zip(*both_ways(program, device, FP16), strict=True):
        assert error(got, want) < 1e-6, names


@pytest.mark.parametrize(("calls_before", "size"), [(0, 1.2e4), (5, 1.2e4), (5, 1e5)])
def test_a_residual_network_keeps_finite_weights(device, calls_before, size):
    blocks, loss_of = residual_network(device)
    optimizer = torch.optim.Adam(blocks.parameters(), 1e-6)
    with enabled(device, FP16):
        for factor in [1] * calls_before + [size]:
            optimizer.zero_grad()
            loss_of(torch.full((4, 8, 32, 32), float(factor), device=device)).backward()
            optimizer.step()
    assert all(each.isfinite().all() for each in blocks.parameters())


AFTER_A_LAYER = {
    "sum": lambda h: h + h + h + h,
    "factor": lambda h: h * 8,
    "heavy dropout in place": lambda h: F.dropout(h, 0.9, inplace=True),
    "pooled sum": lambda h: F.avg_pool2d(h, (16, 1), divisor_override=1),
}


@pytest.mark.parametrize("name", AFTER_A_LAYER)
@pytest.mark.parametrize("size", [2e3, 1e4, 1e6])
@pytest.mark.parametrize("calls_before", [0, PAST_THE_FIRST_CALLS])
def test_what_follows_a_large_result_does_not_overflow(device, name, size, calls_before):
    first, last = with_weight(nn.Linear(16, 8), 1).to(device), nn.Linear(8, 2).to(device)
    with enabled(device, FP16):
        for factor in [1] * calls_before + [size]:
            last(AFTER_A_LAYER[name](first(data(device, factor)))).square().mean().backward()
    assert gradients(first, last).isfinite().all()


POINTWISE = {
    "gate": lambda a, b: F.silu(a) * b,
    "in place": lambda a, b: a.clone().mul_(b),
    "quotient": lambda a, b: a / (b * 1e-3 * 1e-3),
    "large factor": lambda a, b: a * 1000 + b,
    "square in place": lambda a, b: a.pow_(2) + b,
    "exponential in place": lambda a, b: a.clamp(max=12).exp_() + a + b,
    "list": lambda a, b: torch._foreach_mul([a], [b])[0],
}


@pytest.mark.parametrize("name", POINTWISE)
def test_a_pointwise_product_keeps_its_range(device, name):
    def program():
        gate, up, down = (with_weight(nn.Linear(16, 16), 1 / 16).to(device) for _ in range(3))
        x = data(device, 300)
        result = down(POINTWISE[name](gate(x), up(x)))
        (result.sum() * 1e-6).backward()
        return result, gradients(gate), gradients(up), gradients(down)

    assert_agrees(program, device, FP16, 0.005)


def test_small_factors_in_a_row_do_not_underflow(device):
    def program():
        h = nn.Linear(16, 16).to(device)(data(device))
        return h * 1e-4 * 1e-4, h / 2048 / 2048, h.clone().mul_(1e-3).div_(1e4)

    assert_agrees(program, device, FP16, 0.002)
