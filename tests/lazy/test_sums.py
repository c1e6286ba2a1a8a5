"""Sums and norms over any dimensions, in the window."""

import itertools
from contextlib import nullcontext

import dropcast
import pytest
import torch
import torch.nn.functional as F
from fusion import assert_unseen, counting, fusing, launches_of, outcome
from support import BF16, FP32, error, lowered, raw_writer, stored_short
from torch import nn
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("unguarded")


@pytest.mark.parametrize("length", [2, 3, 24, 250, 256, 1000, 1023, 2048, 2056, 8192])
def test_sums_along_rows_of_any_length(length, device):
    def program(rand):
        x = rand(3, 7, length + 1)[..., 1:]
        return x.sum(-1), x - x.mean(-1, keepdim=True), x.bfloat16().sum(-1, dtype=FP32)

    assert_unseen(program, device, rtol=1e-4, atol=2e-4)


@pytest.mark.parametrize(
    "shape", [(3, 5, 7), (2, 300, 24), (700, 4, 36), (2, 3, 9001), (5, 40, 2, 136)], ids=str
)
@pytest.mark.parametrize("is_reversed", [False, True], ids=["usual order", "reversed"])
def test_sums_over_any_dimensions_are_exact_for_whole_numbers(shape, is_reversed, device):
    ranks = range(len(shape))
    choices = [dims for count in ranks for dims in itertools.combinations(ranks, count + 1)]

    def program(rand):
        x = rand(*shape).round().bfloat16()
        x = x.permute(*reversed(ranks)) if is_reversed else x
        return [(x * 2).sum(dims, len(dims) == 2, dtype=FP32) for dims in choices]

    (want, _), (got, recorded) = (outcome(program, device, level) for level in ("off", "always"))
    assert recorded >= 2 * len(choices)
    torch.testing.assert_close(got, want, rtol=0, atol=0, check_stride=True)


def test_a_sum_with_more_bands_than_a_row_takes(device):
    x = torch.randint(-2, 3, (20_000, 2, 29), device=device).float()
    with fusing(device):
        got = (x * 1).sum((0, 2)), x.sum(), x.mean()
    torch.testing.assert_close(got, (x.sum((0, 2)), x.sum(), x.mean()))


@pytest.mark.parametrize(
    "moment",
    [
        "x.norm(dim=-1), x.norm(2, (1, 2), True), x.norm(), F.normalize(x, dim=-1)",
        "x.var(-1), x.var(-1, False, True), x.var((-2, -1), correction=3), x.bfloat16().var(-1)",
        "x.std(-1, keepdim=True), x.std(), x.transpose(0, 1).std(-1, correction=0)",
        "x.var(1), x.norm(1, -1), x.norm(dim=-1, dtype=torch.float64), x[..., :1].std(-1, False)",
        "x.var((0, 2)), x.norm(dim=0), x.mT.std(1, keepdim=True)",
    ],
)
def test_norms_and_variances(moment, device):
    def program(rand):
        x = (rand(3, 7, 64) + 100).requires_grad_()
        results = eval(f"[{moment}]", {"x": x, "F": F, "torch": torch})
        return results, torch.autograd.grad(sum(each.sum() for each in results), x)

    assert_unseen(program, device, rtol=1e-4, atol=1e-4)


def test_a_sum_down_columns_stores_no_terms_and_takes_other_results_along(device):
    x, y = (torch.randn(512, 64, device=device) for _ in range(2))
    with fusing(device):
        total = x + y
        sums = (total * x).sum(0)
        assert launches_of(lambda: total) == 1 and launches_of(lambda: sums) == 1
    assert error(sums, ((x + y) * x).sum(0)) < 1e-6


def test_a_transpose_runs_before_a_sum_along_its_rows(device):
    x, y = torch.randn(32, 64, device=device), torch.randn(64, 32, device=device)
    with fusing(device):
        got = []
        assert launches_of(lambda: got.append((x * y.t()).sum(1)) or got[0]) == 2
    assert error(got[0], (x * y.t()).sum(1)) < 1e-6


def test_a_sum_has_the_same_bits_whether_its_terms_are_stored_or_not(device):
    x, y = torch.randn(900, 6, 12, device=device), torch.randn(6, 1, device=device)
    with fusing(device):
        stored = (x * y).flatten(1)
        stored.tolist()
        assert torch.equal((x * y).flatten(1).sum(0), stored.sum(0))


def test_a_sum_does_not_see_a_later_write_to_its_terms(device):
    x = torch.ones(512, 64, device=device)
    with fusing(device):
        sums = x.sum(0)
        x.zero_()
        assert sums.eq(512).all()


