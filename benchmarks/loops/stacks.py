"""Times two models inside the things that real jobs wrap around a step."""

import os
from collections.abc import Iterator

import dropcast
import torch
import torch.distributed as dist
import torch.nn.functional as F
from harness import gpu_time
from harness.modes import casting
from harness.timing import Step, cold_start, milliseconds_per_step, peak_mib
from torch import Tensor, nn
from workloads.first_ten import vision

# DDP times its first ten steps with events, so later ones have other windows, and need new kernels.
WARM_UP_STEPS, SETTLING_STEPS, TIMED_STEPS = 12, 2, 8


def resnet() -> tuple[nn.Module, Tensor]:
    return vision("resnet50"), torch.randn(128, 3, 224, 224)


def encoder() -> tuple[nn.Module, Tensor]:
    layers = (nn.TransformerEncoderLayer(768, 12, 3072, batch_first=True) for _ in range(6))
    return nn.Sequential(*layers), torch.randn(64, 512, 768)


MODELS = {"resnet": resnet, "encoder": encoder}
STACKS = ("plain", "item_before_backward", "ddp", "side_stream", "captured")
NAMES = [f"{model}/{stack}" for model in MODELS for stack in STACKS]


def in_ddp(model: nn.Module) -> nn.Module:
    """One rank has DDP's buckets, hooks and collectives, and needs no second GPU."""
    os.environ |= {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
    dist.init_process_group("nccl", rank=0, world_size=1, store=dist.HashStore())
    return nn.parallel.DistributedDataParallel(model)


def build(model_name: str, stack: str, mode: str) -> Step:
    torch.manual_seed(0)
    with torch.device("cuda"):
        model, x = MODELS[model_name]()
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, 0.9)
    if stack == "ddp":
        model = in_ddp(model)

    def step(_number: int) -> None:
        with casting(mode, cache_enabled=False):  # a capture cannot use autocast's cache
            loss = F.softplus(model(x)).mean()
        if stack == "item_before_backward":
            loss.item()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def captured(step: Step) -> Step:
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        step(0)
    return lambda _number: graph.replay()


def measure(name: str, mode: str) -> Iterator[dict]:
    """Each mode needs a process of its own, since a stack is set up with dropcast already on."""
    (model_name, stack), figures = name.split("/"), {}
    if mode == "dropcast":
        dropcast.enable("bf16", "cuda", "fp32")
    step = build(model_name, stack, mode)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream() if stack in ("side_stream", "captured") else None):
        if mode == "dropcast":
            figures["cold_start"] = cold_start(step, WARM_UP_STEPS)
        else:
            milliseconds_per_step(step, WARM_UP_STEPS)
        yield {mode: figures}

        milliseconds_per_step(step, SETTLING_STEPS)
        torch.cuda.reset_peak_memory_stats()
        if stack == "captured":
            step = captured(step)
            step(0)  # the first replay uploads the graph
        figures |= {"ms": milliseconds_per_step(step, TIMED_STEPS), "peak_mib": peak_mib()}
        yield {mode: figures}

        if mode == "dropcast":
            yield {mode: figures | gpu_time.measure(step, 1)}
