"""Runs a case. As a program, `outcomes.py MODULE CASE DEVICE FILE` saves the outcome."""

import importlib
import os
import sys
from typing import NamedTuple

import torch
import torch.nn.functional as F


class Outcome(NamedTuple):
    tensors: dict
    was_casting: bool


def outcome_of(case, device):
    torch.compiler.reset()
    torch.manual_seed(0)
    tensors = {name: torch.as_tensor(each).detach().cpu() for name, each in case(device).items()}
    # Afterwards, so that the case may be a job that has run no layer.
    thirds, identity = torch.full((16, 16), 1 / 3, device=device), torch.eye(16, device=device)
    return Outcome(tensors, was_casting=not torch.equal(F.linear(thirds, identity), thirds))


if __name__ == "__main__":
    module, name, device, file = sys.argv[1:]
    torch.save(tuple(outcome_of(getattr(importlib.import_module(module), name), device)), file)
    os._exit(0)  # pools and contexts that a case keeps must not be torn down after CUDA
