"""Where the GPU's time goes in one step, by kind of kernel."""

import collections
import functools
import re

import torch
from torch.profiler import ProfilerActivity, profile

from harness.timing import Step, milliseconds_per_step

# A kernel belongs to the first kind whose pattern is in its name.
KINDS = {
    "optimizer": "multi_tensor_apply",
    "generated": "dropcast_generated",
    "dropcast's other kernels": "dropcast",
    "products, attention": "gem[mv]|nvjet|xmma|cutlass|cublas|cudnn|conv(?!e)|[wd]grad|fmha|flash",
    "indexing": "index|gather|scatter|embedding|radix|segment|grad_weight",
    "norms, softmax, pooling": "norm|moments|gammabeta|softmax|pool|upsample|nll_loss",
    "pointwise, copies, reductions": "elementwise|reduce_kernel|dropout|CatArray|memcpy|memset",
    "other": "",
}


@functools.cache
def kind_of(kernel: str) -> str:
    return next(kind for kind, words in KINDS.items() if re.search(words, kernel, re.IGNORECASE))


def measure(step: Step, steps: int) -> dict:
    """Call this after all timing, since launches stay slower in a process that was profiled."""
    # One of the two may meet a check of the guard's, which has thousands of launches.
    return min(
        (profile_of(step, steps) for _ in range(2)), key=lambda each: each.get("launches", 0)
    )


def profile_of(step: Step, steps: int) -> dict:
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        milliseconds_per_step(step, steps)
    kernels = [
        event
        for event in profiler.events()
        if event.device_type == torch.autograd.DeviceType.CUDA and not event.is_user_annotation
    ]
    if not kernels:
        return {}  # the profiler cannot trace every machine's GPU
    by_kind = collections.Counter()
    for kernel in kernels:
        by_kind[kind_of(kernel.name)] += kernel.device_time_total / 1000 / steps
    return {
        "gpu_ms": round(by_kind.total(), 3),
        "gpu_ms_by_kind": {kind: round(ms, 3) for kind, ms in by_kind.most_common()},
        "launches": round(len(kernels) / steps),
    }
