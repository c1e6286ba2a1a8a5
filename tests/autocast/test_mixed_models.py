"""Programs whose own tensors are of several dtypes, and which plain PyTorch refuses."""

import itertools

import pytest
import torch
import torch.nn.functional as F
from support import FP16, FP32, assert_agrees, enabled, error, gradients, is_rounded
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")


def test_a_half_decoder_with_fp32_state(device, dtype):
    def decode(own):
        torch.manual_seed(0)
        score, lstm = nn.Linear(48, 1).to(device, own), nn.LSTM(16, 16).to(device, own)
        encoded = torch.randn(4, 6, 16).to(device, own)
        state = (torch.zeros(1, 4, 16, device=device),) * 2
        for _ in range(4):
            spread = [s.expand(6, -1, -1).transpose(0, 1) for s in state]
            weights = score(torch.cat([*spread, encoded], 2)).transpose(1, 2).softmax(2)
            lstm.flatten_parameters()
            _, state = lstm(torch.bmm(weights, encoded).transpose(0, 1), state)
        state[0].square().sum().backward()
        assert state[0].dtype == lstm.weight_ih_l0.grad.dtype == own
        return state[0], gradients(lstm)

    want = decode(FP32)
    with enabled(device, dtype):
        got = decode(FP16)
    assert max(map(error, got, want)) < 0.01


def test_bilinear_takes_any_mix(device, dtype):
    layer = nn.Bilinear(8, 6, 3).to(device)
    a, b = torch.randn(5, 8, device=device), torch.randn(5, 6, device=device)
    want = layer(a, b)
    with enabled(device, dtype):
        for left, right in itertools.product((FP16, torch.bfloat16, FP32), repeat=2):
            got = layer(a.to(left), b.to(right))
            got.sum().backward()
            assert got.dtype == FP32 and is_rounded(got, dtype) == (dtype != FP16)
            assert error(got, want) < 0.02


def test_bce_with_logits_takes_any_mix_and_gives_fp32(device, dtype):
    logits, weight = 6 * torch.randn(32, 6, device=device), torch.rand(6, device=device)
    labels = (torch.randn(32, 6, device=device) > 0).float()
    want = F.binary_cross_entropy_with_logits(logits, labels, pos_weight=weight)
    with enabled(device, dtype):
        for mix in itertools.product((FP16, FP32), repeat=3):
            x = logits.to(mix[0]).detach().requires_grad_()
            loss = nn.BCEWithLogitsLoss(pos_weight=weight.to(mix[2]))(x, labels.to(mix[1]))
            loss.backward()
            assert (loss.dtype, x.grad.dtype) == (FP32, mix[0])
            assert error(loss, want) < 0.002


def test_a_half_conv_net_takes_fp32_images(device):
    layers = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(288, 10)
    net, images = nn.Sequential(*layers).to(device).eval(), torch.randn(4, 3, 8, 8, device=device)
    want = net(images)
    with enabled(device):
        got = net.half()(images)
    assert got.dtype == FP16
    assert error(got, want) < 0.005


def test_foreach_lists_promote_by_position(casting):
    ones = torch.ones(4, device=casting)
    starts = [ones.half(), ones.double(), ones.bfloat16()]
    ends = [3 * ones.half(), 3 * ones, 3 * ones.half()]
    results = torch._foreach_lerp(starts, ends, 0.5)
    assert [r.dtype for r in results] == [FP16, torch.float64, FP32]
    torch._foreach_lerp_(starts, ends, 0.5)
    assert [s.dtype for s in starts] == [FP16, torch.float64, torch.bfloat16]
    assert all(t.tolist() == [2] * 4 for t in [*results, *starts])


def test_sparse_products(device):
    def program():
        layer = nn.Linear(8, 8).to(device)
        adjacency = torch.randn(12, 12, device=device).relu()
        hidden = layer(torch.randn(12, 8, device=device))
        results = [
            torch.sparse.mm(adjacency.to_sparse(), hidden),
            adjacency.to_sparse_csr() @ hidden,
            torch.mm(adjacency.to_sparse(), layer(hidden)),
        ]
        sum(r.square().sum() for r in results).backward()
        return [*results, gradients(layer)]

    assert_agrees(program, device)


def test_nested_tensors(device):
    def program():
        layer, norm = nn.Linear(8, 8).to(device), nn.LayerNorm(8).to(device)
        rows = [torch.randn(n, 8, device=device) for n in (3, 5)]
        results = []
        for layout in (torch.jagged, torch.strided):
            nested = torch.nested.nested_tensor(rows, layout=layout)
            results.append(torch.cat(norm(F.gelu(layer(nested)) + nested).unbind()))
        sum((r * r[0].detach()).sum() for r in results).backward()
        return [*results, gradients(layer)]

    assert_agrees(program, device)


@torch.no_grad()
def test_the_transformer_fast_path(device):
    def program():
        embed = nn.Linear(8, 32).to(device)
        layer = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True)
        encoder = nn.TransformerEncoder(layer, 2).to(device).eval()
        attention = nn.MultiheadAttention(32, 4, batch_first=True).to(device).eval()
        padding = (torch.arange(8) >= torch.tensor([[8], [5], [3]])).to(device)
        x = embed(torch.randn(3, 8, 8, device=device))
        attended = attention(x, x, x, key_padding_mask=padding)[0]
        return [encoder(x, src_key_padding_mask=padding)[~padding], encoder(x), attended]

    assert_agrees(program, device)


@pytest.mark.parametrize("masks", ["none", "padding", "causal", "both"])
@pytest.mark.parametrize("weights", ["none", "averaged", "of each head"])
@torch.no_grad()
def test_the_attention_modules_fast_path(device, masks, weights):
    def program():
        attention = nn.MultiheadAttention(64, 4, batch_first=True).to(device).eval()
        x = torch.randn(3, 8, 64, device=device)
        padding = (torch.arange(8) >= torch.tensor([[8], [5], [3]])).to(device)
        causal = torch.ones(8, 8, dtype=torch.bool, device=device).triu(1)
        results = attention(
            *(x, x, x),
            key_padding_mask=padding if masks in ("padding", "both") else None,
            attn_mask=causal if masks in ("causal", "both") else None,
            need_weights=weights != "none",
            average_attn_weights=weights == "averaged",
        )
        layouts.append([None if t is None else (t.dtype, t.stride()) for t in results])
        return [t for t in results if t is not None]

    layouts = []
    assert_agrees(program, device)
    assert layouts[0] == layouts[1]


def test_distributions_and_spectra(device, dtype):
    def program():
        layer, d = nn.Linear(8, 6).to(device), torch.distributions
        h = layer(torch.randn(5, 8, device=device))
        point, positive = torch.full((5, 6), 1 / 6, device=device), F.softplus(h) + 0.5
        results = [
            d.Normal(h, positive).log_prob(point),
            d.Dirichlet(h.abs() + 1).log_prob(point),
            d.Beta(h.abs() + 1, positive).entropy(),
            d.Categorical(logits=h).entropy(),
            d.MultivariateNormal(h, torch.diag_embed(h.abs() + 1)).log_prob(point),
            torch.matrix_exp(h[:, :5]),
            torch.fft.rfft(h).abs(),
            (torch.view_as_complex(h.view(5, 3, 2)) * 1j).real,
            (h * 1j).imag,
        ]
        sum(r.sum() for r in results).backward()
        assert d.Gamma(h.abs() + 1, 1.0).rsample().isfinite().all()
        return [*results, gradients(layer)]

    assert_agrees(program, device, dtype)
