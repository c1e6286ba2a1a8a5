"""Which products are lowered. The choice goes by what they multiply, never by how much."""

import itertools
import math

import dropcast
import pytest
import torch
import torch.nn.functional as F
from fusion import fusing
from rules import ruled
from support import BF16, FP32, assert_agrees, both_ways, enabled, error, is_rounded, lowered
from torch import nn
from torch.utils.checkpoint import checkpoint

GRAD_MODES = (torch.enable_grad, torch.no_grad, torch.inference_mode)


class Tensors:
    def __init__(self, device):
        self.device = device

    def data(self, *shape):
        return torch.randn(shape, device=self.device)

    def learned(self, *shape):
        return self.data(*shape).requires_grad_() * 2

    def activation(self, *shape):
        return self.output(*shape) * self.data(*shape)

    def output(self, *shape):
        with ruled("linear=lower"):  # some of these layers are narrow
            return lowered(self.device, *shape)

    @torch.inference_mode(False)
    def weight(self, *shape):
        return nn.Parameter(self.data(*shape))

    @torch.inference_mode(False)
    def frozen(self, *shape):
        return nn.Parameter(self.data(*shape), False)


def gram(x):
    return x @ x.T


# `n` is a batch size or a sequence length.
LOWERED = {
    "layer": lambda t, n: t.data(n, 16) @ t.weight(16, 16).T,
    "layer by einsum": lambda t, n: torch.einsum("...i,io->...o", t.data(n, 16), t.weight(16, 16)),
    "layer by tensordot": lambda t, n: torch.tensordot(t.data(n, 4, 8), t.weight(4, 8, 16)),
    "frozen layer": lambda t, n: t.output(n, 32) @ t.frozen(32, 32),
    "frozen addmm": lambda t, n: torch.addmm(t.frozen(16), t.data(n, 16), t.frozen(16, 16)),
    "scores": lambda t, n: t.output(2, n, 16) @ t.output(2, n, 16).mT,
    "scores of copied keys": lambda t, n: t.output(2, n, 16) @ t.output(2, n, 16).mT.contiguous(),
    "scores after a rotation": lambda t, n: t.activation(2, n, 16) @ t.activation(2, n, 16).mT,
    "values": lambda t, n: t.output(2, n, n).softmax(-1) @ t.output(2, n, 16),
    "values of heads": lambda t, n: t.output(1, 2, n, n).softmax(-1) @ t.output(1, 2, n, 16),
    "values by einsum": lambda t, n: torch.einsum(
        "bij,bjd->bid", t.data(2, n, n), t.output(2, n, 16)
    ),
    "linear attention": lambda t, n: t.learned(2, n, 16).mT @ t.output(2, n, 16),
    "graph": lambda t, n: t.data(n, n) @ t.output(n, 16),
}
KEPT = {
    "data": lambda t, n: t.data(n, 256) @ t.data(256, 64),
    "filter bank": lambda t, n: t.data(n, 256) @ t.frozen(256, 64),
    "values of narrow heads": lambda t, n: t.output(1, 2, n, n).softmax(-1) @ t.output(1, 2, n, 8),
    "Gram matrix": lambda t, n: gram(t.output(n, 64)),
    "statistic": lambda t, n: t.output(n, 64).T @ t.output(n, 64),
    "normal equations": lambda t, n: t.output(2, n, 6).mT @ t.learned(2, n, 6),
    "kernel matrices": lambda t, n: t.learned(n, n) @ t.learned(n, n),
    "distances": lambda t, n: t.learned(n, 4) @ t.learned(n, 4).T,
    "batched distances": lambda t, n: torch.einsum(
        "bid,bjd->bij", t.output(2, n, 3), t.data(2, n, 3)
    ),
    "nearest codes": lambda t, n: t.output(n, 8) @ t.weight(1024, 8).T,
    "rotation": lambda t, n: t.data(2, n, 3) @ t.output(2, 3, 3),
    "projection": lambda t, n: t.learned(2, 3, 4) @ t.learned(2, 4, n),
    "narrow layer": lambda t, n: t.data(n, 64) @ t.weight(64, 8),
    "vector": lambda t, n: t.weight(n, 64) @ t.data(64),
    "addmm on data": lambda t, n: torch.addmm(t.data(n), t.data(n, 64), t.data(n, 64).T),
    "weights": lambda t, n: t.weight(n, 32) @ t.weight(32, 64),
    "scaled weights": lambda t, n: 4 * t.weight(n, 32) @ t.weight(32, 32) @ t.weight(64, 32).T,
    "convolved weights": lambda t, n: F.conv2d(t.weight(n, 32, 3, 3), t.weight(8, 32, 1, 1)),
    "batch with no layer behind it": lambda t, n: t.learned(2, n, 16) @ t.learned(2, n, 16).mT,
}


