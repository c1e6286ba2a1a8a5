"""Norms and losses read a scaled fp16 result or gradient as it is stored, and make no floats."""

import pytest
import torch
import torch.nn.functional as F
from dropcast import stored_as
from fusion import counting, fusing, launches_of, set_level
from support import FP16, assert_agrees, error
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")
sizes = pytest.mark.parametrize("size", [1e-9, 1.0, 1e9], ids=["tiny", "usual", "huge"])

# The layers, and the shape of their input.
MODELS = {
    "layer norm": (lambda: [nn.LayerNorm(72), nn.Linear(72, 40)], (3, 700, 72)),
    "RMS norm": (lambda: [nn.RMSNorm(72), nn.Linear(72, 40)], (2100, 72)),
    "batch norm of rows": (
        lambda: [
            nn.Linear(24, 32, bias=False),
            nn.BatchNorm1d(32, 1e-30),
            nn.Tanh(),
            nn.Linear(32, 16),
        ],
        (301, 24),
    ),
    "batch norm of images": (
        lambda: [
            nn.Conv2d(16, 24, 3, bias=False),
            nn.BatchNorm2d(24, eps=1e-30),
            nn.Tanh(),
            nn.Conv2d(24, 16, 1, bias=False),
            nn.BatchNorm2d(16, affine=False),
        ],
        (5, 16, 23, 21),
    ),
}


@sizes
@pytest.mark.parametrize("level", ["on", "always"])
@pytest.mark.parametrize("name", MODELS)
def test_norms_agree_with_fp32(device, name, level, size, without_onednn):
    layers, shape = MODELS[name]

    def program():
        model = nn.Sequential(*layers()).to(device)
        for each in model.parameters():
            if each.dim() == 1:
                nn.init.uniform_(each, 0.5, 1.5)
        x = ((torch.randn(shape, device=device) + 0.5) * size).requires_grad_()
        y = model(x * 1)
        seed = torch.randn(y.shape, device=device) * size
        statistics = [each for each in model.buffers() if each.is_floating_point()]
        gradients = torch.autograd.grad(y, [x, *model.parameters()], seed)
        return [y, *statistics, *gradients]

    set_level(level)
    assert_agrees(program, device, FP16, 0.004)


@pytest.mark.parametrize("size", [1e-6, 1.0, 30.0])
@pytest.mark.parametrize("shape", [(2048, 8200), (2101, 8003)], ids=str)
def test_cross_entropy_leaves_the_logits_in_fp16(gpu, shape, size):
    rows, classes = shape
    held = []

    def program():
        head = nn.Linear(64, classes, bias=False).to(gpu)
        x = (torch.randn(rows, 64, device=gpu) * size).requires_grad_()
        logits = head(x)
        losses = F.cross_entropy(
            logits, torch.randint(classes, (rows,), device=gpu), reduction="none"
        )
        gradients = torch.autograd.grad(losses.mean(), [x, head.weight])
        held.append(stored_as(logits))
        return [losses, *gradients]

    assert_agrees(program, gpu, FP16, 0.01)
    assert held[-1] == FP16


def test_batch_norm_leaves_its_input_in_fp16(gpu):
    convolution, norm = nn.Conv2d(16, 32, 1, bias=False).to(gpu), nn.BatchNorm2d(32).to(gpu)
    with fusing(gpu, dtype=FP16):
        hidden = convolution(torch.randn(8, 16, 32, 32, device=gpu))
        norm(hidden).square().mean().backward()
        assert stored_as(hidden) == FP16


@sizes
def test_the_gradients_of_batch_norm_in_the_window(size):
    """The forward kernel needs a GPU, so this calls the backward operator."""
    layer, weight = nn.Linear(16, 24, bias=False), torch.rand(24, requires_grad=True)
    x, seed = torch.randn(50, 16) * size + size, torch.randn(50, 24)
    with fusing("cpu", dtype=FP16), torch.no_grad():
        floats, hidden = layer(x).clone(), layer(x)
        moments = torch.stack([floats.mean(0), floats.var(0, correction=0)])
        got = torch.ops._dropcast.batch_norm_backward(seed, hidden, weight, moments, 1e-30, True)
        assert stored_as(hidden) == FP16
    inputs = [floats.requires_grad_(), weight, torch.zeros(24, requires_grad=True)]
    normed = F.batch_norm(floats, None, None, *inputs[1:], training=True, eps=1e-30)
    for ours, want in zip(got, torch.autograd.grad(normed, inputs, seed), strict=True):
        assert ours.shape == want.shape and error(ours, want) < 1e-5


def test_a_norms_sums_and_its_factors_share_a_launch(device):
    layer, x = nn.Linear(64, 64).to(device), torch.randn(4200, 64, device=device)

    def launches_for(prepare):
        with counting("launches") as launches:
            layer(prepare(x))
        return launches()

    def normalise(x):
        centred = x - x.mean(-1, keepdim=True)
        return centred * centred.square().mean(-1, keepdim=True).rsqrt()

    with fusing(device, dtype=FP16), torch.no_grad():
        layer(x)
        assert launches_for(normalise) == launches_for(torch.tanh)


@pytest.mark.parametrize("shape", [(16, 17), (91, 90), (301, 303), (1024, 2048)], ids=str)
@pytest.mark.parametrize("offset", [0, 1])
def test_a_cached_weight_of_any_size_and_alignment(device, shape, offset):
    @torch.no_grad()
    def program():
        values = torch.randn(shape[0] * shape[1] + offset, device=device) * 1e7
        weight = nn.Parameter(values[offset:].view(shape))
        return [F.linear(torch.eye(shape[1], device=device), weight) for _ in range(2)]

    assert_agrees(program, device, FP16, 0.0005)


def test_the_pieces_of_a_stack_stay_pending(device):
    """So do attention's three gradients, on their way to the layer that made its operands."""
    pieces = torch.randn(3, 40, 64, device=device).unbind()
    with fusing(device):
        assert launches_of(lambda: torch.stack([each * 2 for each in pieces], 1)) == 1
        got = torch.stack([each * 2 for each in pieces], 1)
    assert torch.equal(got, torch.stack(pieces, 1) * 2)


def test_images_are_scaled_in_the_order_in_which_they_are_stored(device, without_onednn):
    first, second = (nn.Conv2d(16, 16, 1, bias=False).to(device) for _ in range(2))
    with fusing(device, dtype=FP16), torch.no_grad():
        hidden = first(torch.randn(8, 16, 64, 64, device=device))
        second(hidden)
        with counting("launches") as launches:
            second(hidden.relu())
        assert launches() == 2  # the sums of its squares, and its scaled copy
