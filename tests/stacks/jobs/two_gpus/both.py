"""Jobs that use both GPUs. It prints what each did on either, as JSON."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from accelerate import dispatch_model
from common import Block, batch, counts, faults, train
from torch import nn
from torch.utils.checkpoint import checkpoint


def split_model():
    blocks = Block().to(0), Block().to(1), nn.Linear(128, 8192).to(1), nn.Linear(8192, 128).to(0)
    first, second, up, down = model = nn.ModuleList(blocks)
    assert train(model, lambda: down(up(second(first(batch(0)).to(1))).to(0))).device.index == 0


def split_checkpoint():
    first, second = model = nn.ModuleList([Block().to(0), Block().to(1)])
    train(
        model, lambda: checkpoint(lambda x: second(first(x).to(1)), batch(0), use_reentrant=False)
    )


def results_that_cross():
    first, second = nn.Linear(128, 128).to(0), nn.Linear(128, 128).to(1)
    here, there, plain = first(batch(0)), second(batch(1)), batch(1)
    moved = here.to(1), here.cuda(1), here.to(there), here.to(plain), here.type_as(there)
    assert {(each.device.index, each.cpu().dtype) for each in moved} == {(1, torch.float32)}
    there.copy_(here)
    plain.copy_(here)
    (there + plain).sum().backward()
    assert (first.weight.grad.dtype, first.weight.grad.device.index) == (torch.float32, 0)


def mistakes_still_raise():
    layer, there = nn.Linear(128, 128).to(0), batch(1)
    here, labels = layer(batch(0)), torch.zeros(8, 32, dtype=torch.long).to(1)
    for mistake in (
        lambda: layer(there),
        lambda: here + there,
        lambda: here * there[0, 0, 0],
        lambda: torch.cat([here, there]),
        lambda: here.masked_fill(there > 0, 1),
        lambda: F.layer_norm(here, [128], there[0, 0]),
        lambda: F.embedding(labels, layer.weight),
        lambda: F.linear(here, layer.weight, there[0, 0]),
        lambda: F.cross_entropy(here.flatten(0, 1), labels.flatten()),
    ):
        with pytest.raises(RuntimeError, match="device"):
            mistake()


def data_parallel():
    model = nn.DataParallel(nn.Sequential(Block(), Block(), nn.Linear(128, 128)).to(0))
    train(model, lambda: model(batch("cpu")))


def a_thread_for_each():
    def work(gpu):
        model = Block().to(gpu)
        return train(model, lambda: model(batch(gpu))).device.index

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(work, (0, 1))) == [0, 1]


def moved_model():
    model = Block().to(0)
    model(batch(0)).cpu()
    train(model.to(1), lambda: model(batch(1)))


def device_map():
    layers = nn.Sequential(Block(), Block(), nn.Linear(128, 128))
    model = dispatch_model(layers, {"0": 0, "1": 1, "2": 1})
    train(model, lambda: model(batch(0)))


def totals():
    return [faults(), *counts("products"), *counts("generated_launches")]


done = {}
for job in (
    split_model,
    split_checkpoint,
    results_that_cross,
    mistakes_still_raise,
    data_parallel,
    a_thread_for_each,
    moved_model,
    device_map,
):
    before = totals()
    job()
    new_faults, *launches = (after - each for each, after in zip(before, totals(), strict=True))
    done[job.__name__] = {"faults": new_faults, "launches": launches}
print(json.dumps(done))
