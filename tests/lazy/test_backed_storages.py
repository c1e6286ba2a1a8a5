"""A layer's result is fp32 to the job, and is backed by 16 bits. See lazy/backing.h."""

import ctypes
import random

import dropcast
import pytest
import torch
import torch.nn.functional as F
from backed_support import IMAGES, MAPS, assert_same, backed
from dropcast import stored_as
from fusion import materialize, set_level
from support import BF16, FP32, enabled
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")
layouts = pytest.mark.parametrize("layout", ["plain", "channels-last"])


def order(h):
    return torch.tensor([3, 0, 0, 2], device=h.device)


SELECTIONS = {
    "view": lambda h: h[1:, ::2].transpose(1, 3),
    "detach": lambda h: h.detach(),
    "clone": lambda h: h.clone(),
    "transposed copy": lambda h: h.permute(0, 2, 3, 1).contiguous(),
    "relu": lambda h: h.relu(),
    "relu in place": lambda h: h.relu_(),
    "negation": lambda h: -h,
    "cat": lambda h: torch.cat([h, h.abs()], 1),
    "where": lambda h: torch.where(h > 0, h, -h),
    "clamp": lambda h: h.clamp(-0.5, 6),
}


@layouts
@pytest.mark.parametrize("name", SELECTIONS)
def test_what_only_selects_values_stays_backed(name, layout, device, dtype):
    with enabled(device, dtype):
        h, values = backed(device, layout, dtype=dtype)
        got = SELECTIONS[name](h)
        # In fp16 it is work to come on the scaled result, and is stored nowhere yet.
        assert dtype != BF16 or stored_as(got) == stored_as(h) == BF16
    assert_same(got, SELECTIONS[name](values))


def test_a_gather_stays_backed(casting):
    h, values = backed(casting)
    for gather in (lambda x: x[order(x)], lambda x: x.index_select(0, order(x))):
        got = gather(h)
        assert stored_as(got) == stored_as(h) == BF16
        assert_same(got, gather(values))


ARITHMETIC = {
    "product": lambda h: h * 1.1,
    "sum": lambda h: h + h.flip(0),
    "activation": F.gelu,
    "bound that needs digits": lambda h: h.clamp(max=0.1),
    "choice of other digits": lambda h: torch.where(h > 0, h, h / 3),
    "softmax": lambda h: h.softmax(-1),
    "mean": lambda h: h.mean((2, 3)),
    "layer norm": lambda h: F.layer_norm(h, h.shape[-1:]),
    "group norm": lambda h: F.group_norm(h, 4),
    "batch norm": lambda h: F.batch_norm(h, None, None, training=True),
    "average pool": lambda h: F.avg_pool2d(h, 2),
}


@layouts
@pytest.mark.parametrize("name", ARITHMETIC)
def test_arithmetic_is_fp32s(name, layout, casting):
    set_level("always")  # a GPU leaves a norm as small as this to ATen
    h, values = backed(casting, layout)
    got = ARITHMETIC[name](h)
    assert stored_as(got) == FP32
    want = ARITHMETIC[name](values.double()).float()
    torch.testing.assert_close(got, want, rtol=1e-5, atol=1e-5, check_stride=True)
    # These two are left to ATen wherever dropcast has no kernel for them.
    assert stored_as(h) == BF16 or name in ("layer norm", "batch norm")


@layouts
def test_a_pools_peaks_equal_the_values_that_they_came_from(layout, casting):
    h, values = backed(casting, layout)
    got, want = (F.max_pool2d(x * 1.1, 3, 1, 1) == x * 1.1 for x in (h, values))
    assert torch.equal(got, want)


@layouts
@pytest.mark.parametrize("name", ["flip", "amax", "cummax"])  # plain, structured and composite
def test_an_operator_of_atens_gets_temporary_floats_four_times(name, layout, casting):
    (h, values), operator, stored = backed(casting, layout), getattr(torch, name), []
    argument = [1] if name == "flip" else 1
    for _ in range(6):
        assert_same(operator(h, argument), operator(values, argument))
        stored.append(stored_as(h))
    assert stored == [BF16] * 4 + [FP32] * 2


def test_a_backing_outlives_layers_waits_and_the_backward_pass(casting):
    first, second = (nn.Conv2d(16, 16, 1).to(casting) for _ in range(2))
    h = first(torch.randn(MAPS, device=casting)).relu()
    loss = second(h).square().mean()
    if casting == "cuda":
        torch.cuda.Event().record()
        torch.cuda.synchronize()
    assert loss.item() > 0 and stored_as(h) == BF16
    loss.backward()
    assert stored_as(h) == BF16


ENDINGS = {
    "address": lambda h: h[1].data_ptr(),
    "storage": lambda h: h.untyped_storage().data_ptr(),
    "dlpack": torch.from_dlpack,
    "write to a part": lambda h: h[1, 2].fill_(0.1),
    "write of ATen's": lambda h: h.index_fill_(1, order(h), 0.1),
}


