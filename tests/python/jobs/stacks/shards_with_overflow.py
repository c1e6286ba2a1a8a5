"""Sharded ranks train on a tiny loss, and the last overflows in some steps.

Usage: shards_with_overflow.py DEVICE BACKEND RANKS FOLDER
"""

import json
import os
import sys
from pathlib import Path

import dropcast
import torch
import torch._dynamo  # once, for all the ranks' optimizers
import torch.distributed as dist
from torch import nn
from torch.distributed import _functional_collectives as functional
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.distributed.fsdp.sharded_grad_scaler import ShardedGradScaler
from torch.distributed.fsdp.wrap import ModuleWrapPolicy
from torch.distributed.tensor import DTensor

device, backend, ranks, folder = *sys.argv[1:3], int(sys.argv[3]), Path(sys.argv[4])
TINY, OVERFLOWING_STEPS = 2.0**-20, (0, 2)


class Block(nn.Module):
    """It has a loss of its own, whose gradient needs a freed weight before any layer's does."""

    def __init__(self):
        super().__init__()
        self.layer, self.gain = nn.Linear(16, 16), nn.Parameter(torch.ones(16))

    def forward(self, x):
        hidden = self.layer(x).tanh() * self.gain
        self.penalty = hidden.square().mean()
        return x + hidden


class Momentum(torch.optim.Optimizer):
    """A job's own optimizer, which expects gradients and writes through `.data`."""

    def __init__(self, parameters):
        super().__init__(parameters, {})

    def step(self):
        for each in self.param_groups[0]["params"]:
            average = self.state[each].setdefault("average", torch.zeros_like(each))
            each.data.mul_(0.99).sub_(average.lerp_(each.grad, 0.1))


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


def adam(parameters):
    return torch.optim.AdamW(parameters, eps=1e-20, foreach=True)


def sgd(parameters):
    return torch.optim.SGD(parameters, 1000, momentum=0.9)


# How the model is sharded, the optimizer, and whether its step runs a closure.
WAYS = {
    # It comes first, since nothing shows that it shards until its first backward pass.
    "fsdp2_root_only": (lambda model: fsdp2(model, root_only=True), sgd, False),
    "fsdp2": (fsdp2, adam, False),
    "fsdp2_sgd": (fsdp2, sgd, False),
    "fsdp2_closure": (fsdp2, adam, True),
    "fsdp2_closure_sgd": (fsdp2, sgd, True),
    "fsdp2_own_optimizer": (fsdp2, Momentum, False),
    "fsdp": (fsdp, adam, False),
    "fsdp_original_parameters": (lambda model: fsdp(model, use_orig_params=True), sgd, False),
    "replicated_in_a_job_that_shards": (nn.parallel.DistributedDataParallel, adam, False),
}
if ranks > 2:
    WAYS["hybrid"] = (lambda model: fsdp2(model, hybrid=True), adam, False)


def flat(tensors):
    shards = (each.to_local() if isinstance(each, DTensor) else each for each in tensors)
    return torch.cat([torch.empty(0), *(each.detach().flatten().cpu() for each in shards)])


def gradients_of(model):
    return flat(each.grad for each in model.parameters() if each.grad is not None)


def start(shard):
    dropcast.enable(torch.float16, device)  # which forgets the last model's freed weights
    torch.manual_seed(0)
    blocks = [Block(), Block()]
    model = shard(nn.Sequential(*blocks).to(device))
    x = torch.randn(ranks, 8, 16, device=device)[rank]
    return model, lambda: model(x).square().mean() + blocks[1].penalty


def fp32_gradients(shard, factor):
    model, loss = start(shard)
    dropcast.disable()
    (loss() * factor).backward()
    return gradients_of(model)


def error(got, want):
    return float((got - want).norm() / want.norm())


def backward(loss, step):
    overflows = step in OVERFLOWING_STEPS and rank == ranks - 1
    # Through a hook, since a trial would find a scale for a loss that is merely large.
    loss.register_hook(lambda gradient: gradient * (1e12 if overflows else 1))
    (loss * TINY).backward()


def train(shard, make_optimizer, has_closure):
    want = fp32_gradients(shard, TINY)
    model, loss = start(shard)
    optimizer, moved, errors = make_optimizer(model.parameters()), [], []

    def state():
        values = (value for each in optimizer.state.values() for value in each.values())
        return flat(model.parameters()), flat(values)

    def closure():
        optimizer.zero_grad()
        backward(loss(), len(moved))
        errors.append(error(gradients_of(model), want))

    for _ in range(4):
        weights, moments = state()
        optimizer.step(closure) if has_closure else (closure(), optimizer.step())
        new_weights, new_moments = state()
        # State that a skipped step creates must be as if it were still to be made.
        kept = torch.equal(moments, new_moments) if len(moments) else not new_moments.any()
        moved.append(not (torch.equal(weights, new_weights) and kept))
    return {"moved": moved, "error": errors[1], "finite": bool(flat(state()).isfinite().all())}


def train_by_hand():
    """No step can be skipped, so an overflow must not leave NaN in the gradients."""
    model, loss = start(fsdp2)
    for step in range(3):
        model.zero_grad()
        backward(loss(), step)
        with torch.no_grad():
            for each in model.parameters():
                each -= TINY * each.grad
    return bool(flat(model.parameters()).isfinite().all())


def train_own_shards():
    """The job shards gradients itself, after the pass and with functional collectives."""
    model, loss = start(lambda model: model)
    weight = model[0].layer.weight
    shard = nn.Parameter(weight.detach().chunk(ranks)[rank].clone())
    optimizer, moved = adam([shard]), []
    for step in range(4):
        model.zero_grad()
        backward(loss(), step)
        total = functional.reduce_scatter_tensor(weight.grad, "sum", 0, dist.group.WORLD)
        shard.grad, before = functional.wait_tensor(total).clone(), shard.detach().clone()
        optimizer.step()
        moved.append(not torch.equal(shard, before))
    return moved


def trials_with_a_scaler():
    _, loss = start(fsdp)
    scaler, before = ShardedGradScaler(device), dropcast.report()["loss_scale"]["trials"]
    scaler.scale(loss()).backward()
    return dropcast.report()["loss_scale"]["trials"] - before


os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
rank = 0
while rank + 1 < ranks and (peer := os.fork()) == 0:
    rank += 1
if device == "cuda":
    torch.cuda.set_device(0)
dist.init_process_group(backend, (folder / "store").as_uri(), rank=rank, world_size=ranks)
results = {
    "ways": {way: train(*parts) for way, parts in WAYS.items()},
    "own_shards_moved": train_own_shards(),
    "finite_by_hand": train_by_hand(),
    "trials_with_a_scaler": trials_with_a_scaler(),
}
(folder / f"{rank}.json").write_text(json.dumps(results))
dist.barrier()
# gloo's threads can abort a process if they free a tensor while Python shuts down.
os._exit(os.waitstatus_to_exitcode(os.waitpid(peer, 0)[1]) if rank + 1 < ranks else 0)
