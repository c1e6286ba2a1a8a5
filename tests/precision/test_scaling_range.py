"""fp16's factors leave room for any gradient and any operands."""

import math

import pytest
import torch
import torch.nn.functional as F
from fp16_support import agrees, batch, loss_of, sizes
from support import FP16, TINY, both_ways, error, gradients, mlp
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")


@pytest.mark.parametrize("size", [1e-28, 1e-3, 1e9, 1e30])
@pytest.mark.parametrize("kind", ["linear", "convolution"])
def test_the_window_finds_the_norm_of_a_large_gradient(device, kind, size):
    def program():
        if kind == "linear":
            layers = [nn.Linear(16, 64), nn.GELU(), nn.Linear(64, 64), nn.Tanh()]
            x = batch(device, 4100)
        else:
            layers = [nn.Conv2d(8, 16, 1), nn.BatchNorm2d(16), nn.SiLU(), nn.Conv2d(16, 16, 1)]
            x = torch.randn(16, 8, 33, 33, device=device)
        model = nn.Sequential(*layers).to(device)
        output = model(x.requires_grad_())
        output.backward(torch.randn(output.shape, device=device) * size)
        assert x.grad.is_contiguous()
        return [x.grad.double() / size, gradients(model).double() / size]

    agrees(program, device)


@sizes
@pytest.mark.parametrize("weights", [2e-4, 1.0, 3e3])
@pytest.mark.parametrize("keeps_graph", [False, True])
def test_a_large_inputs_gradient_fits_whatever_the_weights(gpu, size, weights, keeps_graph):
    def program():
        layer = nn.Linear(1024, 4096, device=gpu)
        nn.init.uniform_(layer.weight, weights / 2, weights)
        x = (torch.randn(8192, 1024, device=gpu) / 100).requires_grad_()
        seed = torch.rand(8192, 4096, device=gpu) * size
        seed[0] *= 1e4  # most of the norm, and in line with the weight's columns
        wanted = [x, *layer.parameters()]
        found = torch.autograd.grad(layer(x).float(), wanted, seed, create_graph=keeps_graph)
        return [each.double() / size for each in (found[0][1:], *found)]

    agrees(program, gpu)


def test_saved_tensors_that_come_back_as_a_subclass_do_not_overflow(device):
    class Traced(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, operator, types, arguments=(), keywords=None):
            return super().__torch_dispatch__(operator, types, arguments, keywords or {})

    def program():
        layer, x = nn.Linear(16, 16, device=device), batch(device).abs() * 100
        with torch.autograd.graph.saved_tensors_hooks(lambda t: t, lambda t: t.as_subclass(Traced)):
            output = layer(x).float()
        found = torch.autograd.grad(output, layer.weight, torch.ones_like(output))
        return torch.empty_like(layer.weight).copy_(found[0])

    agrees(program, device)


def test_a_large_gradients_nan_spoils_no_other_row(device):
    layer, x = nn.Linear(16, 64).to(device), batch(device, 4096).requires_grad_()
    seed = torch.randn(4096, 64, device=device) * TINY
    seed[0, 0], seed[1, 0] = math.nan, math.inf
    want, got = both_ways(lambda: torch.autograd.grad(layer(x).float(), x, seed)[0], device, FP16)
    assert not got[:2].isfinite().any() and error(got[2:], want[2:]) < 0.01


def test_sizes_that_change_at_each_step_skip_none(device):
    def program():
        models, found = [mlp(device), mlp(device)], []
        for size in (1, 1, 1, 1, 1e12, 1e-12, 1, 1e30, 1e-30):
            for model, own_size in zip(models, (size, 1 / size), strict=True):
                model.zero_grad()
                loss_of(model(batch(device)), own_size).backward()
                found.append(gradients(model))
                torch.optim.SGD(model.parameters(), 0.1 / own_size).step()
        return *found, models[0][0].weight

    agrees(program, device)


LARGE_PRODUCTS = {
    "linear": lambda x, w: F.linear(x, w),
    "matmul": lambda x, w: x.view(8, -1, 16) @ w,
    "convolution": lambda x, w: F.conv1d(x.view(8, 16, -1), w[..., None]),
}


@pytest.mark.parametrize("name", LARGE_PRODUCTS)
@pytest.mark.parametrize(("data", "weights"), [(3e4, 1e-2), (1e-2, 3e4)])
def test_long_sums_of_large_operands_do_not_overflow(device, name, data, weights):
    def program():
        x = (torch.rand(512, 16, device=device) * data).requires_grad_()
        w = nn.Parameter(torch.rand(16, 16, device=device) * weights)
        LARGE_PRODUCTS[name](x * 1, w).sum().backward()
        return x.grad, w.grad

    agrees(program, device)


def test_a_high_derivative_may_pass_fp16s_range(device):
    def program():
        first, rest = nn.Linear(1, 16).to(device), mlp(device)
        first.weight.data *= 2000
        x = (torch.rand(64, 1, device=device) / 1000).requires_grad_()
        (slope,) = torch.autograd.grad(rest(first(x).tanh()).sum(), x, create_graph=True)
        (curvature,) = torch.autograd.grad(slope.sum(), x)
        assert curvature.abs().max() > 65504
        return slope, curvature

    agrees(program, device)


@sizes
@pytest.mark.parametrize("values", [1.0, 3e3])
def test_attention_over_views_of_one_projection(device, size, values):
    def program():
        layer, x = nn.Linear(16, 96).to(device), batch(device, 64).view(2, 32, 16)
        layer.weight.data[64:] *= values
        query, key, value = layer(x).view(2, 32, 3, 2, 16).permute(2, 0, 3, 1, 4)
        loss_of(F.scaled_dot_product_attention(query, key, value), size).backward()
        return [layer.weight.grad]

    agrees(program, device)
