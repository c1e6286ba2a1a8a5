"""Which products are lowered. The choice goes by what they multiply, never by how much."""

import math

import pytest
import torch
import torch.nn.functional as F
from support import BF16, FP32, assert_agrees, both_ways, enabled, error, lowered
from torch import nn


class Tensors:
    def __init__(self, device):
        self.device = device

    def data(self, *shape):
        return torch.randn(shape, device=self.device)

    def learned(self, *shape):
        return self.data(*shape).requires_grad_() * 2

    def output(self, *shape):
        return lowered(self.device, *shape)

    def weight(self, *shape):
        return nn.Parameter(self.data(*shape))

    def frozen(self, *shape):
        return nn.Parameter(self.data(*shape), False)


def gram(x):
    return x @ x.T


# `n` is a batch size or a sequence length.
LOWERED = {
    "layer": lambda t, n: t.data(n, 16) @ t.weight(16, 16).T,
    "layer by einsum": lambda t, n: torch.einsum("...i,io->...o", t.data(n, 16), t.weight(16, 8)),
    "layer by tensordot": lambda t, n: torch.tensordot(t.data(n, 4, 8), t.weight(4, 8, 8)),
    "frozen layer": lambda t, n: t.output(n, 32) @ t.frozen(32, 32),
    "frozen addmm": lambda t, n: torch.addmm(t.frozen(8), t.data(n, 8), t.frozen(8, 8)),
    "scores": lambda t, n: t.output(2, n, 16) @ t.output(2, n, 16).mT,
    "scores of copied keys": lambda t, n: t.output(2, n, 16) @ t.output(2, n, 16).mT.contiguous(),
    "scores after a rotation": lambda t, n: t.learned(2, n, 16) @ t.learned(2, n, 16).mT,
    "values": lambda t, n: t.output(2, n, n).softmax(-1) @ t.output(2, n, 16),
    "values of heads": lambda t, n: t.output(1, 2, n, n).softmax(-1) @ t.output(1, 2, n, 8),
    "values by einsum": lambda t, n: torch.einsum(
        "bij,bjd->bid", t.data(2, n, n), t.output(2, n, 16)
    ),
    "linear attention": lambda t, n: t.learned(2, n, 16).mT @ t.output(2, n, 16),
    "graph": lambda t, n: t.data(n, n) @ t.output(n, 16),
    "norm": lambda t, n: F.layer_norm(t.output(2, n, 1024), [1024]),
    "attention weights": lambda t, n: t.output(1, 2, n, n).softmax(-1),
}
KEPT = {
    "data": lambda t, n: t.data(n, 256) @ t.data(256, 64),
    "filter bank": lambda t, n: t.data(n, 256) @ t.frozen(256, 64),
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
    "vector": lambda t, n: t.weight(n, 64) @ t.data(64),
    "addmm on data": lambda t, n: torch.addmm(t.data(n), t.data(n, 64), t.data(n, 64).T),
    "weights": lambda t, n: t.weight(n, 32) @ t.weight(32, 64),
    "scaled weights": lambda t, n: 4 * t.weight(n, 32) @ t.weight(32, 32) @ t.weight(64, 32).T,
    "convolved weights": lambda t, n: F.conv2d(t.weight(n, 32, 3, 3), t.weight(8, 32, 1, 1)),
    "embeddings": lambda t, n: F.layer_norm(t.output(n, 2048), [2048]),
}


@pytest.mark.parametrize("name", LOWERED | KEPT)
def test_a_line_has_one_dtype_at_every_size(name, casting):
    dtypes = {(LOWERED | KEPT)[name](Tensors(casting), n).dtype for n in (1, 2, 15, 16, 800)}
    assert dtypes == {BF16 if name in LOWERED else FP32}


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
        nn.Linear(2, 2).to(device)(torch.ones(2, device=device))  # shows that dropcast is on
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


@pytest.mark.skipif(torch.__version__ >= "2.16", reason="PyTorch refuses this call")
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
