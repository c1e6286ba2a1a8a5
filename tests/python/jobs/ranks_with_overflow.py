"""Two ranks train on a tiny loss, and one of them overflows in the third step."""

import json
import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn

device, folder = sys.argv[1:]
TINY = 2.0**-20


def train(rank, way):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(16, 32), nn.Tanh(), nn.Linear(32, 4)).to(device)
    x, weight = torch.randn(2, 8, 16, device=device), model[0].weight
    with torch.autocast(device, enabled=False):
        (want,) = torch.autograd.grad(model(x).square().mean() * TINY, weight)
    wrapped = nn.parallel.DistributedDataParallel(model) if way == "DDP" else model
    optimizer, moved, errors = torch.optim.Adam(model.parameters(), eps=1e-20), [], []
    for step in range(4):
        before = weight.detach().clone()
        optimizer.zero_grad()
        (wrapped(x[rank]).square().mean() * (1e6 if (step, rank) == (2, 1) else TINY)).backward()
        for each in model.parameters() if way == "all_reduce" else []:
            dist.all_reduce(each.grad.div_(2))
        errors.append(float((weight.grad - want).norm() / want.norm()))
        nn.utils.clip_grad_value_(model.parameters(), 1.0)
        optimizer.step()
        moved.append(not torch.equal(weight, before))
    replicas = [torch.empty(weight.shape) for _ in range(2)]
    dist.all_gather(replicas, weight.detach().cpu())
    return {"moved": moved, "replicas_equal": torch.equal(*replicas), "first_error": errors[0]}


os.environ["GLOO_SOCKET_IFNAME"] = "lo"
peer = os.fork()
rank = int(peer == 0)
dist.init_process_group("gloo", Path(folder, "store").as_uri(), rank=rank, world_size=2)
results = {way: train(rank, way) for way in ("all_reduce", "DDP")}
dist.destroy_process_group()
if peer:
    print(json.dumps(results))
    sys.stdout.flush()
# gloo's threads can abort a process if they free a tensor while Python shuts down.
os._exit(os.waitstatus_to_exitcode(os.waitpid(peer, 0)[1]) if peer else 0)
