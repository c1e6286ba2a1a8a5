"""Whole models on backed storages: their memory, results, checkpoints and hooks."""

import itertools

import dropcast
import pytest
import torch
import torch.nn.functional as F
from backed_support import IMAGES, ROWS
from fusion import materialize
from rules import ruled
from support import BF16, FP32, assert_agrees, enabled, error
from torch import nn
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("unguarded")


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


@pytest.fixture
def products_stay_lowered(unguarded):
    """The guard would move the scores of attention by hand between the runs that are compared."""
    with ruled("matmul=lower"):
        yield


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
@pytest.mark.usefixtures("products_stay_lowered")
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
@pytest.mark.usefixtures("products_stay_lowered")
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
