"""Under hooks on saved tensors, dropcast's linear layer saves what ATen's does."""

import itertools

import dropcast
import pytest
import torch
import torch.nn.functional as F
from support import both_ways, error
from torch.profiler import ProfilerActivity, profile
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

pytestmark = pytest.mark.usefixtures("unguarded")

INPUTS = {
    "a matrix": lambda x: x[0, 0],
    "a matrix by columns": lambda x: x[0, 0].T,
    "sequences": lambda x: x[0],
    "four dimensions": lambda x: x,
    "sequences with gaps": lambda x: x[0].transpose(0, 1),
    "a vector": lambda x: x[0, 0, 0],
}


@pytest.mark.parametrize("shape", INPUTS)
def test_hooks_get_the_tensors_that_they_get_in_fp32(shape, device):
    def program():
        seen, gradients = [], []

        def pack(saved):
            seen.append((saved.dtype, saved.shape, saved.stride(), saved.requires_grad))
            return saved.detach().clone()

        for has_bias, (of_x, of_weight) in itertools.product((0, 1), [(1, 1), (1, 0), (0, 1)]):
            x = torch.randn(2, 3, 32, 32, device=device, requires_grad=bool(of_x))
            weight = torch.randn(48, 32, device=device, requires_grad=bool(of_weight))
            bias = torch.randn(48, device=device, requires_grad=True) if has_bias else None
            with torch.autograd.graph.saved_tensors_hooks(pack, lambda saved: saved):
                result = F.linear(INPUTS[shape](x * 2), weight, bias)
            result.square().sum().backward()
            gradients += [each.grad for each in (x, weight) if each.requires_grad]
        return seen, gradients

    (want, exact), (got, rounded) = both_ways(program, device)
    assert [each[:3] for each in got] == [each[:3] for each in want]
    if shape != "sequences with gaps":  # whose copy has no history
        assert got == want
    assert max(map(error, rounded, exact)) < 0.02


@pytest.mark.parametrize("has_bias", [False, True])
def test_a_checkpoint_may_be_counted_in_one_of_its_passes(has_bias, casting):
    layer = torch.nn.Linear(32, 32, has_bias, casting)
    x = torch.randn(2, 16, 32, device=casting, requires_grad=True)
    want = torch.autograd.grad(layer(x * 2).sum(), (x, layer.weight))
    loss = checkpoint(layer, x * 2, use_reentrant=False).sum()
    with FlopCounterMode(display=False):
        loss.backward()
        loss = checkpoint(layer, x * 2, use_reentrant=False).sum()
    loss.backward()
    assert max(map(error, (x.grad / 2, layer.weight.grad / 2), want)) < 0.01


def test_a_checkpoint_does_not_recompute_its_last_product(casting):
    model = torch.nn.Sequential(*(torch.nn.Linear(32, 32, device=casting) for _ in range(2)))
    x = torch.randn(4, 32, device=casting, requires_grad=True)
    result = checkpoint(model, x, use_reentrant=False)
    assert dropcast.stored_as(result) == torch.bfloat16
    with profile(activities=[ProfilerActivity.CPU]) as profiled:
        result.sum().backward()
    names = [event.name for event in profiled.events()]
    assert (names.count("_dropcast::linear"), names.count("_dropcast::linear_backward")) == (1, 2)
