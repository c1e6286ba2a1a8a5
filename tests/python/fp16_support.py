"""Helpers for the tests of fp16's backward pass."""

import pytest
import torch
from support import FP16, assert_agrees

sizes = pytest.mark.parametrize("size", [1e-15, 1.0, 1e15], ids=["tiny", "usual", "huge"])


def agrees(program, device, tolerance=0.01):
    assert_agrees(program, device, FP16, tolerance)


def batch(device, rows=32):
    return torch.randn(rows, 16, device=device)


def loss_of(output, size):
    return output.square().mean() * size
