"""Prints where the backward pass of a layer runs: on the calling thread, or on another."""

import json
import threading

import dropcast
import torch
from torch.utils.checkpoint import checkpoint


def places(*gpus, wrap=lambda layer, x: layer(x)):
    found = []

    def note(gradient):
        assert torch.autograd.is_multithreading_enabled()
        found.append("caller" if threading.get_ident() == caller else "engine")

    caller, x = threading.get_ident(), torch.ones(8, 64, requires_grad=True)
    for gpu in gpus:
        layer = torch.nn.Linear(64, 64).to(gpu)
        layer.weight.register_hook(note)
        x = wrap(layer, x.to(gpu))
    x.sum().backward()
    return sorted(found)


def in_pool():
    with torch.cuda.use_mem_pool(torch.cuda.MemPool()):
        return places(0)


results = {"before": places(0)}
dropcast.enable("bf16", "cuda")
results |= {
    "own": places(0),
    "reentrant": places(0, wrap=lambda layer, x: checkpoint(layer, x, use_reentrant=True)),
    "in a pool": in_pool(),
    "after the pool": places(0),
}
if torch.cuda.device_count() > 1:
    assert places(1, 0) == ["caller", "engine"]
dropcast.disable()
print(json.dumps(results | {"after": places(0)}))
