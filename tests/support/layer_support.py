"""Helpers for the tests of dropcast's own layers and of channels-last."""

import dropcast
import torch
import torch.nn.functional as F
from torch import nn


def node_of(result):
    """The name of the node that made it, behind any that only changes its format."""
    node = result.grad_fn
    return (node.next_functions[0][0] if node.name() == "DropcastBackward" else node).name()


def relaid():
    return dropcast.report()["layout"]["relaid"]


def features(device, channels=16, side=28):
    """A convolution's output, of an input that is large enough to go channels-last."""
    torch.manual_seed(0)
    x = torch.randn(16, 3, side, side, device=device, requires_grad=True)
    before = relaid()
    y = nn.Conv2d(3, channels, 3, padding=1, device=device)(x)
    assert relaid() - before == dropcast.is_enabled()
    return y


def residual_network(device):
    """Its layers and its loss. The sum of the branches is eight times the input."""
    blocks = nn.ModuleList(nn.Conv2d(8, 8, 1, bias=False) for _ in range(8)).to(device)
    for block in blocks:
        nn.init.constant_(block.weight, 1 / 8)

    def loss_of(x):
        stream = blocks[0](x)
        for block in blocks[1:]:
            stream = block(x).add_(stream).relu_()
        return F.max_pool2d(stream, 2).square().mean()

    return blocks, loss_of
