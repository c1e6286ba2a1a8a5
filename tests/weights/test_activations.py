"""An activation is cast once, is saved once, and is never stale. Only layers round it."""

import gc
import weakref

import dropcast
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from addresses import passing_writer, storage_of
from support import assert_agrees, enabled, error, lowered
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef

pytestmark = pytest.mark.usefixtures("unguarded")


def saved_inputs(program, shape):
    """The storages of the tensors of this shape that `program()` saves, and its results."""
    found = []

    def pack(tensor):
        if tensor.shape == shape:
            found.append(storage_of(tensor))
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
        results = program()
    return found, results


@pytest.fixture
def showing_16_bits(device):
    """Otherwise hooks get the job's own tensors, and not the copies."""
    with enabled(device, outputs="lowered"):
        yield device


@pytest.mark.parametrize("has_history", [False, True])
def test_layers_that_read_one_activation_save_one_copy(has_history, device, showing_16_bits):
    layers = [nn.Linear(8, 4, device=device) for _ in range(3)]
    x = torch.randn(5, 8, device=device, requires_grad=has_history).sin()
    saved, _ = saved_inputs(lambda: [layer(x) for layer in layers], x.shape)
    assert len(saved) == 3 and len({each.data_ptr() for each in saved}) == 1
    assert saved[0].nbytes() == x.nbytes / 2


def test_their_gradients_are_summed_in_fp32_and_reach_hooks(device):
    def program():
        layers = [nn.Linear(8, 4, device=device) for _ in range(300)]
        for layer in layers:
            nn.init.constant_(layer.weight, 0.25)
        x = nn.LayerNorm(8, device=device)(torch.randn(5, 8, device=device))
        total = sum(layer(x).sum() for layer in layers)
        x.retain_grad()
        total.backward()
        return [x.grad]

    assert_agrees(program, device, tolerance=1e-6)


WRITES = {
    "in place": lambda x: x.mul_(2),
    "data": lambda x: x.data.add_(1),
    "view": lambda x: x[1].zero_(),
    "out": lambda x: torch.cos(x.detach() * 1, out=x.data),
    "list": lambda x: torch._foreach_neg_([x.data]),
    "new memory": lambda x: setattr(x, "data", x.data * 3),
}


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_a_copy_is_never_stale(mode, casting):
    random, names = np.random.default_rng(0), list(WRITES)
    layers, norm = (
        [nn.Linear(8, 8, device=casting) for _ in range(3)],
        nn.LayerNorm(8, device=casting),
    )
    with mode():
        for _ in range(20):
            x = norm(torch.randn(4, 8, device=casting))
            for _ in range(6):
                if random.random() < 0.5:
                    WRITES[random.choice(names)](x)
                layer, part = layers[random.integers(3)], x[random.integers(2) :]
                part = x if len(part) == 4 else part
                assert torch.equal(layer(part), layer(part.bfloat16()))


@pytest.mark.parametrize("by", ["address", "dlpack"])
def test_a_buffer_that_is_refilled_unseen(by, casting):
    heads, buffer = (
        [nn.Linear(8, 8, device=casting) for _ in range(2)],
        torch.zeros(4, 8, device=casting),
    )
    refill = passing_writer(buffer) if by == "address" else torch.from_dlpack(buffer).normal_
    for _ in range(8):
        refill()
        assert all(torch.equal(head(buffer), head(buffer.bfloat16())) for head in heads)


@pytest.mark.parametrize("has_history", [False, True])
def test_a_write_through_dlpack_between_two_layers(has_history, casting):
    first, second = (nn.Linear(8, 8, device=casting) for _ in range(2))
    x = torch.randn(4, 8, device=casting, requires_grad=has_history).sin()
    alias, outputs = torch.from_dlpack(x.detach()), [first(x)]
    alias.mul_(-3)
    outputs.append(second(x))
    assert torch.equal(outputs[1], second(x.bfloat16()))


def test_clear_cache_tells_of_a_raw_write_between_two_layers(casting):
    first, second = (nn.Linear(8, 8, device=casting) for _ in range(2))
    x = torch.randn(4, 8, device=casting, requires_grad=True).sin()
    write_unseen, outputs = passing_writer(x), [first(x)]
    write_unseen()
    dropcast.clear_cache()
    outputs.append(second(x))
    assert torch.equal(outputs[1], second(x.bfloat16()))


def test_a_copy_dies_with_its_source(device, showing_16_bits):
    layer, x = nn.Linear(8, 4, device=device), torch.randn(5, 8, device=device)
    saved, output = saved_inputs(lambda: layer(x), x.shape)  # noqa: F821
    copy, source = StorageWeakRef(saved.pop()), weakref.ref(x)
    del x, output
    gc.collect()
    assert source() is None and copy.expired()


MATHS = {
    "gelu": lambda x: 0.5 * x * (1.0 + torch.tanh(0.7978845608 * (x + 0.044715 * x.pow(3.0)))),
    "large cubes": lambda x: (x * 500).pow(3),
    "squares": lambda x: (x + 7) * (x + 7),
    "layer_norm": lambda x: F.layer_norm(x, [64]),
    "rms_norm": lambda x: F.rms_norm(x, [64], eps=1e-6),
    "softmax": lambda x: x.softmax(-1),
    "softmax across rows": lambda x: x.softmax(1),
}


@pytest.mark.parametrize("name", MATHS)
def test_maths_on_a_layers_result_is_not_rounded(name, device, dtype):
    with enabled(device, dtype):
        x = lowered(device, 2, 2, 16, 64)
        got = MATHS[name](x)
    assert got.dtype == torch.float32 and error(got, MATHS[name](x.double())) < 1e-6
