"""Tells from a result's values which dtype its layer ran in, so it needs no window."""

import inspect

import torch


def precision_of(tensor):
    """The coarsest dtype that holds all of its values, so those must not be round numbers."""
    values = tensor.detach().cpu().double()
    dtypes = torch.bfloat16, torch.float16, torch.float32, torch.float64
    return next(each for each in dtypes if torch.equal(values, values.to(each).double()))


def run_a_layer(device):
    """Each dtype rounds a third in its own way."""
    thirds = torch.full((16, 16), 1 / 3, device=device)
    return torch.nn.functional.linear(thirds, torch.eye(16, device=device))


def layer_precision(device):
    return precision_of(run_a_layer(device))


# For jobs in other processes. It is one line, so that it hardly moves their line numbers.
_SOURCE = "".join(map(inspect.getsource, (precision_of, run_a_layer, layer_precision)))
PRELUDE = f"import torch; exec({_SOURCE!r})\n"
