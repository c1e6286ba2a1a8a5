"""A layer in fp16 has fp32's range, at its first call and at any later one."""

import math
import random

import dropcast
import pytest
import torch
import torch.nn.functional as F
from dropcast import stored_as
from fp16_support import PAST_THE_FIRST_CALLS, with_weight
from support import FP16, FP32, assert_agrees, both_ways, enabled, error, gradients
from torch import nn
from torch.autograd import forward_ad
from torch.utils.checkpoint import checkpoint


def data(device, size=1.0):
    return torch.randn(4, 16, 16, device=device) * size


class Scores(nn.Linear):
    def __init__(self, product):
        super().__init__(16, 16, bias=False)
        self.product = product

    def forward(self, x):
        hidden = super().forward(x)
        return self.product(hidden, hidden.flip(0).mT)


class Attention(nn.Linear):
    """Its queries grow as its keys shrink, so that the scores stay ordinary."""

    def forward(self, x):
        values, size = super().forward(x)[None], x.detach().std()
        return F.scaled_dot_product_attention(values, values.flip(1) / size / size, values)


# Each takes 4 by 16 by 16 values.
LAYERS = {
    "linear": lambda: nn.Linear(16, 16),
    "linear with odd sizes": lambda: nn.Linear(16, 21, bias=False),
    "convolution": lambda: nn.Conv1d(16, 16, 3),
    "transposed convolution": lambda: nn.ConvTranspose1d(16, 32, 3, groups=2),
    "matmul": lambda: Scores(torch.matmul),
    "einsum": lambda: Scores(lambda a, b: torch.einsum("bij,bjk->bik", a, b)),
    "baddbmm": lambda: Scores(lambda a, b: torch.baddbmm(a * a, a, b, beta=0.5, alpha=3)),
    "attention": lambda: Attention(16, 16, bias=False),
}


def lowered_calls():
    return dropcast.report()["lowered_calls"]


@pytest.mark.parametrize("name", LAYERS)
def test_random_sizes_in_any_order_agree_with_fp32(device, name):
    lowered = []

    def program():
        layer, choose, results = LAYERS[name]().to(device), random.Random(name), []
        for _ in range(12):
            x, before = data(device, 10 ** choose.uniform(-8, 8)).requires_grad_(), lowered_calls()
            y = layer(x)
            lowered.append(lowered_calls() - before)
            seed = torch.randn(y.shape, device=device) * 10 ** choose.uniform(-8, 8)
            results += [y, *torch.autograd.grad(y, [x, *layer.parameters()], seed)]
        return results

    assert_agrees(program, device, FP16, 0.004)
    assert set(lowered[12:]) == {2 if isinstance(LAYERS[name](), Scores | Attention) else 1}


@pytest.mark.parametrize("size", [1e-12, 1e12])
@pytest.mark.parametrize("name", ["linear", "convolution"])
def test_a_cached_weight_gets_a_new_factor_when_it_changes(device, name, size):
    @torch.no_grad()
    def program():
        layer, x = LAYERS[name]().to(device), data(device)
        layer.bias.zero_()
        for _ in range(PAST_THE_FIRST_CALLS):
            layer(x)
        layer.weight *= size
        return layer(x), layer(x)

    assert_agrees(program, device, FP16, 0.002)


def test_a_bias_keeps_its_digits(device):
    def program():
        layer = nn.Linear(16, 16).to(device)
        nn.init.constant_(layer.bias, 1013.3)
        return [layer(data(device)) - 1013.3]

    assert_agrees(program, device, FP16, 0.002)


def test_the_largest_product_of_its_factors_fits(device):
    layer = with_weight(nn.Linear(4096, 16, bias=False), 1).to(device)
    with enabled(device, FP16):
        layer.weight.data[1:] = 0
        for size in (1, 0.999, 1.42, 65504):
            y = layer(torch.full((1, 4096), float(size), device=device))
            assert stored_as(y) == FP16 and y[0, 0].item() == pytest.approx(4096 * size, rel=1e-3)