@pytest.mark.parametrize("name", LOWERED | KEPT)
def test_a_line_is_lowered_at_every_size_and_in_every_grad_mode_or_never(name, casting):
    for mode, n in itertools.product(GRAD_MODES, (1, 2, 15, 16, 200)):
        with mode():
            product = (LOWERED | KEPT)[name](Tensors(casting), n)
        assert product.dtype == FP32
        assert dropcast.stored_as(product) == (BF16 if name in LOWERED else FP32), (mode, n)


@pytest.mark.parametrize("level", ["off", "always"])
def test_the_choice_follows_where_a_factor_came_from(level, device):
    layer, x = nn.Linear(32, 32).to(device), torch.randn(32, 32, device=device)
    still_a_layers = [
        lambda h: h,
        lambda h: h.tanh() * 2 + h,
        lambda h: torch.cat([h[:2], h[2:]]).relu_(),
        lambda h: h + h + h + h + h,
    ]
    with_other_digits = [lambda h: h + 1000, lambda h: h + x, lambda h: h.add_(x), torch.exp]
    with fusing(device, level):
        for changes, is_lowered in ((still_a_layers, True), (with_other_digits, False)):
            for mode, (index, change) in itertools.product(GRAD_MODES, enumerate(changes)):
                with mode():
                    assert is_rounded(change(layer(x)) @ x.T) == is_lowered, (mode, index)


class Attention(nn.Module):
    """Gives the two products that are a model's, and then two that are not."""

    def __init__(self):
        super().__init__()
        self.project = nn.Linear(32, 96)

    def forward(self, x):
        q, k, v = self.project(x).unflatten(-1, (3, 2, 16)).movedim(-3, 0).transpose(-2, -3)
        scores = (q * x[..., None, :, :16]) @ (k * x[..., None, :, 16:]).mT
        features = v.flatten(0, -2)
        return scores, (scores / 4).softmax(-1) @ v, features.T @ features, x.sin() @ x.cos().mT


def under_grad(model, x):
    def loss(x):
        products = model(x)
        return products[1].sum(), products

    return torch.func.grad(loss, has_aux=True)(x)[1]


def with_functional_weights(model, x):
    def loss(weights):
        products = torch.func.functional_call(model, weights, x)
        return products[1].sum(), products

    return torch.func.grad(loss, has_aux=True)(dict(model.named_parameters()))[1]


def compiled(model, x, dynamic=False):
    torch.compiler.reset()
    return torch.compile(model, backend="aot_eager", fullgraph=True, dynamic=dynamic)(x)


WAYS = {
    "eager": lambda model, x: model(x),
    "frozen": lambda model, x: model.requires_grad_(False)(x),
    "checkpoint": lambda model, x: checkpoint(model, x, use_reentrant=False),
    "compiled": compiled,
    "compiled for any size": lambda model, x: compiled(model, x, dynamic=True),
    "grad": under_grad,
    "grad of weights": with_functional_weights,
    "jvp": lambda model, x: torch.func.jvp(model, (x,), (x,))[0],
    "vmap": lambda model, x: torch.func.vmap(model)(x),
    "vmap of grad": lambda model, x: torch.func.vmap(lambda row: under_grad(model, row))(x),
}


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad])
@pytest.mark.parametrize("way", WAYS)
def test_attention_by_hand_is_lowered_however_it_runs(way, mode, casting):
    model, x = Attention().to(casting), torch.randn(3, 24, 32, device=casting)
    with mode():
        products = WAYS[way](model, x)
    assert {each.dtype for each in products} == {FP32}
    assert [is_rounded(each) for each in products] == [True, True, False, False]


