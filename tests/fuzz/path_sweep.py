"""Calls an OpInfo operator by the fast path and by the slow one, which must end alike."""

import itertools
import random

import torch
from fast_path import described, slow_path
from op_sweep import LOWERED, Trial, as_kind, samples_of
from support import BF16, FP32, enabled
from torch.utils._pytree import tree_leaves, tree_unflatten

UNSET = ("empty_like", "new_empty", "new_empty_strided", "resize_", "resize_as_")


def outcome(trial, kinds, number, needs_grad):
    torch.manual_seed(0)
    leaves = [x.clone() if isinstance(x, torch.Tensor) else x for x in trial.leaves]
    for i, kind in zip(trial.floats, itertools.cycle(kinds)):
        leaves[i] = as_kind(leaves[i].detach().requires_grad_(needs_grad), kind)
    if number is not None:
        leaves[trial.floats[1]] = number
    args, kwargs = tree_unflatten(leaves, trial.spec)
    function = trial.op.inplace_variant if trial.form == "in-place" else trial.op.op
    try:
        results = tree_leaves(function(*args, **kwargs))
    except Exception as error:
        return type(error)
    return [described(each) for each in results if isinstance(each, torch.Tensor)]


def calls_of(op, device, choose):
    for sample in samples_of(op, device, choose, 1):
        for form in ["functional"] + ["in-place"] * bool(op.inplace_variant):
            trial = Trial(op, sample, form)
            numbers = (None, 2, 3000.0, 1e-40) if len(trial.floats) > 1 else (None,)
            mixes = [[FP32], [LOWERED], [BF16], [LOWERED, FP32], [LOWERED, BF16]]
            for kinds, number in itertools.product(mixes, numbers):
                if len(kinds) == 1 or (len(trial.floats) > 1 and number is None):
                    yield trial, kinds, number, choose.random() < 0.5


def sweep(op, device, seed=0):
    """Yields a line for each fault."""
    if op.name in UNSET:
        return
    torch.manual_seed(seed)
    calls = list(calls_of(op, device, random.Random(f"{seed} {op.full_name}")))
    with enabled(device):
        fast = [outcome(*call) for call in calls]
        with slow_path():
            slow = [outcome(*call) for call in calls]
        for call, by_fast, by_slow in zip(calls, fast, slow, strict=True):
            # Some kernels sum in another order each time.
            if by_fast != by_slow and all(outcome(*call) == by_fast for _ in range(8)):
                yield f"{op.full_name} {call[0].form} {call[1:]}: {by_fast!s:.99} {by_slow!s:.99}"
