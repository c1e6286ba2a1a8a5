"""Helpers for the tests of dropcast's own layers and of channels-last."""

import dropcast
import torch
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
