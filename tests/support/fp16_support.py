"""Helpers for the tests of fp16's scaling and its guard."""

import pytest
import torch
from support import FP16, both_ways, error
from torch import nn

PAST_THE_FIRST_CALLS = 5
sizes = pytest.mark.parametrize("size", [1e-15, 1.0, 1e15], ids=["tiny", "usual", "huge"])


def agrees(program, device, tolerance=0.01):
    """`program()` returns tensors, which must be close to fp32's with either kind of outputs."""
    for outputs in ("fp32", "lowered"):
        pairs = zip(*both_ways(program, device, FP16, outputs), strict=True)
        for index, (want, got) in enumerate(pairs):
            assert error(got, want) < tolerance, f"result {index} with outputs={outputs}"


def batch(device, rows=32):
    return torch.randn(rows, 16, device=device)


def loss_of(output, size):
    return output.square().mean() * size


def with_weight(layer, value):
    nn.init.constant_(layer.weight, value)
    return layer


def data(device, size=1.0):
    return (torch.rand(4, 16, 16, device=device) + 1) * size
