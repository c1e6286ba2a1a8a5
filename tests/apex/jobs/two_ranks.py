"""Ranks that start from different weights, one of which overflows in the second step."""

import json
import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from apex import amp
from apex.parallel import DistributedDataParallel, convert_syncbn_model
from torch import nn

device, folder = sys.argv[1:]
os.environ["GLOO_SOCKET_IFNAME"] = "lo"
peer = os.fork()
rank = int(peer == 0)
dist.init_process_group("gloo", Path(folder, "store").as_uri(), rank=rank, world_size=2)

torch.manual_seed(rank)
model = nn.Sequential(nn.Linear(8, 16), nn.BatchNorm1d(16), nn.Linear(16, 2)).to(device)
if device == "cuda":  # PyTorch has no SyncBatchNorm for the CPU
    model = convert_syncbn_model(model)
optimizer = torch.optim.Adam(model.parameters())
model, optimizer = amp.initialize(model, optimizer, opt_level="O2", loss_scale="128.0")
model = DistributedDataParallel(model, delay_allreduce=True)
weight, moved = model.module[0].weight, []
for step in range(3):
    before = weight.detach().clone()
    loss = model(torch.randn(16, 8, device=device)).square().mean()
    optimizer.zero_grad()
    with amp.scale_loss(loss * (1e9 if (step, rank) == (1, 1) else 1), optimizer) as scaled_loss:
        scaled_loss.backward()
    optimizer.step()
    moved.append(not torch.equal(weight, before))

masters = nn.utils.parameters_to_vector(amp.master_params(optimizer)).detach().cpu()
replicas = [torch.empty_like(masters) for _ in range(2)]
dist.all_gather(replicas, masters)
dist.destroy_process_group()
if peer:
    print(json.dumps({"moved": moved, "replicas_equal": torch.equal(*replicas)}))
    sys.stdout.flush()
# gloo's threads can abort a process if they free a tensor while Python shuts down.
os._exit(os.waitstatus_to_exitcode(os.waitpid(peer, 0)[1]) if peer else 0)
