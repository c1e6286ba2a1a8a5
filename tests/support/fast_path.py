"""Helpers that hold the fast path against the slow one."""

import dropcast
import torch
from rules import ruled
from support import FP32


def slow_path():
    """While a rule by line is in force, no call takes the fast path."""
    return ruled("no_such_file.py=fp32")


def described(tensor):
    """With how it is stored, and its lineage, which shows in whether a ReLU is rounded."""
    facts = [tensor.dtype, dropcast.stored_as(tensor), tensor.requires_grad]
    if tensor.dtype == FP32 and tensor.layout == torch.strided:
        facts.append(dropcast.stored_as((tensor.detach()[None, None, None, None] * 1.1).relu()))
    return [*facts, repr(tensor.detach().to_dense().tolist())]