class Rotary(nn.Module):
    """As in transformers, which sets its fence only if it finds autocast on."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(16, 64)
        self.register_buffer("frequencies", 1e4 ** -torch.linspace(0, 1, 32))

    def forward(self, x):
        hidden = self.embed(x)
        positions = torch.arange(x.size(1), device=x.device).expand(len(x), -1) + 30_000
        frequencies = self.frequencies[None, :, None].expand(len(x), -1, 1).to(hidden)
        angles = (frequencies @ positions[:, None].type_as(hidden)).mT
        return hidden, torch.cat([angles, angles], -1).to(hidden.dtype)


@pytest.mark.parametrize("way", ["eager", "compiled", "compiled for any size", "grad", "jvp"])
def test_rotary_tables_stay_exact(way, device):
    model, x = Rotary().to(device), torch.randn(2, 64, 16, device=device)
    _, want = model(x)
    with enabled(device):
        hidden, angles = WAYS[way](model, x)
    assert is_rounded(hidden) and torch.equal(angles, want)


@torch.no_grad()
def test_sampling_and_scoring_agree(device):
    with enabled(device):
        embed, project = nn.Embedding(256, 64).to(device), nn.Linear(64, 192).to(device)
        tokens = torch.randint(256, (8, 64), device=device)

        def attend(length, last):
            qkv = 2 * project(embed(tokens[:, :length]))
            q, k, v = qkv.unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)
            future = torch.ones(length, length, dtype=torch.bool, device=device).triu(1)[-last:]
            return (q[:, :, -last:] @ k.mT / 4).masked_fill(future, -math.inf).softmax(-1) @ v

        one_by_one = torch.cat([attend(length, 1) for length in range(1, 65)], 2)
        assert error(one_by_one, attend(64, 64)) < 5e-4


def test_a_gaussian_process_keeps_its_digits(device):
    def program():
        nn.Linear(16, 16).to(device)(torch.ones(16, device=device))  # shows that dropcast is on
        results = []
        for n in (700, 800):
            points = torch.rand(n, 2, device=device) / torch.tensor(0.3, requires_grad=True)
            squares = points.square().sum(1, keepdim=True)
            ones = torch.ones_like(squares)
            left, right = [-2 * points, squares, ones], [points, ones, squares]
            kernel = torch.exp(-torch.cat(left, 1) @ torch.cat(right, 1).T / 2).detach()
            noisy = kernel + 0.01 * torch.eye(n, device=device)
            variance = torch.addmm(kernel, kernel, torch.linalg.solve(noisy, kernel), alpha=-1)
            results += [torch.linalg.eigvalsh(noisy)[0], variance.diag()]
        return results

    assert_agrees(program, device, tolerance=1e-3)


@torch.no_grad()
def test_merged_adapters_are_exact(casting):
    layer, down, up = (
        nn.Linear(*sizes).to(casting) for sizes in ((128, 128), (128, 32), (32, 128))
    )
    want = layer.weight.double() + 4 * up.weight.double() @ down.weight.double()
    layer.weight += 4 * (up.weight @ down.weight)
    assert error(layer.weight, want) < 1e-6


@torch.no_grad()
def test_a_spectrogram_of_frozen_parameters_is_exact(casting):
    basis, bank = Tensors(casting).frozen(256, 1, 256), Tensors(casting).frozen(256, 64)
    wave = torch.randn(1, 1, 4096, device=casting)

    def spectrogram(wave, basis, bank):
        return F.conv1d(wave, basis, stride=64)[0].T.square() @ bank

    want = spectrogram(wave.double(), basis.double(), bank.double())
    assert error(spectrogram(wave, basis, bank), want) < 1e-5


def add_in_place(scores, bias):
    scores += bias
    return scores


BIASED = {
    "added": lambda q, k, v, bias: (q @ k.mT / 4 + bias).softmax(-1) @ v,
    "in place": lambda q, k, v, bias: add_in_place(q @ k.mT / 4, bias).softmax(-1) @ v,
    "baddbmm": lambda q, k, v, bias: bias.baddbmm(q, k.mT, alpha=0.25).softmax(-1) @ v,
    "addmm": lambda q, k, v, bias: bias[0].addmm(q[0], k[0].T, alpha=0.25).softmax(-1) @ v[0],
    "fused": lambda *qkv_and_bias: F.scaled_dot_product_attention(*(t[None] for t in qkv_and_bias)),
}


@pytest.mark.parametrize("name", BIASED)
def test_a_large_bias_is_not_rounded_with_the_scores(name, device, dtype):
    def program():
        layer, position = nn.Linear(32, 3 * 4 * 16).to(device), torch.arange(2048, device=device)
        qkv = layer(2 * torch.randn(2048, 32, device=device)).unflatten(1, (3, 4, 16))
        q, k, v = qkv.permute(1, 2, 0, 3)
        slopes = (0.25 ** torch.arange(0.5, 4, device=device)).requires_grad_()
        future = position > position[-16:, None]
        bias = (slopes[:, None, None] * position).masked_fill(future, -math.inf)
        output = BIASED[name](q[:, -16:], k, v, bias)
        output.square().sum().backward()
        return output, layer.weight.grad

    assert_agrees(program, device, dtype)


@pytest.mark.skipif(torch.__version__ >= "2.14", reason="PyTorch refuses this call")
def test_a_bias_beside_the_causal_flag_is_not_rounded():
    def program():
        q, k, v = nn.Linear(32, 48)(2 * torch.randn(1, 1, 1024, 32)).chunk(3, -1)
        bias = torch.arange(1024.0)[None] / 2
        return F.scaled_dot_product_attention(q, k, v, bias, is_causal=True)

    want, got = both_ways(program, "cpu")
    assert error(got, want) < 0.02


def test_a_wholly_masked_row_is_uniform_as_in_fp32():
    mask = torch.zeros(8, 8).index_fill(0, torch.tensor(0), torch.finfo(FP32).min)
    with enabled("cpu"):
        q, k, v = (lowered("cpu", 2, 1, 8, 16) for _ in range(3))
        assert error(F.scaled_dot_product_attention(q, k, v, mask)[:, :, 0], v.mean(2)) < 0.02
