"""Runs a script as if it had the usual edit: `torch.autocast` around each call of its model.

python examples/under_autocast.py examples/train_text.py
"""

import runpy
import sys

import torch

plain_call = torch.nn.Module.__call__


def call_under_autocast(model, x):
    # The model's layers must cost what they always do.
    torch.nn.Module.__call__ = plain_call
    try:
        with torch.autocast(x.device.type, torch.bfloat16):
            return model(x).float()
    finally:
        torch.nn.Module.__call__ = call_under_autocast


torch.nn.Module.__call__ = call_under_autocast
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
