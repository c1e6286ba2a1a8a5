"""Products with odd sizes are padded, and the job cannot tell."""

import pytest
import torch
import torch.nn.functional as F
from fusion import assert_unseen, fusing, outcome
from rules import ruled
from support import BF16, FP32, error
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")

PRODUCTS = {
    "head": (F.linear, (3, 120, 64), (203, 64), (203,)),
    "odd input": (F.linear, (400, 61), (72, 61), (72,)),
    "both": (F.linear, (400, 99), (101, 99)),
    "addmm": (lambda x, w, b: torch.addmm(b, x, w), (400, 64), (64, 203), (203,)),
    "scores": (lambda q, k: q @ k.mT, (5, 3, 49, 32), (5, 3, 49, 32)),
    "weighted values": (torch.matmul, (5, 3, 49, 49), (3, 49, 32)),
    "transposed": (lambda a, b: torch.bmm(a.mT, b), (4, 64, 75), (4, 64, 83)),
}


def profiled_sizes(action):
    with torch.profiler.profile(record_shapes=True) as profile:
        action()
    products = [e for e in profile.events() if e.name in ("aten::mm", "aten::bmm", "aten::addmm")]
    return {
        size
        for event in products
        if not any(child in products or "_dropcast::" in child.name for child in event.cpu_children)
        for shape in event.input_shapes
        for size in shape[-2:]
    }


@pytest.mark.parametrize("name", PRODUCTS)
def test_results_and_gradients_are_those_without_padding(name, device):
    multiply, *shapes = PRODUCTS[name]

    def program(rand):
        operands = [rand(*shape).clamp(-1, 1).round().requires_grad_() for shape in shapes]
        product = multiply(*operands)
        seed = (rand(*product.shape) > 2).float()
        return product, torch.autograd.grad(product, operands, seed)

    assert_unseen(program, device, rtol=0, atol=0)
    with ruled("test_odd_sizes.py=lower"):  # the guard's samples have sizes of their own
        sizes = profiled_sizes(lambda: outcome(program, device, "always"))
    assert sizes and all(size % 8 == 0 or size in (49, 147, 735) for size in sizes)
    assert 56 in sizes or 49 not in sizes


def test_infinities_stay_where_they_are(device):
    def program(rand):
        x, layer = rand(400, 61).round(), nn.Linear(61, 203, device=device)
        x[3, 60] = torch.inf
        y = layer(x.requires_grad_())
        slopes = torch.autograd.grad(y.sum(), [x, layer.weight])
        return [each.isfinite() for each in (y, *slopes)]

    assert_unseen(program, device)


def test_a_padded_layer_can_be_differentiated_twice_and_sees_updates(device):
    layer, x = nn.Linear(61, 203, device=device), torch.randn(400, 61, device=device)

    def penalty():
        (slope,) = torch.autograd.grad(layer(x).tanh().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), layer.weight)[0]

    x.requires_grad_()
    with fusing(device):
        got = penalty()
        with torch.no_grad():
            layer(x), layer.weight.neg_()
            updated = layer(x)
    assert error(updated, layer(x)) < 0.01
    layer.weight.data.neg_()
    assert error(got, penalty()) < 0.02


def test_a_few_rows_are_not_worth_a_copy_of_the_weight(device):
    layer, x = nn.Linear(64, 203, device=device), torch.randn(8, 64, device=device)
    with fusing(device):
        assert 203 in profiled_sizes(lambda: layer(x))


def test_shapes_that_do_not_fit_raise_with_the_jobs_sizes(device):
    with fusing(device), pytest.raises(RuntimeError, match="400x61 and 63x203"):
        nn.Linear(63, 203, device=device)(torch.randn(400, 61, device=device))


@pytest.mark.parametrize("stored", [FP32, BF16], ids=str)
@pytest.mark.parametrize(
    "amounts",
    [(0, 0), (1, 2), (3, -1, 0, 4), (-1, -2, -1, 0), (0, 0, 0, 0, 1, 1), (-8, 9)],
    ids=str,
)
def test_the_jobs_own_padding(amounts, stored, device):
    def program(rand):
        x = rand(2, 3, 5, 8, dtype=stored).requires_grad_()
        layouts = (x, x.mT.contiguous().mT, x.contiguous(memory_format=torch.channels_last))
        padded = [F.pad(-each, amounts, value=0.3) for each in layouts]
        return padded, torch.autograd.grad(padded[0], x, rand(*padded[0].shape, dtype=stored))

    assert_unseen(program, device, rtol=0, atol=0)
