"""Calls an OpInfo operator under grad, vmap and jvp, on layers' results, 16 bits and numbers."""

import random

import torch
from op_sweep import LOWERED, Trial, as_kind, is_float, mismatch, samples_of, seed_gradient
from support import BF16, FP32, enabled
from torch.utils._pytree import tree_leaves, tree_unflatten


def under_grad(function, x):
    def loss(x):
        return sum((result * seed_gradient(result)).sum() for result in function(x))

    return torch.func.grad(loss)(x)


TRANSFORMS = {
    "grad": under_grad,
    "vmap": lambda function, x: torch.func.vmap(function)(torch.stack([x, x])),
    "jvp": lambda function, x: torch.func.jvp(function, (x,), (seed_gradient(x),)),
}


def as_function(trial, kind, number):
    """Of the first floating argument. A number takes the place of the second."""

    def function(x):
        leaves = list(trial.leaves)
        for i in trial.floats:
            leaves[i] = as_kind(x if i == trial.floats[0] else leaves[i].detach(), kind)
        if number is not None:
            leaves[trial.floats[1]] = number
        args, kwargs = tree_unflatten(leaves, trial.spec)
        results = tree_leaves(trial.op.op(*args, **kwargs))
        return [result * 2 + 1 for result in results if is_float(result)]

    return function


def sweep(op, device, seed=0):
    """Yields a line for each fault."""
    torch.manual_seed(seed)
    for sample in samples_of(op, device, random.Random(f"{seed} {op.full_name}"), 1):
        trial = Trial(op, sample, "functional")
        x = trial.leaves[trial.floats[0]].detach()
        numbers = [(BF16, 2), (LOWERED, 0.75)] if len(trial.floats) > 1 else []
        for kind, number in [(BF16, None), (LOWERED, None), *numbers]:
            if kind == BF16 and op.full_name == "linalg.pinv.singular":
                continue  # it multiplies its factors first, and a 16-bit product has full rank
            for name, transform in TRANSFORMS.items():
                try:
                    want = tree_leaves(transform(as_function(trial, FP32, number), x))
                except Exception:
                    continue  # nor can PyTorch do this
                try:
                    with enabled(device):
                        got = tree_leaves(transform(as_function(trial, kind, number), x))
                    faults = [mismatch(*pair, trial.stable) for pair in zip(got, want, strict=True)]
                except Exception as error:
                    faults = [f"{type(error).__name__}: {error}".splitlines()[0]]
                if fault := next(filter(None, faults), None):
                    yield f"{op.full_name} under {name}, {kind}, number={number}: {fault}"
