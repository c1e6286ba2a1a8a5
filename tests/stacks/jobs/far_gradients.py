"""Ranks have a tiny loss in fp16, and in some steps the last one's is huge.

Usage: far_gradients.py DEVICE BACKEND RANKS FOLDER
"""

import json
import os
import sys
from pathlib import Path

import dropcast
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.distributed.fsdp.wrap import ModuleWrapPolicy
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

device, backend, ranks, folder = *sys.argv[1:3], int(sys.argv[3]), Path(sys.argv[4])
TINY, HUGE = 2.0**-30, 2.0**30


class Block(nn.Module):
    """It has a loss of its own, whose gradient needs a freed weight before any layer's does."""

    def __init__(self):
        super().__init__()
        self.layer, self.gain = nn.Linear(16, 16), nn.Parameter(torch.ones(16))

    def forward(self, x):
        hidden = self.layer(x).tanh() * self.gain
        self.penalty = hidden.square().mean()
        return x + hidden


def fsdp2(model, *, root_only=False, hybrid=False):
    if hybrid:
        grid = torch.arange(ranks).view(2, -1)
        lines = (grid.T.tolist(), grid.tolist())
        groups = [dist.new_subgroups_by_enumeration(each)[0] for each in lines]
        mesh = DeviceMesh.from_group(groups, device, grid, mesh_dim_names=("replica", "shard"))
    else:
        mesh = DeviceMesh.from_group(dist.group.WORLD, device)
    for module in [model] if root_only else [*model, model]:
        fully_shard(module, mesh=mesh)
    return model


def fsdp(model, **options):
    place = torch.device(device, 0) if device == "cuda" else torch.device(device)
    policy = ModuleWrapPolicy([Block])
    return FullyShardedDataParallel(model, auto_wrap_policy=policy, device_id=place, **options)


def tensor_parallel(model):
    plan = {"0.layer": ColwiseParallel(), "1.layer": RowwiseParallel()}
    for block in model:
        block.forward = lambda x, block=block: block.layer(x).tanh()
    model[1].penalty = 0
    mesh = DeviceMesh.from_group(dist.group.WORLD, device)
    return parallelize_module(model, mesh, plan, src_data_rank=None)


WAYS = {
    "fsdp2_root_only": lambda model: fsdp2(model, root_only=True),
    "fsdp2": fsdp2,
    "fsdp": fsdp,
    "fsdp_original_parameters": lambda model: fsdp(model, use_orig_params=True),
    "ddp": nn.parallel.DistributedDataParallel,
    "tensor_parallel": tensor_parallel,
}
if ranks > 2:
    WAYS["hybrid"] = lambda model: fsdp2(model, hybrid=True)


def flat(tensors):
    shards = (each.to_local() if isinstance(each, DTensor) else each for each in tensors)
    return torch.cat([torch.empty(0), *(each.detach().flatten().cpu() for each in shards)])


def gradients(shard, dtype):
    dropcast.enable(dtype, device)  # which forgets the last model's freed weights
    torch.manual_seed(0)
    blocks = [Block(), Block()]
    model = shard(nn.Sequential(*blocks).to(device))
    has_own_data = shard is not tensor_parallel
    x = torch.randn(ranks, 8, 16, device=device)[rank if has_own_data else 0]
    for step in range(4):
        model.zero_grad()
        size = HUGE if step == 2 and (rank == ranks - 1 or not has_own_data) else TINY
        ((model(x).square().mean() + blocks[1].penalty) * size).backward()
        yield flat(each.grad for each in model.parameters() if each.grad is not None).double()


def errors(shard):
    pairs = zip(list(gradients(shard, "fp16")), list(gradients(shard, "off")), strict=True)
    return [float((got - want).norm() / want.norm()) for got, want in pairs]


os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
rank = 0
while rank + 1 < ranks and (peer := os.fork()) == 0:
    rank += 1
if device == "cuda":
    torch.cuda.set_device(0)
dist.init_process_group(backend, (folder / "store").as_uri(), rank=rank, world_size=ranks)
results = {way: errors(shard) for way, shard in WAYS.items()}
(folder / f"{rank}.json").write_text(json.dumps(results))
dist.barrier()
# gloo's threads can abort a process if they free a tensor while Python shuts down.
os._exit(os.waitstatus_to_exitcode(os.waitpid(peer, 0)[1]) if rank + 1 < ranks else 0)
