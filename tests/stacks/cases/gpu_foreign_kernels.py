"""Kernels of Triton, CuPy and Inductor that share a job's tensors."""

import torch
import torch.nn.functional as F
from support import gradients
from torch import nn

from cases.common import needs, only_on
from cases.gpu_models import gpu_randn


@only_on("cuda")
@needs("triton")
@torch.no_grad()
def case_triton_overwrites_what_pending_tensors_read(device):
    """Triton rewrites a layer's result and a reused buffer, while earlier readers of both wait."""
    from cases.triton_axpy import axpy

    layer, head, results = nn.Linear(1024, 1024).cuda(), nn.Linear(1024, 64).cuda(), {}
    buffer = gpu_randn(8192, 1024)
    for turn in range(3):
        y = layer(buffer)
        rectified, mixed, sums = y.relu(), y * 2 + buffer, y.sum(0)
        axpy(0.5, buffer, y, y)
        axpy(-0.5, mixed, buffer, buffer)
        parts = [rectified, mixed, F.layer_norm(y, (1024,)), head(y), head(buffer)]
        results |= {f"part_{turn}_{i}": part[::64].clone() for i, part in enumerate(parts)} | {
            f"sums_{turn}": sums
        }
    return results


@only_on("cuda")
@needs("cupy")
@torch.no_grad()
def case_cupy_keeps_aliases(device):
    """CuPy holds a convolution's result and a weight, and both libraries write to them in turn."""
    import cupy

    conv, results = nn.Conv2d(32, 32, 3, padding=1).cuda(), {}
    y = conv(gpu_randn(8, 32, 64, 64)).float()
    early = y * 2
    image, weight = cupy.asarray(y), cupy.asarray(conv.weight.detach())
    for turn in range(3):
        before = y + 1
        image[:, turn] *= 3
        weight *= -0.9
        y.mul_(0.5)
        results |= {f"before_{turn}": before, f"next_{turn}": conv(F.group_norm(y, 4))}
        results[f"seen_{turn}"] = torch.from_numpy(cupy.asnumpy(image[0]))
    return results | {"early": early}


@only_on("cuda")
def case_compiled_function_writes_its_input(device):
    """Compiled code updates a state that pending eager results read, between two eager layers."""
    stem, head, state, kept = (
        nn.Linear(256, 256).cuda(),
        nn.Linear(256, 256).cuda(),
        gpu_randn(512, 256),
        [],
    )

    @torch.compile
    def mix(hidden, state):
        state.mul_(0.5).add_(hidden.detach())
        return hidden.sin() * 2

    for x in gpu_randn(4, 512, 256):
        kept.append(state * 3)
        hidden = stem(x)
        kept.append(hidden.detach() + state)
        (head(mix(hidden, state)) + head(state.clone())).square().mean().backward()
    return {
        "kept": torch.stack(kept),
        "state": state,
        "stem": gradients(stem),
        "head": gradients(head),
    }
