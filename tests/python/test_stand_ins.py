"""With fp32 outputs the bytes stay 16-bit, and the same layers are lowered as by default."""

import ctypes
import itertools

import dropcast
import pytest
import torch
import torch.nn.functional as F
from fusion import set_level, set_usual_level
from support import BF16, FP32, error
from torch import nn
from torch.utils.checkpoint import checkpoint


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


IMAGES, ROWS = (8, 16, 32, 32), (8, 128, 64)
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


def assert_as_close_as_the_default(model, x, device):
    want = step(model, x)
    dropcast.enable(BF16, device)
    by_default = step(model, x)
    dropcast.enable(BF16, device, "fp32")
    for ours, default, exact in zip(step(model, x), by_default, want, strict=True):
        assert ours.dtype == FP32 and error(ours, exact) <= 2 * error(default, exact) + 0.01
        assert ours.squeeze().stride() == exact.squeeze().stride()


def bytes_allocated(action):
    """In all, which is about what the kernels write, and at the peak."""
    with torch.profiler.profile(profile_memory=True) as profile:
        action()
    events = [e for e in profile.profiler.kineto_results.events() if e.name() == "[memory]"]
    changes = [each.nbytes() for each in sorted(events, key=lambda each: each.start_ns())]
    return sum(max(0, each) for each in changes), max(itertools.accumulate(changes))


@pytest.mark.parametrize("name", MODELS)
def test_it_takes_the_memory_of_the_default(device, name):
    model, x = built(name, device)
    used = {}
    for outputs in ("lowered", "fp32"):
        dropcast.enable(BF16, device, outputs)
        step(model, x)
        used[outputs] = bytes_allocated(lambda: step(model, x))
    (written, peak), (written_by_default, peak_by_default) = used["fp32"], used["lowered"]
    assert peak <= 1.1 * peak_by_default
    assert written <= 1.15 * written_by_default  # which has a scratch space that varies by CPU


@pytest.mark.parametrize("name", MODELS)
def test_results_and_gradients_are_fp32s(device, name):
    assert_as_close_as_the_default(*built(name, device), device)


@pytest.mark.parametrize("name", MODELS)
def test_looking_at_every_tensor_changes_no_bit(device, name):
    model, x = built(name, device)
    dropcast.enable(BF16, device, "fp32")
    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        want = model(x)
        for module in model.modules():
            module.register_forward_hook(lambda _module, _x, y: y.tolist() and None)
        assert torch.equal(model(x), want)


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("name", ["attention by hand", "pools", "norm"])
def test_a_checkpoint_recomputes_alike(device, name, reentrant):
    model, x = built(name, device)
    dropcast.enable(BF16, device, "fp32")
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
    dropcast.enable(BF16, device, "fp32")
    before = dropcast.report()["layout"]["relaid"]
    step(model, x)
    assert dropcast.report()["layout"]["relaid"] > before and len(seen) == 4
    assert all(each.dtype == FP32 and each.is_contiguous() for each in seen)


@pytest.mark.parametrize("level", ["off", "always"])
def test_the_same_products_are_lowered_as_by_default(device, level):
    layer, x = nn.Linear(32, 32).to(device), torch.randn(4, 32, 32, device=device)
    between = [
        lambda h: h,
        lambda h: h.tanh() * 2 + h,
        lambda h: h.masked_fill(x > 0, -9).clone(),
        lambda h: torch.cat([h[:2], h[2:]]).relu_(),
        lambda h: h + 1000,
        lambda h: h + x,
        lambda h: h.add_(x),
        lambda h: h.exp(),
        lambda h: h + h + h + h + h,
    ]

    def lowered_calls(outputs, change):
        dropcast.enable(BF16, device, outputs)
        before = dropcast.report()["lowered_calls"]
        change(layer(x)) @ x.mT
        return dropcast.report()["lowered_calls"] - before

    set_level(level)
    with torch.no_grad():
        default, ours = ([lowered_calls(o, f) for f in between] for o in ("lowered", "fp32"))
    set_usual_level(device)
    assert ours == default == [2] * 4 + [1] * 5


WRITES = {
    "copy": lambda h, digits: h.copy_(digits),
    "view": lambda h, digits: h[:].copy_(digits),
    "index": lambda h, digits: h.index_copy_(0, torch.arange(8, device=h.device), digits),
    "sum": lambda h, digits: h.zero_().add_(digits),
    "out": lambda h, digits: torch.mul(digits, 1, out=h),
    "list": lambda h, digits: torch._foreach_copy_([h], [digits]),
}


@pytest.mark.parametrize("write", WRITES)
def test_digits_that_the_job_writes_are_kept(device, write):
    digits = torch.randn(IMAGES, device=device)
    layer = nn.Conv2d(16, 16, 1).to(device)
    dropcast.enable(BF16, device, "fp32")
    with torch.no_grad():
        hidden = layer(digits)
        earlier_view, earlier_sum = hidden[:4], hidden + 1
        want = earlier_sum.clone()
        WRITES[write](hidden, digits)
        assert torch.equal(F.max_pool2d(hidden, 2), F.max_pool2d(digits, 2))
        assert torch.equal(F.max_pool2d(earlier_view, 2), F.max_pool2d(digits[:4], 2))
        assert torch.equal(earlier_sum, want)


def test_a_raw_pointer_sees_the_jobs_layout():
    layer, x = nn.Conv2d(16, 16, 1), torch.randn(IMAGES)
    want = layer(x).detach()
    dropcast.enable(BF16, "cpu", "fp32")
    hidden = layer(x).detach()
    floats = (ctypes.c_float * x.numel()).from_address(hidden.data_ptr())
    assert error(torch.tensor(floats[:]), want.flatten()) < 0.01
    floats[0] = 1000.25
    assert F.max_pool2d(hidden, 2)[0, 0, 0, 0] == 1000.25


@pytest.mark.parametrize("sizes", [(1, 32, 32, 32), (64, 1, 32, 32), (2048, 16, 1, 1)], ids=str)
def test_sizes_of_one_are_no_other_layout(device, sizes):
    channels = sizes[1]
    layers = [nn.Conv2d(channels, channels, 1), nn.ReLU(), nn.Conv2d(channels, channels, 1)]
    model = nn.Sequential(*layers).to(device)
    x = torch.randn(sizes, device=device, requires_grad=True)
    assert_as_close_as_the_default(model, x, device)


def test_a_second_derivative(device, without_onednn):
    model, x = built("group norm", device)

    def penalty():
        (slope,) = torch.autograd.grad(model(x).square().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), model[0][0].weight)[0]

    want = penalty()
    dropcast.enable(BF16, device, "fp32")
    assert error(penalty(), want) < 0.05


@pytest.mark.parametrize("name", ["relu", "batch norm"])
def test_a_side_stream_and_a_graph_read_what_was_pending(gpu, name):
    model, x = built(name, gpu)
    model.eval()
    with torch.no_grad():
        want = model(x)
        dropcast.enable(BF16, gpu, "fp32")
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