def test_a_layer_that_begins_as_zeros_stays_fp16(device):
    adapter, after = with_weight(nn.Linear(16, 16, bias=False), 0), nn.Linear(16, 16, bias=False)
    model = nn.Sequential(adapter, after).to(device)
    optimizer = torch.optim.Adam(model.parameters(), 1e-6)
    with enabled(device, FP16):
        for _ in range(PAST_THE_FIRST_CALLS):
            hidden = adapter(data(device))
            assert stored_as(hidden) == FP16
            y = after(hidden)
            assert stored_as(y) == FP16
            y.sum().backward()
            optimizer.step()


@pytest.mark.parametrize("checkpointed", [False, True])
@pytest.mark.parametrize("kind", [nn.BatchNorm2d, nn.InstanceNorm2d])
def test_a_frozen_norm_may_pass_fp16s_range(device, kind, checkpointed):
    def program():
        norm = kind(16, affine=True, track_running_stats=True).eval()
        norm.running_var.zero_()
        model = nn.Sequential(nn.Conv2d(4, 16, 3), norm, nn.Tanhshrink(), nn.Conv2d(16, 16, 3))
        model.to(device)
        for _ in range(PAST_THE_FIRST_CALLS):
            x = data(device, 1000)[None]
            y = checkpoint(model, x, use_reentrant=False) if checkpointed else model(x)
            (y.square().mean() * 1e-9).backward()
        return y.view(-1), gradients(model)

    assert_agrees(program, device, FP16, 0.005)


@pytest.mark.parametrize("fault", [math.inf, math.nan])
@pytest.mark.parametrize("place", ["input", "bias"])
def test_the_jobs_own_fault_is_left_as_it_is_and_spoils_nothing_else(device, fault, place):
    layer, x = nn.Linear(16, 16).to(device), data(device, 1e6)
    (x[0, 0] if place == "input" else layer.bias.data)[0] = fault
    want = layer(x)
    with enabled(device, FP16):
        for _ in range(PAST_THE_FIRST_CALLS):
            got = layer(x)
            assert stored_as(got) == FP16
            assert torch.equal(got.isinf(), want.isinf()) and torch.equal(got.isnan(), want.isnan())
            assert error(got[want.isfinite()], want[want.isfinite()]) < 0.002


def test_a_mask_of_infinities_stays_one(device):
    def program():
        h = nn.Linear(16, 16).to(device)(data(device))
        mask = torch.full((16, 16), -math.inf, device=device).triu(1)
        masked = torch.baddbmm(mask, h, h.flip(0).mT)
        return masked.isinf(), masked.softmax(-1), F.scaled_dot_product_attention(h, h, h, mask)

    assert_agrees(program, device, FP16, 0.002)


def test_a_first_call_whose_rows_are_far_apart_runs_in_fp32(device):
    layer, x = nn.Linear(16, 16, bias=False).to(device), data(device)
    x[0] *= 1e12
    want = layer(x)
    with enabled(device, FP16):
        assert error(layer(x)[1:], want[1:]) < 1e-6


UNSCALABLE = {
    "recurrent": lambda device: lambda x, rnn=nn.RNN(16, 16, 1, "relu").to(device): rnn(x)[0],  # noqa: B008
    "bilinear": lambda device: lambda x, layer=nn.Bilinear(16, 16, 16).to(device): layer(x, x),  # noqa: B008
}


@pytest.mark.parametrize("name", UNSCALABLE)
def test_a_layer_that_cannot_be_scaled_runs_in_fp32(device, name):
    layer, x = UNSCALABLE[name](device), data(device, 1e6)
    want = layer(x)
    with enabled(device, FP16):
        assert error(layer(x), want) < 1e-6


@pytest.mark.parametrize("size", [1e-9, 1e9])
def test_a_layer_under_vmap_has_the_range_too(device, size):
    def program():
        return [torch.vmap(nn.Linear(16, 16, bias=False).to(device))(data(device, size))]

    assert_agrees(program, device, FP16, 0.002)


