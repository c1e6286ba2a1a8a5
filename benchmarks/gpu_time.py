"""Where the GPU's time goes in one step, by kind of kernel."""

import collections
import re
from collections.abc import Callable

import torch
from torch.profiler import ProfilerActivity, profile

# A kernel belongs to the first kind whose pattern is in its name.
KINDS = {
    "optimizer": "multi_tensor_apply",
    "generated": "dropcast_generated",
    "dropcast's other kernels": "dropcast",
    "products, attention": "gemm|gemv|nvjet|xmma|cutlass|cublas|cudnn|conv|[wd]grad|fmha|flash",
    "indexing": "index|gather|scatter|embedding|radix|segment|grad_weight",
    "norms, softmax, pooling": "norm|moments|gammabeta|softmax|pool|upsample|nll_loss",
    "pointwise, copies, reductions": "elementwise|reduce_kernel|dropout|CatArray|memcpy|memset",
    "other": "",
}
LARGEST_SHOWN = 5


def kind_of(kernel: str) -> str:
    return next(kind for kind, words in KINDS.items() if re.search(words, kernel, re.IGNORECASE))


def by_kernel(step: Callable[[], None]) -> collections.Counter:
    """Milliseconds."""
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        step()
        torch.cuda.synchronize()
    times = collections.Counter()
    for event in profiler.events():
        if event.device_type == torch.autograd.DeviceType.CUDA and not event.is_user_annotation:
            times[event.name] += event.device_time_total / 1000
    return times


def describe(by_workload: dict[str, collections.Counter]) -> str:
    titles = ["workload", "GPU busy", *KINDS]
    lines = ["| " + " | ".join(titles) + " |", "|---" * len(titles) + "|"]
    for name, times in by_workload.items():
        sums = [sum(ms for each, ms in times.items() if kind_of(each) == kind) for kind in KINDS]
        lines.append(f"| {name} | " + " | ".join(f"{ms:.1f}" for ms in (sum(sums), *sums)) + " |")
    for name, times in by_workload.items():
        lines.append(f"\n{name}")
        lines += [f"{ms:7.1f}  {each[:150]}" for each, ms in times.most_common(LARGEST_SHOWN)]
    return "\n".join(lines)
