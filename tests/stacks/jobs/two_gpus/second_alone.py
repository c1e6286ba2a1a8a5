"""Jobs that use cuda:1 alone and never call set_device. None may create a context on GPU 0."""

import gc

import dropcast
import torch
from common import Block, batch, counts, faults, train
from torch import nn


def plain_training():
    model = Block().to(1)
    train(model, lambda: model(batch(1))).sum().item()


def own_autocast():
    model = Block().to(1)
    train(model, lambda: torch.autocast("cuda", torch.float16)(model)(batch(1)))


def convolutions():
    layers = nn.Conv2d(16, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Conv2d(16, 16, 3)
    model = nn.Sequential(*layers).to(1)
    train(model, lambda: model(torch.ones(8, 16, 32, 32).to(1))).stride()


def side_stream():
    model = Block().to(1)
    hidden = model.up(batch(1)).relu()
    # PyTorch's own way out of a stream's block would touch the GPU that was current before.
    with torch.cuda.device(1), torch.cuda.stream(torch.cuda.Stream()):
        total = model.down(hidden)
        total += torch.ones(128, device=1)
    model.down(hidden).add_(batch(1)).cpu()


# In newer releases of torch, this check itself starts the current GPU.
torch.optim.Optimizer._accelerator_graph_capture_health_check = lambda _: None
for dtype, outputs in [("bf16", "lowered"), ("bf16", "fp32"), ("fp16", "fp32")]:
    dropcast.enable(dtype, outputs=outputs)
    for job in (plain_training, own_autocast, convolutions, side_stream, dropcast.report):
        job()
        gc.collect()
        assert not torch._C._cuda_hasPrimaryContext(0), (job.__name__, dtype, outputs)
dropcast.disable()
assert not torch._C._cuda_hasPrimaryContext(0)
print(faults(), *counts("products"))
