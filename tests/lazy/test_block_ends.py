"""Of all pointwise results, only the ReLU that ends a ResNet's block is rounded."""

import contextlib
import inspect
from pathlib import Path

import dropcast
import pytest
import torch
import torch.nn.functional as F
from backed_support import MAPS, ROWS, assert_same, backed
from dropcast import stored_as
from fusion import fusing, set_level
from rules import ruled
from support import BF16, FP16, error, is_rounded
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")


def normalized(maps):
    zeros = torch.zeros(maps.size(1), device=maps.device)
    return F.batch_norm(maps, zeros, zeros + 2)


def residual(device, shape=MAPS, dtype=BF16):
    """The sum that ends a ResNet's block, and its values in a tensor of their own."""
    (a, _), (b, _) = (backed(device, "plain", shape, dtype) for _ in range(2))
    exact = torch.tensor((normalized(a) + b).tolist(), device=device)  # first, since it flushes
    return normalized(a) + b, exact


@pytest.mark.parametrize("relu", [torch.relu, torch.relu_])
@pytest.mark.parametrize("shape", [MAPS, (1, 2, 3, 4), (2, 4, 3, 5, 5)], ids=str)
def test_the_relu_that_ends_a_block_is_rounded(shape, relu, casting):
    set_level("always")  # for the small ones
    total, exact = residual(casting, shape)
    got = relu(total)
    assert stored_as(got) == BF16
    assert_same(got, exact.relu().bfloat16().float())
    assert got is total or torch.equal(total, exact)


def test_so_is_its_gradient(casting):
    layer, x = nn.Conv2d(16, 16, 1).to(casting), torch.randn(MAPS, device=casting)
    total = normalized(layer(x)) + layer(x.cos())
    activated = total.relu()
    loss = layer(activated).square().sum() + layer(activated).cos().sum()
    before, after = torch.autograd.grad(loss, [activated, total])
    assert not is_rounded(before)
    assert_same(after, (before * (total > 0)).bfloat16().float())


def with_data(total):
    return total + torch.ones(total.shape, device=total.device)


@pytest.mark.parametrize(
    ("shape", "change"),
    [
        (ROWS, lambda x: x),
        (MAPS, with_data),
        (MAPS, lambda x: x + 0.1),
        (MAPS, lambda x: x * 0.1),
        (MAPS, torch.square),
    ],
    ids=["sequence", "data added", "number added", "scaled", "steep function"],
)
def test_no_other_relu_is_rounded(shape, change, casting):
    total, exact = residual(casting, shape)
    assert_same(change(total).relu(), change(exact).relu())


def test_an_iteration_keeps_its_small_steps_and_their_gradients(device):
    layer, x = nn.Conv2d(16, 16, 1).to(device), torch.randn(2, 16, 8, 8, device=device)

    def moved():
        state = start = layer(x).abs() * 100
        for _ in range(50):
            state = F.relu(state + 0.01 * layer(x))
        return state - start, *torch.autograd.grad(layer(state).sum(), layer.bias)

    want = moved()
    dropcast.enable(BF16, device)
    assert max(map(error, moved(), want)) < 0.1


@pytest.mark.parametrize(("level", "dtype"), [("off", BF16), ("always", FP16)])
def test_nor_is_that_one_without_the_window_or_in_fp16(level, dtype, device):
    layer, x = nn.Conv2d(16, 16, 1).to(device), torch.randn(MAPS, device=device)
    with fusing(device, level, dtype):
        total = normalized(layer(x)) + layer(x.cos())
        got = total.relu()
    assert_same(got, total.relu())
    assert not is_rounded(got, dtype)


def rectified(x):
    return x.relu()


@pytest.mark.parametrize("way", ["fence", "operator", "line"])
def test_a_fence_or_a_rule_lifts_the_rounding(way, casting):
    line = f"{Path(__file__).name}:{inspect.getsourcelines(rectified)[1] + 1}"
    with ruled({"fence": "", "operator": "relu=fp32", "line": f"{line}=fp32"}[way]):
        total, exact = residual(casting)
        with torch.autocast(casting, enabled=False) if way == "fence" else contextlib.nullcontext():
            assert_same(rectified(total), exact.relu())
        assert is_rounded(total.relu()) == (way != "operator")
