"""An activation is cast once, is saved once, and is never stale. Some fp32 results stay short."""

import gc
import weakref

import dropcast
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import BF16, FP16, FP32, assert_agrees, enabled, error, lowered, raw_writer
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef


def saved_inputs(program, shape):
    """The storages of the tensors of this shape that `program()` saves, and its results."""
    found = []

    def pack(tensor):
        if tensor.shape == shape:
            found.append(tensor.untyped_storage())
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
        results = program()
    return found, results


@pytest.mark.parametrize("has_history", [False, True])
def test_layers_that_read_one_activation_save_one_copy(has_history, casting):
    layers = [nn.Linear(8, 4, device=casting) for _ in range(3)]
    x = torch.randn(5, 8, device=casting, requires_grad=has_history).sin()
    saved, _ = saved_inputs(lambda: [layer(x) for layer in layers], x.shape)
    assert len(saved) == 3 and len({each.data_ptr() for each in saved}) == 1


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
    refill = raw_writer(buffer) if by == "address" else torch.from_dlpack(buffer).normal_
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
    write_unseen, outputs = raw_writer(x), [first(x)]
    write_unseen()
    dropcast.clear_cache()
    outputs.append(second(x))
    assert torch.equal(outputs[1], second(x.bfloat16()))


def test_a_copy_dies_with_its_source(casting):
    layer, x = nn.Linear(8, 4, device=casting), torch.randn(5, 8, device=casting)
    saved, output = saved_inputs(lambda: layer(x), x.shape)  # noqa: F821
    copy, source = StorageWeakRef(saved.pop()), weakref.ref(x)
    del x, output
    gc.collect()
    assert source() is None and copy.expired()


def gelu(x):
    return 0.5 * x * (1.0 + torch.tanh(0.7978845608 * (x + 0.044715 * torch.pow(x, 3.0))))


def test_a_cubic_term_needs_no_fp32_in_bf16(casting):
    x = lowered(casting, 4096, 16) * 2
    assert gelu(x).dtype == BF16 and error(gelu(x), gelu(x.double())) < 2**-8
    assert x.bfloat16().pow(3).dtype == x.pow(3.5).dtype == x.pow(-3).dtype == FP32


def test_a_cube_would_overflow_fp16(device):
    with enabled(device, FP16):
        assert (lowered(device, 64, 16) * 500).pow(3).isfinite().all()


def test_a_square_needs_fp32(casting):
    x = lowered(casting, 64, 64) + 7

    def variance(squares):
        return squares.mean(1) - x.mean(1).square()

    exact = x.double().var(1, correction=0)
    assert error(variance(x.pow(2)), exact) < 1e-4 < 2**-8 < error(variance(x * x), exact)


def test_norms_of_sequences_stay_short_outside_a_residual_stream(casting):
    x = lowered(casting, 4, 16, 64)
    for norm in (nn.LayerNorm(64, device=casting), nn.RMSNorm(64, device=casting)):
        assert norm(x).dtype == BF16 and torch.zeros_like(norm(x)).dtype == FP32
        assert error(norm(x), norm(x.float())) < 2**-8
        assert norm(x + x).dtype == norm(x[0]).dtype == norm(x.bfloat16()).dtype == FP32


def test_only_attention_weights_stay_short(casting):
    x = lowered(casting, 2, 2, 16, 16)
    assert x.softmax(-1).dtype == BF16 and error(x.softmax(-1), x.double().softmax(-1)) < 2**-8
    others = x.softmax(1), x.flatten(0, 1).softmax(-1), x.log_softmax(-1)
    assert all(each.dtype == FP32 for each in (*others, F.softmax(x, -1, dtype=FP32)))
