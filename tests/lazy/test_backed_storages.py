"""A layer's result is fp32 to the job, and is backed by 16 bits. See lazy/backing.h."""

import contextlib
import ctypes
import inspect
import itertools
import random
from pathlib import Path

import dropcast
import pytest
import torch
import torch.nn.functional as F
from dropcast import stored_as
from fusion import fusing, materialize, set_level
from rules import ruled
from support import BF16, FP16, FP32, assert_agrees, enabled, error, is_rounded
from torch import nn
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("unguarded")

IMAGES, ROWS = (8, 16, 32, 32), (8, 128, 64)
MAPS = (4, 16, 24, 24)  # enough for a convolution to run channels-last
layouts = pytest.mark.parametrize("layout", ["plain", "channels-last"])


def backed(device, layout="plain", shape=MAPS, dtype=BF16):
    """A layer's result, and a tensor with memory of its own and the same values."""
    values = torch.randn(shape).to(dtype).float().to(device)
    if layout == "plain":
        result = F.linear(values, torch.eye(shape[-1], device=device))
    else:
        before = dropcast.report()["layout"]["relaid"]
        identity = torch.eye(shape[1], device=device).view(shape[1], -1, *[1] * (len(shape) - 2))
        result = getattr(F, f"conv{len(shape) - 2}d")(values, identity)
        assert dropcast.report()["layout"]["relaid"] > before
    assert (result.dtype, result.stride(), stored_as(result)) == (FP32, values.stride(), dtype)
    return result, values


def assert_same(got, want, message=None):
    torch.testing.assert_close(got, want, rtol=0, atol=0, check_stride=True, msg=message)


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


def normalized(maps):
    zeros = torch.zeros(maps.size(1), device=maps.device)
    return F.batch_norm(maps, zeros, zeros + 2)


def residual(device, shape=MAPS, dtype=BF16):
    """The sum that ends a ResNet's block, and its values in a tensor of their own."""
    (a, _), (b, _) = (backed(device, "plain", shape, dtype) for _ in range(2))
    exact = torch.tensor((normalized(a) + b).tolist(), device=device)  # first, since it flushes
    return normalized(a) + b, exact


@pytest.mark.parametrize("relu", [torch.relu, torch.relu_])
@pytest.mark.parametrize("shape", [MAPS, (1, 2, 3, 4), (2, 4, 3, 5, 5)], ids=str)
def test_the_relu_that_ends_a_block_is_rounded(shape, relu, casting):
    set_level("always")  # for the small ones
    total, exact = residual(casting, shape)
    got = relu(total)
    assert stored_as(got) == BF16
    assert_same(got, exact.relu().bfloat16().float())
    assert got is total or torch.equal(total, exact)


def test_so_is_its_gradient(casting):
    layer, x = nn.Conv2d(16, 16, 1).to(casting), torch.randn(MAPS, device=casting)
    total = normalized(layer(x)) + layer(x.cos())
    activated = total.relu()
    loss = layer(activated).square().sum() + layer(activated).cos().sum()
    before, after = torch.autograd.grad(loss, [activated, total])
    assert not is_rounded(before)
    assert_same(after, (before * (total > 0)).bfloat16().float())


def with_data(total):
    return total + torch.ones(total.shape, device=total.device)


@pytest.mark.parametrize(
    ("shape", "change"),
    [
        (ROWS, lambda x: x),
        (MAPS, with_data),
        (MAPS, lambda x: x + 0.1),
        (MAPS, lambda x: x * 0.1),
        (MAPS, torch.square),
    ],
    ids=["sequence", "data added", "number added", "scaled", "steep function"],
)
def test_no_other_relu_is_rounded(shape, change, casting):
    total, exact = residual(casting, shape)
    assert_same(change(total).relu(), change(exact).relu())


def test_an_iteration_keeps_its_small_steps_and_their_gradients(device):
    layer, x = nn.Conv2d(16, 16, 1).to(device), torch.randn(2, 16, 8, 8, device=device)

    def moved():
        state = start = layer(x).abs() * 100
        for _ in range(50):
            state = F.relu(state + 0.01 * layer(x))
        return state - start, *torch.autograd.grad(layer(state).sum(), layer.bias)

    want = moved()
    dropcast.enable(BF16, device)
    assert max(map(error, moved(), want)) < 0.1


