"""Each layer is one autograd node, which calls an operator of dropcast's forward and backward."""

import random

import dropcast
import pytest
import torch
import torch.nn.functional as F
from fusion import set_level
from support import assert_agrees, error
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")

ROWS, IMAGES = (32, 64), (8, 16, 24, 24)
# The layer, its input's shape, and whether it needs kernels that only a GPU has.
LAYERS = {
    "linear": (lambda: nn.Linear(64, 64), ROWS, False),
    "convolution": (lambda: nn.Conv2d(16, 16, 3), IMAGES, False),
    "group_norm": (lambda: nn.GroupNorm(4, 16), IMAGES, False),
    "batch_norm": (lambda: nn.BatchNorm2d(16), IMAGES, True),
    "max_pool": (lambda: nn.MaxPool2d(2), IMAGES, True),
    "row_norm": (lambda: nn.LayerNorm(64), ROWS, True),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_is_one_node_and_two_operators(name, casting):
    make, shape, needs_gpu = LAYERS[name]
    if needs_gpu and casting == "cpu":
        pytest.skip("needs a CUDA GPU")
    set_level("always")
    first = nn.Conv2d(16, 16, 1) if shape == IMAGES else nn.Linear(64, 64)
    x, layer = first.to(casting)(torch.randn(shape, device=casting)), make().to(casting)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        y = layer(x)
        torch.autograd.grad(y, x, torch.ones_like(y))
    ours = [each.name for each in profile.events() if each.name.startswith("_dropcast::")]
    assert ours == [f"_dropcast::{name}", f"_dropcast::{name}_backward"]
    assert y.grad_fn.next_functions[0][0] is x.grad_fn


def random_convolution(choose, device):
    rank, groups = choose.choice([1, 2, 2, 2, 3]), choose.choice([1, 1, 2, 8])
    kind = choose.choice(["Conv", "ConvTranspose"])
    stride = choose.choice([1, 2])
    options = {"output_padding": choose.randrange(stride)} if kind != "Conv" else {}
    layer = getattr(nn, f"{kind}{rank}d")(
        8 * choose.randint(1, 2),
        8 * choose.randint(1, 3),
        choose.choice([1, 2, 3]),
        stride,
        padding=choose.randrange(2),
        dilation=choose.choice([1, 2]),
        groups=groups,
        bias=choose.random() < 0.6,
        **options,
    )
    side = choose.choice([6, {1: 1100, 2: 34, 3: 11}[rank]])
    x = torch.randn(4, layer.in_channels, *[side] * rank, device=device)
    if rank == 2 and choose.random() < 0.2:
        x = x.to(memory_format=torch.channels_last)
    layer.weight.requires_grad_(choose.random() < 0.8)
    return layer.to(device), x.requires_grad_()


@pytest.mark.parametrize("seed", range(40))
def test_random_convolutions_give_fp32s_results_and_strides(seed, device, without_onednn):
    strides = []

    def program():
        layer, x = random_convolution(random.Random(seed), device)
        inputs = [x, *(each for each in layer.parameters() if each.requires_grad)]
        y = layer(x)
        results = [y, *torch.autograd.grad((y + 1).square().sum(), inputs)]
        strides.append([each.squeeze().stride() for each in results])
        return results

    assert_agrees(program, device)
    assert strides[0] == strides[-1]


def test_a_convolution_has_second_derivatives(device):
    def program():
        layer = nn.Conv2d(16, 16, 3, device=device)
        x = torch.randn(IMAGES, device=device, requires_grad=True)
        (slope,) = torch.autograd.grad(layer(x).tanh().sum(), x, create_graph=True)
        second = torch.autograd.grad(slope.square().sum(), [x, *layer.parameters()])
        assert slope.is_contiguous() and second[0].is_contiguous()
        return slope, *second

    assert_agrees(program, device)


def test_a_weight_serves_both_layouts_and_follows_writes(casting):
    weight = nn.Parameter(torch.randn(16, 16, 3, 3, device=casting))
    for _ in range(2):
        for images in (torch.randn(shape, device=casting) for shape in (IMAGES, (1, 16, 5, 5))):
            want = F.conv2d(images.double(), weight.double())
            assert error(F.conv2d(images, weight), want) < 0.01
            hits = dropcast.report()["cache"]["hits"]
            F.conv2d(images, weight)
            assert dropcast.report()["cache"]["hits"] == hits + 1
        weight.data.normal_()


def test_the_gradient_of_a_leaky_relu_in_place_is_fused(casting):
    set_level("always")
    x = torch.randn(64, 64, device=casting, requires_grad=True)
    y = F.leaky_relu_(x.clone(), 0.25)
    before = dropcast.report()["fusion"]["operators"]
    (slope,) = torch.autograd.grad(y, x, x.detach())
    assert dropcast.report()["fusion"]["operators"] > before
    assert torch.equal(slope, torch.where(x > 0, x, x / 4))
    with pytest.raises(RuntimeError, match="negative slope"):
        F.leaky_relu_(x.clone(), -0.25).sum().backward()
