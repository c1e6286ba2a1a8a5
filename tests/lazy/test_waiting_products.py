"""A linear layer's product waits in the window, and takes in a ReLU."""

import pytest
import torch
import torch.nn.functional as F
from fusion import assert_unseen, counting, fusing
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")


def overwriting_the_input(layer, x):
    short = layer(x).detach()
    with torch.no_grad():
        output = layer(short).relu()
        short.zero_()
    return output + layer(x)


def updating_the_weight(layer, x):
    with torch.no_grad():
        output = layer(x)
        layer.weight.neg_(), layer.bias.neg_()
    return output.relu_() + layer(x)


def holding_the_product(layer, x):
    product = layer(x)
    return layer(product.relu()) + product


USES = {
    "chain": lambda layer, x: layer(layer(layer(x).relu()).relu_()),
    "part": lambda layer, x: layer(x)[1:].relu(),
    "turned": lambda layer, x: layer(x).mT.relu(),
    "narrowed": lambda layer, x: layer(x).bfloat16().relu(),
    "held": holding_the_product,
    "input overwritten": overwriting_the_input,
    "weight updated": updating_the_weight,
}


@pytest.mark.parametrize("name", USES)
def test_bits_are_those_of_a_product_that_does_not_wait(name, device, dtype):
    def program(rand):
        layer, x = nn.Linear(64, 64, device=device), rand(3, 24, 64).requires_grad_()
        output = USES[name](layer, x)
        return output, torch.autograd.grad(output, [x, layer.weight], rand(*output.shape))

    assert_unseen(program, device, dtype, rtol=0, atol=0)


@pytest.mark.parametrize("in_place", [False, True])
def test_a_relu_needs_no_kernel_of_its_own_and_keeps_nans(in_place, device):
    rows = 2**15 if device == "cuda" else 32
    layer, x = nn.Linear(64, 256, device=device), torch.randn(rows, 64, device=device)
    x[1, 0], weight = torch.nan, torch.ones(8, 256, device=device)
    with fusing(device, "on" if device == "cuda" else "always", torch.bfloat16):
        product = layer(x).clone()
        product.tolist() if device == "cpu" else torch.cuda.synchronize()
        rectified = F.relu(layer(x), in_place)
        with counting("launches") as launches:
            F.linear(rectified, weight)
            assert launches() == 0
    assert rectified[1].isnan().all()
    torch.testing.assert_close(rectified, product.relu(), rtol=0, atol=0, equal_nan=True)


def test_a_side_stream_and_a_replay_get_a_waiting_product(gpu):
    layer, x = nn.Linear(64, 64, device=gpu), torch.randn(512, 64, device=gpu)
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with fusing(gpu), torch.no_grad():
        want = layer(x).relu().float().cpu()
        rectified = layer(x).relu()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            aside = rectified * 1
        with torch.cuda.graph(graph):
            x.zero_()
        before_replay = layer(x).relu()
        graph.replay()
        assert torch.equal(aside.float().cpu(), want)
        assert torch.equal(before_replay.float().cpu(), want)