@layouts
@pytest.mark.parametrize("name", ENDINGS)
def test_what_needs_the_memory_ends_the_backing_for_every_alias(name, layout, casting):
    h, values = backed(casting, layout)
    alias, copy, before = h[1], h.clone(), values.clone()
    ENDINGS[name](h), ENDINGS[name](values)
    assert stored_as(h) == stored_as(alias) == FP32
    assert_same([h, alias, copy], [values, values[1], before])


WRITES = {
    "copy": lambda h, digits: h.copy_(digits),
    "view": lambda h, digits: h[:].copy_(digits),
    "index": lambda h, digits: h.index_copy_(0, torch.arange(8, device=h.device), digits),
    "sum": lambda h, digits: h.zero_().add_(digits),
    "out": lambda h, digits: torch.mul(digits, 1, out=h),
    "list": lambda h, digits: torch._foreach_copy_([h], [digits]),
}


@layouts
@pytest.mark.parametrize("write", WRITES)
def test_digits_that_the_job_writes_are_kept(write, layout, casting):
    (h, values), digits = backed(casting, layout, IMAGES), torch.randn(IMAGES, device=casting)
    earlier_view, earlier_sum = h[:4], h + 1
    WRITES[write](h, digits)
    assert_same(F.max_pool2d(earlier_view, 2), F.max_pool2d(digits[:4], 2))
    assert_same([h, earlier_sum], [digits, values + 1])


@layouts
def test_a_raw_pointer_reads_and_writes_floats_in_the_jobs_layout(layout):
    with enabled("cpu"):
        h, values = backed("cpu", layout)
        earlier_sum = h + 1
        floats = (ctypes.c_float * h.numel()).from_address(h.data_ptr())
        assert_same(torch.tensor(floats[:]), values.flatten())
        later_sum = h + 1
        floats[0] = 1000.25
        assert F.max_pool2d(h, 2)[0, 0, 0, 0] == 1000.25
        assert_same([earlier_sum, later_sum], [values + 1] * 2)


def random_view(choose, shape):
    """The source of an expression that makes a view of `x`, which may run across dimensions."""
    x, source = torch.empty(shape, device="meta"), "x"
    for _ in range(choose.randint(1, 4)):
        dim = choose.randrange(x.dim())
        size, before = x.size(dim), ":, " * dim
        start = choose.randrange(size)
        factor = choose.choice([each for each in range(1, size + 1) if size % each == 0])
        steps = [
            f"[{before}{start}:{choose.randint(start + 1, size)}:{choose.randint(1, 3)}]",
            f"[{before}{start}, None]",
            f".permute({choose.sample(range(x.dim()), x.dim())})",
            f".unflatten({dim}, ({factor}, -1))",
            f".flatten({dim})",
            f".flatten(0, {dim})",
            f".unfold({dim}, {min(size, 2)}, {choose.randint(1, 3)})",
            f".unsqueeze({dim}).expand({[*x.shape[:dim], 2, *x.shape[dim:]]})",
            ".diagonal(0, 0, -1)" if x.dim() > 1 else "[:]",
            f".as_strided((5, 7), ({choose.randrange(700)}, {choose.randrange(700)}), {start})",
        ]
        step = choose.choice(steps)
        viewed = eval(f"x{step}")
        if viewed._is_view() or viewed is x:
            x, source = viewed, source + step
    return source


READERS = {
    "pointwise": lambda x: x * 3,
    "selection": lambda x: x.relu(),
    "copy": lambda x: x.contiguous().clone(),
    "with its transpose": lambda x: torch.cat([x, x], -1).transpose(0, -1) * 2,
    "gather": lambda x: x.index_select(0, order(x) % len(x)),
    "count": lambda x: (x * 4).round().sum(-1),
    "ATen's": lambda x: x.flip(0),
    "layer": lambda x: F.prelu(x, torch.ones(1, device=x.device)).contiguous(),
}


@layouts
@pytest.mark.parametrize("shape", [(3, 12, 31, 33), (2, 8, 6, 20, 18), (1, 40, 1, 900)], ids=str)
def test_random_views_read_what_the_floats_hold(shape, layout, casting):
    for seed in range(120 if casting == "cpu" else 30):  # on a GPU most compile a kernel
        choose = random.Random(seed)
        source, reader = random_view(choose, shape), choose.choice(list(READERS))
        h, values = backed(casting, layout, shape)
        view = eval(source, {"x": h})
        assert stored_as(h) == BF16, source
        got = materialize(READERS[reader](view))
        assert_same(materialize(h), values)
        with dropcast.autocast(devices=casting, enabled=False):
            want = READERS[reader](eval(source, {"x": values}))
        assert torch.equal(got, want), f"seed {seed}: {reader} of {source}"
        assert got.squeeze().stride() == want.squeeze().stride(), f"{reader} of {source}"