@pytest.mark.parametrize(("level", "dtype"), [("off", BF16), ("always", FP16)])
def test_nor_is_that_one_without_the_window_or_in_fp16(level, dtype, device):
    layer, x = nn.Conv2d(16, 16, 1).to(device), torch.randn(MAPS, device=device)
    with fusing(device, level, dtype):
        total = normalized(layer(x)) + layer(x.cos())
        got = total.relu()
    assert_same(got, total.relu())
    assert not is_rounded(got, dtype)


def rectified(x):
    return x.relu()


@pytest.mark.parametrize("way", ["fence", "operator", "line"])
def test_a_fence_or_a_rule_lifts_the_rounding(way, casting):
    line = f"{Path(__file__).name}:{inspect.getsourcelines(rectified)[1] + 1}"
    with ruled({"fence": "", "operator": "relu=fp32", "line": f"{line}=fp32"}[way]):
        total, exact = residual(casting)
        with torch.autocast(casting, enabled=False) if way == "fence" else contextlib.nullcontext():
            assert_same(rectified(total), exact.relu())
        assert is_rounded(total.relu()) == (way != "operator")


class Attention(nn.Module):
    def __init__(self, by_hand):
        super().__init__()
        self.project, self.join, self.by_hand = nn.Linear(64, 192), nn.Linear(64, 64), by_hand

    def forward(self, x):
        q, k, v = self.project(x).unflatten(2, (3, 2, 32)).permute(2, 0, 3, 1, 4)
        if self.by_hand:
            mixed = (q @ k.mT / 6).softmax(-1) @ v
        else:
            mixed = F.scaled_dot_product_attention(q, k, v)
        return self.join(mixed.transpose(1, 2).flatten(2))


def convolutions(*between):
    return nn.Sequential(nn.Conv2d(16, 16, 3, padding=1), *between, nn.Conv2d(16, 16, 1))


MODELS = {
    "relu": (lambda: nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 64)), ROWS),
    "gelu": (lambda: nn.Sequential(nn.Linear(64, 256), nn.GELU(), nn.Linear(256, 64)), ROWS),
    "norm": (lambda: nn.Sequential(nn.Linear(64, 64), nn.LayerNorm(64), nn.Linear(64, 64)), ROWS),
    "attention": (lambda: Attention(by_hand=False), ROWS),
    "attention by hand": (lambda: Attention(by_hand=True), ROWS),
    "batch norm": (lambda: convolutions(nn.BatchNorm2d(16), nn.ReLU(inplace=True)), IMAGES),
    "group norm": (lambda: convolutions(nn.GroupNorm(4, 16), nn.SiLU()), IMAGES),
    "pools": (lambda: convolutions(nn.ReLU(), nn.MaxPool2d(2), nn.Upsample(32)), IMAGES),
}


def built(name, device):
    make, sizes = MODELS[name]
    torch.manual_seed(0)
    model = nn.Sequential(make(), make(), make()).to(device)
    return model, torch.randn(sizes, device=device, requires_grad=True)


def step(model, x):
    output = model(x)
    return output, *torch.autograd.grad(output.float().square().sum(), [x, *model.parameters()])


def assert_as_close_as_autocast(model, x, device):
    want = step(model, x)
    with torch.autocast(device, BF16):
        native = step(model, x)
    with enabled(device):
        got = step(model, x)
    for ours, theirs, exact in zip(got, native, want, strict=True):
        assert ours.dtype == FP32 and error(ours, exact) <= 2 * error(theirs, exact) + 0.01
        assert ours.squeeze().stride() == exact.squeeze().stride()


def bytes_allocated(action):
    """In all, which is about what the kernels write, and at the peak."""
    with torch.profiler.profile(profile_memory=True) as profile:
        action()
    events = [e for e in profile.profiler.kineto_results.events() if e.name() == "[memory]"]
    changes = [each.nbytes() for each in sorted(events, key=lambda each: each.start_ns())]
    return sum(max(0, each) for each in changes), max(itertools.accumulate(changes))


@pytest.mark.parametrize("name", MODELS)
def test_a_step_takes_the_memory_of_lowered_outputs(device, name):
    if device == "cpu" and name in ("norm", "attention by hand", "batch norm", "pools"):
        pytest.skip("there these are left to ATen, which needs floats")
    model, x = built(name, device)
    used = {}
    for outputs in ("lowered", "fp32"):
        dropcast.enable(BF16, device, outputs)
        step(model, x)
        used[outputs] = bytes_allocated(lambda: step(model, x))
    (written, peak), (written_if_lowered, peak_if_lowered) = used["fp32"], used["lowered"]
    assert peak <= 1.1 * peak_if_lowered
    assert written <= 1.15 * written_if_lowered  # which has a scratch space that varies by CPU