@pytest.mark.parametrize("size", [1e-9, 1e9])
def test_a_tangent_has_a_range_of_its_own(device, size):
    def program():
        layer, x, tangent = nn.Linear(16, 16).to(device), data(device), data(device, size)
        with forward_ad.dual_level():
            dual = forward_ad.unpack_dual(layer(forward_ad.make_dual(x, tangent)))
        return [*dual, *torch.func.jvp(layer, (x,), (tangent,))]

    assert_agrees(program, device, FP16, 0.002)


@pytest.mark.parametrize("size", [1e-9, 1e9])
def test_hooks_on_saved_tensors_get_true_values(device, size):
    def program():
        model = nn.Sequential(nn.Linear(16, 16, bias=False), nn.Linear(16, 16)).to(device)
        saved, x = [], data(device, size).requires_grad_()

        def pack(tensor):
            saved.append(tensor.detach().clone())
            return saved[-1]

        with torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
            y = model(x)
        y.backward(data(device))
        return *saved, x.grad, *(each.grad for each in model.parameters())

    assert_agrees(program, device, FP16, 0.002)


@pytest.mark.parametrize("size", [1e-5, 1e5])
def test_second_derivatives_are_true(device, size):
    def program():
        layer, x = nn.Linear(16, 16, bias=False).to(device), data(device, size).requires_grad_()
        (slope,) = torch.autograd.grad(layer(x).square().sum(), x, create_graph=True)
        return slope, *torch.autograd.grad(slope.square().sum(), [x, layer.weight])

    assert_agrees(program, device, FP16, 0.004)


def test_a_replay_finds_new_factors(gpu):
    layer, x = nn.Linear(16, 16).to(gpu), data(gpu)
    want = layer(x * 1e8)
    with enabled(gpu, FP16), torch.no_grad():
        layer(x)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = layer(x)
        x *= 1e8
        graph.replay()
        assert 0 < error(result, want) < 0.002


def test_a_side_stream(gpu):
    def program():
        layer, side = nn.Linear(16, 16).to(gpu), torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            results = [layer(data(gpu, size)) for size in [1] * PAST_THE_FIRST_CALLS + [1e8]]
        torch.cuda.current_stream().wait_stream(side)
        return results

    for want, got in zip(*both_ways(program, gpu, FP16), strict=True):
        assert 0 < error(got, want) < 0.002


@pytest.mark.parametrize("checkpointed", [False, True])
@pytest.mark.parametrize("padding", [1, 60])
def test_normalised_padding_does_not_drown_the_other_rows(device, padding, checkpointed):
    dtypes = []

    def program():
        first, second = (nn.Linear(16, 16, bias=False, device=device) for _ in range(2))
        second.register_forward_hook(lambda _layer, _x, y: dtypes.append(stored_as(y)))
        x, seed = torch.randn(4, 16, device=device), torch.randn(4 + padding, 16, device=device)

        def keys(h):
            return F.normalize(second(F.pad(h, (0, 0, 0, padding))))

        steps = []
        for _ in range(PAST_THE_FIRST_CALLS):
            h = first(x)
            y = checkpoint(keys, h, use_reentrant=False) if checkpointed else keys(h)
            steps += torch.autograd.grad(y, [first.weight, second.weight], seed)
        assert stored_as(first(x)) == (FP16 if dropcast.is_enabled() else FP32)
        return steps

    assert_agrees(program, device, FP16, tolerance=0.01)
    assert FP16 in dtypes and dtypes[-1] == FP32


def test_rows_that_count_for_little_may_underflow(device):
    layer, x = nn.Linear(16, 16, device=device), torch.randn(64, 16, device=device)
    seed = torch.randn(64, 16, device=device) * 1e-12
    seed[0] = 1  # as from a classifier that is sure of all but one
    with enabled(device, FP16):
        layer(x).float().backward(seed)
        assert stored_as(layer(x)) == FP16
