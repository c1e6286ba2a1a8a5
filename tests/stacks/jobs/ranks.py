"""An fp32 job for torchrun. Usage: ranks.py DEVICE BACKEND FOLDER WAY..."""

import ctypes
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.distributed.fsdp.wrap import ModuleWrapPolicy
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.utils.checkpoint import checkpoint

device, backend, folder, *ways = sys.argv[1:]
WIDTH = 400


class Block(nn.Module):
    def __init__(self, checkpointed=False):
        super().__init__()
        self.norm, self.checkpointed = nn.LayerNorm(WIDTH), checkpointed
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def branch(self, x):
        return self.down(self.up(self.norm(x)).tanh())

    def forward(self, x):
        if self.checkpointed:
            return x + checkpoint(self.branch, x, use_reentrant=False)
        return x + self.branch(x)


def blocks(**options):
    return nn.Sequential(*(Block(**options) for _ in range(8))).to(device)


def mesh():
    return DeviceMesh.from_group(dist.group.WORLD, device)  # not a new group, which might be NCCL's


def fsdp2(**options):
    model, ranks = blocks(**options), mesh()
    for module in (*model, model):
        fully_shard(module, mesh=ranks)
    return model


def tensor_parallel():
    plan = {"*.up": ColwiseParallel(), "*.down": RowwiseParallel()}
    return parallelize_module(blocks(), mesh(), plan)


def sync_batch_norm():
    layers = nn.Conv2d(4, 16, 3), nn.SyncBatchNorm(16), nn.Tanh(), nn.Conv2d(16, 4, 3, padding=2)
    model = nn.Sequential(nn.Unflatten(2, (20, 20)), *layers, nn.Flatten(2))
    return nn.parallel.DistributedDataParallel(model.to(device))


MODELS = {
    "ddp": lambda: nn.parallel.DistributedDataParallel(blocks()),
    "fsdp2": fsdp2,
    "fsdp2_checkpointed": lambda: fsdp2(checkpointed=True),
    "fsdp": lambda: FullyShardedDataParallel(
        blocks(),
        auto_wrap_policy=ModuleWrapPolicy([Block]),
        device_id=torch.device(device, 0) if device == "cuda" else torch.device(device),
        use_orig_params=True,
    ),
    "tensor_parallel": tensor_parallel,
    "sync_batch_norm": sync_batch_norm,
}


def all_values(tensor):
    """Not full_tensor, which crashes on gloo with CUDA."""
    if not isinstance(tensor, DTensor):
        return tensor.flatten().cpu()
    shards = [tensor.to_local().flatten().cpu()] * dist.get_world_size()
    if tensor.placements[0].is_replicate():
        return shards[0]
    dist.all_gather_object(shards, shards[0])
    return torch.cat(shards)


def whole_weights(model):
    tensors = model.state_dict().values()
    return torch.cat([all_values(each) for each in tensors if each.is_floating_point()])


class MallocInfo(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def bytes_in_use():
    dist.barrier()  # gloo's threads let go of their last tensors
    if device == "cuda":
        return torch.cuda.memory_allocated()
    query = ctypes.CDLL(None).mallinfo2
    query.restype = MallocInfo
    counts = query().counts
    return counts[4] + counts[7]  # mapped, and on the heap


def train(way):
    torch.manual_seed(0)
    model = MODELS[way]()
    foreach = False if way == "tensor_parallel" else None  # it takes no mix with DTensors
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9, foreach=foreach)
    before = whole_weights(model)
    torch.manual_seed(0 if way == "tensor_parallel" else dist.get_rank())
    first, *others = torch.randn(3, 2, 4, WIDTH).to(device)

    def finish(output):
        output.square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()

    at_rest = bytes_in_use()
    output = model(first)
    kept = bytes_in_use() - at_rest
    finish(output)
    with torch.autograd.profiler.profile(record_shapes=True) as profile:
        for batch in others:
            finish(model(batch))
    collectives = {
        (event.name(), *event.dtypes())
        for event in profile.kineto_results.events()
        if event.name().startswith(f"{backend}:")
    }
    return {
        "change": whole_weights(model) - before,
        "collectives": sorted(collectives),
        "share_kept": kept / before.nbytes,
    }


if device == "cuda":
    torch.cuda.set_device(0)
nn.Linear(8, 8).to(device)(torch.ones(8, 8, device=device))  # cuBLAS keeps a workspace
dist.init_process_group(backend)
torch.save({way: train(way) for way in ways}, Path(folder) / f"{dist.get_rank()}.pt")
dist.barrier()
dist.destroy_process_group()
