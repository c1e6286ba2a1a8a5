"""Convolutions in three dimensions, and biases that are added in the window."""

import dropcast
import pytest
import torch
import torch.nn.functional as F
from fusion import assert_unseen, counting, fusing, set_level
from support import assert_agrees, error, gradients
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")


def test_a_3d_unet_changes_layout_only_at_its_ends(device):
    def block(narrow, wide):
        convolution = nn.Conv3d(narrow, wide, 3, padding=1)
        return nn.Sequential(convolution, nn.InstanceNorm3d(wide, affine=True), nn.SiLU())

    def program():
        down, middle, last = block(4, 8), block(8, 8), nn.Conv3d(16, 2, 1)
        up = nn.ConvTranspose3d(8, 8, 2, stride=2)
        net = nn.ModuleList([down, middle, up, last]).to(device)
        before = dropcast.report()["layout"]["relaid"]
        skipped = down(torch.randn(2, 4, 16, 16, 16, device=device))
        y = last(torch.cat([up(middle(F.max_pool3d(skipped, 2))), skipped], 1))
        assert dropcast.report()["layout"]["relaid"] - before == dropcast.is_enabled()
        y.view(2, -1).square().mean().backward()
        assert y.is_contiguous() and all(each.grad.is_contiguous() for each in net.parameters())
        return y, gradients(net)

    set_level("always")  # ATen would take norms that are so small
    assert_agrees(program, device)


def test_channels_last_begins_again_after_a_view(device):
    first, second = (nn.Conv2d(8, 8, 3, padding=1, device=device) for _ in range(2))

    def program():
        x = torch.randn(4, 8, 32, 32, device=device, requires_grad=True)
        before = dropcast.report()["layout"]["relaid"]
        shuffled = first(x).view(4, 2, 4, 32, 32).transpose(1, 2).reshape(x.shape)
        y = second(shuffled)
        assert dropcast.report()["layout"]["relaid"] - before == 2 * dropcast.is_enabled()
        slopes = torch.autograd.grad(y.square().sum(), [x, shuffled, first.weight])
        assert all(each.is_contiguous() for each in (y, shuffled, *slopes))
        return y, *slopes

    assert_agrees(program, device)


def test_images_that_are_broadcast_to_volumes_come_out_as_in_fp32(device):
    def program():
        images = nn.Conv2d(3, 8, 1, device=device)(torch.randn(8, 3, 40, 40, device=device))
        volumes = images * torch.rand(2, 1, 1, 1, 1, device=device)
        return [volumes.view(2, 8, -1)]

    assert_agrees(program, device)


LAYERS = {
    "2-D": lambda: nn.Conv2d(8, 12, 3),
    "grouped": lambda: nn.Conv2d(8, 12, 3, groups=4),
    "transposed in groups": lambda: nn.ConvTranspose2d(8, 12, 2, stride=2, groups=2),
    "3-D": lambda: nn.Conv3d(8, 12, 1),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_bias_and_its_gradient(name, dtype, device):
    layer = LAYERS[name]().to(device)
    nn.init.normal_(layer.bias)

    def program(rand):
        x = rand(4, 8, *([32, 32] if name != "3-D" else [8, 8, 16])).requires_grad_()
        y = layer(x).tanh()
        slopes = torch.autograd.grad(y, [x, *layer.parameters()], rand(*y.shape))
        return y, [each / each.abs().max() for each in slopes]

    assert_unseen(program, device, dtype, rtol=0.02, atol=0.02)


def test_a_bias_and_an_activation_are_one_kernel(device):
    layer, x = nn.Conv2d(8, 8, 1, device=device), torch.randn(4, 8, 32, 32, device=device)
    nn.init.constant_(layer.bias, 3)
    with fusing(device), torch.no_grad():
        y = layer(x).relu_()
        with counting("launches") as launches:
            F.conv2d(y, layer.weight)
        assert launches() == 1
    assert error(y, layer(x).relu()) < 0.01


def test_a_bias_of_the_wrong_size_raises(device):
    x, weight = torch.randn(4, 8, 32, 32, device=device), torch.randn(8, 8, 1, 1, device=device)
    with fusing(device), pytest.raises(RuntimeError, match="bias"):
        F.conv2d(x, weight.requires_grad_(), torch.randn(1, device=device))
