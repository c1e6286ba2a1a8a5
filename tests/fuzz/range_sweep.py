"""Calls an OpInfo operator on the largest values that fp16's guard lets out of a layer."""

import random

import torch
from op_sweep import LOWERED, Trial, as_kind, is_float, samples_of
from path_sweep import UNSET
from support import FP16, enabled
from torch.utils._pytree import tree_leaves, tree_unflatten

LARGEST = 16000
FLOATS_ARE_SIZES = ("nn.functional.interpolate", "nn.functional.upsample", "_upsample")


def enlarged(tensor):
    """Every element is near the limit, with its own sign, so that sums and differences grow."""
    tensor = tensor.detach()
    if tensor.layout != torch.strided:
        return tensor
    return (torch.rand_like(tensor) / 8 + 7 / 8).mul(LARGEST).copysign(tensor).half().float()


def variants(trial):
    """The sample's arguments, then the same with each of its floats in turn large and small."""
    leaves = [enlarged(x) if is_float(x) else x for x in trial.leaves]
    yield leaves
    yield [x.abs() if is_float(x) else x for x in leaves]
    for i, leaf in enumerate(leaves):
        if isinstance(leaf, float) and not trial.op.name.startswith(FLOATS_ARE_SIZES):
            for number in (1000.0, 0.001, 0.99):
                yield [*leaves[:i], number, *leaves[i + 1 :]]


def finite_elements(trial, leaves, prepare):
    torch.manual_seed(0)
    given = [x.clone() if isinstance(x, torch.Tensor) else x for x in leaves]
    args, kwargs = tree_unflatten([prepare(x) if is_float(x) else x for x in given], trial.spec)
    function = trial.op.inplace_variant if trial.form == "in-place" else trial.op.op
    results = filter(is_float, tree_leaves(function(*args, **kwargs)))
    return [result.to_dense().isfinite() for result in results]


def sweep(op, device, seed=0, samples=6):
    """Yields a line for each fault."""
    if op.name in UNSET:
        return
    torch.manual_seed(seed)
    for sample in samples_of(op, device, random.Random(f"{seed} {op.full_name}"), samples):
        for form in ["functional"] + ["in-place"] * bool(op.inplace_variant):
            trial = Trial(op, sample, form)
            for leaves in variants(trial):
                try:
                    want = finite_elements(trial, leaves, torch.clone)
                except Exception:
                    continue
                with enabled(device, FP16):  # afresh, so that each call is a first one
                    got = finite_elements(trial, leaves, lambda x: as_kind(x, LOWERED))
                if any((w & ~g).any() for w, g in zip(want, got, strict=True)):
                    numbers = [x for x in leaves if isinstance(x, int | float)]
                    yield f"{op.full_name} {form} {numbers}: overflows"
