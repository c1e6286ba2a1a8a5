"""Memory pools, peaks and running out of memory on one GPU."""

import torch
from torch import nn

from cases.common import MIB, PEAK, in_own_process, limit_gpu_memory, only_on
from cases.gpu_models import gpu_randn


@only_on("cuda")
@in_own_process
@torch.no_grad()
def case_memory_pool(device):
    """Results that are made inside `use_mem_pool` lie in that pool."""
    layer, x, pool = nn.Linear(1024, 1024).cuda(), gpu_randn(1024, 1024), torch.cuda.MemPool()
    layer(x)
    with torch.cuda.use_mem_pool(pool):
        y = layer(x) * 2
    address = y.data_ptr()
    inside = any(
        each["address"] <= address < each["address"] + each["total_size"]
        for each in pool.snapshot()
    )
    values = y.cpu()
    del y
    return {"y": values, "inside": inside}


@only_on("cuda")
@in_own_process
@torch.no_grad()
def case_out_of_memory_falls_back_to_chunks(device):
    """All pairs' differences do not fit, so the handler takes them in chunks."""
    limit_gpu_memory(1024)
    layer = nn.Linear(64, 64).cuda()
    a, b = layer(gpu_randn(4096, 64)), layer(gpu_randn(4096, 64))
    try:
        differences = a[:, None] - b[None]  # 4 GiB
        nearest = differences.abs().amax(-1).amin(-1)
    except torch.OutOfMemoryError:
        nearest = torch.cat(
            [(part[:, None] - b[None]).abs().amax(-1).amin(-1) for part in a.split(128)]
        )
    return {"nearest": nearest.cpu()}


@only_on("cuda")
@in_own_process
def case_loss_is_printed_before_backward(device):
    """`loss.item()` comes before `backward()`, and the peak must not pass fp32's."""
    model = nn.Sequential(
        *[part for _ in range(16) for part in (nn.Linear(512, 512), nn.ReLU())]
    ).cuda()
    x, losses = gpu_randn(32768, 512), []
    for _ in range(2):
        loss = model(x).square().mean()
        losses.append(loss.item())
        loss.backward()
    return {"losses": torch.tensor(losses), PEAK: torch.cuda.max_memory_allocated() / MIB}


@only_on("cuda")
@in_own_process
@torch.no_grad()
def case_statistics_of_many_small_batches(device):
    """Row means of 1,500 uploaded batches of 750 KiB are collected; the batches must be freed."""
    nn.Linear(64, 64).cuda()(gpu_randn(64, 64))
    batches = [torch.rand(64, 3000).pin_memory() for _ in range(10)]
    means = [batches[turn % 10].cuda(non_blocking=True).mean(1) for turn in range(1500)]
    return {"means": torch.stack(means), PEAK: torch.cuda.max_memory_allocated() / MIB}