@pytest.mark.parametrize("name", MODELS)
def test_results_and_gradients_are_fp32s(device, name):
    assert_as_close_as_autocast(*built(name, device), device)


# A group norm sums its statistics in the order in which its input is stored.
@pytest.mark.parametrize("name", [name for name in MODELS if name != "group norm"])
def test_looking_at_every_tensor_changes_no_bit(device, name):
    model, x = built(name, device)
    dropcast.enable(BF16, device)
    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        want = model(x)
        for module in model.modules():
            module.register_forward_hook(lambda _module, _x, y: materialize(y))
        assert torch.equal(model(x), want)


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("name", ["attention by hand", "pools", "norm"])
def test_a_checkpoint_recomputes_alike(device, name, reentrant):
    model, x = built(name, device)
    dropcast.enable(BF16, device)
    _, want, *_ = step(model, x)
    checkpoint(model[1:], model[0](x), use_reentrant=reentrant).square().sum().backward()
    assert error(x.grad, want) < 0.01


def test_hooks_get_fp32_in_the_jobs_layout(device):
    model, x = built("batch norm", device)
    seen = []

    def watch(_module, _x, y):
        seen.append(y)
        y.register_hook(seen.append)

    for module in model[1][:2]:
        module.register_forward_hook(watch)
    dropcast.enable(BF16, device)
    before = dropcast.report()["layout"]["relaid"]
    step(model, x)
    assert dropcast.report()["layout"]["relaid"] > before and len(seen) == 4
    assert all(each.dtype == FP32 and each.is_contiguous() for each in seen)


@pytest.mark.parametrize("sizes", [(1, 32, 32, 32), (64, 1, 32, 32), (2048, 16, 1, 1)], ids=str)
def test_sizes_of_one_are_no_other_layout(device, sizes):
    channels = sizes[1]
    layers = [nn.Conv2d(channels, channels, 1), nn.ReLU(), nn.Conv2d(channels, channels, 1)]
    model = nn.Sequential(*layers).to(device)
    x = torch.randn(sizes, device=device, requires_grad=True)
    assert_as_close_as_autocast(model, x, device)


def test_a_second_derivative(device):
    model, x = built("group norm", device)

    def penalty():
        (slope,) = torch.autograd.grad(model(x).square().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), model[0][0].weight)[0]

    want = penalty()
    dropcast.enable(BF16, device)
    assert error(penalty(), want) < 0.05


@pytest.mark.parametrize("name", ["relu", "batch norm"])
def test_a_side_stream_and_a_graph_read_what_was_pending(gpu, name):
    model, x = built(name, gpu)
    model.eval()
    with torch.no_grad():
        want = model(x)
        dropcast.enable(BF16, gpu)
        side, hidden = torch.cuda.Stream(), model[0](x)
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            aside = model[1:](hidden)
        side.synchronize()
        graph, given = torch.cuda.CUDAGraph(), model[0](x * 0)
        with torch.cuda.graph(graph):
            replayed = model[1:](given)
        given.copy_(hidden)
        graph.replay()
    assert error(aside, want) < 0.03 and error(replayed, want) < 0.03


LAYERS = {
    "unbatched": lambda x, k, b: F.conv1d(x, k, b, padding=1),
    "batched": lambda x, k, b: F.conv1d(x[None], k, b, padding=1),
    "einsum": lambda x, k, _: torch.einsum("ij,kj->ki", x, k[..., 0]),
}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_hook_and_a_write_meet_a_view_where_fp32_has_one(device, layer):
    def program():
        x, noise = torch.randn(2, 16, 16, device=device)
        k, b = (nn.Parameter(torch.randn(*shape, device=device)) for shape in ((16, 16, 3), (16,)))
        result = LAYERS[layer](x, k, b)
        result.register_hook(lambda gradient: gradient + noise[0])
        result.masked_fill_(noise[1] > 0, -1.3)
        (result * noise[2]).sum().backward()
        return result, k.grad

    assert_agrees(program, device)