def test_a_layers_bias_gradient_is_summed_as_the_gradient_is_stored(device):
    layer = nn.Linear(64, 64, device=device)
    with fusing(device):
        y = layer(lowered(device, 4, 128, 64))
        seed = stored_short(torch.randn(4, 128, 64, device=device))
        activated = F.gelu(y)
        activated.amax(), seed.amax()
        with counting("launches") as launches:
            got, _ = torch.autograd.grad(activated, [layer.bias, layer.weight], seed)
        assert launches() == 2
        want = torch.ops.aten.gelu_backward(seed, y).bfloat16().double().sum((0, 1))
    assert error(got, want) < 1e-5


def features(device, shape, stored):
    """The same values each time: in fp32, backed by 16 bits, or backed channels-last too."""
    torch.manual_seed(0)
    x = (torch.randn(shape, device=device) + 1).bfloat16().float().requires_grad_()
    if stored != "channels-last":
        return x, stored_short(x) if stored == "backed" else x * 1
    identity = torch.eye(shape[1], device=device).view(shape[1], -1, *[1] * (len(shape) - 2))
    convolve = getattr(F, f"conv{len(shape) - 2}d")
    return x, convolve(x, identity.requires_grad_())


NORMS = {
    "groups of 4": lambda channels: nn.GroupNorm(channels // 4, channels),
    "one group": lambda channels: nn.GroupNorm(1, channels),
    "no weights": lambda channels: nn.GroupNorm(2, channels, affine=False),
    "instance": lambda channels: lambda x: F.instance_norm(x),
}


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("stored", ["fp32", "backed", "channels-last"])
@pytest.mark.parametrize("shape", [(3, 12, 31, 33), (2, 40, 4, 12, 10), (2, 8, 9000)], ids=str)
def test_group_and_instance_norms(shape, stored, name, device):
    norm = NORMS[name](shape[1])
    weights = list(norm.to(device).parameters()) if isinstance(norm, nn.Module) else []
    for weight in weights:
        nn.init.normal_(weight)

    def program(rand):
        x, y = features(device, shape, stored)
        output = norm(y)
        return output, torch.autograd.grad(output * rand(*shape), [x, *weights], rand(*shape))

    want, _ = outcome(program, device, "off")
    got, _ = outcome(program, device, "always")
    for mine, theirs in zip(got, want, strict=True):
        assert (mine.dtype, mine.stride()) == (theirs.dtype, theirs.stride())
        is_rounded = stored != "fp32" and mine is got[1]  # by the layer's backward pass
        assert error(mine, theirs) < (0.004 if is_rounded else 2e-5)


def test_a_group_norm_keeps_its_digits_far_from_zero(device):
    x, norm = torch.randn(2, 8, 64, 64, device=device) + 3000, nn.GroupNorm(2, 8, device=device)
    with fusing(device), counting("operators") as recorded:
        got = norm(x)
        assert recorded() == 1
    assert error(got, F.group_norm(x.double(), 2)) < 1e-3


def test_a_group_norm_between_convolutions_stores_no_fp32(device):
    first, last = (nn.Conv2d(16, 16, 1, device=device) for _ in range(2))
    norm, x = nn.GroupNorm(4, 16, device=device), torch.randn(8, 16, 16, 16, device=device)
    with fusing(device):
        convolved = first(x)
        activated = F.silu(norm(convolved))
        last(activated).sum().backward()
        assert dropcast.stored_as(convolved) == BF16
        assert launches_of(lambda: activated) > 0, "it was stored"


@pytest.mark.parametrize("way", ["twice", "switched off", "checkpoint", "offloaded"])
def test_a_group_norms_other_backward_passes(way, device):
    net = nn.Sequential(nn.Conv2d(8, 8, 1), nn.GroupNorm(2, 8), nn.Tanh()).to(device)
    x = torch.randn(4, 8, 32, 32, device=device, requires_grad=True)
    seed, wanted = torch.randn_like(x), [x, net[1].weight, net[1].bias]

    def gradients(casting):
        offloading = torch.autograd.graph.save_on_cpu() if way == "offloaded" else nullcontext()
        with casting, offloading:
            y = checkpoint(net, x, use_reentrant=False) if way == "checkpoint" else net(x)
            if way == "twice":
                y = torch.autograd.grad(y, x, seed, create_graph=True)[0]
            if way != "switched off":
                return torch.autograd.grad(y, wanted, seed)
        return torch.autograd.grad(y, wanted, seed)

    for got, want in zip(gradients(fusing(device)), gradients(nullcontext()), strict=True):
        assert error(got, want) < 0.02


def test_a_group_norm_does_not_see_a_later_write_to_its_weights(device):
    norm, x = nn.GroupNorm(2, 8, device=device), torch.randn(2, 8, 16, 16, device=device)
    want, write = norm(x), raw_writer(norm.weight)
    with fusing(device):
        got = norm(x)
        write()
    assert error(got, want) < 1e-5


@pytest.mark.parametrize("groups", [3, 0])
def test_a_group_norms_mistakes_raise(groups, device):
    with fusing(device), pytest.raises(RuntimeError, match="groups"):
        torch.group_norm(lowered(device, 2, 8, 16), groups)
