"""Inside a job that `compare` or `tune` runs: gives it the random numbers of one trial's seed."""

import functools
import numbers
import os
import random
import sys
from typing import Any

import torch

_STRIDE = 1_000_003  # so that no trial gets the seed of another's rank or worker
# By module, the functions through which jobs set their own seeds.
_SETTERS = {
    "torch": ("manual_seed",),
    "torch.random": ("manual_seed",),
    "torch.cuda": ("manual_seed", "manual_seed_all"),
    "random": ("seed",),
    "numpy.random": ("seed", "default_rng"),
}


def _shift_seeds_of(module: object, name: str, shift: int) -> None:
    set_seed = getattr(module, name)

    def shifted(seed: object) -> object:
        return (int(seed) + shift) % 2**32 if isinstance(seed, numbers.Integral) else seed

    @functools.wraps(set_seed)
    def set_shifted_seed(*args: Any, **kwargs: Any) -> Any:
        if "seed" in kwargs:
            kwargs["seed"] = shifted(kwargs["seed"])
        return set_seed(*map(shifted, args[:1]), *args[1:], **kwargs)

    setattr(module, name, set_shifted_seed)


def start(trial_seed: int) -> None:
    """Runs with one trial seed start alike, and others differ, even if the job sets its own."""
    numpy_random = getattr(sys.modules.get("numpy"), "random", None)
    for module, names in _SETTERS.items():
        for name in names if trial_seed and module in sys.modules else ():
            _shift_seeds_of(sys.modules[module], name, trial_seed * _STRIDE)
    rank = int(os.environ.get("RANK", "0"))
    torch.manual_seed(rank)
    random.seed(rank)
    if numpy_random:
        numpy_random.seed(rank)
